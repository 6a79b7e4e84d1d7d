// TensorFlow's ops on quantized tensors, other than its products.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/layers/quantization.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/lowering/quantized.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

using DType::F32, DType::F64, DType::I32, DType::I64, DType::U8;

QuantizedLevels int32_levels() { return {I32, false}; }
QuantizationRange around_zero(Expr reach) { return {.min = -reach, .max = reach}; }
Expr extreme_of(Expr x, Reduction reduction) {
  return reshape(reduce(x, reduction, iota(x.rank())), {});
}

Exprs lower_relu(NodeContext& node, Function function) {
  Quantized x = Quantized::input(node, 0, 1);
  expect_result_dtype(node, "out_type", x.codes.dtype());
  const QuantizedLevels levels = x.levels();
  const auto code_of = [&](double value) {
    const Expr code = unclamped_code_of(scalar_like(x.range.min, value), x.range, levels);
    return cast(clamped(code, levels.low, levels.high), x.codes.dtype());
  };
  x.codes = maximum(x.codes, code_of(0));
  if (function == Function::Relu6) x.codes = minimum(x.codes, code_of(6));
  return x.outputs();
}

Exprs lower_quantized_pool(NodeContext& node, PoolKind kind) {
  Quantized x = Quantized::input(node, 0, 1);
  const DType dtype = x.codes.dtype();
  require(size_of(dtype) == 1, "its codes must be bytes");
  if (kind == PoolKind::Max) {
    x.codes = node.lower_as("MaxPool", x.codes)[0];
    return x.outputs();
  }
  // TensorFlow's own kernel rounds down. Only oneDNN's, which rounds to the nearest, takes int8.
  const Expr means = node.lower_as("AvgPool", cast(x.codes, F32))[0];
  const double below_any_fraction =
      0.5 / static_cast<double>(product(node.attribute("ksize").ints));
  x.codes =
      cast(dtype == U8 ? round_down(means + below_any_fraction) : apply(Function::Round, {means}),
           dtype);
  return x.outputs();
}

Exprs lower_quantized_reshape(NodeContext& node) {
  Quantized x = Quantized::input(node, 0, 2);
  x.codes = node.lower_as("Reshape", x.codes)[0];
  return x.outputs();
}

/// The axis is before the parts, or in V2 after them. All their minima follow, then the maxima.
Exprs lower_quantized_concat(NodeContext& node, Version version) {
  const Int count = (node.input_count() - 1) / 3;
  const bool has_axis_first = version == kV1;
  require(count > 0, "it has nothing to join");
  std::vector<Quantized> parts;
  for (Int i = 0; i < count; ++i) {
    parts.push_back({.codes = node.input(has_axis_first ? i + 1 : i),
                     .range = {.min = range_end(node, count + 1 + i),
                               .max = range_end(node, 2 * count + 1 + i)}});
  }
  const DType dtype = parts[0].codes.dtype();
  QuantizationRange all = parts[0].range;
  for (const Quantized& part : parts)
    all = {.min = minimum(all.min, part.range.min), .max = maximum(all.max, part.range.max)};
  all.min = minimum(all.min, 0);
  if (is_signed_integer(dtype)) all = around_zero(magnitude(all));

  Exprs codes;
  for (const Quantized& part : parts) {
    const Expr is_same = both(equal(part.range.min, all.min), equal(part.range.max, all.max));
    const Expr recoded = cast(codes_of(part.values(), all, part.levels()), dtype);
    codes.push_back(is_same.scalar() == 1 ? part.codes : select(is_same, part.codes, recoded));
  }
  const Int axis = dimension_of(node.known_int(has_axis_first ? 0 : count), codes[0].rank());
  return {concat(codes, axis), all.min, all.max};
}

Exprs lower_quantized_bias_add(NodeContext& node) {
  constexpr double kHeadroom = 1 << 17;
  expect_result_dtype(node, "out_type", I32);
  const Quantized x = Quantized::input(node, 0, 2);
  const Quantized bias = Quantized::input(node, 1, 4);
  const QuantizationRange range =
      around_zero(maximum(magnitude(x.range), magnitude(bias.range)) * kHeadroom);
  const auto recoded = [&](const Quantized& term) {
    return cast(codes_of(term.values(), range, int32_levels()), I32);
  };
  const Expr zero = cast(unclamped_code_of(scalar_like(range.min, 0), range, int32_levels()), I32);
  return {recoded(x) + (per_channel(recoded(bias), x.codes) + zero), range.min, range.max};
}

