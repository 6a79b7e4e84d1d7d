#include "compiler/emit/entry.hpp"

#include "compiler/emit/arena.hpp"

namespace tfc {
namespace {

std::vector<std::unique_ptr<Port>> ports_of(const Graph& graph,
                                            const std::vector<NamedValue>& values) {
  std::vector<std::unique_ptr<Port>> ports;
  for (const auto& [name, id] : values) {
    const Type& type = graph.value(id).type;
    ports.push_back(
        std::make_unique<Port>(Port{.name = name, .dtype = type.dtype, .shape = type.shape}));
  }
  return ports;
}

class EntryWriter {
 public:
  EntryWriter(Entry& entry, const Schedule& schedule, Ints offsets, WeightPool& weights)
      : entry_(&entry), schedule_(&schedule), offsets_(std::move(offsets)), weights_(&weights) {}

  void add(const ScheduledStep& scheduled) {
    const Step& step = scheduled.step;
    std::vector<std::uint32_t> tensors;
    for (Int index = 0; index < std::ssize(step.tensors); ++index) {
      const Tensor& tensor = step.tensors[index];
      if (tensor.role == Role::kConstant) {
        const Layout& layout = scheduled.choice.offer.layout_of(step, index);
        tensors.push_back(
            add_tensor(tensor.type, layout, {.space = Space::Weights},
                       weights_->add(tensor.type, scheduled.constants[index], layout)));
      } else {
        tensors.push_back(tensor.role == Role::kInternal ? add_tensor(tensor.type, tensor.layout,
                                                                      {.space = Space::Internal}, 0)
                                                         : tensor_of(scheduled.slots[index]));
      }
    }
    auto stored = std::make_unique<StoredStep>();
    stored->kernel = scheduled.choice.kernel->name;
    stored->nodes = scheduled.sources;
    stored->detail = scheduled.choice.offer.detail;
    stored->reorder_reason = scheduled.reorder_reason;
    for (const Operation& operation : step.ops) {
      StoredOperation& added = *stored->ops.emplace_back(std::make_unique<StoredOperation>());
      added.op = operation.op.stored();
      for (const Int input : operation.inputs) added.inputs.push_back(tensors[input]);
      for (const Int output : operation.outputs) added.outputs.push_back(tensors[output]);
    }
    steps_under(scheduled.guard).push_back(std::move(stored));
  }

 private:
  std::uint32_t add_tensor(const Type& type, const Layout& layout, const Storage& storage,
                           Int offset) {
    StoredTensor& tensor = *entry_->tensors.emplace_back(std::make_unique<StoredTensor>());
    tensor.dtype = type.dtype;
    tensor.shape = type.shape;
    tensor.layout = to_stored(layout);
    tensor.space = storage.space;
    tensor.port = storage.port;
    tensor.offset = offset;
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
    auto& steps = entry_->steps;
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
  std::map<Int, std::uint32_t> tensor_of_slot_;
};

}  // namespace

Entry emit_entry(const Graph& graph, const Schedule& schedule, const CompileOptions& options,
                 WeightPool& weights) {
  const MemoryPlan memory = plan_arena(schedule, options.optimizes);
  Entry entry;
  entry.inputs = ports_of(graph, graph.inputs());
  entry.outputs = ports_of(graph, graph.outputs());
  entry.arena_bytes = memory.arena_bytes;
  entry.arena_lower_bound_bytes = memory.lower_bound_bytes;
  EntryWriter writer(entry, schedule, memory.offsets, weights);
  for (const ScheduledStep& step : schedule.steps) writer.add(step);
  return entry;
}

}  // namespace tfc
