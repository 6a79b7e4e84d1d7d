#include "compiler/build/layers/crossing.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr std::string_view kBatchesDiffer = "its features differ in their batch size";

/// Where all rows are alike, each feature is broadcast along the others.
Cross crossed_evenly(Scope& scope, const std::vector<CrossedFeature>& features) {
  const Dim rows = features[0].partition.rows();
  Dims widths;
  for (const CrossedFeature& feature : features) widths.push_back(feature.width.value());
  Cross cross{.partition = even_partition(scope, rows, product(widths)), .width = product(widths)};
  for (const auto& [index, feature] : std::views::enumerate(features)) {
    const Dim own = widths[index];
    const Expr matrix = conformed(reshape(feature.values, {feature.partition.rows(), own}),
                                  {rows, own}, std::string(kBatchesDiffer));
    const Dims spread = {rows, product(std::span(widths).first(index)), own,
                         product(std::span(widths).subspan(index + 1))};
    cross.features.push_back(flattened(broadcast_to(reshape(matrix, {rows, 1, own, 1}), spread)));
  }
  return cross;
}

}  // namespace

Cross crossed(Scope& scope, const std::vector<CrossedFeature>& features) {
  require(!features.empty(), "it has no features");
  for (const CrossedFeature& feature : features) expect_rank(feature.values, 1, "values");
  if (std::ranges::all_of(features,
                          [](const CrossedFeature& each) { return each.width.has_value(); }))
    return crossed_evenly(scope, features);

  Exprs lengths;
  for (const CrossedFeature& feature : features) lengths.push_back(feature.partition.lengths);
  lengths = of_one_shape(lengths, std::string(kBatchesDiffer));
  // One feature's entries, each with the longest rows of all the others, bound the combinations.
  PartitionBounds bounds{.in_a_row = 1};
  double least_share = kInfinity;
  for (const CrossedFeature& feature : features) {
    const double widest = std::max(most_in_a_row(scope, feature.partition), 1.0);
    bounds.in_a_row *= widest;
    least_share =
        std::min(least_share, static_cast<double>(feature.partition.total.most()) / widest);
  }
  bounds.in_all = std::ceil(bounds.in_a_row * least_share);
  const Expr counts =
      std::ranges::fold_left_first(lengths, [](Expr a, Expr b) { return a * b; }).value();
  Cross cross{.partition = measured_partition(scope, counts, bounds)};

  Expr rest = places_in_rows(cross.partition);
  for (const auto [feature, own] : std::views::zip(features, lengths) | std::views::reverse) {
    const Expr choices = repeated_in_rows(own, cross.partition);
    const Expr places = binary(Function::Mod, rest, choices);
    cross.features.insert(
        cross.features.begin(),
        gathered_in_rows(feature.values, {own, feature.partition.total}, places, cross.partition));
    rest = rest / choices;
  }
  return cross;
}

Expr chained_hash(Expr hash, Expr feature) {
  const Expr factor = word(hash.graph(), 0xc6a4a7935bd1e995);
  const auto mixed = [](Expr a, Expr b) { return binary(Function::BitXor, a, b); };
  const auto folded = [&](Expr x) { return mixed(x, binary(Function::RightShift, x, 47)); };
  return folded(folded(mixed(mixed(hash, factor), folded(feature * factor) * factor) * factor) *
                factor);
}

Expr bucket_of_cross(Expr hash, Int buckets) {
  return cast(binary(Function::Mod, hash, word(hash.graph(), buckets > 0 ? buckets : INT64_MAX)),
              DType::I64);
}

}  // namespace tfc