Exprs lower_add(NodeContext& node) {
  constexpr double kHeadroom = 1 << 14;
  expect_result_dtype(node, "Toutput", I32);
  const Quantized x = Quantized::input(node, 0, 2);
  const Quantized y = Quantized::input(node, 1, 4);
  const QuantizationRange range =
      around_zero(maximum(magnitude(x.range), magnitude(y.range)) * kHeadroom);
  const auto recoded = [&](const Quantized& term, bool is_scalar) {
    const auto exactly = [&](Expr code) {
      return cast(unclamped_code_of(term.value_of(code), range, int32_levels()), I32);
    };
    if (is_scalar) return exactly(term.codes);
    const Expr first = exactly(scalar_like(term.codes, 0));
    return first + cast(term.codes, I32) * (exactly(scalar_like(term.codes, 1)) - first);
  };
  const bool is_x_scalar = x.codes.count().is(1);
  return {recoded(x, is_x_scalar) + recoded(y, !is_x_scalar && y.codes.count().is(1)), range.min,
          range.max};
}

Exprs lower_mul(NodeContext& node) {
  expect_result_dtype(node, "Toutput", I32);
  const Quantized x = Quantized::input(node, 0, 2);
  const Quantized y = Quantized::input(node, 1, 4);
  const auto centred = [](const Quantized& factor) {
    return cast(factor.codes, I32) - cast(zero_code_of(factor), I32);
  };
  const QuantizationRange range = range_of_product(x, y);
  return {centred(x) * centred(y), range.min, range.max};
}

/// The two neighbours along `axis` of each cell of the result, and the second's share of `whole`.
struct Neighbours {
  Expr lower;
  Expr upper;
  Expr share;

  Neighbours(NodeContext& node, Expr image, Int axis, Int size, Int whole) {
    check_table_size(size);
    const Int extent = image.shape()[axis].fixed();
    const Int aligned = node.flag("align_corners") && size > 1 ? 1 : 0;
    const float scale = static_cast<float>(extent - aligned) / static_cast<float>(size - aligned);
    const float half = node.flag("half_pixel_centers") ? 0.5F : 0;
    Ints lowers;
    Ints uppers;
    Ints shares;
    for (Int i = 0; i < size; ++i) {
      const float place = (static_cast<float>(i) + half) * scale - half;
      uppers.push_back(std::clamp<Int>(static_cast<Int>(std::ceil(place)), 0, extent - 1));
      lowers.push_back(std::clamp<Int>(static_cast<Int>(std::floor(place)), 0, uppers.back()));
      shares.push_back(static_cast<Int>((place - std::floor(place)) * static_cast<float>(whole)));
    }
    lower = gather(image, integers(node.graph(), lowers), axis);
    upper = gather(image, integers(node.graph(), uppers), axis);
    Dims shape(image.rank(), 1);
    shape[axis] = size;
    share = reshape(integers(node.graph(), shares, image.dtype()), shape);
  }
};

/// In fixed point, with 7 bits for the fractions of bytes and 30 for those of int32.
Exprs lower_resize(NodeContext& node) {
  const Expr image = node.input(0);
  const QuantizationRange range{.min = range_end(node, 2), .max = range_end(node, 3)};
  if (image.dtype() == F32)
    return {node.lower_as("ResizeBilinear", image)[0], range.min, range.max};
  expect_rank(image, 4, "image");
  const Ints size = node.known_ints(1);
  require(size.size() == 2 && size[0] > 0 && size[1] > 0 && !image.is_empty(),
          "it needs an image, and a height and a width above 0");
  const bool has_bytes = size_of(image.dtype()) == 1;
  const Int whole = Int{1} << (has_bytes ? 7 : 30);
  const auto one = static_cast<double>(whole);
  const Neighbours columns(node, cast(image, has_bytes ? I32 : I64), 2, size[1], whole);
  const Neighbours rows(node, columns.lower * one + (columns.upper - columns.lower) * columns.share,
                        1, size[0], whole);
  const Expr blend = rows.lower + (rows.upper - rows.lower) / one * rows.share;
  return {cast((blend + one / 2) / one, image.dtype()), range.min, range.max};
}

Quantized wide_input(NodeContext& node) {
  const Quantized x = Quantized::input(node, 0, 1);
  require(x.codes.dtype() == I32, "its codes must be int32");
  return x;
}

/// From 0 or the least value to the greatest.
QuantizationRange used_range(const Quantized& x) {
  return {.min = minimum(x.value_of(extreme_of(x.codes, Reduction::Min)), 0),
          .max = x.value_of(extreme_of(x.codes, Reduction::Max))};
}

/// TensorFlow cuts its factor and its offsets to 16 bits of fraction.
Exprs requantized(NodeContext& node, const Quantized& x, const QuantizationRange& wanted) {
  constexpr double kOne = 1 << 16;
  expect_result_dtype(node, "out_type", U8);
  const QuantizedLevels bytes(U8, false);
  const Expr width = cast(wanted.max - wanted.min, F64);
  const auto fixed = [&](Expr value) {
    return select(equal(width, 0), 0, cast(cast(value, I64), F64)) / kOne;
  };
  const Expr factor = fixed(bytes.steps() * kOne * cast(x.range.max - x.range.min, F64) / width) /
                      (int32_levels().steps() + 1);
  const Expr middle = (x.range.min + x.range.max) / 2 * cast(bytes.steps() / width, F32);
  const Expr offset =
      fixed(middle * kOne) - fixed(kOne * (cast(wanted.min, F64) * bytes.steps()) / width) + 0.5;
  const Expr codes = round_down(cast(x.codes, F32) * cast(factor, F32) + cast(offset, F32));
  return {apply(Function::Quantize, {codes}), wanted.min, wanted.max};
}

