// Lookup tables, and LiteRT's own parser of tf.Example.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {
namespace {

/// Its inputs are the integers to find, the keys in order, and their rows. It gives those rows, or
/// zeros, and whether it found each.
Exprs lower_sorted_lookup(OperatorContext& op) {
  const Expr sought = op.input(0);
  const Expr keys = op.input(1);
  const Expr rows = op.input(2);
  expect_rank(sought, 1, "first input");
  expect_rank(keys, 1, "keys");
  require(rows.rank() > 0 && rows.shape()[0] == keys.count(), "it needs a row for each key");
  const Dim missing = keys.count();
  const Expr place = search(keys, sought, false);
  const Expr is_found =
      both(less(place, missing), equal(gather(fitted(keys, 0, missing + 1), place), sought));
  return {gather(fitted(rows, 0, missing + 1), select(is_found, place, missing)),
          cast(is_found, DType::U8)};
}

/// The converter drops the dtypes and the shapes among the op's attributes, so its results tell
/// them. They are in the order of TensorFlow's op.
Exprs lower_example_parser(OperatorContext& op) {
  const Int sparse = op.input(2).count().fixed();
  const Int dense = op.input(3).count().fixed();
  const Int ragged = op.input(4).count().fixed();
  tf::Attributes attributes;
  const auto add_dtypes = [&](const char* name, Int first, Int count) {
    for (Int index = first; index < first + count; ++index)
      attributes[name].types.push_back({.dtype = op.output_dtype(index)});
  };
  add_dtypes("sparse_types", sparse, sparse);
  add_dtypes("ragged_value_types", 3 * sparse + dense, ragged);
  add_dtypes("ragged_split_types", 3 * sparse + dense + ragged, ragged);
  const Int batch_rank = op.input(0).rank();
  for (Int index = 3 * sparse; index < 3 * sparse + dense; ++index) {
    const std::optional<Shape> shape = op.output_tensor(index).declared_shape();
    require(shape && std::ssize(*shape) >= batch_rank,
            "the file lacks the shape of a feature; convert the model with SELECT_TF_OPS");
    attributes["dense_shapes"].shapes.emplace_back(
        Shape(shape->begin() + batch_rank, shape->end()));
  }
  return op.call("ParseExampleV2", op.inputs(), attributes);
}

}  // namespace

OpFamily table_ops() {
  using enum Behaviour;
  using enum Option::Kind;
  std::vector<OpRow> rows = {
      {.name = "HASHTABLE",
       .options = {{kInt, "table_id"}, {kByte, "key_dtype"}, kIgnoredOption},
       .behaviour = kTable},
      {.name = "HASHTABLE_IMPORT", .behaviour = kFillTable},
      {.name = "HASHTABLE_FIND", .behaviour = kFindInTable},
      {.name = "HASHTABLE_SIZE", .behaviour = kSizeOfTable},
      {.name = "HASHTABLE_LOOKUP", .lower = lower_sorted_lookup, .reading = Reading::kIntegers},
      {.name = "ParseExampleV2", .lower = lower_example_parser, .form = OptionsForm::kStruct},
  };
  return {.title = "Tables and examples", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
