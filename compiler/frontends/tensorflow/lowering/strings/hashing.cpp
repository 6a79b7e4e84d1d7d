// Integers into buckets. TensorFlow hashes their decimal digits, or for a cross the numbers.

#include "compiler/frontends/tensorflow/lowering/hashing.hpp"

#include <algorithm>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

bool has_digits(DType dtype) { return is_integer(dtype) && dtype != DType::U64; }

Data lower_as_string(NodeContext& node) {
  const Expr x = node.input(0);
  require(has_digits(x.dtype()) && !spells_other_text(node.model().nodes[node.number()]),
          "only integers can be spelled, with no width");
  return {Digits{cast(x, DType::I64)}};
}

Expr bucket_of(Expr hash, Int buckets) {
  return cast(binary(Function::Mod, hash, word(hash.graph(), buckets)), DType::I64);
}

Exprs lower_bucket(NodeContext& node, Int key_words) {
  const auto* digits = std::get_if<Digits>(&node.datum(0));
  require(digits != nullptr, "its input must be integers that AsString has spelled");
  const Int buckets = node.integer("num_buckets");
  const Ints& key = node.attribute("key").ints;
  require(buckets > 0 && std::ssize(key) == key_words,
          "its num_buckets or its key is out of range");
  return {bucket_of(make(HashDigits{.key = {key.begin(), key.end()}}, {digits->numbers}), buckets)};
}

/// TensorFlow's FingerprintCat64.
Expr chained(Expr hash, Expr feature) {
  const Expr factor = word(hash.graph(), 0xc6a4a7935bd1e995);
  const auto mixed = [](Expr a, Expr b) { return binary(Function::BitXor, a, b); };
  const auto folded = [&](Expr x) { return mixed(x, binary(Function::RightShift, x, 47)); };
  return folded(folded(mixed(mixed(hash, factor), folded(feature * factor) * factor) * factor) *
                factor);
}

/// Each row gets all combinations of one feature from each input, the last changing fastest.
Exprs lower_cross(NodeContext& node) {
  require(node.flag("hashed_output") && node.integer("N", 0) == 0,
          "only dense features can be crossed, into hashes; pass them as dense tensors");
  Graph& graph = node.graph();
  expect_rank(node.input(0), 2, "features");
  const Dim batch = node.input(0).shape()[0];
  Expr hashes = broadcast_to(word(graph, node.integer("hash_key")), {batch, 1});
  for (const Int index : iota(node.input_count())) {
    expect_rank(node.input(index), 2, "features");
    const Dim before = hashes.shape()[1];
    const Dim width = node.input(index).shape()[1];
    const Expr features = conformed(cast(node.indices(index), DType::U64), {batch, width},
                                    "its features differ in their batch size");
    hashes =
        reshape(chained(reshape(hashes, {batch, before, 1}), reshape(features, {batch, 1, width})),
                {batch, before * width});
  }
  const Int buckets = node.integer("num_buckets");
  return {unravelled(counting(graph, hashes.count()), hashes.shape()),
          flattened(bucket_of(hashes, buckets > 0 ? buckets : INT64_MAX)),
          integers(graph, {batch, is_positive(batch) * hashes.shape()[1]})};
}

}  // namespace

bool spells_other_text(const NodeDef& node) {
  if (!has_role(node, kSpellsIntegers)) return false;
  const auto differs = [&](std::string_view name, Int plain) {
    const Attribute* attribute = node.find(name);
    return attribute != nullptr && attribute->ints != Ints{plain};
  };
  const auto lacks_digits = [](const DataType& type) {
    return !type.dtype || !has_digits(*type.dtype);
  };
  const Attribute* type = node.find("T");
  return (type != nullptr && std::ranges::any_of(type->types, lacks_digits)) ||
         differs("precision", -1) || differs("width", -1) || differs("scientific", 0) ||
         differs("shortest", 0);
}

OpFamily hashing_ops() {
  constexpr std::string_view kStringToHashBucketFastNote = "of integers that AsString has spelled";
  std::vector<OpRow> rows = {
      {{"AsString"},
       lower_as_string,
       {.ignored = "fill precision scientific shortest width",
        .input_dtypes = "T",
        .result_dtypes = "DT_STRING",
        .roles = kSpellsIntegers | kPartlySupported,
        .note = "of integers with no width, to be hashed"}},
      {{"StringToHashBucketFast"},
       with(lower_bucket, /*key_words=*/0),
       {.result_dtypes = "DT_INT64",
        .roles = kHashesText | kPartlySupported,
        .note = kStringToHashBucketFastNote}},
      {{"StringToHashBucketStrong"},
       with(lower_bucket, /*key_words=*/2),
       {.result_dtypes = "DT_INT64",
        .roles = kHashesText | kPartlySupported,
        .note = kStringToHashBucketFastNote}},
      {{"SparseCross"},
       lower_cross,
       {.outputs = "output_indices output_values output_shape",
        .ignored = "N dense_types internal_type out_type sparse_types",
        .roles = kPartlySupported,
        .note = "of dense integers, into hashes"}},
  };
  return {.title = "Hashing", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
