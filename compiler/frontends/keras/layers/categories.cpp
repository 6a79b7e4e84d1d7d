// The layers that turn numbers into categories, and encode those.

#include <algorithm>
#include <numeric>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/layers/repetition.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {
namespace {

std::string output_mode(LayerCall& call) {
  call.expect_off("sparse");
  const std::string mode =
      call.choice("output_mode", {"int", "one_hot", "multi_hot", "binary", "count"});
  return mode == "binary" ? "multi_hot" : mode;
}

/// `categories` as the layer's output_mode has them. One that is not below `depth` counts nowhere.
Expr encoded(LayerCall& call, Expr categories, Int depth, DType dtype,
             std::optional<Expr> weights = {}) {
  const std::string mode = output_mode(call);
  if (mode == "int") return cast(categories, dtype);
  require(categories.rank() > 0, "its input is a scalar");
  if (mode == "one_hot") {
    if (categories.rank() > 1 && categories.shape().back().is(1))
      categories = without_dims(categories, {categories.rank() - 1});
    return cast(one_hot_flags(categories, depth, -1), dtype);
  }
  const Int axis = categories.rank() > 1 ? 1 : 0;
  Expr counts = cast(one_hot_flags(categories, depth, -1), dtype);
  if (weights) counts = counts * with_axis(cast(*weights, dtype), -1);
  return without_dims(reduce(counts, mode == "count" ? Reduction::Sum : Reduction::Max, {axis}),
                      {axis});
}

/// Indices are int64, unless the policy has another integer.
DType dtype_of_categories(LayerCall& call) {
  if (output_mode(call) != "int") return call.policy_dtype();
  return is_integer(call.policy_dtype()) ? call.policy_dtype() : DType::I64;
}

Exprs lower_category_encoding(LayerCall& call) {
  const Expr categories = cast(call.tensor("#0"), DType::I64);
  const Int depth = call.count("num_tokens max_tokens");
  if (!call.release().is_keras_3())
    check_all(is_within(categories, 0, depth - 1), "a category is not below num_tokens");
  std::optional<Expr> weights;
  if (call.has("count_weights #1")) weights = call.tensor("count_weights #1");
  return {encoded(call, categories, depth, call.policy_dtype(), weights)};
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
  return {encoded(call, bins, std::ssize(boundaries) + 1, dtype_of_categories(call))};
}

/// The bucket of each integer's decimal digits.
Expr hashed(LayerCall& call, Expr numbers, Int buckets) {
  Ints key = call.has("salt") ? call.tensor("salt", DType::I64).ints() : Ints();
  if (key.size() == 1) key.push_back(Int{key[0]});
  require(key.empty() || key.size() == 2, "its salt must be one or two integers");
  return hashes_of(numbers, {.hash = key.empty() ? StringHash::Farm : StringHash::Sip,
                             .key = {key.begin(), key.end()},
                             .buckets = buckets});
}

Exprs lower_hashing(LayerCall& call) {
  const Expr x = call.tensor("#0");
  require(call.release().is_keras_3() || !is_float(x.dtype()), "it hashes only integers");
  const Expr numbers = cast(x, DType::I64);
  const Int bins = call.count("num_bins");
  const bool keeps_bin_for_mask = call.has("mask_value") && bins > 1;
  Expr buckets = hashed(call, numbers, keeps_bin_for_mask ? bins - 1 : bins);
  if (keeps_bin_for_mask)
    buckets = select(equal(x, call.tensor("mask_value", x.dtype())), 0, buckets + 1);
  return {encoded(call, buckets, bins, dtype_of_categories(call))};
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
  return {encoded(call, reshape(buckets, shape), bins, dtype_of_categories(call))};
}

/// The vocabulary without the mask's token and those for unknown values, which may lead it.
Ints tokens_of(LayerCall& call, const Ints& special) {
  const bool is_given = call.value("vocabulary").is_structured();
  require(is_given || call.next_weight() != nullptr,
          "the file does not have its vocabulary; save the model as a .keras file");
  Ints tokens =
      (is_given ? call.tensor("vocabulary", DType::I64) : call.weight({kAnyExtent}, DType::I64))
          .ints();
  call.skip_weights();
  if (tokens.size() >= special.size() && std::equal(special.begin(), special.end(), tokens.begin()))
    tokens.erase(tokens.begin(), tokens.begin() + std::ssize(special));
  require(!tokens.empty(), "its vocabulary is empty");
  return tokens;
}

/// Whether each of `values` is among `tokens`, and its place there if so.
std::pair<Expr, Expr> places_among(Expr values, const Ints& tokens) {
  Graph& graph = values.graph();
  const Int count = std::ssize(tokens);
  Ints order = iota(count);
  std::ranges::sort(order, {}, [&](Int place) { return tokens[place]; });
  const Expr sorted = constant(graph, {DType::I64, {count}}, permuted(tokens, order));
  const Expr below = search(with_rank(sorted, 2), reshape(values, {1, values.count()}), false);
  const Expr nearest = reshape(minimum(below, count - 1), values.shape());
  return {equal(gather(sorted, nearest), values),
          gather(constant(graph, {DType::I64, {count}}, order), nearest)};
}

Exprs lower_integer_lookup(LayerCall& call) {
  const Expr x = cast(call.tensor("#0"), DType::I64);
  const bool gives_indices = output_mode(call) == "int";
  const Int unknown_bins = call.integer("num_oov_indices", 1);
  require(unknown_bins >= 0, "its num_oov_indices is negative");
  check_table_size(unknown_bins);
  const bool hashes = call.choice("oov_method", {"floormod", "farmhash"}) == "farmhash";
  const Int unknown_token = call.integer("oov_token", -1);
  const Int first_unknown = call.has("mask_token") && gives_indices ? 1 : 0;
  Ints all(first_unknown + unknown_bins, unknown_token);
  if (first_unknown > 0) all[0] = call.integer("mask_token");
  const Ints tokens = tokens_of(call, all);
  const Int first_token = std::ssize(all);
  all.append_range(tokens);
  const Int size = std::ssize(all);
  if (call.flag("invert")) {
    const Expr table = constant(call.graph(), {DType::I64, {size}}, all);
    return {
        select(is_within(x, 0, size - 1), gather(table, clamped(x, 0, size - 1)), unknown_token)};
  }
  const auto [is_known, place] = places_among(x, tokens);
  const Expr is_masked = call.has("mask_token") ? equal(x, call.integer("mask_token"))
                                                : cast(scalar_like(x, 0), DType::Bool);
  if (unknown_bins == 0) check_all(either(is_known, is_masked), "a value is not in the vocabulary");
  const Int bins = std::max<Int>(unknown_bins, 1);
  const Expr bin = hashes ? hashed(call, x, bins) : binary(Function::FloorMod, x, bins);
  const Int depth = call.flag("pad_to_max_tokens") ? call.count("max_tokens") : size;
  const Expr indices = select(is_masked, gives_indices ? 0 : depth,
                              select(is_known, place + first_token, bin + first_unknown));
  const bool gives_integers = gives_indices || call.release().is_keras_3();
  return {encoded(call, indices, depth, gives_integers ? DType::I64 : call.float_dtype())};
}

}  // namespace

LayerFamily category_layers() {
  return {
      .title = "Categories",
      .rows = {
          {.names = "CategoryEncoding", .lower = lower_category_encoding},
          {.names = "Discretization", .lower = lower_discretization, .ignored = "num_bins epsilon"},
          {.names = "Hashing", .lower = lower_hashing},
          {.names = "HashedCrossing", .lower = lower_hashed_crossing},
          {.names = "IntegerLookup",
           .lower = lower_integer_lookup,
           .ignored = "max_tokens pad_to_max_tokens idf_weights vocabulary_dtype "
                      "vocabulary_size has_input_vocabulary salt"}}};
}

}  // namespace tfc::keras
