#include "tools/commands/run.hpp"

#include <algorithm>
#include <iostream>
#include <ranges>

#include "support/failure.hpp"
#include "tools/commands/bound_context.hpp"
#include "tools/commands/destinations.hpp"
#include "tools/messages/messages.hpp"
#include "tools/reports/table.hpp"
#include "tools/reports/timing.hpp"

namespace tfc {

namespace {

constexpr const char* kLostZerosAdvice =
    "NumPy's dtype S drops the zero bytes that a serialized example may end in; save "
    "numpy.array([(each, len(each)) for each in examples], [('bytes', 'S4096'), ('size', 'i8')])";

/// In quotes, and with escapes for whatever a terminal would not show.
std::string start_of_string(std::string_view string) {
  constexpr std::size_t kLongest = 40;
  return text("{:?}{}", string.substr(0, kLongest), string.size() > kLongest ? "..." : "");
}

std::string first_values(const Array& array) {
  constexpr Int kShown = 8;
  const bool has_strings = array.type.dtype == DType::String;
  const std::vector<double> numbers = has_strings ? std::vector<double>() : array.doubles();
  std::vector<std::string> values;
  for (const Int i : iota(std::min(kShown, array.type.count()))) {
    if (has_strings) {
      values.push_back(start_of_string(array.strings()[i].view()));
      continue;
    }
    values.push_back(array.type.dtype == DType::C64
                         ? text("{:g}{:+g}j", numbers[2 * i], numbers[2 * i + 1])
                     : is_float(array.type.dtype) ? text("{:g}", numbers[i])
                                                  : text("{:.0f}", numbers[i]));
  }
  if (array.type.count() > kShown) values.emplace_back("...");
  return join(values, " ");
}

std::vector<std::string> string_inputs_of(const Plan& plan, const std::string& entry) {
  std::vector<std::string> names;
  for (const PortInfo& port : plan.inputs(entry)) {
    if (port.dtype == TFC_STRING) names.push_back(port.name);
  }
  return names;
}

void run_repeatedly(Context& context, Int runs) {
  try {
    for (Int run = 0; run < runs; ++run) context.run();
  } catch (const Error& error) {
    if (std::string_view(error.what()).contains("is malformed")) print_note(kLostZerosAdvice);
    throw;
  }
}

void write_output(const NamedFile& file, const Array& array) {
  write_npy(file.path, array);
  const auto ends_in_zero = [](InternedString string) { return string.view().ends_with('\0'); };
  if (array.type.dtype == DType::String && std::ranges::any_of(array.strings(), ends_in_zero))
    print_note(
        text("output '{}' has strings that end in zero bytes, which NumPy drops", file.name));
}

}  // namespace

void run_command(const RunArguments& arguments) {
  std::vector<std::string> destinations;
  for (const NamedFile& output : arguments.outputs) destinations.push_back(output.path);
  check_destinations(destinations, {arguments.plan});

  const Plan plan = open_plan(arguments);
  BoundContext bound(plan, chosen_entry(plan, arguments), arguments.max_iterations);
  const Signals signals = bound.read_signals(arguments.inputs);
  if (const std::vector<std::string> missing = bound.unbound_inputs(); !missing.empty())
    fail("no data for input '{}'; add --input {}=FILE.npy", join(missing, "', '"), missing[0]);
  std::vector<std::size_t> outputs;
  outputs.reserve(arguments.outputs.size());
  for (const NamedFile& output : arguments.outputs)
    outputs.push_back(bound.context().output_index(output.name));

  std::vector<Array> of_signals;
  for (Int run = 0; !signals.empty() && run < arguments.repeat; ++run) {
    bound.context().reset_state();
    of_signals = run_signals(bound.frame_runner(), signals);
  }
  if (signals.empty()) run_repeatedly(bound.context(), arguments.repeat);
  const auto result = [&](std::size_t index) -> const Array& {
    return signals.empty() ? bound.output(index) : of_signals[index];
  };

  for (const auto& [index, output] : std::views::zip(outputs, arguments.outputs))
    write_output(output, result(index));
  if (!outputs.empty()) return;
  std::vector<Row> rows;
  for (const auto& [index, port] : std::views::enumerate(bound.output_ports())) {
    const Array& array = result(index);
    rows.push_back({port.name, to_string(array.type), first_values(array)});
  }
  std::cout << aligned(rows);
}

void time_command(const BenchArguments& arguments) {
  const Stopwatch loading;
  const Plan plan = open_plan(arguments.run);
  Timing timing{.threads = static_cast<Int>(plan.info().threads),
                .variant = plan.info().variant,
                .loading = loading.seconds()};
  const std::string entry = chosen_entry(plan, arguments.run);
  const Stopwatch creating;
  BoundContext bound(plan, entry, arguments.run.max_iterations);
  timing.creating = creating.seconds();
  note_empty_strings(string_inputs_of(plan, entry), arguments.run.inputs, "--input");
  bound.draw_inputs(arguments.run.shapes);
  bound.read_inputs(arguments.run.inputs);
  bound.draw_other_inputs();
  timing.measure([&] { bound.context().run(); }, arguments.seconds);
  if (arguments.as_json) return print_json(timing_json(timing));
  std::cout << timing_text(timing);
}

}  // namespace tfc
