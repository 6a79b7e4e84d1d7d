// Constants, identities, checks and control flow.

#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_constant(NodeContext& node) {
  const auto& decode = node.attribute("value").tensor;
  require(decode != nullptr, "it has no value");
  const Constant value = decode();
  require(node.dtype("dtype", value.type.dtype) == value.type.dtype,
          "its dtype is not that of its value");
  return {{node.graph(), node.graph().add_constant(value.type, value.data)}};
}

Exprs lower_identity(NodeContext& node) {
  node.ignore({"message"});
  return {node.input(0)};
}

Exprs lower_default(NodeContext& node) {
  node.ignore({"dtype", "shape"});
  return {node.input(0)};
}

Exprs lower_ensure_shape(NodeContext& node) {
  const Shape& shape = node.input(0).shape();
  for (const PartialShape& wanted : node.attribute("shape").shapes) {
    if (wanted && !std::ranges::equal(shape, *wanted, [](Int extent, Int limit) {
          return limit < 0 || extent == limit;
        })) {
      fail("its input has shape {}, not {}; change the shapes given with --input", to_string(shape),
           to_string(*wanted));
    }
  }
  return {node.input(0)};
}

Exprs lower_check_numerics(NodeContext& node) {
  const Expr x = node.input(0);
  // A finite x less itself is 0, and anything else gives NaN.
  const Expr residue =
      reduce(x - x, Reduction::Sum, iota(x.rank()));  // NOLINT(misc-redundant-expression)
  add_op(Check{.message = node.string("message", "") + ": the tensor has NaN or infinite values"},
         {equal(residue, 0)});
  return {x};
}

Exprs lower_assert(NodeContext& node) {
  node.ignore({"summarize"});
  add_op(Check{.message = "the assertion failed"}, {node.input(0)});
  return {};
}

}  // namespace

OpFamily structure_ops() {
  return {
      "Structure",
      {
          {{"Placeholder"}},
          {{"Switch", "Merge"}, {}, "conditions only, not loops; both branches give one shape"},
          {{"Const"}, lower_constant},
          {{"PlaceholderWithDefault"}, lower_default, "its default, unless named with `--input`"},
          {{"Identity", "Snapshot", "StopGradient", "PreventGradient", "GuaranteeConst"},
           lower_identity},
          {{"IdentityN"}, [](NodeContext& node) { return node.inputs(); }},
          {{"NoOp"}, [](NodeContext& /*node*/) { return Exprs{}; }},
          {{"EnsureShape"}, lower_ensure_shape},
          {{"CheckNumerics"}, lower_check_numerics},
          {{"Assert"}, lower_assert},
      }};
}

}  // namespace tfc::tf
