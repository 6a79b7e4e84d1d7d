// The table of supported TensorFlow ops. Each file in lowering/ gives one family of rows.
#pragma once

#include "compiler/frontends/tensorflow/ops/node_context.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tf {

/// Builds a node's results from core ops.
using Lowering = std::function<Exprs(NodeContext&)>;

/// The same for an op that takes or gives more than tensors.
using DataLowering = std::function<Data(NodeContext&)>;

/// A lowering that serves several ops, with the arguments that make it one of them.
template <class Result, class... Parameters, class... Arguments>
std::function<Result(NodeContext&)> with(Result (*lower)(NodeContext&, Parameters...),
                                         Arguments... arguments) {
  return [=](NodeContext& node) { return lower(node, arguments...); };
}

/// Such an argument, for the number at the end of an op's name.
enum Version : std::uint8_t { kV1 = 1, kV2, kV3, kV4, kV5 };

/// All that the front end knows of the ops in it.
struct OpRow {
  OpRow(std::vector<std::string_view> names, Lowering lowering, const OpFacts& known = {})
      : ops(std::move(names)), lower(std::move(lowering)), facts(known) {}
  OpRow(std::vector<std::string_view> names, DataLowering lowering, const OpFacts& known = {})
      : ops(std::move(names)), lower_data(std::move(lowering)), facts(known) {}
  /// For inputs, calls and control flow, which are not lowered one node at a time.
  OpRow(std::vector<std::string_view> names, const OpFacts& known)
      : ops(std::move(names)), facts(known) {}

  std::vector<std::string_view> ops;
  /// At most one of the two is set.
  Lowering lower;
  DataLowering lower_data;
  OpFacts facts;
  /// Whether its inputs' sizes may vary. The lowering then names with `expect_fixed` those that it
  /// cannot follow.
  bool follows_sizes = false;
};

struct OpFamily {
  std::string_view title;
  std::vector<OpRow> rows;
  /// For the rows whose facts leave these empty.
  std::string_view input_dtypes;
  std::string_view result_dtypes;
};

/// All but the rows that begin with one of the ops in `except`.
std::vector<OpRow> all_following_sizes(std::vector<OpRow> rows,
                                       std::initializer_list<std::string_view> except = {});

OpFamily structure_ops();
OpFamily list_ops();
OpFamily variable_ops();
OpFamily random_ops();
OpFamily shape_ops();
OpFamily movement_ops();
OpFamily slicing_ops();
OpFamily indexing_ops();
OpFamily data_dependent_ops();
OpFamily segment_ops();
OpFamily sparse_ops();
OpFamily ordering_ops();
OpFamily diagonal_ops();
OpFamily resampling_ops();
OpFamily colour_ops();
OpFamily detection_ops();
OpFamily complex_ops();
OpFamily signal_ops();
OpFamily recurrent_ops();
OpFamily math_ops();
OpFamily reduction_ops();
OpFamily matrix_ops();
OpFamily convolution_ops();
OpFamily pooling_ops();
OpFamily normalization_ops();
OpFamily image_ops();
OpFamily quantization_ops();
OpFamily quantized_ops();
OpFamily quantized_product_ops();
OpFamily activation_gradient_ops();
OpFamily cudnn_ops();
OpFamily hashing_ops();
OpFamily linear_algebra_ops();
OpFamily ragged_ops();
OpFamily stateless_random_ops();
OpFamily table_ops();
OpFamily string_ops();
OpFamily regex_ops();
OpFamily unicode_ops();
OpFamily token_ops();
OpFamily example_ops();
OpFamily csv_ops();
OpFamily counting_ops();
OpFamily sparse_part_ops();
OpFamily sparse_arithmetic_ops();
OpFamily sparse_reduction_ops();
OpFamily ragged_indexing_ops();
OpFamily set_ops();
OpFamily ctc_ops();
OpFamily ragged_variant_ops();

const std::vector<OpFamily>& op_families();
/// Null for an unsupported op.
const OpRow* find_op(std::string_view op);
/// The node's own row, or its op's. Null if it has neither.
inline const OpRow* row_of(const NodeDef& node) {
  return node.row ? node.row.get() : find_op(node.op);
}
/// A row for one node of another format. Its inputs' sizes may vary.
std::shared_ptr<const OpRow> own_row(Lowering lowering, const OpFacts& facts = {});

}  // namespace tfc::tf
