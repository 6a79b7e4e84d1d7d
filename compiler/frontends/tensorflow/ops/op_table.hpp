// The table of supported TensorFlow ops. Each file in lowering/ gives one family of its rows.
#pragma once

#include "compiler/frontends/tensorflow/ops/node_context.hpp"

namespace tfc::tf {

/// Builds a node's results from core ops.
using Lowering = std::function<Exprs(NodeContext&)>;

struct OpRow {
  std::vector<std::string_view> ops;
  /// Empty for control flow, and for the ops with `lower_data`.
  Lowering lower;
  /// A limit, for the documentation.
  std::string_view note;
  /// For an op that takes or gives more than tensors.
  std::function<Data(NodeContext&)> lower_data;
  /// Whether its inputs' sizes may vary. The lowering must then do all arithmetic on extents with
  /// Size, and refuse with `expect_fixed` those that it cannot follow.
  bool follows_sizes = false;
};

struct OpFamily {
  std::string_view title;
  std::vector<OpRow> rows;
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

const std::vector<OpFamily>& op_families();
/// Null for an unsupported op.
const OpRow* find_op(std::string_view op);
/// Empty for an unsupported op.
std::string_view family_of(std::string_view op);
/// The table in Markdown.
std::string op_table_markdown();

}  // namespace tfc::tf
