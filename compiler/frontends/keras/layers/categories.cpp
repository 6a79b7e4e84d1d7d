// The layers that turn numbers and strings into categories, and encode those.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/layers/lookup.hpp"

namespace tfc::keras {
namespace {

Exprs lower_category_encoding(LayerCall& call) {
  const Expr categories = cast(call.tensor("#0"), DType::I64);
  const Int depth = call.count("num_tokens max_tokens");
  if (!call.release().is_keras_3())
    check_all(is_within(categories, 0, depth - 1), "a category is not below num_tokens");
  EncodingOptions encoding{.depth = depth, .dtype = call.policy_dtype()};
  if (call.has("count_weights #1")) encoding.element_weights = call.tensor("count_weights #1");
  return encoded(call, categories, encoding);
}

Exprs lower_discretization(LayerCall& call) {
  require(call.has("bin_boundaries"),
          "the file does not have the boundaries that it was adapted to. {}", kExportRemedy);
  call.skip_weights();
  const std::vector<double> boundaries = call.tensor("bin_boundaries", DType::F32).doubles();
  Expr bins = call.op("Bucketize", {call.tensor("#0")},
                      {{"boundaries", {.floats = {boundaries.begin(), boundaries.end()}}}});
  if (output_mode(call) == "one_hot" && !call.release().squeezes_one_hot_bins())
    bins = with_axis(bins, -1);
  return encoded(call, bins, {std::ssize(boundaries) + 1, dtype_of_categories(call)});
}

Exprs lower_hashing(LayerCall& call) {
  const Expr x = call.tensor("#0");
  require(call.release().is_keras_3() || !is_float(x.dtype()),
          "it hashes only integers and strings");
  const Int bins = call.count("num_bins");
  const bool keeps_bin_for_mask = call.has("mask_value") && bins > 1;
  Expr buckets =
      hashed(call, is_string(x) ? x : cast(x, DType::I64), keeps_bin_for_mask ? bins - 1 : bins);
  if (keeps_bin_for_mask)
    buckets = select(call.op("Equal", {x, call.tensor("mask_value", x.dtype())}), 0, buckets + 1);
  return encoded(call, buckets, {bins, dtype_of_categories(call)});
}

Exprs lower_hashed_crossing(LayerCall& call) {
  constexpr Int kTensorFlowsKey = 0xDECAFCAFFE;
  Exprs features = call.tensors("#0");
  const Dims shape = features[0].shape();
  for (Expr& feature : features) feature = reshape(feature, {feature.count(), 1});
  const Int bins = call.count("num_bins");
  const Expr buckets = call.ops("SparseCross", features,
                                {{"hashed_output", tf::of_flag(true)},
                                 {"num_buckets", tf::of_int(bins)},
                                 {"hash_key", tf::of_int(kTensorFlowsKey)}})[1];
  return encoded(call, reshape(buckets, shape), {bins, dtype_of_categories(call)});
}

Exprs looked_up(LayerCall& call, DType dtype) {
  const Lookup lookup(call, {.dtype = dtype,
                             .mask_token = elements_in(call.value("mask_token")),
                             .unknown_token = elements_in(call.value("oov_token")),
                             .unknown_bins = call.integer("num_oov_indices", 1)});
  if (!call.flag("invert"))
    return encoded(call, lookup.indices_of(call.tensor("#0")), lookup.encoding());
  require(output_mode(call) == "int" && !call.flag("sparse"), "it inverts only indices");
  return {lookup.tokens_at(call.tensor("#0"))};
}

LayerRow lookup_row(std::string_view name, DType dtype) {
  return {.names = name,
          .lower = [dtype](LayerCall& call) { return looked_up(call, dtype); },
          .ignored =
              "max_tokens idf_weights vocabulary_dtype has_input_vocabulary encoding oov_method "
              "salt"};
}

}  // namespace

LayerFamily category_layers() {
  std::vector<LayerRow> rows = {
      {.names = "CategoryEncoding", .lower = lower_category_encoding},
      {.names = "Discretization", .lower = lower_discretization, .ignored = "num_bins epsilon"},
      {.names = "Hashing", .lower = lower_hashing},
      {.names = "HashedCrossing", .lower = lower_hashed_crossing},
      lookup_row("IntegerLookup", DType::I64),
      lookup_row("StringLookup", DType::String)};
  for (LayerRow& row : rows) row.components = sparse_components;
  return {.title = "Categories", .rows = std::move(rows)};
}

}  // namespace tfc::keras
