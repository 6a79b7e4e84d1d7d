// Elementwise operations.

#include <cmath>
#include <numbers>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/operations/operands.hpp"

namespace tfc::keras {
namespace {

/// Operations that are one of TensorFlow's ops.
struct SameAsOp {
  std::string_view op;
  std::string_view names;
};

constexpr auto kUnaryOps = std::to_array<SameAsOp>({
    {"Abs", "ops.Abs ops.Absolute tf.abs"},
    {"Neg", "ops.Negative tf.negative"},
    {"Sign", "ops.Sign tf.sign"},
    {"Square", "ops.Square tf.square"},
    {"Invert", "ops.BitwiseInvert ops.BitwiseNot tf.bitwise.invert"},
    {"Real", "tf.real"},
    {"Imag", "tf.imag"},
});

/// These make floats of integers first.
constexpr auto kUnaryOpsOnFloats = std::to_array<SameAsOp>({
    {"Acos", "ops.Arccos tf.acos"},     {"Acosh", "ops.Arccosh tf.acosh"},
    {"Asin", "ops.Arcsin tf.asin"},     {"Asinh", "ops.Arcsinh tf.asinh"},
    {"Atan", "ops.Arctan tf.atan"},     {"Atanh", "ops.Arctanh tf.atanh"},
    {"Ceil", "ops.Ceil tf.ceil"},       {"Cos", "ops.Cos tf.cos"},
    {"Cosh", "ops.Cosh tf.cosh"},       {"Erf", "ops.Erf tf.erf"},
    {"Erfc", "ops.Erfc tf.erfc"},       {"Erfinv", "ops.Erfinv tf.erfinv"},
    {"Exp", "ops.Exp tf.exp"},          {"Expm1", "ops.Expm1 tf.expm1"},
    {"Floor", "ops.Floor tf.floor"},    {"IsFinite", "ops.Isfinite tf.is_finite"},
    {"IsInf", "ops.Isinf tf.is_inf"},   {"IsNan", "ops.Isnan tf.is_nan"},
    {"Lgamma", "ops.Lgamma tf.lgamma"}, {"Log", "ops.Log tf.log"},
    {"Log1p", "ops.Log1p tf.log1p"},    {"Reciprocal", "ops.Reciprocal tf.reciprocal"},
    {"Rsqrt", "ops.Rsqrt tf.rsqrt"},    {"Sin", "ops.Sin tf.sin"},
    {"Sinh", "ops.Sinh tf.sinh"},       {"Sqrt", "ops.Sqrt tf.sqrt"},
    {"Tan", "ops.Tan tf.tan"},          {"Tanh", "ops.Tanh tf.tanh"},
});

constexpr auto kBinaryOps = std::to_array<SameAsOp>({
    {"AddV2", "ops.Add tf.add tf.__operators__.add"},
    {"Sub", "ops.Subtract tf.subtract"},
    {"Mul", "ops.Multiply tf.multiply tf.scalar_mul"},
    {"MulNoNan", "tf.multiply_no_nan"},
    {"FloorDiv", "ops.FloorDivide tf.floordiv tf.floor_div"},
    {"FloorMod", "ops.Mod tf.floormod"},
    {"Pow", "ops.Power tf.pow"},
    {"Maximum", "ops.Maximum tf.maximum"},
    {"Minimum", "ops.Minimum tf.minimum"},
    {"SquaredDifference", "tf.squared_difference"},
    {"Equal", "ops.Equal tf.equal"},
    {"NotEqual", "ops.NotEqual tf.not_equal"},
    {"Greater", "ops.Greater tf.greater"},
    {"GreaterEqual", "ops.GreaterEqual tf.greater_equal"},
    {"Less", "ops.Less tf.less"},
    {"LessEqual", "ops.LessEqual tf.less_equal"},
    {"BitwiseAnd", "ops.BitwiseAnd tf.bitwise.bitwise_and"},
    {"BitwiseOr", "ops.BitwiseOr tf.bitwise.bitwise_or"},
    {"BitwiseXor", "ops.BitwiseXor tf.bitwise.bitwise_xor"},
    {"LeftShift", "ops.LeftShift ops.BitwiseLeftShift tf.bitwise.left_shift"},
    {"RightShift", "ops.RightShift ops.BitwiseRightShift tf.bitwise.right_shift"},
});

constexpr auto kBinaryOpsOnFloats = std::to_array<SameAsOp>({
    {"RealDiv", "ops.Divide ops.TrueDivide tf.divide tf.truediv tf.realdiv"},
    {"DivNoNan", "ops.DivideNoNan tf.divide_no_nan"},
    {"Atan2", "ops.Arctan2"},
});

constexpr auto kLogicalOps = std::to_array<SameAsOp>({
    {"LogicalAnd", "ops.LogicalAnd tf.logical_and"},
    {"LogicalOr", "ops.LogicalOr tf.logical_or"},
    {"NotEqual", "ops.LogicalXor tf.logical_xor"},
});

/// TensorFlow divides wide integers in float64, and Keras 3 in float32.
Exprs float_pair(LayerCall& call) {
  Exprs pair = operand_pair(call);
  const bool is_wide = is_integer(pair[0].dtype()) && size_of(pair[0].dtype()) >= 4;
  for (Expr& x : pair)
    x = is_wide && !call.release().is_keras_3() ? cast(x, DType::F64) : as_floats(x);
  return pair;
}

LayerRow formula_row(std::string_view names, const std::function<Expr(Expr)>& formula) {
  return {.names = names,
          .lower = [formula](LayerCall& call) { return Exprs{formula(first_operand(call))}; }};
}

LayerRow comparison_row(std::string_view names, std::string_view op) {
  return {.names = names, .lower = [op](LayerCall& call) {
            return call.ops(op, operand_pair(call, "#0", "#1 other"));
          }};
}

Expr logarithm(Expr x, double of_base) { return apply(Function::Log, {as_floats(x)}) / of_base; }

Exprs lower_cast_operation(LayerCall& call) {
  const Expr x = first_operand(call);
  call.expect_off("sparse");
  call.expect_off("ragged");
  return {
      call.op("Cast", {x}, {{"DstT", tf::of_dtype(call.dtype("dtype #1").value_or(x.dtype()))}})};
}

Exprs lower_round(LayerCall& call) {
  const Expr x = first_operand(call);
  const double factor = std::pow(10.0, call.integer("decimals", 0));
  if (factor == 1) return {is_float(x.dtype()) ? apply(Function::Round, {x}) : x};
  return {cast(apply(Function::Round, {as_floats(x) * factor}) / factor, x.dtype())};
}

Exprs lower_clip(LayerCall& call) {
  const Expr x = first_operand(call);
  const auto bound = [&](std::string_view keys) {
    return cast(call.tensor(keys, x.dtype()), x.dtype());
  };
  return {maximum(minimum(x, bound("x_max clip_value_max")), bound("x_min clip_value_min"))};
}

Exprs lower_where(LayerCall& call) {
  const Expr condition = cast(call.tensor("#0 condition"), DType::Bool);
  const Exprs choices = operand_pair(call, "x x1 #1", "y x2 #2");
  return {select(condition, choices[0], choices[1])};
}

Exprs lower_add_n(LayerCall& call) { return {call.op("AddN", call.tensors("#0"))}; }

Exprs lower_nan_to_num(LayerCall& call) {
  const Expr x = first_operand(call);
  const auto instead = [&](std::string_view key, bool is_greatest) {
    return call.has(key) ? scalar_like(x, call.real(key)) : finite_limit(x, is_greatest);
  };
  const Expr finite = select(equal(x, kInfinity), instead("posinf", true),
                             select(equal(x, -kInfinity), instead("neginf", false), x));
  return {select(apply(Function::IsNan, {x}), call.real("nan", 0), finite)};
}

}  // namespace

LayerFamily elementwise_operations() {
  std::vector<LayerRow> rows = {
      {.names = "ops.Cast ops.ConvertToTensor ops.Array tf.cast tf.convert_to_tensor",
       .lower = lower_cast_operation,
       .ignored = "dtype_hint"},
      {.names = "ops.Round tf.round tf.rint", .lower = lower_round},
      {.names = "ops.Clip tf.clip_by_value", .lower = lower_clip},
      {.names = "ops.Where tf.where tf.where_v2", .lower = lower_where},
      {.names = "tf.add_n", .lower = lower_add_n},
      {.names = "ops.NanToNum", .lower = lower_nan_to_num},
      comparison_row("tf.__operators__.eq", "Equal"),
      comparison_row("tf.__operators__.ne", "NotEqual"),
      formula_row("ops.Copy ops.StopGradient tf.identity tf.stop_gradient", std::identity()),
      formula_row("ops.LogicalNot tf.logical_not",
                  [](Expr x) { return negated(cast(x, DType::Bool)); }),
      formula_row("ops.Log2", [](Expr x) { return logarithm(x, std::numbers::ln2); }),
      formula_row("ops.Log10", [](Expr x) { return logarithm(x, std::numbers::ln10); }),
      formula_row("ops.Exp2", [](Expr x) { return binary(Function::Pow, 2, as_floats(x)); }),
      formula_row("ops.Deg2rad", [](Expr x) { return as_floats(x) * (std::numbers::pi / 180); }),
      formula_row("ops.Rad2deg", [](Expr x) { return as_floats(x) * (180 / std::numbers::pi); }),
      formula_row("ops.Trunc",
                  [](Expr x) {
                    if (!is_float(x.dtype())) return x;
                    return select(less(x, 0), apply(Function::Ceil, {x}),
                                  apply(Function::Floor, {x}));
                  }),
  };
  const auto add = [&](std::span<const SameAsOp> table, Exprs (*operands)(LayerCall&)) {
    for (const SameAsOp& entry : table) {
      rows.push_back({.names = entry.names, .lower = [entry, operands](LayerCall& call) {
                        const Exprs given = operands(call);
                        const bool is_modulus = entry.op == "Abs" && given[0].dtype() == DType::C64;
                        return call.ops(is_modulus ? "ComplexAbs" : entry.op, given);
                      }});
    }
  };
  add(kUnaryOps, [](LayerCall& call) { return Exprs{first_operand(call)}; });
  add(kUnaryOpsOnFloats, [](LayerCall& call) { return Exprs{as_floats(first_operand(call))}; });
  add(kBinaryOps, [](LayerCall& call) { return operand_pair(call); });
  add(kBinaryOpsOnFloats, float_pair);
  add(kLogicalOps, [](LayerCall& call) {
    const Exprs pair = operand_pair(call);
    return Exprs{cast(pair[0], DType::Bool), cast(pair[1], DType::Bool)};
  });
  rows.push_back({.names = "tf.atan2", .lower = [](LayerCall& call) {
                    return call.ops("Atan2", operand_pair(call, "#0", "x"));
                  }});
  return {.title = "Elementwise operations", .rows = std::move(rows)};
}

}  // namespace tfc::keras
