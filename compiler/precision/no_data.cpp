#include "compiler/precision/no_data.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/precision/sample_error.hpp"
#include "kernels/portable/conversion.hpp"

namespace tfc {

std::optional<NoData> NoData::of(DType dtype, std::span<const Bytes> samples) {
  constexpr std::size_t kMostMarks = 4;
  // A range that holds such a mark leaves the data at most 32 codes.
  constexpr double kLeastGap = 8;
  // Integers of other widths are pixels or indices, and not measurements.
  if (!is_float(dtype) && dtype != DType::I16 && dtype != DType::U16) return std::nullopt;
  std::set<double> largest = {0};
  for (const Bytes sample : samples) {
    for (const double value : doubles_of(dtype, sample)) {
      if (!std::isfinite(value) || std::abs(value) <= *largest.begin()) continue;
      largest.insert(std::abs(value));
      if (largest.size() > kMostMarks + 1) largest.erase(largest.begin());
    }
  }
  const auto below_gap = std::ranges::adjacent_find(
      largest, [](double less, double more) { return less > 0 && more >= kLeastGap * less; });
  if (below_gap == largest.end()) return std::nullopt;

  NoData found(dtype, *below_gap);
  double count = 0;
  for (const Bytes sample : samples) {
    for (const double value : doubles_of(dtype, sample)) {
      if (!std::isfinite(value) || found.marks(value)) continue;
      found.mean_ += value;
      count += 1;
    }
  }
  found.mean_ /= count;
  return found;
}

bool NoData::marks(double value) const {
  return std::isfinite(value) && std::abs(value) > largest_datum_;
}

bool NoData::is_in(Bytes sample) const {
  return std::ranges::any_of(doubles_of(dtype_, sample),
                             [&](double value) { return marks(value); });
}

Buffer NoData::filled(Bytes sample) const {
  std::vector<double> values = doubles_of(dtype_, sample);
  std::ranges::replace_if(values, [&](double value) { return marks(value); }, mean_);
  Buffer result(std::ssize(sample));
  portable::Converter<double>(dtype_).store(result.data(), 0, 1, std::ssize(values), values.data());
  return result;
}

}  // namespace tfc
