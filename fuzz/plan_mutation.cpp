#include "fuzz/plan_mutation.hpp"

#include <ranges>

#include "fuzz/guarded_run.hpp"
#include "fuzz/target.hpp"

namespace tfc::fuzz {
namespace {

using Steps = std::vector<std::unique_ptr<StoredStep>>;

/// Whether the mutator's own arithmetic is safe on it.
bool is_sane(const Type& type) {
  return succeeds([&] { check_type(type); }) && type.bytes() <= kMaxPlanBytes;
}

bool is_whole(const Entry& entry, const StoredStep& step) {
  const auto exists = [&](std::uint32_t index) { return index < entry.tensors.size(); };
  return !step.ops.empty() && std::ranges::all_of(step.ops, [&](const auto& operation) {
    return operation->op.value != nullptr && !operation->inputs.empty() &&
           !operation->outputs.empty() && std::ranges::all_of(operation->inputs, exists) &&
           std::ranges::all_of(operation->outputs, exists);
  });
}

/// The kernel steps whose tensors all exist.
std::vector<StoredStep*> whole_steps(Entry& entry) {
  std::vector<StoredStep*> steps;
  for (const StoredStep* step : kernel_steps(entry.steps)) {
    if (is_whole(entry, *step)) steps.push_back(const_cast<StoredStep*>(step));
  }
  return steps;
}

Window* window_of(schema::OpUnion& op) {
  return visit_op(Op(op), [&]<class Attributes>(const Attributes& attributes) -> Window* {
    if constexpr (requires { attributes.window; })
      return &static_cast<Attributes::Stored*>(op.value)->window;
    return nullptr;
  });
}

void append_to_arena(Entry& entry, StoredTensor& tensor, const Layout& layout) {
  tensor.layout = to_stored(layout);
  tensor.space = Space::Arena;
  tensor.offset = round_up(std::clamp<Int>(entry.arena_bytes, 0, kMaxPlanBytes), kAlignment);
  entry.arena_bytes = tensor.offset + span_of(tensor.shape, layout) * size_of(tensor.dtype);
}

class StepMutator {
 public:
  StepMutator(Entry& entry, StoredStep& step, Dice& dice)
      : entry_(&entry), step_(&step), dice_(&dice), operation_(dice.among(step.ops).get()) {}

  void mutate() {
    static constexpr std::array kMutations = {
        &StepMutator::prefer_kernel, &StepMutator::change_layout,   &StepMutator::change_layout,
        &StepMutator::change_extent, &StepMutator::change_extent,   &StepMutator::change_extent,
        &StepMutator::change_dtype,  &StepMutator::change_operand,  &StepMutator::change_space,
        &StepMutator::borrow_op,     &StepMutator::add_elementwise, &StepMutator::drop_op,
        &StepMutator::merge_next,    &StepMutator::change_window,   &StepMutator::isolate,
        &StepMutator::change_config, &StepMutator::change_sums,     &StepMutator::change_size};
    (this->*dice_->among(kMutations))();
  }

 private:
  StoredTensor& tensor(std::uint32_t index) const { return *entry_->tensors[index]; }
  StoredTensor& any_tensor() const {
    return tensor(dice_->among(dice_->one_in(2) ? operation_->inputs : operation_->outputs));
  }
  void for_each_tensor(const std::function<void(StoredTensor&)>& change) const {
    for (const auto& operation : step_->ops) {
      for (const std::uint32_t index : operation->inputs) change(tensor(index));
      for (const std::uint32_t index : operation->outputs) change(tensor(index));
    }
  }
  /// A tensor without a layout is placed by `mend`.
  std::uint32_t add_tensor(const StoredTensor& like, Space space) const {
    StoredTensor& made = *entry_->tensors.emplace_back(std::make_unique<StoredTensor>());
    made.dtype = like.dtype;
    made.shape = like.shape;
    made.space = space;
    return entry_->tensors.size() - 1;
  }

