#include "runtime/load/validation.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "kernels/machine/stored_target.hpp"
#include "runtime/load/ranged_step.hpp"
#include "runtime/load/row_update.hpp"
#include "runtime/load/stored_step.hpp"
#include "schema/ops.hpp"
#include "schema/string_ref.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr Int kMaxBytes = kMaxElements * 8;
constexpr Int kMaxTile = Int{1} << 16;
// Preparing a copy takes time and memory by the blocks of its two layouts.
constexpr Int kMaxBlocksOfAWeight = 6;
constexpr Int kMaxBlockOfAnActivation = 64;
constexpr Int kMaxTransformSide = 64;
constexpr Int kMaxOpsInAStep = 256;

void check_blocks(const Type& type, const Layout& layout) {
  const Interval dims{.end = type.rank()};
  require(std::ssize(layout.strides) == type.rank(), "a layout has the wrong rank");
  require(std::ssize(layout.blocks) <= kMaxBlocksOfAWeight, "a layout has too many blocks");
  Int tile = 1;
  for (const auto& [dim, size] : layout.blocks) {
    require(dims.contains(dim) && size > 1 && size <= kMaxTile / tile, "a block is out of range");
    tile *= size;
  }
}

void check_layout(const Type& type, const Layout& layout) {
  check_blocks(type, layout);
  const Interval dims{.end = type.rank()};
  Int previous = -1;
  for (const auto& [dim, rows, matrix] : layout.transforms) {
    require(type.dtype == DType::F32 && dims.contains(dim) && std::exchange(previous, dim) < dim &&
                type.shape[dim] > 0 && type.shape[dim] <= rows && rows <= kMaxTransformSide &&
                std::ssize(matrix) == rows * type.shape[dim],
            "a transform does not fit its weight");
  }
  const Shape stored = stored_shape(type.shape, layout);
  check_type({type.dtype, stored});
  for (Int dim = 0; dim < type.rank(); ++dim) {
    const Int steps = ceil_div(stored[dim], layout.block_of(dim)) - 1;
    const Interval allowed =
        steps > 0 ? Interval{.begin = 1, .end = kMaxElements / steps + 1} : Interval{.end = 1};
    require(type.count() == 0 || allowed.contains(layout.strides[dim]), "a stride is out of range");
  }
  require(type.count() == 0 || is_nested(type.shape, layout), "a tensor overlaps itself");
}

class EntryValidator {
 public:
  EntryValidator(const StoredPlan& plan, const Entry& entry, Int weight_bytes)
      : plan_(&plan), entry_(&entry), weight_bytes_(weight_bytes) {}

  void check() const {
    require(entry_->arena_bytes >= 0 && entry_->arena_bytes <= kMaxBytes,
            "the arena's size is out of range");
    require(entry_->heap_bytes >= 0 && entry_->heap_bytes <= StringRef::kReach,
            "the heap's size is out of range");
    check_sizes();
    for (const auto* ports : {&entry_->inputs, &entry_->outputs}) {
      for (const auto& port : *ports) {
        check_tags(port->shape);
        check_type(greatest_type(*entry_, *port));
        require(port->string_bytes >= 0 && port->string_bytes <= StringRef::kMostBytes,
                "a limit on strings is out of range");
      }
    }
    for (const auto& port : entry_->inputs) {
      for (const Int extent : port->shape) {
        require(!is_tag(extent) || size_behind(*entry_, extent).kind == SizeKind::Given,
                "an input's size is not the caller's to give");
      }
    }
    check_timing();
    for (const auto& tensor : entry_->tensors) check_tensor(*tensor);
    check_steps(entry_->steps, false);
  }

 private:
  static void check_tags(const Ints& numbers, Int known_sizes) {
    for (const Int number : numbers) {
      require(!is_tag(number) || Interval{.end = known_sizes}.contains(number - kFirstStoredTag),
              "a size does not exist");
    }
  }
  void check_tags(const Ints& numbers) const { check_tags(numbers, std::ssize(entry_->sizes)); }

  void check_timing() const {
    constexpr Interval kCounts{.end = Int{1} << 30};
    for (const auto* ports : {&entry_->inputs, &entry_->outputs}) {
      for (const auto& port : *ports) {
        if (port->time_axis == -1) continue;
        require(first_streamed_input(*entry_) != nullptr && port->dtype != DType::String &&
                    Interval{.end = std::ssize(port->shape)}.contains(port->time_axis),
                "a port's time axis does not exist");
        const Int least = ShapeBounds(*entry_, port->shape).least[port->time_axis];
        require(
            port->rate > 0 && port->rate <= least &&
                std::ranges::all_of(std::array{port->rate, port->delay, port->tail, port->window},
                                    [&](Int count) { return kCounts.contains(count); }),
            "a port's timing is out of range");
      }
    }
    require(entry_->flush_granules == 0 || first_streamed_input(*entry_) != nullptr,
            "an entry that is no stream has a flush");
    const auto end = std::ranges::find(plan_->state, entry_->end_variable, &Port::name);
    const bool has_end = end != plan_->state.end() && type_of(**end) == Type{DType::I64, {}};
    require(kCounts.contains(entry_->flush_granules) && (entry_->end_variable.empty() || has_end),
            "a stream has no variable for the end of its signal");
  }

