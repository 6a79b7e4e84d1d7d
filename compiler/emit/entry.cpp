#include "compiler/emit/entry.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "compiler/emit/arena.hpp"
#include "compiler/emit/sizes.hpp"
#include "compiler/fusion/ranged_choices.hpp"
#include "compiler/schedule/state.hpp"
#include "schema/integer_weights.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// The portable kernel then reads the table in whatever layout it has.
bool is_gathered_alone(const ScheduledStep& scheduled, Int tensor) {
  const Vector<Operation>& ops = scheduled.step.ops;
  return ops.size() == 1 && ops[0].op.is<Gather>() && ops[0].inputs[0] == tensor &&
         !scheduled.choice.is_fast();
}

class EntryWriter {
 public:
  EntryWriter(Entry& entry, const Schedule& schedule, Ints offsets, WeightPool& weights,
              bool may_depend_on_host)
      : entry_(&entry),
        schedule_(&schedule),
        offsets_(std::move(offsets)),
        weights_(&weights),
        may_depend_on_host_(may_depend_on_host),
        sizes_(entry) {}

  std::vector<std::unique_ptr<Port>> ports_of(const Graph& graph,
                                              const std::vector<NamedValue>& values) {
    std::vector<std::unique_ptr<Port>> ports;
    for (const auto& [name, id, initial] : values) {
      if (initial) continue;
      const SymbolicType& type = graph.value(id).type;
      // A caller makes room for the greatest extents together, though no run may reach them so.
      if (std::ranges::fold_left(type.shape.most(), 1.0, std::multiplies()) > kMaxElements)
        in_context([&] { return text("'{}'", name); }, [&] { refuse_as_too_large(type.shape); });
      ports.push_back(std::make_unique<Port>(
          Port{.name = name, .dtype = type.dtype, .shape = sizes_.stored(type.shape)}));
    }
    return ports;
  }

  void add(const ScheduledStep& scheduled) {
    if (scheduled.mark != LoopMark::kNone) return add_mark(scheduled);
    const SymbolicStep& step = scheduled.step;
    // oneDNN's implementation and packing are those of the machine that it is asked on.
    const bool is_left_to_loader = scheduled.choice.kernel->is_onednn && !may_depend_on_host_;
    std::vector<std::uint32_t> tensors;
    for (Int index = 0; index < std::ssize(step.tensors); ++index) {
      const SymbolicTensor& tensor = step.tensors[index];
      if (tensor.role == Role::kConstant) {
        tensors.push_back(add_tensor(tensor.type, tensor.layout, {.space = Space::Weights}, 0));
        entry_->tensors.back()->is_packed_at_load = is_left_to_loader;
        if (const auto& packing = scheduled.choice.offer.packing;
            packing.contains(index) && !is_left_to_loader)
          entry_->tensors.back()->layout = to_stored(packing.at(index));
        if (is_gathered_alone(scheduled, index)) {
          weights_->place_anyhow(scheduled.constants[index], *entry_->tensors.back());
        } else {
          weights_->place(scheduled.constants[index], *entry_->tensors.back());
        }
      } else {
        tensors.push_back(tensor.role == Role::kInternal ? add_tensor(tensor.type, tensor.layout,
                                                                      {.space = Space::Internal}, 0)
                                                         : tensor_of(scheduled.slots[index]));
      }
    }
    auto stored = std::make_unique<StoredStep>();
    stored->kernel = scheduled.choice.kernel->name;
    stored->most_threads = scheduled.choice.offer.config.most_threads;
    stored->settings = scheduled.choice.offer.config.settings;
    stored->nodes = scheduled.sources;
    if (!is_left_to_loader) stored->detail = std::string_view(scheduled.choice.offer.detail);
    stored->reorder_reason = scheduled.reorder_reason;
    for (const Operation& operation : step.ops) {
      StoredOperation& added = *stored->ops.emplace_back(std::make_unique<StoredOperation>());
      added.op = operation.op.with_sizes([&](Dim size) { return sizes_.stored(size); }).stored();
      for (const Int input : operation.inputs) added.inputs.push_back(tensors[input]);
      for (const Int output : operation.outputs) added.outputs.push_back(tensors[output]);
    }
    if (step.varies() && !step.ops[0].op.is<Measure>()) stored->probe = probe_of(step);
    steps_under(scheduled.guard).push_back(std::move(stored));
  }

 private:
  Ints probe_of(const SymbolicStep& step) {
    std::map<Int, Int> by_stored_tag;
    for (const Example& largest : examples_of(step) | std::views::take(1)) {
      for (const auto& [size, value] : largest.values) by_stored_tag[sizes_.stored(size)] = value;
    }
    return {std::from_range, std::views::values(by_stored_tag)};
  }

  void add_mark(const ScheduledStep& mark) {
    if (mark.mark == LoopMark::kEnd) return bodies_.pop_back();
    StoredStep& loop = *steps_under(mark.guard).emplace_back(std::make_unique<StoredStep>());
    loop.control = Control::Loop;
    loop.condition = tensor_of(mark.slots[0]);
    loop.nodes = mark.sources;
    bodies_.push_back(&loop.body);
  }

  std::uint32_t add_tensor(const SymbolicType& type, const SymbolicLayout& layout,
                           const Storage& storage, Int offset) {
    StoredTensor& tensor = *entry_->tensors.emplace_back(std::make_unique<StoredTensor>());
    tensor.dtype = type.dtype;
    tensor.shape = sizes_.stored(type.shape);
    tensor.layout = to_stored({.strides = sizes_.stored(layout.strides), .blocks = layout.blocks});
    tensor.space = storage.space;
    tensor.port = storage.port;
    // A part of what is always empty could lie beyond its end.
    tensor.offset = type.shape.varies() && type.count().is(0) ? 0 : offset;
    return entry_->tensors.size() - 1;
  }

