#include <algorithm>
#include <iostream>
#include <ranges>

#include "support/failure.hpp"
#include "tools/arrays/runner.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/destinations.hpp"
#include "tools/reports/table.hpp"

namespace tfc {

namespace {

std::string first_values(const Array& array) {
  constexpr Int kShown = 8;
  const std::vector<double> numbers = array.doubles();
  std::vector<std::string> values;
  for (const Int i : iota(std::min(kShown, array.type.count()))) {
    values.push_back(array.type.dtype == DType::C64
                         ? text("{:g}{:+g}j", numbers[2 * i], numbers[2 * i + 1])
                     : is_float(array.type.dtype) ? text("{:g}", numbers[i])
                                                  : text("{:.0f}", numbers[i]));
  }
  if (array.type.count() > kShown) values.emplace_back("...");
  return join(values, " ");
}

}  // namespace

void run_command(const RunArguments& arguments) {
  std::vector<std::string> destinations;
  for (const NamedFile& output : arguments.outputs) destinations.push_back(output.path);
  check_destinations(destinations, {arguments.plan});

  const auto plan = load_plan(arguments);
  Runner runner(plan, executor_options(plan->contents().plan, arguments));
  Executor& executor = runner.executor();
  const std::vector<std::string> missing = runner.read_inputs(arguments.inputs);
  if (!missing.empty())
    fail("no data for input '{}'; add --input {}=FILE.npy", join(missing, "', '"), missing[0]);
  Ints outputs;
  for (const NamedFile& output : arguments.outputs)
    outputs.push_back(executor.find_port(PortKind::kOutput, output.name));

  for (Int run = 0; run < arguments.repeat; ++run) executor.run();

  for (const auto& [index, output] : std::views::zip(outputs, arguments.outputs))
    write_npy(output.path, runner.outputs()[index]);
  if (!outputs.empty()) return;
  std::vector<Row> rows;
  for (const auto& [port, array] :
       std::views::zip(executor.ports(PortKind::kOutput), runner.outputs())) {
    rows.push_back({port->name, to_string(array.type), first_values(array)});
  }
  std::cout << aligned(rows);
}

}  // namespace tfc
