#include "compiler/frontends/tensorflow/ops/unsupported_ops.hpp"

#include <fnmatch.h>

#include <array>

namespace tfc::tf {
namespace {

struct UnsupportedOps {
  /// Names, in which * stands for anything.
  std::string_view patterns;
  OpFacts facts;
};

/// The first row that fits an op counts.
constexpr auto kUnsupportedOps = std::to_array<UnsupportedOps>({
    {"Placeholder*", {.roles = kPlaceholder}},
    {"SaveV2", {.roles = kNeverOutput}},
    {"ReadFile", {.result_dtypes = "DT_STRING", .roles = kOnlyReads}},
    {"LookupTableExportV2", {.roles = kOnlyReads}},
    {"MutableHashTable*", {.roles = kTable}},
    {"InitializeTableFromTextFile*", {.roles = kFillsTable | kReadsTextFile}},
    {"InitializeTable* LookupTableImport*", {.roles = kFillsTable}},
    {"ResourceScatter*", {.roles = kScatters | kHasEffect}},
    {"ResourceApply*", {.roles = kHasEffect}},
    {"*Assign*", {.roles = kAssigns | kUsesVariable}},
    {"*Scatter*", {.roles = kScatters}},
    {"*Variable*", {.roles = kUsesVariable}},
    {"Stateless*Random* Stateless*TruncatedNormal*", {.roles = kDrawsUnbounded | kSeeded}},
    {"*Random* *TruncatedNormal* *Multinomial* Rng*", {.roles = kDrawsUnbounded}},
    {"*Gather*", {.input_dtypes = "Tparams Tindices"}},
    {"DecodeJpeg DecodeAndCropJpeg DecodePng DecodeGif DecodeBmp DecodeImage DecodeWebP",
     {.result_dtypes = "DT_UINT8"}},
    {"DecodeWav", {.result_dtypes = "DT_FLOAT DT_INT32"}},
});

}  // namespace

const OpFacts& facts_of_unsupported(std::string_view op) {
  static constexpr OpFacts kNothingKnown;
  // The other formats' readers call what they lack by several words, as in "Lambda layer".
  if (op.contains(' ')) return kNothingKnown;
  const std::string name(op);
  for (const UnsupportedOps& row : kUnsupportedOps) {
    for (const std::string_view pattern : words_in(row.patterns)) {
      if (fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0) return row.facts;
    }
  }
  return kNothingKnown;
}

}  // namespace tfc::tf
