// TensorFlow's products of quantized tensors. With unsigned weights each operand has a code for
// zero. With signed weights they are its ops for oneDNN, whose ranges lie evenly around zero, and
// whose names list what follows the product.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/convolution.hpp"
#include "compiler/build/layers/quantization.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tensorflow/lowering/convolution.hpp"
#include "compiler/frontends/tensorflow/lowering/quantized.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

enum class ProductKind : std::uint8_t { kConvolution, kDepthwise, kMatrix };

/// What may follow one of oneDNN's products. They combine with |.
enum Stage : unsigned {  // NOLINT(performance-enum-size)
  kBias = 1,
  kSum = 2,
  /// With kSum: the summand is signed.
  kSignedSum = 4,
  kRelu = 8,
  kRequantize = 16,
  kDequantize = 32,
};

using DType::F32, DType::I16, DType::I32, DType::I8, DType::U8;

/// `padding_list` has a pair for each dimension, and takes the place of `padding`.
Expr with_listed_padding(NodeContext& node, Expr image) {
  const Ints& cells = node.attribute("padding_list").ints;
  if (cells.empty()) return image;
  require(cells.size() == 8 && std::ranges::min(cells) >= 0 && node.string("padding") == "VALID",
          "padding_list needs 8 counts, and padding VALID");
  return pad(image, {.before = {0, cells[2], cells[4], 0}, .after = {0, cells[3], cells[5], 0}});
}

/// The int32 sums of two int16 operands.
Expr sums_of(NodeContext& node, ProductKind kind, Expr x, Expr weights) {
  if (kind != ProductKind::kMatrix) {
    const DataFormat format(node, 4);
    return convolve_as_node(
        node, format, format.in(x), weights,
        kind == ProductKind::kDepthwise ? Grouping::kDepthwise : Grouping::kByDepth, Sums::Wide);
  }
  const auto matrix = [&](Expr operand, std::string_view transposes) {
    expect_rank(operand, 2, "operand");
    return node.flag(transposes) ? swapped(operand, 0, 1) : operand;
  };
  return make(MatMul{.sums = Sums::Wide},
              {matrix(x, "transpose_a"), matrix(weights, "transpose_b")});
}

/// The codes less that of zero.
Expr centred(const Quantized& x) {
  constexpr double kFarthestZero = 32'000;
  require(size_of(x.codes.dtype()) == 1, "its operands must be bytes");
  const Expr zero = zero_code_of(x);
  check_all(
      is_within(zero, -kFarthestZero, kFarthestZero),
      "an operand's range is too far from 0 for its width; quantize it with a range that holds 0");
  return cast(x.codes, I16) - cast(zero, I16);
}

Exprs lower_with_zero_codes(NodeContext& node, ProductKind kind) {
  expect_result_dtype(node, kind == ProductKind::kMatrix ? "Toutput" : "out_type", I32);
  const Quantized x = Quantized::input(node, 0, 2);
  const Quantized weights = Quantized::input(node, 1, 4);
  const QuantizationRange range = range_of_product(x, weights);
  return {sums_of(node, kind, centred(x), centred(weights)), range.min, range.max};
}

Expr step_of(const QuantizationRange& range, DType dtype) {
  return magnitude(range) / QuantizedLevels(dtype, false).high;
}

/// One of oneDNN's ops. It takes its inputs in the order of the members that read them.
class FusedProduct {
 public:
  FusedProduct(NodeContext& node, ProductKind kind, unsigned stages)
      : node_(&node), kind_(kind), stages_(stages), x_(next_input()), weights_(next_input()) {
    require(size_of(x_.dtype()) == 1 && weights_.dtype() == I8, "it needs bytes, and int8 weights");
    if (has(kBias)) bias_ = next_input();
    input_range_ = next_range();
    const Expr least = next_input();
    weight_range_ = {.min = least, .max = next_input()};
    if (has(kRequantize) || has(kDequantize)) result_range_ = next_range();
    starts_at_minimum_ = is_matrix_product() &&
                         node.choice("input_quant_mode", {"MIN_FIRST", "SCALED"}) == "MIN_FIRST";
  }

