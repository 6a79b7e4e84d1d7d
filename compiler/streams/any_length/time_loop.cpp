#include "compiler/streams/any_length/time_loop.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

using enum LoopRole;

/// A limit on the iterations from which on it is none.
constexpr Int kNoLimit = Int{1} << 30;

std::optional<double> number_in(const Value& value) {
  if (!value.constant || !value.type.count().is(1)) return std::nullopt;
  Graph scratch;
  return Expr(scratch, scratch.add_constant(value.type.fixed(), value.constant)).scalar();
}

class RoleFinder {
 public:
  RoleFinder(const Translation& signal, const Node& loop)
      : signal_(&signal), loop_(&loop), body_(loop.body.get()) {}

  TimeLoop run() {
    require(number_in(signal_->whole().value(loop_->inputs[0])).value_or(0) != 0,
            "whether the loop runs depends on the data");
    std::vector<LoopRole> of_operands;
    for (const auto& [place, input] : std::views::enumerate(body_->inputs()))
      of_operands.push_back(roles_[input.value] = of_operand(place));
    for (const NodeId id : body_->ordered_nodes()) {
      const Node& node = body_->node(id);
      const LoopRole role = of_result(node);
      for (const ValueId output : node.outputs) roles_[output] = role;
    }
    require(role_of(body_->outputs()[0].value) == kGoesOn,
            "the loop does not take one step for each item of the signal");
    for (const auto& [before, output] :
         std::views::zip(of_operands, body_->outputs()) | std::views::drop(1)) {
      const LoopRole after = before == kStep ? kNextStep : before == kList ? kWrittenList : kPlain;
      require(role_of(output.value) == after, "the loop carries more than a state and its outputs");
    }
    return {.length = length_.value(), .roles = of_operands};
  }

 private:
  LoopRole role_of(ValueId id) const { return roles_.contains(id) ? roles_.at(id) : kPlain; }

  /// Whether the size is the signal's length. The first that is asked about decides what that is.
  bool is_length(Dim size) {
    if (!length_) length_ = size;
    return signal_->sizes().are_equal(size, *length_);
  }

  LoopRole of_sizes(const Sizes& op) {
    if (signal_->sizes().time_axes(op.sizes).empty()) return kPlain;
    require(std::ranges::all_of(op.sizes, [&](Dim size) { return is_length(size); }),
            "the loop depends on the length of the whole signal, as a backward one does");
    return kLength;
  }

  bool counts_from_zero(Int place) const {
    const ValueId next = body_->outputs()[place].value;
    const NodeId producer = body_->value(next).producer;
    if (producer == kNone || !is_integer(body_->value(next).type.dtype)) return false;
    const Node& sum = body_->node(producer);
    return sum.op.is(Function::Add) && sum.inputs[0] == body_->inputs()[place].value &&
           number_in(body_->value(sum.inputs[1])) == 1 &&
           number_in(signal_->whole().value(loop_->inputs[place])) == 0;
  }

  LoopRole of_operand(Int place) {
    const ValueId operand = loop_->inputs[place];
    const bool is_carried = place < std::ssize(loop_->outputs);
    const Dims& shape = signal_->shape_of(operand);
    if (const Ints axes = signal_->sizes().time_axes(shape); !axes.empty()) {
      require(axes.size() == 1 && is_length(shape[axes[0]]) && (!is_carried || axes[0] == 0),
              "the loop does not take one step for each item of the signal");
      return is_carried ? kList : kTable;
    }
    if (is_carried) return place > 0 && counts_from_zero(place) ? kStep : kPlain;
    const Node* producer = signal_->producer_of(operand);
    return producer != nullptr && producer->op.is<Sizes>() ? of_sizes(*producer->op.as<Sizes>())
                                                           : kPlain;
  }

  /// For an op that only relabels its operand.
  std::optional<LoopRole> of_relabelling(const Node& node, LoopRole role) const {
    const SymbolicType& result = body_->value(node.outputs[0]).type;
    if (role == kTable || role == kList || role == kWrittenList) {
      const Dims& before = body_->value(node.inputs[0]).type.shape;
      const bool keeps_items = node.op.is<Reshape>() && signal_->sizes().is_time(before[0]) &&
                               signal_->sizes().are_equal(before[0], result.shape[0]);
      return keeps_items ? std::optional(role) : std::nullopt;
    }
    const bool widens = node.op.is(Function::Cast) && is_integer(result.dtype) &&
                        size_of(result.dtype) >= size_of(DType::I32);
    return node.op.is<Reshape>() || widens ? std::optional(role) : std::nullopt;
  }

  std::optional<LoopRole> of_known_use(const Node& node, const std::vector<LoopRole>& roles) const {
    using Roles = std::vector<LoopRole>;
    const Op& op = node.op;
    if (node.outputs.size() != 1 || node.body) return std::nullopt;
    if (roles.size() == 1) return of_relabelling(node, roles[0]);
    const std::optional<double> number = number_in(body_->value(node.inputs[1]));
    if (op.is(Function::Add) && roles[0] == kStep && number == 1) return kNextStep;
    if (op.is(Function::Less) && roles == Roles{kNextStep, kLength}) return kGoesOn;
    if (op.is(Function::Less) && roles[0] == kNextStep && number >= kNoLimit) return kGoesOn;
    if (op.is(Function::And) && roles == Roles{kGoesOn, kGoesOn}) return kGoesOn;
    if (op.is(Function::Less) && roles[0] == kStep && number == 0) return kIsNegative;
    if (op.is(Function::Add) && roles == Roles{kStep, kLength}) return kStepFromEnd;
    if (op.is(Function::Select) && roles == Roles{kIsNegative, kStepFromEnd, kStep}) return kStep;
    // A layer that takes each sequence's length asks these, and has one answer in all steps.
    if (op.is(Function::Less) && roles == Roles{kStep, kLength}) return kPlain;
    if (op.is(Function::LessEqual) && roles == Roles{kLength, kStep}) return kPlain;
    if (op.is<Gather>() && roles == Roles{kTable, kStep} &&
        signal_->sizes().is_time(body_->value(node.inputs[0]).type.shape[op.as<Gather>()->axis]))
      return kPlain;
    if (op.is<Scatter>() && op.as<Scatter>()->update == Update::Replace &&
        roles == Roles{kList, kStep, kPlain} && node.origin.guard == kNone)
      return kWrittenList;
    return std::nullopt;
  }

  LoopRole of_result(const Node& node) {
    if (const auto* sizes = node.op.as<Sizes>()) return of_sizes(*sizes);
    const auto role_of_value = [&](ValueId id) { return role_of(id); };
    const std::vector<LoopRole> roles(std::from_range,
                                      node.inputs | std::views::transform(role_of_value));
    const bool is_plain = std::ranges::count(roles, kPlain) == std::ssize(roles) &&
                          signal_->sizes().time_axes(node.op.sizes()).empty();
    const std::optional<LoopRole> role = is_plain ? kPlain : of_known_use(node, roles);
    if (!role || role_of(node.origin.guard) != kPlain)
      fail("the loop does not just go forwards through the signal, as its {} shows", name_of(node));
    return *role;
  }

  const Translation* signal_;
  const Node* loop_;
  const Graph* body_;
  std::map<ValueId, LoopRole> roles_;
  std::optional<Dim> length_;
};

}  // namespace

TimeLoop time_loop_of(const Translation& signal, const Node& loop) {
  return RoleFinder(signal, loop).run();
}

}  // namespace tfc::streams