  void prefer_kernel() {
    Kernels kernels = kernel_table(OnednnPolicy::kAlways);
    kernels.push_back(&portable_kernel());
    step_->kernel = dice_->among(kernels)->name;
  }

  void change_config() {
    step_->most_threads = dice_->below(4);
    step_->settings.resize(dice_->below(3));
    for (Int& setting : step_->settings) setting = dice_->below(20) - 2;
  }

  void change_layout() {
    StoredTensor& changed = any_tensor();
    if (changed.shape.empty() || !is_sane(type_of(changed))) return;
    Ints order = iota(std::ssize(changed.shape));
    if (dice_->one_in(3)) dice_->shuffle(order);
    const Int block = dice_->one_in(4) ? 2 + dice_->below(20) : 8 << dice_->below(2);
    Shape whole = changed.shape;
    if (dice_->one_in(2)) dice_->among(whole) += dice_->below(20);
    Layout layout = whole.size() > 1 && dice_->one_in(3) ? channel_blocked_layout(whole, block)
                    : dice_->one_in(4) ? dense_layout(whole, order, {{dice_->among(order), block}})
                                       : dense_layout(whole, order);
    const Int spread = dice_->one_in(8) ? 2 : 1;
    for (const Int dim : order)
      layout.strides[dim] *= changed.shape[dim] > layout.block_of(dim) ? spread : 0;
    if (changed.space != Space::Weights) return append_to_arena(*entry_, changed, layout);
    changed.layout = to_stored(layout);
    changed.offset = 0;
  }

  /// Equal extents are most likely meant to be equal, so they change together.
  void change_extent() {
    const Shape& shape = any_tensor().shape;
    if (shape.empty()) return;
    const Int old = dice_->among(shape);
    const Int now = dice_->integer(old);
    for_each_tensor([&](StoredTensor& changed) {
      if (!std::ranges::contains(changed.shape, old)) return;
      std::ranges::replace(changed.shape, old, now);
      changed.layout.reset();
    });
  }

  /// Makes an extent or a stride vary, or changes what a size is.
  void change_size() {
    auto& sizes = entry_->sizes;
    if (sizes.empty()) return change_extent();
    const auto any_tag = [&] { return kFirstStoredTag + dice_->below(std::ssize(sizes)); };
    StoredTensor& changed = any_tensor();
    if (dice_->one_in(2) && changed.layout) {
      Ints& numbers = dice_->one_in(2) ? changed.shape : changed.layout->strides;
      if (!numbers.empty()) dice_->among(numbers) = any_tag();
      return;
    }
    StoredSize& size = *dice_->among(sizes);
    if (dice_->one_in(3)) size.kind = dice_->among(schema::EnumValuesSizeKind());
    static constexpr std::array kFields = {&StoredSize::left, &StoredSize::right,
                                           &StoredSize::least, &StoredSize::most};
    Int& number = size.*dice_->among(kFields);
    number = dice_->one_in(3) ? any_tag() : dice_->integer(is_tag(number) ? 1 : number);
  }

  void change_dtype() {
    const DType old = any_tensor().dtype;
    const DType now = dice_->among(schema::EnumValuesDType());
    for_each_tensor([&](StoredTensor& changed) {
      if (changed.dtype != old) return;
      changed.dtype = now;
      changed.layout.reset();
    });
  }

  /// Gives a product other sums, operands that may have them, and promises that need not hold.
  void change_sums() {
    using enum DType;
    static constexpr auto kOperands = std::to_array<std::array<DType, 2>>({{U8, I8},
                                                                           {U8, I16},
                                                                           {I16, I8},
                                                                           {I16, I16},
                                                                           {BF16, BF16},
                                                                           {F32, F16},
                                                                           {F32, BF16},
                                                                           {F32, I8},
                                                                           {F32, I32}});
    visit_op(Op(operation_->op), [&]<class Attributes>(const Attributes& attributes) {
      if constexpr (requires { attributes.sums; })
        static_cast<Attributes*>(operation_->op.value)->sums =
            dice_->among(schema::EnumValuesSums());
    });
    for (const auto [index, dtype] : std::views::zip(operation_->inputs, dice_->among(kOperands))) {
      tensor(index).dtype = dtype;
      tensor(index).layout.reset();
    }
    const Shape& image = tensor(operation_->inputs[0]).shape;
    auto* convolution = operation_->op.AsConvolution();
    if (convolution == nullptr || image.empty()) return;
    convolution->sum_bits = dice_->below(34);
    convolution->padding.assign(dice_->one_in(2) ? std::clamp<Int>(image.back(), 0, 4096) : 0,
                                dice_->below(256));
  }

