// Arithmetic, comparisons, activations and conversions.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/complex.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tflite/lowering/integer_layers.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {
namespace {

Exprs lower_arithmetic(OperatorContext& op, const char* tensorflow_op) {
  return {op.activated(op.call(tensorflow_op, op.inputs())[0])};
}

Exprs lower_sum(OperatorContext& op, Int sign) {
  if (const std::optional<Expr> bytes = sum_of_bytes(op, sign)) return {*bytes};
  return lower_arithmetic(op, sign > 0 ? "AddV2" : "Sub");
}

Exprs lower_function(OperatorContext& op, Function function) {
  return {apply(function, {op.input(0)})};
}

Exprs lower_clamp(OperatorContext& op, double low, double high) {
  return {clamped(op.input(0), low, high)};
}

Exprs lower_gelu(OperatorContext& op) {
  return lower_function(op, op.flag("approximate") ? Function::GeluTanh : Function::Gelu);
}

Exprs lower_prelu(OperatorContext& op) {
  const Expr x = op.input(0);
  return {select(less(x, 0), x * op.input(1), x)};
}

/// A vector of conditions picks whole rows.
Exprs lower_select(OperatorContext& op) {
  const Exprs inputs = op.inputs();
  const bool picks_rows = op.input(0).rank() == 1 && op.input(1).rank() > 1;
  return op.call(picks_rows ? "Select" : "SelectV2", inputs);
}

Exprs lower_cast(OperatorContext& op) { return {convert(op.input(0), op.output_dtype())}; }

Exprs lower_bitcast(OperatorContext& op) {
  return op.call("Bitcast", {op.input(0)}, {{"type", tf::of_dtype(op.output_dtype())}});
}

/// The output tensor says what becomes of the reals.
Exprs lower_requantization(OperatorContext& op) {
  const Expr reals = op.real(0);
  require(is_float(reals.dtype()), "its input has no scale");
  return {reals};
}

Exprs lower_unchanged(OperatorContext& op) { return {op.input(0)}; }

}  // namespace

OpFamily elementwise_ops() {
  using enum Option::Kind;
  using enum Reading;
  // Which of LiteRT's two kernels adds int16.
  constexpr Option kKernelChoice;
  std::vector<OpRow> rows = {
      {"ADD", with(lower_sum, 1), {kActivationOption, kKernelChoice}},
      {"SUB", with(lower_sum, -1), {kActivationOption, kKernelChoice}},
      {"MUL", with(lower_arithmetic, "Mul"), {kActivationOption}},
      {"DIV", with(lower_arithmetic, "Div"), {kActivationOption}},
      {"ADD_N", same_as("AddN")},
      {"ATAN2", same_as("Atan2")},
      {"FLOOR_DIV", same_as("FloorDiv")},
      {"FLOOR_MOD", same_as("FloorMod")},
      {"POW", same_as("Pow")},
      {"MAXIMUM", same_as("Maximum")},
      {"MINIMUM", same_as("Minimum")},
      {"SQUARED_DIFFERENCE", same_as("SquaredDifference")},
      {"EQUAL", same_as("Equal")},
      {"NOT_EQUAL", same_as("NotEqual")},
      {"LESS", same_as("Less")},
      {"LESS_EQUAL", same_as("LessEqual")},
      {"GREATER", same_as("Greater")},
      {"GREATER_EQUAL", same_as("GreaterEqual")},
      {"LOGICAL_AND", same_as("LogicalAnd")},
      {"LOGICAL_OR", same_as("LogicalOr")},
      {"LOGICAL_NOT", same_as("LogicalNot")},
      {"ABS", same_as("Abs")},
      {"CEIL", same_as("Ceil")},
      {"COS", same_as("Cos")},
      {"EXP", same_as("Exp")},
      {"FLOOR", same_as("Floor")},
      {"LOG", same_as("Log")},
      {"NEG", same_as("Neg")},
      {"ROUND", same_as("Round")},
      {"RSQRT", same_as("Rsqrt")},
      {"SIGN", same_as("Sign")},
      {"SIN", same_as("Sin")},
      {"SQRT", same_as("Sqrt")},
      {"SQUARE", same_as("Square")},
      {"REAL", same_as("Real")},
      {"IMAG", same_as("Imag")},
      {"COMPLEX_ABS", same_as("ComplexAbs")},
      {"ELU", same_as("Elu")},
      {"LOGISTIC", same_as("Sigmoid")},
      {"RELU", same_as("Relu")},
      {"RELU6", same_as("Relu6")},
      {"TANH", same_as("Tanh")},
      {"BITWISE_XOR", same_as("BitwiseXor"), {}, kIntegers},
      {"RIGHT_SHIFT", same_as("RightShift"), {}, kIntegers},
      {"ZEROS_LIKE", same_as("ZerosLike"), {}, kIntegers},
      {"RELU_N1_TO_1", with(lower_clamp, -1.0, 1.0)},
      {"RELU_0_TO_1", with(lower_clamp, 0.0, 1.0)},
      {"HARD_SWISH", with(lower_function, Function::HardSwish)},
      {"LEAKY_RELU", same_as("LeakyRelu"), {{kFloat, "alpha"}}},
      {"GELU", lower_gelu, {{kBool, "approximate"}}},
      {"PRELU", lower_prelu},
      {"SELECT", lower_select, {}, kCodes},
      {"SELECT_V2", same_as("SelectV2"), {}, kCodes},
      {"CAST", lower_cast, {kIgnoredOption, kIgnoredOption}, kIntegers},
      {"BITCAST", lower_bitcast, {}, kIntegers},
      {"QUANTIZE", lower_requantization},
      {"DEQUANTIZE", lower_requantization},
      // A sparse constant is dense as soon as it is read.
      {"DENSIFY", lower_unchanged, {}, kIntegers},
      {"FAKE_QUANT",
       same_as("FakeQuantWithMinMaxArgs"),
       {{kFloat, "min"}, {kFloat, "max"}, {kInt, "num_bits"}, {kBool, "narrow_range"}}},
  };
  return {.title = "Elementwise", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
