#include "compiler/frontends/tflite/ops/op_table.hpp"

#include <map>

#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tflite {
namespace {

/// In the order of their codes.
constexpr std::string_view kBuiltinNames =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 "
    "RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS "
    "SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT "
    "LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG "
    "PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE "
    "EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD "
    "REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE "
    "RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D "
    "IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
    "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE "
    "RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD "
    "STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP "
    "STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE "
    "STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE "
    "STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE "
    "STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT "
    "STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA "
    "STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE "
    "STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW "
    "STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE";

constexpr Int kCustomCode = 32;

/// Empty for a code of a later LiteRT.
std::string_view builtin_name(Int code) {
  static const std::vector<std::string_view> kNames = tf::words_in(kBuiltinNames);
  return code >= 0 && code < std::ssize(kNames) ? kNames[code] : "";
}

}  // namespace

Lowering same_as(std::string_view tensorflow_op) {
  return [=](OperatorContext& op) { return op.call(tensorflow_op, op.inputs(), op.options()); };
}

const std::vector<OpFamily>& op_families() {
  static const std::vector<OpFamily> kFamilies = {
      structure_ops(), product_ops(),   elementwise_ops(), reduction_ops(), movement_ops(),
      recurrent_ops(), stablehlo_ops(), detection_ops(),   table_ops(),     mediapipe_ops()};
  return kFamilies;
}

bool is_custom(const Operator& op) { return op.builtin_code == kCustomCode; }

bool is_flex(const Operator& op) { return is_custom(op) && op.custom_code.starts_with("Flex"); }

std::string name_of_op(const Operator& op) {
  if (is_custom(op)) return "custom op " + op.custom_code;
  const std::string_view name = builtin_name(op.builtin_code);
  return name.empty() ? text("builtin op {}", op.builtin_code) : std::string(name);
}

const OpRow* find_row(const Operator& op) {
  static const auto kRows = [] {
    std::map<std::string_view, const OpRow*> rows;
    for (const OpFamily& family : op_families()) {
      for (const OpRow& row : family.rows) rows.emplace(row.name, &row);
    }
    return rows;
  }();
  const auto found = kRows.find(is_custom(op) ? op.custom_code : builtin_name(op.builtin_code));
  if (found == kRows.end()) return nullptr;
  const bool is_builtin_row = found->second->form == OptionsForm::kTable;
  return is_builtin_row != is_custom(op) ? found->second : nullptr;
}

tf::Attributes options_of(const File& file, const Operator& op, const OpRow& row) {
  if (row.form == OptionsForm::kTable) return builtin_options(file, op, row.options);
  return row.form == OptionsForm::kMap ? options_in_map(op) : options_in_struct(op, row.options);
}

}  // namespace tfc::tflite