  void change_window() {
    Window* window = window_of(operation_->op);
    if (window == nullptr || window->empty()) return change_extent();
    static constexpr std::array kFields = {&WindowAxis::stride, &WindowAxis::dilation,
                                           &WindowAxis::pad_before, &WindowAxis::pad_after};
    WindowAxis& axis = dice_->among(*window);
    const Int value = dice_->integer(axis.size);
    for (const auto field : kFields) {
      if (dice_->one_in(2)) axis.*field = value;
    }
  }

  void change_operand() {
    dice_->among(operation_->inputs) = dice_->below(std::ssize(entry_->tensors));
  }

  void change_space() {
    StoredTensor& changed = any_tensor();
    const StoredTensor& other = any_tensor();
    if (dice_->one_in(2)) {
      std::tie(changed.space, changed.port, changed.offset) =
          std::tuple(other.space, other.port, other.offset);
      return;
    }
    changed.space = dice_->among(schema::EnumValuesSpace());
    changed.layout.reset();
  }

  void borrow_op() {
    const std::vector<StoredStep*> steps = whole_steps(*entry_);
    step_->ops.insert(step_->ops.begin() + dice_->below(std::ssize(step_->ops) + 1),
                      std::make_unique<StoredOperation>(*dice_->among(dice_->among(steps)->ops)));
  }

  /// Before an operand or after the result, with a second operand that broadcasts either way.
  void add_elementwise() {
    const bool is_first = dice_->one_in(3);
    std::uint32_t& outer =
        is_first ? dice_->among(step_->ops[0]->inputs) : step_->ops.back()->outputs[0];
    const std::uint32_t inner = add_tensor(tensor(outer), Space::Internal);
    auto added = std::make_unique<StoredOperation>(StoredOperation{
        .inputs = {is_first ? outer : inner}, .outputs = {is_first ? inner : outer}});
    outer = inner;
    const bool is_binary = !dice_->one_in(3);
    added->op.Set(Elementwise{.function = is_binary ? Function::Add : Function::Relu});
    if (is_binary) {
      added->inputs.push_back(
          add_tensor(tensor(inner), dice_->one_in(2) ? Space::Arena : Space::Weights));
      for (Int& extent : entry_->tensors.back()->shape) {
        if (dice_->one_in(3)) extent = extent == 1 ? 1 + dice_->below(3) : 1;
      }
    }
    step_->ops.insert(is_first ? step_->ops.begin() : step_->ops.end(), std::move(added));
  }

  void drop_op() {
    std::erase_if(step_->ops, [&](const auto& operation) { return operation.get() == operation_; });
  }

  void merge_next() {
    const std::vector<StoredStep*> steps = whole_steps(*entry_);
    const auto next = std::ranges::find(steps, step_) + 1;
    if (next == steps.end()) return;
    StoredTensor& between = tensor(step_->ops.back()->outputs[0]);
    between.space = Space::Internal;
    between.layout.reset();
    for (auto& operation : std::exchange((*next)->ops, {}))
      step_->ops.push_back(std::move(operation));
    std::erase_if(entry_->steps, [&](const auto& step) { return step.get() == *next; });
  }

  void isolate() {
    auto alone = std::make_unique<StoredStep>(*step_);
    entry_->steps.clear();
    entry_->steps.push_back(std::move(alone));
  }

