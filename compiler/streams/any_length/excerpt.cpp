#include "compiler/streams/any_length/excerpt.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "support/failure.hpp"

namespace tfc::streams {
namespace {

[[noreturn]] void refuse_positions() {
  fail("what it reads depends on positions in the signal, and not only on their distances");
}

std::optional<double> uniform_number(Expr x) { return x.uniform().and_then(&Expr::scalar); }

double drift_after(const Op& op, const std::vector<Drifting>& operands) {
  using enum Function;
  const auto is_still = [](const Drifting& operand) { return operand.drift == 0; };
  if (std::ranges::all_of(operands, is_still)) return 0;
  const Drifting& first = operands.front();
  const Drifting& last = operands.back();
  if (op.is_view() || op.is<Slice>() || op.is<Copy>()) return first.drift;
  if (op.is(Cast) && size_of(op.as<Elementwise>()->dtype) >= size_of(DType::I32) &&
      is_integer(first.value.dtype()))
    return first.drift;
  if (op.is(Neg)) return -first.drift;
  if (op.is(Add)) return first.drift + last.drift;
  if (op.is(Sub)) return first.drift - last.drift;
  if (op.is(Mul) && (is_still(first) || is_still(last))) {
    const std::optional<double> factor = uniform_number((is_still(first) ? first : last).value);
    if (factor) return *factor * (first.drift + last.drift);
  }
  const bool compares = op.is(Less) || op.is(LessEqual) || op.is(Equal) || op.is(NotEqual);
  if (compares && first.drift == last.drift) return 0;
  refuse_positions();
}

}  // namespace

Dims shape_at(const Translation& signal, ValueId id, const PositionsByAxis& positions) {
  Dims shape = signal.shape_of(id);
  for (const auto& [axis, along] : positions) shape[axis] = along.count;
  return signal.sizes().settled(shape);
}

Drifting Excerpt::of(ValueId id, const PositionsByAxis& positions) {
  constexpr Int kDeepest = 256;
  Ints key = {id};
  for (const Positions& along : std::views::values(positions))
    key.push_back(along.are_keys ? 1 : 0);
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  require(++depth_ <= kDeepest, "its indices or its mask take more than {} ops in a row", kDeepest);
  const Drifting result = computed(id, positions);
  --depth_;
  return known_[key] = result;
}

Expr Excerpt::timeless(ValueId id) {
  const Timeless operand = signal_->known_early(id);
  const Expr value = operand.value;
  if (value.is_constant())
    return {*target_, target_->add_constant(value.type().fixed(), value.value().constant)};
  require(target_ == &value.graph() && operand.ready == 0,
          "which items it reads depends on the data");
  return value;
}

Drifting Excerpt::counted(const Node& scan, const PositionsByAxis& positions) {
  const auto last = positions.find(std::ssize(signal_->shape_of(scan.outputs[0])) - 1);
  ValueId source = scan.inputs[0];
  for (const Node* node = signal_->producer_of(source);
       node != nullptr && (node->op.is_view() || node->op.is<Slice>());
       node = signal_->producer_of(source))
    source = node->inputs[0];
  const bool sums = scan.op.as<Scan>()->reduction == Reduction::Sum;
  const std::optional<double> step =
      signal_->whole().value(source).constant ? uniform_number(timeless(source)) : std::nullopt;
  if (last == positions.end() || !sums || !step) refuse_positions();
  const auto& [start, count, are_keys] = last->second;
  const DType dtype = timeless(source).dtype();
  Expr numbers = first_numbers(*target_, iota(count.most()), count, dtype) + (start + 1);
  if (phase_) numbers = numbers + cast(*phase_, dtype);
  return {broadcast_to(numbers * *step, shape_at(*signal_, scan.outputs[0], positions)), *step};
}

std::optional<double> Excerpt::drift_of_division(const Node& node,
                                                 const std::vector<Drifting>& operands) {
  constexpr Int kLongestPeriod = 256;
  const bool is_quotient = node.op.is(Function::FloorDiv);
  if ((!is_quotient && !node.op.is(Function::FloorMod)) || operands[0].drift == 0 ||
      signal_->is_stream(node.inputs[1]) || !is_integer(operands[1].value.dtype()))
    return std::nullopt;
  const auto divisor = static_cast<Int>(uniform_number(operands[1].value).value_or(0));
  const double drift = operands[0].drift;
  if (divisor < 1 || divisor > kLongestPeriod || drift != std::round(drift)) return std::nullopt;
  period_ = std::lcm(period_, divisor);
  if (period_ > kLongestPeriod) refuse_positions();
  return is_quotient ? drift / static_cast<double>(divisor) : 0;
}

PositionsByAxis Excerpt::of_operand(const Node& node, Int operand,
                                    const PositionsByAxis& positions) const {
  const SignalSizes& sizes = signal_->sizes();
  const Dims& from = signal_->shape_of(node.inputs[operand]);
  const Dims& to = signal_->shape_of(node.outputs[0]);
  const Ints from_axes = sizes.time_axes(from);
  const Ints to_axes = sizes.time_axes(to);
  PositionsByAxis its;
  for (const auto& [number, axis] : std::views::enumerate(from_axes)) {
    std::optional<Int> after = kept_axis(signal_->whole(), node, operand, axis);
    if (node.op.is<Reshape>() && from_axes.size() == to_axes.size() &&
        sizes.are_equal(product(std::span(from).subspan(axis)),
                        product(std::span(to).subspan(to_axes[number]))))
      after = to_axes[number];
    if (!after || !positions.contains(*after) || !sizes.are_equal(from[axis], to[*after]))
      fail("on the way to it, {} mixes steps of the signal", name_of(node));
    its[axis] = positions.at(*after);
  }
  return its;
}

Drifting Excerpt::computed(ValueId id, const PositionsByAxis& positions) {
  if (positions.empty()) return {timeless(id)};
  if (const std::optional<Expr> known = shortcut_ ? shortcut_(id, positions) : std::nullopt)
    return {*known};
  const Node* node = signal_->producer_of(id);
  if (node == nullptr || node->outputs.size() != 1 || node->origin.guard != kNone)
    fail("which items it reads depends on the data");
  if (node->op.is<Scan>()) return counted(*node, positions);

  std::vector<Drifting> operands;
  for (const auto& [operand, input] : std::views::enumerate(node->inputs))
    operands.push_back(of(input, of_operand(*node, operand, positions)));
  const std::optional<double> of_division = drift_of_division(*node, operands);
  const double drift = of_division ? *of_division : drift_after(node->op, operands);
  // A factor must be one number all along the signal, which its excerpt alone does not show.
  const auto is_stream = [&](ValueId input) { return signal_->is_stream(input); };
  if (drift != 0 && node->op.is(Function::Mul) && std::ranges::all_of(node->inputs, is_stream))
    refuse_positions();

  const Dims shape = shape_at(*signal_, id, positions);
  if (node->op.is<Reshape>()) return {reshape(operands[0].value, shape), drift};
  Op op = node->op;
  if (const auto* part = node->op.as<Slice>()) {
    for (const Int axis : std::views::keys(positions)) {
      const bool is_broadcast = signal_->sizes().number_of(part->step[axis]) == 0;
      if (!is_broadcast && !signal_->sizes().is_time(signal_->shape_of(node->inputs[0])[axis]))
        refuse_positions();
    }
    op = Slice{.start = part->start, .step = part->step, .shape = shape};
  }
  const Exprs values(std::from_range, operands | std::views::transform(&Drifting::value));
  return {make(op.with_sizes([&](Dim size) { return signal_->sizes().settled(size); }), values),
          drift};
}

}  // namespace tfc::streams
