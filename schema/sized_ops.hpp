// The core ops that have sizes among their attributes. ops.fbs says what each means.
//
// Each is its table of ops.fbs, field for field, with a Dim wherever a size may vary. It does not
// compile if the two differ. Every other op is its table itself.
#pragma once

#include "schema/types.hpp"

namespace tfc {

/// A WindowAxis whose image and padding may vary.
struct SymbolicWindowAxis {
  Dim input = 1;
  Int size = 1;
  Int stride = 1;
  Int dilation = 1;
  Dim pad_before;
  Dim pad_after;

  bool varies() const { return input.varies() || pad_before.varies() || pad_after.varies(); }
  bool may_be_padded() const { return !pad_before.is(0) || !pad_after.is(0); }
  Int reach() const { return (size - 1) * dilation + 1; }
  Dim output() const {
    return greatest_of(0, (input + pad_before + pad_after - reach() + stride) / stride);
  }
  WindowAxis fixed() const {
    return {input.fixed(), size, stride, dilation, pad_before.fixed(), pad_after.fixed()};
  }
  bool operator==(const SymbolicWindowAxis&) const = default;
};

class SymbolicWindow : public Vector<SymbolicWindowAxis> {
 public:
  using Vector<SymbolicWindowAxis>::Vector;
  SymbolicWindow(const Window& window);  // NOLINT(google-explicit-constructor): as for Dims

  Window fixed() const;
};

struct Reshape {
  using Stored = schema::ReshapeT;
  Dims shape;
};

struct Slice {
  using Stored = schema::SliceT;
  Dims start;
  Dims step;
  Dims shape;
};

struct Pad {
  using Stored = schema::PadT;
  schema::PadMode mode{};
  Dims before;
  Dims after;
  Ints interior;
};

struct Convolution {
  using Stored = schema::ConvolutionT;
  SymbolicWindow window;
  schema::Sums sums{};
  Vector<std::uint8_t> padding;
  Int sum_bits = 0;
};

struct ConvolutionInputGradient {
  using Stored = schema::ConvolutionInputGradientT;
  SymbolicWindow window;
  schema::Sums sums{};
};

struct ConvolutionFilterGradient {
  using Stored = schema::ConvolutionFilterGradientT;
  SymbolicWindow window;
  Int groups = 0;
};

struct Pool {
  using Stored = schema::PoolT;
  schema::PoolKind kind{};
  SymbolicWindow window;
  bool positions = false;
  schema::Sums sums{};
};

struct PoolGradient {
  using Stored = schema::PoolGradientT;
  schema::PoolKind kind{};
  SymbolicWindow window;
};

struct PoolSelect {
  using Stored = schema::PoolSelectT;
  SymbolicWindow window;
};

struct Resize {
  using Stored = schema::ResizeT;
  schema::Interpolation interpolation{};
  schema::Sampling sampling{};
  Dim height;
  Dim width;

  /// Whether it resizes by area or with a filter, and so stands for a Resample.
  bool is_filtered() const { return interpolation >= schema::Interpolation::Area; }
};

struct Sort {
  using Stored = schema::SortT;
  Dim count;
};

struct Suppress {
  using Stored = schema::SuppressT;
  Dim count;
};

struct Sizes {
  using Stored = schema::SizesT;
  Dims sizes;
};

struct Measure {
  using Stored = schema::MeasureT;
  Dim size;
};

struct SegmentPlaces {
  using Stored = schema::SegmentPlacesT;
  Dim count;
};

struct SegmentRepeat {
  using Stored = schema::SegmentRepeatT;
  Dim count;
};

struct SegmentScatter {
  using Stored = schema::SegmentScatterT;
  schema::Update update{};
  Dim count;
};

template <class Attributes>
concept SizedOp = requires { typename Attributes::Stored; };

}  // namespace tfc
