// The names in a plan's `features`. docs/plan-format.md says what each stands for.
#pragma once

#include <array>
#include <string_view>

namespace tfc {

inline constexpr std::string_view kNormalizeGroups = "normalize-groups";
inline constexpr std::string_view kMaskedFilters = "masked-filters";
inline constexpr std::string_view kRowUpdates = "row-updates";
inline constexpr std::string_view kRangedRowUpdates = "ranged-row-updates";
inline constexpr std::string_view kNarrowWeights = "narrow-weights";
inline constexpr std::string_view kResampleOp = "resample";
inline constexpr std::string_view kInt8Ops = "int8";
inline constexpr std::string_view kBf16Ops = "bf16";
inline constexpr std::string_view kVaryingSizes = "varying-sizes";
inline constexpr std::string_view kSearchOp = "search";
inline constexpr std::string_view kPhiloxOp = "philox";
inline constexpr std::string_view kHashDigitsOp = "hash-digits";
inline constexpr std::string_view kLinearAlgebraOp = "linear-algebra";
inline constexpr std::string_view kCheckFiniteOp = "check-finite";
inline constexpr std::string_view kFilteredResize = "filtered-resize";
inline constexpr std::string_view kMultiplyAddOp = "multiply-add";
inline constexpr std::string_view kRoughSwish = "rough-swish";
inline constexpr std::string_view kZeroState = "zero-state";
inline constexpr std::string_view kRmsNorm = "rms-norm";
inline constexpr std::string_view kAttendOp = "attend";
inline constexpr std::string_view kNarrowProducts = "narrow-products";
inline constexpr std::string_view kStrings = "strings";
inline constexpr std::string_view kSegmentOps = "segments";
inline constexpr std::string_view kBeamSearchOp = "beam-search";
inline constexpr std::array kKnownFeatures = {
    kNormalizeGroups, kRowUpdates,    kNarrowWeights, kResampleOp,     kInt8Ops,
    kBf16Ops,         kVaryingSizes,  kSearchOp,      kPhiloxOp,       kHashDigitsOp,
    kLinearAlgebraOp, kCheckFiniteOp, kMaskedFilters, kFilteredResize, kRangedRowUpdates,
    kMultiplyAddOp,   kZeroState,     kRmsNorm,       kAttendOp,       kNarrowProducts,
    kRoughSwish,      kStrings,       kSegmentOps,    kBeamSearchOp};

}  // namespace tfc
