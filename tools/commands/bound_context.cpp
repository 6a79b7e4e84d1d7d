#include "tools/commands/bound_context.hpp"

#include <algorithm>
#include <ranges>

#include "kernels/machine/named_targets.hpp"
#include "support/failure.hpp"
#include "tools/arrays/inputs.hpp"
#include "tools/messages/messages.hpp"

namespace tfc {
namespace {

Type type_at(const PortInfo& port, const Shape& shape) {
  return {static_cast<DType>(port.dtype), shape};
}

ShapeBounds bounds_of(const PortInfo& port) {
  ShapeBounds bounds({}, {std::from_range, port.shape});
  bounds.least = {std::from_range, port.least_shape};
  return bounds;
}

bool has_input_for(const std::vector<PortInfo>& ports, const NamedShape& input) {
  return std::ranges::any_of(ports, [&](const PortInfo& port) {
    // A signal may have any number of frames.
    Shape shape = input.shape;
    if (port.time_axis >= 0 && shape.size() == port.shape.size())
      shape[port.time_axis] = port.shape[port.time_axis];
    return (port.name == input.name || port.name == canonical_port_name(input.name)) &&
           bounds_of(port).contain(shape);
  });
}

}  // namespace

Plan open_plan(const RunArguments& arguments) {
  const Plan plan(arguments.plan,
                  {.threads = static_cast<std::size_t>(arguments.threads),
                   .max_isa = std::string(arguments.max_isa ? name_of(*arguments.max_isa) : "")});
  if (!plan.note().empty()) print_note(plan.note());
  return plan;
}

std::string chosen_entry(const Plan& plan, const RunArguments& arguments) {
  const std::vector<std::string> entries = plan.entries();
  if (!arguments.entry.empty() || entries.size() == 1) return arguments.entry;
  const std::vector<NamedShape> shapes = given_shapes(arguments);
  for (const std::string& entry : entries) {
    const std::vector<PortInfo> ports = plan.inputs(entry);
    const auto is_taken = [&](const NamedShape& input) { return has_input_for(ports, input); };
    if (!std::ranges::all_of(shapes, is_taken)) continue;
    note_entry(entry);
    return entry;
  }
  std::vector<std::string> wanted;
  for (const auto& [name, shape] : shapes) {
    // This refuses an input that no entry takes, and lists what each does take.
    plan.entry_for(std::string(name), {shape.begin(), shape.end()});
    wanted.push_back(text("{}={}", name, to_string(shape)));
  }
  fail("no entry takes {} together; compile one with --entry and --input", join(wanted, " "));
}

BoundContext::BoundContext(const Plan& plan, const std::string& entry, Int max_iterations)
    : context_(plan, entry, {.max_iterations = static_cast<std::size_t>(max_iterations)}),
      input_ports_(plan.inputs(entry)),
      output_ports_(plan.outputs(entry)),
      inputs_(input_ports_.size()),
      input_memory_(input_ports_.size()),
      output_memory_(output_ports_.size()) {
  for (const auto& [index, port] : std::views::enumerate(output_ports_)) {
    const Array& array =
        outputs_.emplace_back(Array::room_for(type_at(port, bounds_of(port).most)));
    context_.bind_output(index, output_memory_[index].room_for(array), port.count, port.dtype);
  }
}

void BoundContext::bind(std::size_t index, Array array) {
  const PortInfo& port = input_ports_[index];
  const Shape& shape = array.type.shape;
  context_.set_input_shape(index, shape.data(), shape.size());
  context_.bind_input(index, input_memory_[index].address_for(array), array.type.count(),
                      port.dtype);
  for (const auto [least, most, extent] : std::views::zip(port.least_shape, port.shape, shape))
    extents_[{least, most}] = extent;
  inputs_[index] = std::move(array);
}

void BoundContext::read_inputs(const std::vector<NamedFile>& files) {
  for (const auto& [name, path] : files) {
    const std::size_t index = context_.input_index(name);
    const PortInfo& port = input_ports_[index];
    bind(index, read_input(port.name, static_cast<DType>(port.dtype), bounds_of(port), path));
  }
}

void BoundContext::draw_inputs(const std::map<std::string, Shape>& shapes) {
  for (const auto& [name, shape] : shapes) {
    const std::size_t index = context_.input_index(name);
    // This refuses a wrong shape before an array of that size is allocated.
    context_.set_input_shape(index, shape.data(), shape.size());
    bind(index, random_input(input_ports_[index].name, type_at(input_ports_[index], shape)));
  }
}

std::vector<std::string> BoundContext::unbound_inputs() const {
  std::vector<std::string> names;
  for (const auto& [port, array] : std::views::zip(input_ports_, inputs_)) {
    if (!array) names.push_back(port.name);
  }
  return names;
}

void BoundContext::draw_other_inputs() {
  for (const auto& [index, port] : std::views::enumerate(input_ports_)) {
    if (inputs_[index]) continue;
    Shape shape;
    for (const auto [least, most] : std::views::zip(port.least_shape, port.shape))
      shape.push_back(extents_.try_emplace({least, most}, most).first->second);
    bind(index, random_input(port.name, type_at(port, shape)));
  }
}

const Array& BoundContext::output(std::size_t index) {
  Shape& shape = outputs_[index].type.shape;
  context_.output_shape(index, shape.data(), shape.size());
  output_memory_[index].fetch(outputs_[index]);
  return outputs_[index];
}

Signals BoundContext::read_signals(const std::vector<NamedFile>& files) {
  std::map<Int, Array> signals;
  for (const NamedFile& file : files) {
    const std::size_t index = context_.input_index(file.name);
    const PortInfo& port = input_ports_[index];
    if (port.time_axis < 0) {
      read_inputs({file});
      continue;
    }
    Array signal = read_input(port.name, static_cast<DType>(port.dtype), bounds_of(port), file.path,
                              port.time_axis);
    bind(index, items_of(signal, port.time_axis, 0, port.shape[port.time_axis]));
    signals.insert_or_assign(static_cast<Int>(index), std::move(signal));
  }
  return {std::from_range, signals | std::views::as_rvalue};
}

FrameRunner BoundContext::frame_runner() {
  const auto described = [](const PortInfo& port) {
    return signal_port(port, port.least_shape, port.shape);
  };
  const auto run = [this](Signals frames) {
    for (auto& [index, frame] : frames) bind(index, std::move(frame));
    context_.run();
    std::vector<Array> results;
    for (const Int index : iota(std::ssize(outputs_))) results.push_back(copy_of(output(index)));
    return results;
  };
  return {.inputs = {std::from_range, input_ports_ | std::views::transform(described)},
          .outputs = {std::from_range, output_ports_ | std::views::transform(described)},
          .run = run,
          .end_signal = [this](Int items) { return context_.end_signal(items); }};
}

}  // namespace tfc