  Entry* entry_;
  StoredStep* step_;
  Dice* dice_;
  StoredOperation* operation_;
};

void mutate_order(Entry& entry, Dice& dice) {
  Steps& steps = entry.steps;
  std::unique_ptr<StoredStep>& step = dice.among(steps);
  if (dice.one_in(2)) return std::swap(step, dice.among(steps));
  auto around = std::make_unique<StoredStep>();
  around->control = dice.one_in(2) ? Control::If : Control::Loop;
  around->condition = dice.below(std::ssize(entry.tensors));
  around->body.push_back(std::move(step));
  step = std::move(around);
}

void retype(StoredTensor& tensor, const Type& type) {
  if (type_of(tensor) == type) return;
  tensor.dtype = type.dtype;
  tensor.shape = type.shape;
  tensor.layout.reset();
}

/// Makes a window agree with the images and the filter that it is between.
void mend_window(Entry& entry, StoredOperation& operation) {
  Window* window = window_of(operation.op);
  StoredTensor& first = *entry.tensors[operation.inputs[0]];
  if (window == nullptr || first.shape.size() != window->size() + 2 || has_tags(first.shape))
    return;
  const OpKind kind = operation.op.type;
  const bool runs_backwards =
      kind == OpKind::ConvolutionInputGradient || kind == OpKind::PoolGradient;
  const bool has_filter = kind == OpKind::Convolution || kind == OpKind::ConvolutionInputGradient;
  for (std::size_t dim = 0; dim < window->size(); ++dim) {
    WindowAxis& axis = (*window)[dim];
    if (!runs_backwards) axis.input = first.shape[dim + 1];
    for (std::size_t i = runs_backwards ? 0 : 1; i < operation.inputs.size(); ++i) {
      StoredTensor& operand = *entry.tensors[operation.inputs[i]];
      Type type = type_of(operand);
      if (type.shape.size() < first.shape.size() || axis.stride < 1) continue;
      const bool is_filter = has_filter && i == 1;
      type.shape[is_filter ? dim : dim + 1] = is_filter ? axis.size : axis.output();
      retype(operand, type);
    }
  }
}

void mend_results(Entry& entry, const StoredOperation& operation) {
  Vector<SymbolicType> operands;
  for (const std::uint32_t index : operation.inputs) {
    check_type(operands.emplace_back(type_of(*entry.tensors[index])));
  }
  const Vector<Type> results = fixed_types(result_types(Op(operation.op), operands));
  for (const auto& [index, type] : std::views::zip(operation.outputs, results))
    retype(*entry.tensors[index], type);
}

void place(Entry& entry, StoredTensor& tensor, std::string& weights) {
  const Layout layout = plain_layout(tensor.shape);
  if (tensor.space != Space::Weights && tensor.space != Space::Internal)
    return append_to_arena(entry, tensor, layout);
  tensor.layout = to_stored(layout);
  if (tensor.space == Space::Internal) return;
  // At the very end, where the guard page is.
  const Int bytes = round_up(type_of(tensor).bytes(), kAlignment);
  weights.resize(std::max<std::size_t>(weights.size(), bytes));
  tensor.offset = std::ssize(weights) - bytes;
}

}  // namespace

void mutate_structure(StoredPlan& plan, Dice& dice) {
  if (plan.entries.empty()) return;
  if (dice.one_in(8)) plan.threads = 1 + dice.below(3);
  Entry& entry = *dice.among(plan.entries);
  const std::vector<StoredStep*> steps = whole_steps(entry);
  if (steps.empty()) return;
  if (dice.one_in(20)) return mutate_order(entry, dice);
  StepMutator(entry, *dice.among(steps), dice).mutate();
}

void mend(StoredPlan& plan, std::string& weights) {
  for (const auto& entry : plan.entries) {
    for (StoredStep* step : whole_steps(*entry)) {
      for (const auto& operation : step->ops) {
        mend_window(*entry, *operation);
        succeeds([&] { mend_results(*entry, *operation); });
      }
    }
    for (const auto& tensor : entry->tensors) {
      if (!tensor->layout && is_sane(type_of(*tensor))) place(*entry, *tensor, weights);
    }
  }
}

}  // namespace tfc::fuzz
