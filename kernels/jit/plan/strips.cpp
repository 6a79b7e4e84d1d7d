#include "kernels/jit/plan/strips.hpp"

#include <utility>

#include "schema/integer_weights.hpp"

namespace tfc::jit {

std::optional<Strips> Strips::of(const Step& step, const Operation& product) {
  const auto* op = product.op.as<MatMul>();
  if (op == nullptr) return std::nullopt;
  const Tensor& input = step.input(product, 0);
  const Tensor& weights = step.input(product, 1);
  const DType dtype = weights.type.dtype;
  const bool is_one_matrix =
      weights.type.count() == weights.shape().end()[-2] * weights.shape().back();
  if (input.type.dtype != DType::F32 || weights.role != Role::kConstant || !is_one_matrix ||
      (op->row_limit == 0 && dtype != DType::F16 && dtype != DType::BF16))
    return std::nullopt;
  return Strips{.dtype = dtype, .depth = input.shape().back(), .row_limit = op->row_limit};
}

bool Strips::is_int4() const { return dtype == int4::kDType; }

Int Strips::padded_depth() const {
  return round_up(depth, is_int4() ? int4::kBlockChannels : multiplier().depth());
}

Int Strips::steps_per_round() const {
  constexpr Int kUnrolledSteps = 8;
  return is_int4() ? int4::kBlockChannels / multiplier().depth() : kUnrolledSteps;
}

Int Strips::round_bytes() const {
  const Int rows = is_int4() ? int4::kBlockRows : steps_per_round() * multiplier().depth();
  return rows * kWidth * size_of(dtype);
}

Layout Strips::packing(const Shape& weights) const {
  const Int last = std::ssize(weights) - 1;
  Ints order = iota(last + 1);
  std::swap(order[last - 1], order[last]);
  // An element of int4 has its pairs of channels within itself.
  return dense_layout(
      weights, order,
      (is_int4() ? Multiplier() : multiplier()).panel_blocks(last, kWidth, last - 1));
}

double Strips::widening_cost() const { return is_int4() ? 2.5 : 1; }

}  // namespace tfc::jit
