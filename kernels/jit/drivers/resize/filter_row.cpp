#include "kernels/jit/drivers/resize/filter_row.hpp"

#include "kernels/contract/resize_filters.hpp"

namespace tfc::jit {

bool RowFilter::can_read(const Tensor& image) {
  const Shape& shape = image.shape();
  const Ints& strides = image.layout.strides;
  return shape[2] * shape[3] >= kOverrun && (shape[3] == 1 || strides[3] == 1) &&
         (shape[2] == 1 || strides[2] == shape[3]);
}

RowFilter::Mixture RowFilter::mixture_of(const resizing::Filter& filter, Int stride) {
  Mixture mixture{.gain = static_cast<float>(filter.gain())};
  for (const StoredTap& tap : filter.taps)
    mixture.taps.push_back({tap.source() * stride, tap.weight()});
  std::iter_swap(mixture.taps.begin(), std::ranges::max_element(mixture.taps, {}, &Tap::weight));
  return mixture;
}

RowFilter::Mixture RowFilter::mixture_of(const resizing::Cubic& cubic, Int stride) {
  Mixture mixture;
  for (std::size_t tap = 0; tap < cubic.sources.size(); ++tap)
    mixture.taps.push_back({cubic.sources[tap] * stride, cubic.weights[tap]});
  return mixture;
}

RowFilter::RowFilter(const Op& op, const Tensor& image)
    : channels_(image.shape()[3]),
      line_length_(image.shape()[2] * channels_),
      reads_bytes_(image.type.dtype == DType::U8),
      keeps_flat_(op.is<Resample>() || op.as<Resize>()->is_filtered()) {
  const Int row_stride = image.layout.strides[1];
  if (keeps_flat_) {
    const auto [rows, columns] =
        resizing::Filters(op.is<Resample>() ? *op.as<Resample>()
                                            : resizing::taps_of(*op.as<Resize>(), image.shape()));
    for (const auto& row : rows) rows_.push_back(mixture_of(row, row_stride));
    for (const auto& column : columns) columns_.push_back(mixture_of(column, channels_));
    return;
  }
  const Resize& resize = *op.as<Resize>();
  const resizing::Axis down{resize.sampling, image.shape()[1], resize.height.fixed()};
  const resizing::Axis across{resize.sampling, image.shape()[2], resize.width.fixed()};
  for (Int y = 0; y < down.to; ++y) rows_.push_back(mixture_of({down, y}, row_stride));
  for (Int x = 0; x < across.to; ++x) {
    resizing::Cubic& column = cubic_columns_.emplace_back(across, x);
    for (Int& source : column.sources) source *= channels_;
  }
}

template <Int kVectors, class T>
TFC_VECTOR_CODE [[gnu::always_inline]] inline void RowFilter::mix(const Mixture& mixture,
                                                                  const T* values,
                                                                  float* mixed) const {
  const auto [first_offset, first_weight] = mixture.taps.front();
  const std::span others = std::span(mixture.taps).subspan(1);
  std::array<Floats, kVectors> first;
  std::array<Floats, kVectors> sums{};
#pragma GCC unroll 4
  for (Int i = 0; i < kVectors; ++i)
    first[i] = load_floats(values + first_offset + i * kFloatLanes);

  // A sum of differences from the heaviest tap is exact where they are all equal, but only for
  // finite values.
  if (keeps_flat_) {
    for (const auto [offset, weight] : others) {
#pragma GCC unroll 4
      for (Int i = 0; i < kVectors; ++i)
        sums[i] += (load_floats(values + offset + i * kFloatLanes) - first[i]) * weight;
    }
    Floats zero_if_finite{};
#pragma GCC unroll 4
    for (Int i = 0; i < kVectors; ++i) {
      sums[i] += first[i] * mixture.gain;
      zero_if_finite += sums[i] * 0.0F;
      store_floats(mixed + i * kFloatLanes, sums[i]);
    }
    if (!has_nan(zero_if_finite)) return;
  }
#pragma GCC unroll 4
  for (Int i = 0; i < kVectors; ++i) {
    Floats sum = first[i] * first_weight;
    for (const auto [offset, weight] : others)
      sum += load_floats(values + offset + i * kFloatLanes) * weight;
    if (keeps_flat_) sum = sums[i] * 0.0F == 0 ? sums[i] : sum;
    store_floats(mixed + i * kFloatLanes, sum);
  }
}

template <class T>
TFC_VECTOR_CODE void RowFilter::filter(const T* image, Int y, float* line, float* result) const {
  constexpr Int kMostVectors = 4;
  Int at = 0;
  for (; at + kMostVectors * kFloatLanes <= line_length_; at += kMostVectors * kFloatLanes)
    mix<kMostVectors>(rows_[y], image + at, line + at);
  for (; at < line_length_; at += kFloatLanes) {
    const Int start = std::min(at, line_length_ - kFloatLanes);
    mix<1>(rows_[y], image + start, line + start);
  }
  std::fill_n(line + line_length_, kFloatLanes, 0);
  for (const Mixture& column : columns_) {
    for (Int c = 0; c < channels_; c += kFloatLanes) mix<1>(column, line + c, result + c);
    result += channels_;
  }
  const Int channels = channels_;
  for (const auto& [offsets, weights] : cubic_columns_) {
    for (Int c = 0; c < channels; c += kFloatLanes) {
      Floats sum = load_floats(line + offsets[0] + c) * weights[0];
#pragma GCC unroll 3
      for (std::size_t tap = 1; tap < offsets.size(); ++tap)
        sum += load_floats(line + offsets[tap] + c) * weights[tap];
      store_floats(result + c, sum);
    }
    result += channels;
  }
}

void RowFilter::run(const std::byte* image, Int y, float* line, float* result) const {
  if (reads_bytes_) return filter(reinterpret_cast<const std::uint8_t*>(image), y, line, result);
  filter(reinterpret_cast<const float*>(image), y, line, result);
}

}  // namespace tfc::jit
