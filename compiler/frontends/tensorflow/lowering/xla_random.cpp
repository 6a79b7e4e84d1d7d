#include "compiler/frontends/tensorflow/lowering/xla_random.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/frontends/tensorflow/lowering/random.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tf {
namespace {

/// Whether TensorFlow's constant folding may compute the node, with its own kernels.
bool may_be_folded(const Model& model, Int number) {
  std::set<Int> seen;
  for (Ints pending = {number}; !pending.empty();) {
    const NodeDef& node = model.nodes[pending.back()];
    pending.pop_back();
    if (has_role(node, kPlaceholder | kMerge | kVariable | kTable | kNeverFolded)) return false;
    for (const TensorRef input : node.inputs) {
      if (seen.insert(input.node).second) pending.push_back(input.node);
    }
  }
  return true;
}

}  // namespace

bool is_drawn_by_xla(const NodeContext& node) {
  if (!node.model().nodes[node.number()].runs_in_xla) return false;
  require(!may_be_folded(node.model(), node.number()),
          "it draws from constants alone under jit_compile=True, where TensorFlow's values depend "
          "on its optimizer; make the seed an input of the model, or save it without jit_compile");
  return true;
}

Expr xla_fractions(Expr bits, DType dtype) {
  using enum Function;
  const int kept = fraction_bits_of(dtype);
  const Expr fraction = dtype == DType::F16
                            ? binary(BitAnd, bits, std::ldexp(1, kept) - 1)
                            : binary(RightShift, bits, 8 * size_of(bits.dtype()) - kept);
  return cast(fraction, dtype) * std::ldexp(1, -kept);
}

Expr xla_narrowed(Expr values, DType dtype) {
  if (dtype != DType::BF16) return values;
  const Expr upper =
      binary(Function::BitAnd, make(Bitcast{.dtype = DType::U32}, {values}), 0xffff0000);
  return cast(make(Bitcast{.dtype = DType::F32}, {upper}), dtype);
}

/// Values pair up along the first even dimension. If there is none, they do along the first of the
/// longest, which is padded by one.
NormalPlaces xla_normal_places(Graph& graph, const Dims& shape) {
  using enum Function;
  Expr extent = size_scalar(graph, 1);
  Expr stride = extent;
  const auto is_even = [](Expr number) { return equal(binary(FloorMod, number, 2), 0); };
  for (Int dim = std::ssize(shape) - 1; dim >= 0; --dim) {
    const Expr own = size_scalar(graph, greatest_of(shape[dim], 1));
    const Expr is_better =
        either(is_even(own), both(negated(is_even(extent)), less_equal(extent, own)));
    const Dims inner(shape.begin() + dim + 1, shape.end());
    stride = select(is_better, size_scalar(graph, nonzero_product(inner)), stride);
    extent = select(is_better, own, extent);
  }
  const Expr index = counting(graph, product(shape));
  const Expr padding = index / (extent * stride) * binary(FloorMod, extent, 2) * stride;
  const Expr takes_sine = is_even(binary(FloorMod, index / stride, extent));
  const Expr first = select(takes_sine, index, index - stride) + padding;
  return {.of_radius = first, .of_angle = first + stride, .takes_sine = takes_sine};
}

Expr xla_truncated_normals(Expr fractions) {
  // The shares of normal values that lie below -2 and below 2, rounded as XLA rounds them.
  const Expr within = scalar_like(fractions, std::erf(std::numbers::sqrt2));
  const Expr low = (1 - within) / 2;
  const Expr high = (1 + within) / 2;
  const Expr shares = fractions * (high - low) + low;
  return clamped(apply(Function::Erfinv, {shares * 2 - 1}) * std::numbers::sqrt2, -2, 2);
}

Expr xla_samples(Expr logits, Expr fractions) {
  using enum Function;
  const double least = fractions.dtype() == DType::F16   ? 0x1p-14
                       : fractions.dtype() == DType::F32 ? std::numeric_limits<float>::min()
                                                         : std::numeric_limits<double>::min();
  const Expr noise = apply(Log, {-apply(Log, {fractions + least})});
  const Expr scores =
      reshape(logits, {logits.shape()[0], 1, logits.shape()[1]}) - cast(noise, logits.dtype());
  return without_dims(make(Sort{.count = 1}, {scores}), {2});
}

}  // namespace tfc::tf
