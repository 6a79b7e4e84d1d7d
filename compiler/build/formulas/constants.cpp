#include "compiler/build/formulas/constants.hpp"

#include <array>
#include <limits>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {

Expr integers(Graph& graph, const Dims& values, DType dtype) {
  return size_tensor(graph, {dtype, {std::ssize(values)}}, values);
}

Expr counting(Graph& graph, Dim count, Int trailing) {
  const Dims shape = joined({count}, Dims(trailing, 1));
  if (count.varies()) {
    const Expr ones = broadcast_to(size_scalar(graph, 1), {count});
    return reshape(make(Scan{.reduction = Reduction::Sum}, {ones}) - 1, shape);
  }
  check_table_size(count.fixed());
  return constant(graph, {DType::I64, shape.fixed()}, iota(count.fixed()));
}

bool is_counting(Expr x) {
  if (x.is_constant()) return x.ints() == iota(x.count().fixed());
  const auto under_views = [](Expr view) {
    while (view.as<Reshape>() != nullptr || (view.is(Function::Cast) && size_of(view.dtype()) >= 4))
      view = view.operand(0);
    return view;
  };
  x = under_views(x);
  if (x.rank() != 1 || !x.is(Function::Sub) || x.operand(1).scalar() != 1) return false;
  const Expr sums = x.operand(0);
  if (sums.as<Scan>() == nullptr || sums.as<Scan>()->reduction != Reduction::Sum) return false;
  return sums.operand(0).as<Slice>() != nullptr && sums.operand(0).operand(0).scalar() == 1;
}

Expr filled(Expr model, const Dims& shape, double value) {
  check_type({model.dtype(), shape});
  if (model.dtype() != DType::C64) return broadcast_to(scalar_like(model, value), shape);
  const Expr parts = constant(model.graph(), {DType::F32, {2}}, std::array{value, 0.0});
  return broadcast_to(make(Bitcast{.dtype = DType::C64}, {parts}), shape);
}

Expr finite_limit(Expr model, bool is_greatest) {
  const DType dtype = model.dtype();
  if (is_float(dtype)) {
    const double greatest = dtype == DType::F16    ? 0x1.ffcp15
                            : dtype == DType::BF16 ? 0x1.fep127
                            : dtype == DType::F32  ? std::numeric_limits<float>::max()
                                                   : std::numeric_limits<double>::max();
    return scalar_like(model, is_greatest ? greatest : -greatest);
  }
  // The least value is the complement of the greatest, and a store keeps the low bits.
  const Int greatest =
      is_signed_integer(dtype)
          ? static_cast<Int>(UINT64_MAX >> static_cast<unsigned>(65 - 8 * size_of(dtype)))
          : -1;
  return constant(model.graph(), {dtype, {}}, Ints{is_greatest ? greatest : -1 - greatest});
}

Expr outer_limit(Expr model, bool is_greatest) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  return is_float(model.dtype()) ? scalar_like(model, is_greatest ? kInfinite : -kInfinite)
                                 : finite_limit(model, is_greatest);
}

int fraction_bits_of(DType dtype) {
  require(is_float(dtype), "its dtype must be a float");
  return dtype == DType::F64 ? 52 : dtype == DType::F32 ? 23 : dtype == DType::F16 ? 10 : 7;
}

}  // namespace tfc
