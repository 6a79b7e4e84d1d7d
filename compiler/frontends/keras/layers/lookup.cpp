#include "compiler/frontends/keras/layers/lookup.hpp"

#include <algorithm>
#include <numeric>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"

namespace tfc::keras {
namespace {

/// The place of each of the integers `values` among the constant `tokens`, or their number.
Expr places_among_integers(Expr values, Expr tokens) {
  Graph& graph = values.graph();
  const Ints numbers = tokens.ints();
  const Int count = std::ssize(numbers);
  Ints order = iota(count);
  std::ranges::sort(order, {}, [&](Int place) { return numbers[place]; });
  const Expr sorted = constant(graph, {DType::I64, {count}}, permuted(numbers, order));
  const Expr below = search(sorted, flattened(values), false);
  const Expr nearest = reshape(minimum(below, count - 1), values.shape());
  return select(equal(gather(sorted, nearest), values),
                gather(constant(graph, {DType::I64, {count}}, order), nearest), count);
}

}  // namespace

Expr hashed(LayerCall& call, Expr values, Int buckets) {
  Ints key = call.has("salt") ? call.tensor("salt", DType::I64).ints() : Ints();
  if (key.size() == 1) key.push_back(Int{key[0]});
  require(key.empty() || key.size() == 2, "its salt must be one or two integers");
  return hashes_of(values, {.hash = key.empty() ? StringHash::Farm : StringHash::Sip,
                            .key = {key.begin(), key.end()},
                            .buckets = buckets});
}

Lookup::Lookup(LayerCall& call, Options options) : call_(&call), options_(std::move(options)) {
  require(options_.unknown_bins >= 0, "its num_oov_indices is negative");
  check_table_size(options_.unknown_bins);
  const std::string mode = output_mode(call);
  std::vector<Json> special(options_.unknown_bins, options_.unknown_token);
  if (mode == "int" && !options_.mask_token.is_null())
    special.insert(special.begin(), options_.mask_token);
  vocabulary_ = vocabulary_of(call, options_.dtype, std::move(special), options_.mask_token);

  const Int size = vocabulary_.size();
  const bool is_padded = call.flag("pad_to_max_tokens");
  encoding_.depth = is_padded ? call.count("max_tokens") : size;
  const Int saved_size = call.integer("vocabulary_size", size);
  require(
      mode == "int" || is_padded || saved_size == size,
      "its vocabulary has {} tokens, but had {} when it was saved. Empty tokens and line breaks do "
      "that to an adapted layer; build it with vocabulary=layer.get_vocabulary()",
      size, saved_size);
  if (call.release().is_keras_3()) {
    encoding_.dtype = mode == "tf_idf" ? DType::F32 : DType::I64;
  } else {
    encoding_.dtype = mode == "int" ? dtype_of_categories(call) : call.float_dtype();
  }
  if (mode == "tf_idf") encoding_.category_weights = idf_weights();
  call.skip_weights();
}

/// Those in a config may lack the special tokens', which then get the mean.
Expr Lookup::idf_weights() const {
  if (call_->next_weight() != nullptr) return call_->weight({encoding_.depth}, encoding_.dtype);
  std::vector<double> weights = call_->tensor("idf_weights", DType::F64).doubles();
  if (!vocabulary_.lists_special) {
    const double mean =
        std::reduce(weights.begin(), weights.end()) / static_cast<double>(weights.size());
    weights.insert(weights.begin(), vocabulary_.special.size(), mean);
  }
  require(std::ssize(weights) == vocabulary_.size(), "its idf_weights do not fit its vocabulary");
  check_table_size(encoding_.depth);
  weights.resize(encoding_.depth);
  return cast(constant(call_->graph(), {DType::F64, {encoding_.depth}}, weights), encoding_.dtype);
}

Expr Lookup::scalar_of(const Json& token) const {
  return reshape(token_constant(call_->graph(), std::span(&token, 1), options_.dtype), {});
}

Expr Lookup::indices_of(Expr values) const {
  const bool has_strings = options_.dtype == DType::String;
  require(is_string(values) == has_strings, "its input must hold {}",
          has_strings ? "strings" : "numbers");
  values = cast(values, options_.dtype);
  const Expr tokens = token_constant(call_->graph(), vocabulary_.tokens, options_.dtype);
  const Expr place =
      has_strings ? places_among(values, tokens) : places_among_integers(values, tokens);
  const Expr is_known = less(place, tokens.count());

  const Int bins = options_.unknown_bins;
  const Int first_token = std::ssize(vocabulary_.special);
  const bool hashes =
      call_->choice("oov_method", {"floormod", "farmhash"}) == "farmhash" || has_strings;
  Expr unknown = scalar_like(place, static_cast<double>(first_token - bins));
  if (bins > 1)
    unknown = unknown +
              (hashes ? hashed(*call_, values, bins) : binary(Function::FloorMod, values, bins));
  Expr indices = select(is_known, place + first_token, unknown);
  Expr has_index = is_known;
  if (!options_.mask_token.is_null()) {
    const Expr is_masked = call_->op("Equal", {values, scalar_of(options_.mask_token)});
    indices = select(is_masked, output_mode(*call_) == "int" ? 0 : encoding_.depth, indices);
    has_index = either(is_known, is_masked);
  }
  if (bins == 0) check_all(has_index, "a value is not in the vocabulary");
  return indices;
}

Expr Lookup::tokens_at(Expr indices) const {
  std::vector<Json> all = vocabulary_.special;
  all.append_range(vocabulary_.tokens);
  all.push_back(options_.unknown_token);
  const Expr wide = cast(indices, DType::I64);
  const Int size = vocabulary_.size();
  return gather(token_constant(call_->graph(), all, options_.dtype),
                select(is_within(wide, 0, size - 1), wide, size));
}

}  // namespace tfc::keras
