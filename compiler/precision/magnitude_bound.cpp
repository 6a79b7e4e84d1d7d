#include "compiler/precision/magnitude_bound.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "compiler/precision/filter.hpp"

namespace tfc {
namespace {

class MagnitudeBounds {
 public:
  static constexpr double kUnbounded = std::numeric_limits<double>::infinity();

  /// `distance` counts the ops that have been passed on the way to `value`.
  double of(Expr value, Int distance = 0) {
    if (!is_float(value.dtype())) return of_integers(value);
    if (value.dtype() != DType::F32) return kUnbounded;
    if (const auto known = bounds_.find(value.id()); known != bounds_.end()) return known->second;
    const double bound = value.is_constant() ? of_constant(value) : of_result(value, distance);
    return bounds_[value.id()] = bound <= kLargest ? bound : kUnbounded;
  }

 private:
  /// This limit leaves room for rounding, and for what a kernel computes on the way to a result.
  static constexpr double kLargest = 1e30;
  /// An unneeded check costs little, so the search does not go far.
  static constexpr Int kFarthest = 32;

  static double of_integers(Expr value) {
    if (value.is(Function::RightShift) && value.dtype() == DType::I32) {
      const double count = value.operand(1).scalar().value_or(0);
      return std::exp2(count > 0 && count < 32 ? 32 - count : 32);
    }
    const double of_dtype = std::exp2(8 * size_of(value.dtype()));
    if ((value.is(Function::Add) || value.is(Function::Sub)) && value.operand(1).is_constant()) {
      double largest = 0;
      for (const double addend : value.operand(1).doubles())
        largest = std::max(largest, std::abs(addend));
      // A sum that wraps may be anything.
      const double bound = largest + of_sums(value.operand(0));
      return bound < of_dtype / 2 && is_signed_integer(value.dtype()) ? bound : of_dtype;
    }
    return of_sums(value);
  }

  static double of_sums(Expr value) {
    const bool multiplies = value.producer() != nullptr && value.producer()->op.is_product();
    const std::optional<FilterShape> filter =
        multiplies ? FilterShape::of(value.producer()->op, value.operand(1)) : std::nullopt;
    if (!filter || value.dtype() != DType::I32 || value.operand(0).dtype() != DType::U8 ||
        value.operand(1).dtype() != DType::I8)
      return std::exp2(8 * size_of(value.dtype()));
    const auto weights = value.operand(1).value().elements<std::int8_t>();
    return static_cast<double>(UINT8_MAX * filter->largest_sum(weights, false));
  }

  static double of_constant(Expr value) {
    float largest = 0;
    for (const float element : value.value().elements<float>()) {
      if (std::isnan(element)) return kUnbounded;
      largest = std::max(largest, std::abs(element));
    }
    return largest;
  }

  double of_result(Expr value, Int distance) {
    if (value.producer() == nullptr || distance == kFarthest) return kUnbounded;
    std::vector<double> operands;
    for (const Expr operand : value.operands()) {
      operands.push_back(of(operand, distance + 1));
      if (operands.back() == kUnbounded) return kUnbounded;
    }
    const Op& op = value.producer()->op;
    if (op.is<Elementwise>()) return of_function(value, operands);
    if (op.is_product()) {
      // No sum has more terms than the second operand has elements.
      const auto terms = static_cast<double>(value.operand(1).count().most());
      return operands[0] * operands[1] * terms;
    }
    if (op.is<Gather>() || op.is<Pool>() || stays_within_its_terms(value)) return operands[0];
    if (op.moves_elements()) return std::ranges::max(operands);
    // A bicubic filter overshoots.
    const bool interpolates = op.is<Resize>() && !op.as<Resize>()->is_filtered();
    return interpolates ? 2 * operands[0] : kUnbounded;
  }

  /// Whether `value` is a mean, a maximum or a minimum, and never one of no terms.
  static bool stays_within_its_terms(Expr value) {
    const auto* op = value.as<Reduce>();
    if (op == nullptr || op->reduction == Reduction::Sum || op->reduction == Reduction::Product)
      return false;
    return std::ranges::all_of(
        op->axes, [&](Int axis) { return value.operand(0).shape()[axis].least() > 0; });
  }

  static double of_function(Expr value, const std::vector<double>& operands) {
    using enum Function;
    const Elementwise& op = *value.as<Elementwise>();
    const double x = operands.front();
    const double y = operands.back();
    switch (op.function) {
      case Add:
      case Sub: return x + y;
      case Mul: return x * y;
      case MulAdd: return x * operands[1] + y;
      case Div: return x / std::abs(value.operand(1).scalar().value_or(0));
      case LeakyRelu: return x * std::max(1.0F, std::abs(op.alpha));
      case Round: return x + 1;
      case Relu6: return 6;
      case Sigmoid:
      case Tanh: return 1;
      case Cast:
      case Neg:
      case Abs:
      case Relu:
      case Elu:
      case Swish:
      case HardSwish:
      case Gelu:
      case GeluTanh:
      case Maximum:
      case Minimum:
      case Select: return std::ranges::max(operands);
      default: return kUnbounded;
    }
  }

  std::map<ValueId, double> bounds_;
};

}  // namespace

double magnitude_bound(Expr value) { return MagnitudeBounds().of(value); }

}  // namespace tfc
