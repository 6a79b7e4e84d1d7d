#include "compiler/frontends/keras/layers/encoding.hpp"

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/repetition.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"

namespace tfc::keras {
namespace {

bool gives_flags(LayerCall& call) { return output_mode(call).ends_with("_hot"); }

Exprs sparse_counts(LayerCall& call, Expr categories, const Partition& rows, const Dims& batch,
                    const EncodingOptions& encoding) {
  require(batch.size() <= 1, "a sparse result is at most a matrix; build it with sparse=False");
  Exprs operands = {categories,
                    cast(encoding.element_weights.value_or(filled(categories, {0}, 0)),
                         can_update_rows(encoding.dtype) ? encoding.dtype : DType::F32)};
  if (!batch.empty()) operands.insert(operands.begin(), row_splits(call.scope(), rows));
  Exprs parts =
      call.ops(batch.empty() ? "DenseCountSparseOutput" : "RaggedCountSparseOutput", operands,
               {{"maxlength", tf::of_int(encoding.depth)},
                {"binary_output", tf::of_flag(gives_flags(call))}});
  parts[1] = cast(parts[1], encoding.dtype);
  if (encoding.category_weights)
    parts[1] = parts[1] *
               gather(*encoding.category_weights, flattened(channel(parts[0], std::ssize(batch))));
  return parts;
}

/// Keras 3 has an entry for each element, which is 0 where that counts nowhere.
Exprs sparse_flags(Expr categories, const EncodingOptions& encoding) {
  const Expr all = flattened(categories);
  const Int last = encoding.depth - 1;
  const Dims shape = joined(categories.shape(), {encoding.depth});
  const Expr places = counting(all.graph(), all.count()) * encoding.depth + clamped(all, 0, last);
  return {unravelled(places, shape), cast(is_within(all, 0, last), encoding.dtype),
          integers(all.graph(), shape)};
}

Exprs one_hot_encoded(LayerCall& call, Expr categories, const EncodingOptions& encoding) {
  if (categories.rank() > 1 && categories.shape().back().is(1))
    categories = without_dims(categories, {categories.rank() - 1});
  if (!call.gives_components())
    return {cast(one_hot_flags(categories, encoding.depth, -1), encoding.dtype)};
  if (call.release().is_keras_3()) return sparse_flags(categories, encoding);
  return sparse_counts(call, flattened(categories),
                       even_partition(call.scope(), categories.count(), 1), categories.shape(),
                       encoding);
}

Expr weighted(Expr counts, const EncodingOptions& encoding) {
  return encoding.category_weights ? counts * *encoding.category_weights : counts;
}

}  // namespace

std::string output_mode(LayerCall& call) {
  call.flag("sparse");
  const std::string mode = call.choice(
      "output_mode", {"int", "one_hot", "multi_hot", "binary", "count", "tf_idf", "tf-idf"});
  if (mode == "tf-idf") return "tf_idf";
  return mode == "binary" ? "multi_hot" : mode;
}

DType dtype_of_categories(LayerCall& call) {
  if (output_mode(call) != "int") return call.policy_dtype();
  return is_integer(call.policy_dtype()) ? call.policy_dtype() : DType::I64;
}

Exprs encoded(LayerCall& call, Expr categories, const EncodingOptions& encoding) {
  const std::string mode = output_mode(call);
  require(mode != "int" || !call.flag("sparse"), "its indices cannot be sparse");
  if (mode == "int") return {cast(categories, encoding.dtype)};
  require(categories.rank() > 0, "its input is a scalar");
  categories = cast(categories, DType::I64);
  if (mode == "one_hot") return one_hot_encoded(call, categories, encoding);
  require(categories.rank() <= 2 || !call.gives_components(),
          "a sparse result needs an input of at most two dimensions; build it with sparse=False");
  const Int axis = categories.rank() > 1 ? 1 : 0;
  const Dim length = categories.shape()[axis];
  if (call.gives_components() || (categories.rank() <= 2 && !length.is(1))) {
    const Dims batch = dims_of(categories, 0, axis);
    EncodingOptions flat = encoding;
    if (flat.element_weights)
      flat.element_weights = flattened(broadcast_to(*flat.element_weights, categories.shape()));
    return counted(call, flattened(categories),
                   even_partition(call.scope(), product(batch), length), batch, flat);
  }
  Expr counts = cast(one_hot_flags(categories, encoding.depth, -1), encoding.dtype);
  if (encoding.element_weights)
    counts = counts * with_axis(cast(*encoding.element_weights, encoding.dtype), -1);
  counts = reduce(counts, gives_flags(call) ? Reduction::Max : Reduction::Sum, {axis});
  return {weighted(without_dims(counts, {axis}), encoding)};
}

Exprs counted(LayerCall& call, Expr categories, const Partition& rows, const Dims& batch,
              const EncodingOptions& encoding) {
  if (call.gives_components()) return sparse_counts(call, categories, rows, batch, encoding);
  const Expr zero = cast(size_scalar(call.graph(), 0),
                         can_update_rows(encoding.dtype) ? encoding.dtype : DType::F32);
  const Expr each = encoding.element_weights ? cast(*encoding.element_weights, zero.dtype())
                                             : filled(zero, categories.shape(), 1);
  const Expr columns = select(less(categories, 0), encoding.depth, categories);
  const Expr counts = dense_rows(each, {rows, columns}, encoding.depth, zero,
                                 gives_flags(call) ? Update::Replace : Update::Add);
  return {
      weighted(reshape(cast(counts, encoding.dtype), joined(batch, {encoding.depth})), encoding)};
}

std::string_view sparse_components(const Layer& layer) {
  return layer.has("sparse") ? "indices values dense_shape" : "";
}

}  // namespace tfc::keras
