// Ops that make complex numbers and take them apart.

#include "compiler/build/formulas/complex.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_complex(NodeContext& node) {
  node.dtype("Tout", DType::C64);
  require(node.input(0).dtype() == DType::F32, "complex128 is not supported; cast to float32");
  return {ComplexParts{node.input(0), node.input(1)}.complex()};
}

Lowering real_from(Expr (*formula)(const ComplexParts&)) {
  return [formula](NodeContext& node) -> Exprs {
    require(node.dtype("Tout", DType::F32) == DType::F32, "its result must be float32");
    return {formula(ComplexParts::of(node.input(0)))};
  };
}

}  // namespace

OpFamily complex_ops() {
  std::vector<OpRow> rows = {
      {{"Complex"}, lower_complex},
      {{"Real"}, real_from([](const ComplexParts& z) { return z.real; })},
      {{"Imag"}, real_from([](const ComplexParts& z) { return z.imaginary; })},
      {{"ComplexAbs"}, real_from(modulus)},
      {{"Angle"}, real_from(angle)},
      {{"Conj"}, [](NodeContext& node) { return Exprs{conjugate(node.input(0))}; }},
  };
  return {.title = "Complex numbers", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
