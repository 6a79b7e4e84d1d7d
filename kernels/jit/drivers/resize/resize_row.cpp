#include "kernels/jit/drivers/resize/resize_row.hpp"

#include "kernels/contract/resize_axis.hpp"

namespace tfc::jit {

RowResizer::RowResizer(const Resize& op, DType dtype, Int width, Int pitch, Int channels)
    : channels_(channels),
      reads_bytes_(dtype == DType::U8),
      mixes_(op.interpolation == Interpolation::Bilinear) {
  const resizing::Axis axis{op.sampling, width, op.width.fixed()};
  const Int row_end = (width - 1) * pitch + channels;
  for (Int x = 0; x < op.width.fixed(); ++x) {
    const resizing::Linear linear(axis, x);
    const Int nearest = resizing::Nearest(axis, x).source * pitch;
    columns_.push_back(
        mixes_ ? Column{linear.sources[0] * pitch, linear.sources[1] * pitch, linear.fraction}
               : Column{nearest, nearest});
    if (inner_columns_ == x && columns_.back().right + round_up(channels, kFloatLanes) <= row_end)
      ++inner_columns_;
  }
}

template <class T, bool kMixes>
TFC_VECTOR_CODE void RowResizer::resize(const T* row, float* resized) const {
  const Int channels = channels_;
  for (const auto [left, right, fraction] : std::span(columns_).first(inner_columns_)) {
    for (Int c = 0; c < channels; c += kFloatLanes) {
      Floats value = load_floats(row + left + c);
      if constexpr (kMixes) value += (load_floats(row + right + c) - value) * fraction;
      store_floats(resized + c, value);
    }
    resized += channels;
  }
  for (const auto [left, right, fraction] : std::span(columns_).subspan(inner_columns_)) {
    for (Int c = 0; c < channels; ++c) {
      const float value = row[left + c];
      *resized++ = kMixes ? value + (static_cast<float>(row[right + c]) - value) * fraction : value;
    }
  }
}

void RowResizer::run(const std::byte* row, float* resized) const {
  const auto from = [&]<class T>(const T* values) {
    return mixes_ ? resize<T, true>(values, resized) : resize<T, false>(values, resized);
  };
  return reads_bytes_ ? from(reinterpret_cast<const std::uint8_t*>(row))
                      : from(reinterpret_cast<const float*>(row));
}

}  // namespace tfc::jit