  void check_sizes() const {
    require(entry_->sizes.empty() || std::ranges::contains(plan_->features, kVaryingSizes),
            "it has sizes that vary without naming that feature");
    for (const auto& [number, size] : std::views::enumerate(entry_->sizes)) {
      require(size->kind <= SizeKind::MAX && size->least <= size->most && !is_tag(size->most) &&
                  (size->kind != SizeKind::Given || size->least >= 0),
              "a size is of an unknown kind or has no value");
      check_tags({size->left, size->right}, number);
    }
  }

  Int bytes_of_space(const StoredTensor& tensor) const {
    if (tensor.space == Space::Arena) return entry_->arena_bytes;
    if (tensor.space == Space::Weights) return weight_bytes_;
    require(tensor.space == Space::Input || tensor.space == Space::Output ||
                tensor.space == Space::State,
            "a tensor lies in an unknown space");
    const auto& ports = tensor.space == Space::Input    ? entry_->inputs
                        : tensor.space == Space::Output ? entry_->outputs
                                                        : plan_->state;
    require(tensor.port < ports.size() && ports[tensor.port]->dtype == tensor.dtype,
            "a tensor does not fit its port");
    return greatest_type(*entry_, *ports[tensor.port]).bytes();
  }

  void check_tensor(const StoredTensor& tensor) const {
    const Type type = type_of(tensor);
    const Layout layout = layout_of(tensor);
    const bool varies = has_tags(type.shape) || has_tags(layout.strides);
    if (varies) {
      check_tags(type.shape);
      check_tags(layout.strides);
      require(type.dtype <= DType::MAX && type.rank() <= kMaxRank && tensor.space != Space::Weights,
              "a tensor that varies is of no type, or is a weight");
      check_blocks(type, layout);
    } else {
      check_type(type);
      check_layout(type, layout);
    }
    require(layout.transforms.empty() || tensor.space == Space::Weights,
            "only weights have transforms");
    require(tensor.space == Space::Weights || layout.blocks.empty() ||
                (layout.blocks.size() == 1 && layout.blocks[0].size <= kMaxBlockOfAnActivation),
            "only weights have several blocks or large ones");
    require(!is_narrowed(tensor) ||
                ((tensor.stored_dtype == DType::F16 || tensor.stored_dtype == DType::BF16 ||
                  tensor.stored_dtype == DType::I8) &&
                 type.dtype == DType::F32 && tensor.space == Space::Weights &&
                 layout == plain_layout(type.shape)),
            "only plain float32 weights are stored in 16 or 8 bits");
    if (tensor.space == Space::Internal) {
      require(varies || layout == plain_layout(type.shape), "an internal tensor has a layout");
      return;
    }
    const Int element = size_of(is_narrowed(tensor) ? tensor.stored_dtype : type.dtype);
    require(tensor.offset >= 0 &&
                tensor.offset % (tensor.space == Space::Weights ? kAlignment : element) == 0 &&
                tensor.offset <=
                    bytes_of_space(tensor) - (varies ? 0 : span_of(type.shape, layout) * element),
            "a tensor lies outside its memory");
  }

  const StoredTensor& tensor_at(std::uint32_t index) const {
    require(index < entry_->tensors.size(), "a tensor does not exist");
    return *entry_->tensors[index];
  }

  void check_steps(const std::vector<std::unique_ptr<StoredStep>>& steps, bool is_in_loop) const {
    for (const auto& step : steps) {
      if (step->control == Control::Kernel) {
        check_kernel_step(*step);
        if (is_row_update(*entry_, *step)) check_row_update(*step, is_in_loop);
        continue;
      }
      require(step->control <= Control::MAX && step->ops.empty(), "a step is of an unknown kind");
      const StoredTensor& condition = tensor_at(step->condition);
      require(condition.dtype == DType::Bool && !has_tags(condition.shape) &&
                  !has_tags(condition.layout->strides) && type_of(condition).count() == 1 &&
                  condition.space != Space::Internal,
              "a condition is not one bool");
      check_steps(step->body, is_in_loop || step->control == Control::Loop);
    }
  }