Exprs lower_requantize(NodeContext& node) {
  const Quantized x = wide_input(node);
  const QuantizationRange wanted{.min = range_end(node, 3), .max = range_end(node, 4)};
  check_all(both(less_equal(wanted.min, 0), less_equal(wanted.min, wanted.max)),
            "the requested range must start at or below 0, and not end before that");
  return requantized(node, x, wanted);
}

Exprs lower_shrink_range(NodeContext& node) {
  const Quantized x = wide_input(node);
  return requantized(node, x, used_range(x));
}

Exprs lower_requantization_range(NodeContext& node) {
  const QuantizationRange range = used_range(wide_input(node));
  return {range.min, range.max};
}

/// What one code of the int32 input stands for, in each of its channels.
Expr steps_per_channel(NodeContext& node) {
  const Expr codes = node.input(0);
  require(codes.dtype() == I32, "its codes must be int32");
  expect_rank(codes, 4, "input");
  return magnitude(
             {.min = per_channel(node.input(1), codes), .max = per_channel(node.input(2), codes)}) /
         -int32_levels().low;
}

Exprs lower_requantize_per_channel(NodeContext& node) {
  const DType dtype = node.dtype("out_type", U8);
  require(size_of(dtype) == 1, "its results must be bytes");
  const QuantizedLevels levels(dtype, false);
  const Expr steps = steps_per_channel(node);
  const QuantizationRange wanted{.min = range_end(node, 3), .max = range_end(node, 4)};
  const Expr codes = cast(node.input(0), F32) * (levels.high * (steps / magnitude(wanted)));
  return {cast(clamped(apply(Function::Round, {codes}), levels.low, levels.high), dtype),
          wanted.min, wanted.max};
}

Exprs lower_range_per_channel(NodeContext& node) {
  const Expr values = cast(node.input(0), F32) * steps_per_channel(node);
  const Expr reach = minimum(extreme_of(apply(Function::Abs, {values}), Reduction::Max),
                             node.real("clip_value_max", std::numeric_limits<float>::max()));
  return {select(less(extreme_of(node.input(0), Reduction::Min), 0), -reach, 0), reach};
}

}  // namespace

OpFamily quantized_ops() {
  std::vector<OpRow> rows = {
      {{"QuantizedRelu"},
       with(lower_relu, Function::Relu),
       {.outputs = "activations min_activations max_activations", .ignored = "Tinput"}},
      {{"QuantizedRelu6"},
       with(lower_relu, Function::Relu6),
       {.outputs = "activations min_activations max_activations", .ignored = "Tinput"}},
      {{"QuantizedAvgPool"},
       with(lower_quantized_pool, PoolKind::Average),
       {.outputs = "output min_output max_output"}},
      {{"QuantizedMaxPool"},
       with(lower_quantized_pool, PoolKind::Max),
       {.outputs = "output min_output max_output"}},
      {{"QuantizedReshape"},
       lower_quantized_reshape,
       {.outputs = "output output_min output_max", .ignored = "Tshape"}},
      {{"QuantizedConcat"},
       with(lower_quantized_concat, kV1),
       {.outputs = "output output_min output_max", .ignored = "N"}},
      {{"QuantizedConcatV2"},
       with(lower_quantized_concat, kV2),
       {.outputs = "output output_min output_max", .ignored = "N Tidx"}},
      {{"QuantizedBiasAdd"},
       lower_quantized_bias_add,
       {.outputs = "output min_out max_out", .ignored = "T1 T2"}},
      {{"QuantizedAdd"}, lower_add, {.outputs = "z min_z max_z", .ignored = "T1 T2"}},
      {{"QuantizedMul"}, lower_mul, {.outputs = "z min_z max_z", .ignored = "T1 T2"}},
      {{"QuantizedResizeBilinear"}, lower_resize, {.outputs = "resized_images out_min out_max"}},
      {{"Requantize"},
       lower_requantize,
       {.outputs = "output output_min output_max", .ignored = "Tinput"}},
      {{"QuantizeDownAndShrinkRange"},
       lower_shrink_range,
       {.outputs = "output output_min output_max", .ignored = "Tinput"}},
      {{"RequantizationRange"},
       lower_requantization_range,
       {.outputs = "output_min output_max", .ignored = "Tinput"}},
      {{"RequantizePerChannel"},
       lower_requantize_per_channel,
       {.outputs = "output output_min output_max"}},
      {{"RequantizationRangePerChannel"},
       lower_range_per_channel,
       {.outputs = "output_min output_max"}},
  };
  return {.title = "Quantized tensors",
          .rows = all_following_sizes(std::move(rows), {"QuantizedResizeBilinear"})};
}

}  // namespace tfc::tf