  Exprs results() {
    const Expr values = has(kRelu) ? apply(Function::Relu, {with_summand(biased())}) : biased();
    const std::string_view attribute = is_matrix_product() ? "Toutput" : "out_type";
    if (has(kDequantize)) {
      expect_result_dtype(*node_, attribute, F32);
      return {values};
    }
    if (!result_range_) {
      expect_result_dtype(*node_, attribute, I32);
      const QuantizationRange range = range_of_sums();
      // TensorFlow gives all channels the coarsest step, whatever their ranges say.
      return {coded(values, reduce(sum_step(), Reduction::Max, {0}), I32), range.min, range.max};
    }
    const DType dtype = node_->dtype(attribute, has(kRelu) || is_matrix_product() ? U8 : I8);
    require(size_of(dtype) == 1, "its results must be bytes");
    const Expr codes = coded(values, step_of(*result_range_, dtype), dtype);
    // TensorFlow writes the result over its signed summand, and saturates it as that.
    return {has(kSignedSum) ? minimum(codes, QuantizedLevels(I8, false).high) : codes,
            result_range_->min, result_range_->max};
  }

 private:
  bool has(Stage stage) const { return (stages_ & stage) != 0; }
  bool is_matrix_product() const { return kind_ == ProductKind::kMatrix; }
  Expr next_input() { return node_->input(inputs_taken_++); }
  QuantizationRange next_range() {
    const Expr least = range_end(*node_, inputs_taken_++);
    return {.min = least, .max = range_end(*node_, inputs_taken_++)};
  }

  Expr input_step() const {
    return starts_at_minimum_
               ? (input_range_.max - input_range_.min) / QuantizedLevels(U8, false).steps()
               : step_of(input_range_, x_.dtype());
  }
  /// One, or one for each channel of the result.
  Expr sum_step() const { return flattened(input_step() * step_of(weight_range_, I8)); }

  QuantizationRange range_of_sums() const {
    const auto step = [](const QuantizationRange& range, DType dtype) {
      return (range.max - range.min) / QuantizedLevels(dtype, is_signed_integer(dtype)).steps();
    };
    const Expr reach =
        step(input_range_, x_.dtype()) * step(weight_range_, I8) * QuantizedLevels(I32, false).high;
    return {.min = -reach, .max = reach};
  }

  Expr biased() {
    const Expr image = is_matrix_product() ? x_ : with_listed_padding(*node_, x_);
    const Expr sums = sums_of(*node_, kind_, cast(image, I16), cast(weights_, I16));
    const Expr step = sum_step().count().is(1) ? sum_step() : per_channel(sum_step(), sums);
    const Expr values = cast(sums, F32) * step;
    if (!bias_) return values;
    const Expr bias = per_channel(*bias_, sums);
    // A bias in codes has been made up for the input's minimum already.
    if (bias.dtype() != F32) return values + cast(bias, F32) * step;
    if (!starts_at_minimum_) return values + bias;
    const Int depth = node_->flag("transpose_b") ? 1 : 0;
    const Expr totals = flattened(reduce(cast(weights_, F32), Reduction::Sum, {depth}));
    return values + (bias + totals * (input_range_.min * step_of(weight_range_, I8)));
  }

  Expr with_summand(Expr values) {
    if (!has(kSum)) return values;
    const Expr summand = next_input();
    require(summand.shape() == values.shape(), "its summand must have the result's shape");
    if (!result_range_) return values + summand;
    return values + cast(summand, F32) * step_of(next_range(), summand.dtype());
  }

  static Expr coded(Expr values, Expr step, DType dtype) {
    const Expr codes = values * (1 / step);
    if (dtype == U8) return apply(Function::Quantize, {codes});
    const QuantizedLevels levels(dtype, false);
    return cast(clamped(apply(Function::Round, {codes}), levels.low, levels.high_in_float32()),
                dtype);
  }

  NodeContext* node_;
  ProductKind kind_;
  unsigned stages_;
  Int inputs_taken_ = 0;
  Expr x_;
  Expr weights_;
  std::optional<Expr> bias_;
  QuantizationRange input_range_;
  QuantizationRange weight_range_;
  std::optional<QuantizationRange> result_range_;
  /// Whether code 0 stands for the input's minimum, not for zero.
  bool starts_at_minimum_ = false;
};