  void check_row_update(const StoredStep& step, bool is_in_loop) const {
    const StoredOperation& scatter = *step.ops[0];
    require(std::ranges::contains(plan_->features, kRowUpdates),
            "it updates rows of the state without naming that feature");
    // There is room to keep the rows of one run of the step.
    require(!is_in_loop, "it updates rows of the state within a loop");
    if (const UnpackedStep unpacked(*entry_, step); unpacked.is_ranged()) {
      require(std::ranges::contains(plan_->features, kRangedRowUpdates),
              "it updates a varying number of rows without naming that feature");
      require(unpacked.example().has_value(), "it updates rows at no known size");
      // Overlaps are checked only at the example's sizes.
      const auto lies_in_table = [&](const StoredTensor* tensor) {
        return tensor->space == Space::State && tensor->port == tensor_at(scatter.inputs[0]).port;
      };
      require(std::ranges::count_if(unpacked.places, lies_in_table) == 2,
              "it updates a variable from that same variable");
    }
    for (const std::uint32_t index : {scatter.inputs[0], scatter.outputs[0]}) {
      const StoredTensor& table = tensor_at(index);
      require(table.offset == 0 && !has_tags(table.shape) && type_of(table).count() > 0 &&
                  layout_of(table) == plain_layout(table.shape),
              "it updates rows of a table that is not laid out as its variable");
    }
  }

  void check_kernel_step(const StoredStep& step) const {
    require(!step.ops.empty() && std::ssize(step.ops) <= kMaxOpsInAStep && step.body.empty(),
            "a step has no ops or too many, or a body that would not run");
    std::map<std::uint32_t, Int> uses;
    for (const auto& operation : step.ops) {
      const Op op(operation->op);
      require(op.is_known() && !op.is<Repeat>(), "unknown op");
      check_tags(op.sizes().fixed());
      if (const auto* measure = op.as<Measure>()) {
        require(step.ops.size() == 1 && is_tag(measure->size.fixed()) &&
                    size_behind(*entry_, measure->size.fixed()).kind == SizeKind::Measured,
                "a step measures what it may not");
      }
      for (const std::uint32_t index : operation->inputs) {
        const StoredTensor& tensor = tensor_at(index);
        const bool is_known = uses[index]++ > 0;
        require(is_known ? tensor.space != Space::Weights : tensor.space != Space::Internal,
                "a weight is read twice, or an internal tensor before it is written");
      }
      for (const std::uint32_t index : operation->outputs) {
        const StoredTensor& tensor = tensor_at(index);
        require(
            uses[index]++ == 0 && tensor.space != Space::Input && tensor.space != Space::Weights,
            "a step writes what it may not");
      }
      require(!operation->inputs.empty(), "an op has no operands");
    }
    for (const auto& [index, count] : uses) {
      require(count > 1 || tensor_at(index).space != Space::Internal,
              "an internal tensor is never read");
    }
    const UnpackedStep unpacked(*entry_, step);
    if (const std::optional<Step> example = unpacked.example()) {
      validate(*example);
      for (const auto& [bytes, tensor] :
           std::views::zip(span_bytes_of(*example), unpacked.places)) {
        require(bytes == 0 || bytes <= bytes_of_space(*tensor) - tensor->offset,
                "a tensor lies outside its memory");
      }
    }
    unpacked.overwritten_inputs();
  }

  const StoredPlan* plan_;
  const Entry* entry_;
  Int weight_bytes_;
};

}  // namespace

void validate(const Step& step) {
  require(step.tags().empty() || step.ops[0].op.is<Measure>(), "a size is too large");
  step.check_rules();
  for (const Tensor& tensor : step.tensors) {
    check_layout(tensor.type, tensor.layout);
    require(tensor.role != Role::kInternal || tensor.is_plain(), "an internal tensor has a layout");
  }
}

void validate(const StoredPlan& plan, Int weight_bytes) {
  std::vector<std::string> lacking = plan.features;
  for (const std::string_view known : kKnownFeatures) std::erase(lacking, known);
  if (!lacking.empty()) fail_as_too_new(plan, join(lacking));
  target_of(plan);
  try {
    require(!plan.entries.empty() && plan.threads > 0, "it has no entry or no threads");
    for (const auto& variable : plan.state) {
      require(!has_tags(variable->shape), "a variable's shape varies");
      require(variable->dtype != DType::String, "a variable holds strings");
      check_type(type_of(*variable));
      if (variable->initial == kStartsAsZeros && std::ranges::contains(plan.features, kZeroState))
        continue;
      require(
          variable->initial >= 0 && variable->initial <= weight_bytes - type_of(*variable).bytes(),
          "a variable's initial value lies outside the weights");
    }
    for (const auto& entry : plan.entries) EntryValidator(plan, *entry, weight_bytes).check();
  } catch (const Failure& failure) {
    fail(Cause::kCorrupt, "the plan is malformed ({}); compile it again", failure.what());
  }
}

}  // namespace tfc
