// The shape rules and the traits of convolution, pooling and their gradients.

#include <algorithm>

#include "schema/rules/rules.hpp"
#include "support/failure.hpp"

namespace tfc::rules {
namespace {

/// Checks `window`, and that `image` has the rank that goes with it.
void expect_window(const SymbolicWindow& window, const SymbolicType& image) {
  require(within(std::ssize(window), 2, 3) && image.rank() == std::ssize(window) + 2,
          "a {}-D window does not fit a tensor of rank {}", window.size(), image.rank());
  for (const SymbolicWindowAxis& axis : window) {
    require(within(axis.size, 1, kMaxAttribute) && within(axis.stride, 1, kMaxAttribute) &&
                within(axis.dilation, 1, kMaxAttribute),
            "window sizes, strides and dilations must be positive");
    require(within(axis.input, 0, kMaxElements) && within(axis.pad_before, 0, kMaxAttribute) &&
                within(axis.pad_after, 0, kMaxAttribute),
            "padding must not be negative");
  }
}

/// An image with the dtype and batch of `like`, before or after `window`.
SymbolicType image_before(const SymbolicWindow& window, const SymbolicType& like, Dim channels) {
  SymbolicType image{like.dtype, {like.shape[0]}};
  for (const SymbolicWindowAxis& axis : window) image.shape.push_back(axis.input);
  image.shape.push_back(channels);
  return image;
}

SymbolicType image_after(const SymbolicWindow& window, const SymbolicType& like, Dim channels) {
  SymbolicType image{like.dtype, {like.shape[0]}};
  for (const SymbolicWindowAxis& axis : window) image.shape.push_back(axis.output());
  image.shape.push_back(channels);
  return image;
}

SymbolicType filter_type(const SymbolicWindow& window, DType dtype, Int inputs, Int groups,
                         Int outputs) {
  require(groups > 0 && inputs % groups == 0 && outputs % groups == 0,
          "{} input and {} output channels do not divide into {} groups", inputs, outputs, groups);
  SymbolicType filter{dtype, {}};
  for (const SymbolicWindowAxis& axis : window) filter.shape.push_back(axis.size);
  filter.shape.insert(filter.shape.end(), {inputs / groups, groups, outputs / groups});
  return filter;
}

/// Checks `filter` and returns the channels that it reads and writes.
std::pair<Int, Int> filter_channels(const SymbolicWindow& window, const SymbolicType& filter) {
  const Int spatial = std::ssize(window);
  require(filter.rank() == spatial + 3, "the filter has the wrong rank");
  require(!filter.shape.varies(), "the shape of its filter varies; give the filter a fixed size");
  const Int groups = filter.shape[spatial + 1].fixed();
  const Int inputs = filter.shape[spatial].fixed() * groups;
  const Int outputs = filter.shape[spatial + 2].fixed() * groups;
  expect_type(filter, filter_type(window, filter.dtype, inputs, groups, outputs));
  return {inputs, outputs};
}

SymbolicType positions_type(const SymbolicWindow& window, const SymbolicType& pooled) {
  Type taps{DType::U8, {}};
  for (const SymbolicWindowAxis& axis : window) taps.shape.push_back(axis.size);
  check_type(taps);
  require(taps.count() <= kMaxAttribute, "the window is too large");
  return {taps.count() < 256 ? DType::U8 : DType::I32, pooled.shape};
}

SymbolicType pooled_type(const SymbolicWindow& window, const SymbolicType& image) {
  expect_window(window, image);
  expect_type(image, image_before(window, image, image.shape.back()));
  for (const SymbolicWindowAxis& axis : window) {
    require(axis.dilation == 1 &&
                within(greatest_of(axis.pad_before, axis.pad_after), 0, axis.size - 1),
            "the padding must be smaller than the window");
    require(axis.input.most() > 0 || axis.output().is(0),
            "a window would hold nothing but padding");
  }
  return image_after(window, image, image.shape.back());
}

std::optional<Int> keeps_batch_of_image(const Op& /*op*/, const OperandAxis& from) {
  return from.kept_if(from.operand == 0 && from.axis == 0);
}

double convolution_flops(const Type& image, const Type& filter) {
  return flops_for_each(filter, 2 * product(std::span(image.shape).first(image.rank() - 1)));
}

}  // namespace

Results rule(const Convolution& op, Operands in) {
  const bool has_mask = in.size() == 3;
  const DType dtype = product_dtype(op.sums, has_mask ? in.first(2) : in);
  expect_window(op.window, in[0]);
  const auto [inputs, outputs] = filter_channels(op.window, in[1]);
  expect_type(in[0], image_before(op.window, in[0], inputs));
  require(op.padding.empty() || (op.sums != Sums::Alike && size_of(in[0].dtype) == 1 &&
                                 std::ssize(op.padding) == inputs),
          "only a wide sum of bytes has padding, of one value for each channel");
  require(within(op.sum_bits, 0, 32), "sums have at most 32 bits");
  if (has_mask) {
    require(is_float(dtype) && in[0].dtype == in[1].dtype && in[1].shape.end()[-2].is(1),
            "only a filter of floats in one group has a mask");
    expect_type(in[2], filter_type(op.window, DType::I32, 1, 1, outputs));
  }
  return {{dtype, image_after(op.window, in[0], outputs).shape}};
}

Traits traits(const Convolution& /*op*/) {
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types in, Types out) {
    return convolution_flops(out[0], in[1]);
  };
  return {Action::kMultiplies,  Fails::kNever, Layouts::kImages, OnReduced::kNeedsFloats,
          keeps_batch_of_image, kFlops,        kNoFeature};
}

