// How weights are stored, and what narrowing them has done to a plan.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "schema/types.hpp"

namespace tfc {

/// No later one is wider than an earlier one.
enum class WeightFormat : std::uint8_t { kFloat32, kFloat16, kBfloat16, kInt8, kInt4 };
inline constexpr std::array kAllWeightFormats = {WeightFormat::kFloat32, WeightFormat::kFloat16,
                                                 WeightFormat::kBfloat16, WeightFormat::kInt8,
                                                 WeightFormat::kInt4};

/// As `--weights` spells it.
inline std::string_view name_of(WeightFormat format) {
  constexpr std::array<std::string_view, 5> kNames = {"f32", "f16", "bf16", "int8", "int4"};
  return kNames.at(std::to_underlying(format));
}

/// Of the weights and the tables that were worth narrowing, in all entries together.
struct WeightsReport {
  std::map<WeightFormat, Int> tensors;
  Int float32_bytes = 0;
  Int bytes = 0;
  /// The RMS of the weights' errors as a share of their own, in the mean over the tensors.
  double own_error = 0;
  /// The filters that are narrow only in the file, and their dtypes there.
  Int widened_at_load = 0;
  std::set<DType> widened_dtypes;
  /// The nodes whose weights are wider than was asked for, by the cause.
  std::vector<std::string> kept;
  std::vector<std::string> singular;
  std::vector<std::string> out_of_range;
  std::vector<std::string> promoted;
  /// The largest error of an output before any was promoted.
  double first_error = 0;
};

}  // namespace tfc