Exprs lower_fused(NodeContext& node, ProductKind kind, unsigned stages) {
  return FusedProduct(node, kind, stages).results();
}

Exprs lower_quantized_convolution(NodeContext& node) {
  return node.input(1).dtype() == I8 ? lower_fused(node, ProductKind::kConvolution, 0)
                                     : lower_with_zero_codes(node, ProductKind::kConvolution);
}

}  // namespace

OpFamily quantized_product_ops() {
  // The last three are hints for oneDNN.
  constexpr std::string_view kIgnored =
      "T1 T2 Tbias Tfilter Tinput Tsummand is_bias_const is_filter_const is_weight_const";
  std::vector<OpRow> rows = {
      {{"QuantizedConv2D"},
       lower_quantized_convolution,
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedMatMul"},
       with(lower_with_zero_codes, ProductKind::kMatrix),
       {.outputs = "out min_out max_out", .ignored = "T1 T2 Tactivation"}},
      {{"QuantizedConv2DPerChannel"},
       with(lower_fused, ProductKind::kConvolution, /*stages=*/0U),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DAndRelu"},
       with(lower_fused, ProductKind::kConvolution, kRelu),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DAndRequantize"},
       with(lower_fused, ProductKind::kConvolution, kRequantize),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DAndReluAndRequantize"},
       with(lower_fused, ProductKind::kConvolution, kRelu | kRequantize),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DWithBias"},
       with(lower_fused, ProductKind::kConvolution, kBias),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DWithBiasAndRelu"},
       with(lower_fused, ProductKind::kConvolution, kBias | kRelu),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DWithBiasAndRequantize"},
       with(lower_fused, ProductKind::kConvolution, kBias | kRequantize),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DWithBiasAndReluAndRequantize"},
       with(lower_fused, ProductKind::kConvolution, kBias | kRelu | kRequantize),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DWithBiasSumAndRelu"},
       with(lower_fused, ProductKind::kConvolution, kBias | kSum | kRelu),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DWithBiasSumAndReluAndRequantize"},
       with(lower_fused, ProductKind::kConvolution, kBias | kSum | kRelu | kRequantize),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedConv2DWithBiasSignedSumAndReluAndRequantize"},
       with(lower_fused, ProductKind::kConvolution,
            kBias | kSum | kSignedSum | kRelu | kRequantize),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedDepthwiseConv2D"},
       with(lower_fused, ProductKind::kDepthwise, /*stages=*/0U),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedDepthwiseConv2DWithBias"},
       with(lower_fused, ProductKind::kDepthwise, kBias),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedDepthwiseConv2DWithBiasAndRelu"},
       with(lower_fused, ProductKind::kDepthwise, kBias | kRelu),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedDepthwiseConv2DWithBiasAndReluAndRequantize"},
       with(lower_fused, ProductKind::kDepthwise, kBias | kRelu | kRequantize),
       {.outputs = "output min_output max_output", .ignored = kIgnored}},
      {{"QuantizedMatMulWithBias"},
       with(lower_fused, ProductKind::kMatrix, kBias),
       {.outputs = "out min_out max_out", .ignored = kIgnored}},
      {{"QuantizedMatMulWithBiasAndRelu"},
       with(lower_fused, ProductKind::kMatrix, kBias | kRelu),
       {.outputs = "out min_out max_out", .ignored = kIgnored}},
      {{"QuantizedMatMulWithBiasAndRequantize"},
       with(lower_fused, ProductKind::kMatrix, kBias | kRequantize),
       {.outputs = "out min_out max_out", .ignored = kIgnored}},
      {{"QuantizedMatMulWithBiasAndReluAndRequantize"},
       with(lower_fused, ProductKind::kMatrix, kBias | kRelu | kRequantize),
       {.outputs = "out min_out max_out", .ignored = kIgnored}},
      {{"QuantizedMatMulWithBiasAndDequantize"},
       with(lower_fused, ProductKind::kMatrix, kBias | kDequantize),
       {.ignored = kIgnored}},
  };
  return {.title = "Quantized products", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