Results rule(const ConvolutionInputGradient& op, Operands in) {
  const DType dtype = product_dtype(op.sums, in);
  expect_window(op.window, in[0]);
  const auto [inputs, outputs] = filter_channels(op.window, in[1]);
  expect_type(in[0], image_after(op.window, in[0], outputs));
  return {{dtype, image_before(op.window, in[0], inputs).shape}};
}

Traits traits(const ConvolutionInputGradient& /*op*/) {
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types in, Types /*out*/) {
    return convolution_flops(in[0], in[1]);
  };
  return {Action::kMultiplies,  Fails::kNever, Layouts::kImages, OnReduced::kNeedsFloats,
          keeps_batch_of_image, kFlops,        kNoFeature};
}

Results rule(const ConvolutionFilterGradient& op, Operands in) {
  expect_floats(in, 2);
  for (const SymbolicType& image : in) expect_window(op.window, image);
  const Int inputs = in[0].shape.back().fixed();
  const Int outputs = in[1].shape.back().fixed();
  expect_type(in[0], image_before(op.window, in[0], inputs));
  expect_type(in[1], image_after(op.window, in[0], outputs));
  return {filter_type(op.window, in[0].dtype, inputs, op.groups, outputs)};
}

Traits traits(const ConvolutionFilterGradient& /*op*/) {
  constexpr FlopRule kFlops = [](const Op& /*self*/, Types in, Types out) {
    return convolution_flops(in[1], out[0]);
  };
  return {Action::kComputes, Fails::kNever, Layouts::kImages, OnReduced::kNeedsFloats,
          mixes_every_axis,  kFlops,        kNoFeature};
}

Results rule(const Pool& op, Operands in) {
  expect_count(in, 1);
  require(op.kind <= PoolKind::MAX && in[0].dtype != DType::Bool, "unknown kind of pooling");
  const bool is_mean = op.kind == PoolKind::Average;
  const SymbolicType pooled{mean_dtype(op.sums, is_mean, in[0].dtype),
                            pooled_type(op.window, in[0]).shape};
  if (is_mean) expect_floats({&pooled, 1}, 1);
  if (!op.positions) return {pooled};
  require(op.kind == PoolKind::Max, "only a maximum has a position");
  return {pooled, positions_type(op.window, pooled)};
}

Traits traits(const Pool& op) {
  constexpr FlopRule kFlops = [](const Op& self, Types /*in*/, Types out) {
    const auto [depth, height, width] = as_3d(self.as<Pool>()->window.fixed());
    return flops_for_each(out[0], depth.size * height.size * width.size);
  };
  return {Action::kComputes, Fails::kOnSizes,
          Layouts::kImages,  op.kind == PoolKind::Max ? OnReduced::kPicks : OnReduced::kAverages,
          keeps_first_axis,  kFlops,
          kNoFeature};
}

Results rule(const PoolGradient& op, Operands in) {
  require(op.kind <= PoolKind::MAX && !in.empty(), "unknown kind of pooling");
  expect_floats(in.first(1), 1);
  expect_window(op.window, in[0]);
  const SymbolicType image = image_before(op.window, in[0], in[0].shape.back());
  expect_type(in[0], pooled_type(op.window, image));
  if (op.kind == PoolKind::Average) {
    expect_count(in, 1);
  } else if (in.size() == 2) {
    expect_type(in[1], positions_type(op.window, in[0]));
  } else {
    expect_count(in, 3);
    expect_type(in[1], image);
    expect_type(in[2], in[0]);
  }
  return {image};
}

Traits traits(const PoolGradient& /*op*/) {
  return {Action::kComputes,
          Fails::kOnSizes,
          Layouts::kImagesAlike,
          OnReduced::kNeedsFloats,
          keeps_first_axis,
          flops_per_result<1>,
          kNoFeature};
}

Results rule(const PoolSelect& op, Operands in) {
  expect_count(in, 2);
  const SymbolicType pooled = pooled_type(op.window, in[0]);
  expect_type(in[1], positions_type(op.window, pooled));
  return {pooled};
}

Traits traits(const PoolSelect& /*op*/) {
  return {Action::kComputes,
          Fails::kOnSizes,
          Layouts::kImagesAlike,
          OnReduced::kNeedsFloats,
          keeps_first_axis,
          no_flops,
          kNoFeature};
}

}  // namespace tfc::rules