  std::uint32_t tensor_of(Int index) {
    const Slot& slot = schedule_->slots[index];
    const auto [found, is_new] = tensor_of_slot_.try_emplace(index);
    if (is_new)
      found->second = add_tensor(slot.type, slot.layout, schedule_->storages[slot.storage],
                                 offsets_[slot.storage] + slot.offset);
    return found->second;
  }

  /// Consecutive steps with one guard share an `if`.
  std::vector<std::unique_ptr<StoredStep>>& steps_under(Int guard) {
    auto& steps = bodies_.empty() ? entry_->steps : *bodies_.back();
    if (guard == kNone) return steps;
    if (steps.empty() || steps.back()->control != Control::If ||
        steps.back()->condition != tensor_of(guard)) {
      steps.push_back(std::make_unique<StoredStep>());
      steps.back()->control = Control::If;
      steps.back()->condition = tensor_of(guard);
    }
    return steps.back()->body;
  }

  Entry* entry_;
  const Schedule* schedule_;
  Ints offsets_;
  WeightPool* weights_;
  bool may_depend_on_host_;
  SizeWriter sizes_;
  std::map<Int, std::uint32_t> tensor_of_slot_;
  /// Of the loops that have begun and not ended.
  std::vector<std::vector<std::unique_ptr<StoredStep>>*> bodies_;
};

/// The number of a variable in the plan, which gains it if no earlier entry has it.
Int variable_number(StoredPlan& plan, const NamedValue& input, const Type& type,
                    WeightPool& weights) {
  const auto found = std::ranges::find(plan.state, input.name, &Port::name);
  if (found != plan.state.end()) return found - plan.state.begin();
  Port& variable = *plan.state.emplace_back(
      std::make_unique<Port>(Port{.name = input.name, .dtype = type.dtype, .shape = type.shape}));
  // A small one is not worth a feature that earlier runtimes lack.
  constexpr Int kLeastZeros = 4096;
  const Bytes bytes = input.initial->bytes().first(type.bytes());
  if (type.bytes() >= kLeastZeros && std::ranges::count(bytes, std::byte{0}) == type.bytes()) {
    variable.initial = kStartsAsZeros;
  } else {
    weights.place_initial_value(input.initial, variable);
  }
  return std::ssize(plan.state) - 1;
}

void name_features(const Schedule& schedule, const Entry& entry, StoredPlan& plan) {
  const auto name = [&](std::string_view feature) {
    if (!std::ranges::contains(plan.features, feature)) plan.features.emplace_back(feature);
  };
  if (!entry.sizes.empty()) name(kVaryingSizes);
  for (const auto& tensor : entry.tensors) {
    if (tensor->dtype == DType::String) name(kStrings);
    if (is_narrowed(*tensor)) name(kNarrowWeights);
    if (tensor->stored_dtype == DType::I8) name(kNarrowProducts);
  }
  // An input that no step reads has no tensor.
  if (std::ranges::contains(entry.inputs, DType::String, &Port::dtype)) name(kStrings);
  if (std::ranges::contains(plan.state, kStartsAsZeros, &Port::initial)) name(kZeroState);
  for (const ScheduledStep& step : schedule.steps) {
    for (const Operation& operation : step.step.ops) {
      if (const std::string_view feature = operation.op.traits().feature; !feature.empty())
        name(feature);
      if (operation.op.is<Convolution>() && operation.inputs.size() > 2) name(kMaskedFilters);
      const auto dtype_of = [&](Int operand) {
        return step.step.tensors[operation.inputs[operand]].type.dtype;
      };
      if (operation.op.is_product() && is_narrower(dtype_of(1), dtype_of(0))) name(kNarrowProducts);
      const Precision precision = precision_of(operation.op, dtype_of(0));
      if (precision == Precision::kInt8) name(kInt8Ops);
      if (precision == Precision::kBfloat16) name(kBf16Ops);
    }
    if (!is_row_update(schedule, step)) continue;
    name(kRowUpdates);
    if (step.step.varies()) name(kRangedRowUpdates);
  }
}

}  // namespace

Entry& emit_entry(const Graph& graph, Schedule schedule, const CompileOptions& options,
                  StoredPlan& plan, WeightPool& weights) {
  for (Storage& storage : schedule.storages) {
    if (storage.space != Space::State) continue;
    const NamedValue& input = graph.inputs()[storage.port];
    storage.port = variable_number(plan, input, graph.value(input.value).type.fixed(), weights);
  }
  const MemoryPlan memory = plan_arena(schedule, options.optimizes);
  Entry& entry = *plan.entries.emplace_back(std::make_unique<Entry>());
  entry.arena_bytes = memory.arena_bytes;
  entry.arena_lower_bound_bytes = memory.lower_bound_bytes;
  EntryWriter writer(entry, schedule, memory.offsets, weights, options.may_depend_on_host);
  entry.inputs = writer.ports_of(graph, graph.inputs());
  for (const auto& input : entry.inputs) {
    if (input->dtype != DType::String) continue;
    const StringLimits& limits = graph.string_limits();
    const auto own = limits.of_inputs.find(input->name);
    input->string_bytes = own != limits.of_inputs.end() ? own->second : limits.usual;
  }
  entry.heap_bytes = graph.string_limits().heap_bytes;
  entry.outputs = writer.ports_of(graph, graph.outputs());
  for (const ScheduledStep& step : schedule.steps) writer.add(step);
  name_features(schedule, entry, plan);
  return entry;
}

}  // namespace tfc
