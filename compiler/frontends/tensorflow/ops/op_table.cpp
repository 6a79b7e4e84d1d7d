#include "compiler/frontends/tensorflow/ops/op_table.hpp"

#include <algorithm>
#include <unordered_map>

namespace tfc::tf {
namespace {

std::vector<OpFamily> with_defaults(std::vector<OpFamily> families) {
  for (OpFamily& family : families) {
    for (OpRow& row : family.rows) {
      if (row.facts.input_dtypes.empty()) row.facts.input_dtypes = family.input_dtypes;
      if (row.facts.result_dtypes.empty()) row.facts.result_dtypes = family.result_dtypes;
    }
  }
  return families;
}

}  // namespace

std::vector<OpRow> all_following_sizes(std::vector<OpRow> rows,
                                       std::initializer_list<std::string_view> except) {
  for (OpRow& row : rows) row.follows_sizes = !std::ranges::contains(except, row.ops[0]);
  return rows;
}

const std::vector<OpFamily>& op_families() {
  static const std::vector<OpFamily> kFamilies = with_defaults({structure_ops(),
                                                                list_ops(),
                                                                variable_ops(),
                                                                random_ops(),
                                                                stateless_random_ops(),
                                                                table_ops(),
                                                                hashing_ops(),
                                                                string_ops(),
                                                                token_ops(),
                                                                regex_ops(),
                                                                unicode_ops(),
                                                                example_ops(),
                                                                csv_ops(),
                                                                convolution_ops(),
                                                                matrix_ops(),
                                                                linear_algebra_ops(),
                                                                pooling_ops(),
                                                                normalization_ops(),
                                                                image_ops(),
                                                                math_ops(),
                                                                reduction_ops(),
                                                                shape_ops(),
                                                                movement_ops(),
                                                                slicing_ops(),
                                                                indexing_ops(),
                                                                data_dependent_ops(),
                                                                segment_ops(),
                                                                counting_ops(),
                                                                sparse_ops(),
                                                                sparse_part_ops(),
                                                                sparse_arithmetic_ops(),
                                                                sparse_reduction_ops(),
                                                                set_ops(),
                                                                ctc_ops(),
                                                                ragged_ops(),
                                                                ragged_indexing_ops(),
                                                                ragged_variant_ops(),
                                                                ordering_ops(),
                                                                diagonal_ops(),
                                                                resampling_ops(),
                                                                colour_ops(),
                                                                detection_ops(),
                                                                complex_ops(),
                                                                signal_ops(),
                                                                recurrent_ops(),
                                                                cudnn_ops(),
                                                                quantization_ops(),
                                                                quantized_ops(),
                                                                quantized_product_ops(),
                                                                activation_gradient_ops()});
  return kFamilies;
}

std::shared_ptr<const OpRow> own_row(Lowering lowering, const OpFacts& facts) {
  auto row = std::make_shared<OpRow>(std::vector<std::string_view>(), std::move(lowering), facts);
  row->follows_sizes = true;
  return row;
}

const OpRow* find_op(std::string_view op) {
  static const auto kRows = [] {
    std::unordered_map<std::string_view, const OpRow*> rows;
    for (const OpFamily& family : op_families()) {
      for (const OpRow& row : family.rows) {
        for (const std::string_view name : row.ops) rows.emplace(name, &row);
      }
    }
    return rows;
  }();
  const auto found = kRows.find(op);
  return found != kRows.end() ? found->second : nullptr;
}

}  // namespace tfc::tf
