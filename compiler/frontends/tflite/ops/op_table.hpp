// The table of LiteRT's ops. Each file in lowering/ gives one family of rows.
#pragma once

#include "compiler/frontends/tflite/file/options.hpp"
#include "compiler/frontends/tflite/ops/operator_context.hpp"

namespace tfc::tflite {

/// Builds an operator's results. Those that are floats are then quantized as the file says.
using Lowering = std::function<Exprs(OperatorContext&)>;

/// A lowering that serves several ops, with the arguments that make it one of them.
template <class... Parameters, class... Arguments>
Lowering with(Exprs (*lower)(OperatorContext&, Parameters...), Arguments... arguments) {
  return [=](OperatorContext& op) { return lower(op, arguments...); };
}

/// For an op that is one of TensorFlow's, with the same inputs, and its options as attributes.
Lowering same_as(std::string_view tensorflow_op);

/// How an operator stores its options.
enum class OptionsForm : std::uint8_t { kTable, kMap, kStruct };

/// What an op does besides computing its results from its inputs.
enum class Behaviour : std::uint8_t {
  kPlain,
  /// It multiplies by weights, which may be integers although its other operand is a float.
  kProduct,
  /// The same, and it updates those of its inputs that are variable tensors.
  kRecurrent,
  // These have no lowering: they become nodes of control flow, variables and tables.
  kIf,
  kCase,
  kWhile,
  kCall,
  kCallOnce,
  kVariable,
  kRead,
  kAssign,
  kTable,
  kFillTable,
  kFindInTable,
  kSizeOfTable,
};

struct OpRow {
  /// A builtin's name in LiteRT's schema, or a custom op's code.
  std::string_view name;
  Lowering lower;
  std::vector<Option> options;
  Reading reading = Reading::kReals;
  Behaviour behaviour = Behaviour::kPlain;
  /// Only a builtin has a table.
  OptionsForm form = OptionsForm::kTable;
};

struct OpFamily {
  std::string_view title;
  std::vector<OpRow> rows;
};

inline constexpr Option kActivationOption{Option::kByte, "activation"};
inline constexpr Option kIgnoredOption;

OpFamily structure_ops();
OpFamily product_ops();
OpFamily elementwise_ops();
OpFamily reduction_ops();
OpFamily movement_ops();
OpFamily recurrent_ops();
OpFamily stablehlo_ops();
OpFamily detection_ops();
OpFamily table_ops();
OpFamily mediapipe_ops();

const std::vector<OpFamily>& op_families();

bool is_custom(const Operator& op);
/// Whether it is one of TensorFlow's ops, with its NodeDef inside.
bool is_flex(const Operator& op);
/// As in "CONV_2D", or "custom op NAME".
std::string name_of_op(const Operator& op);
/// Null for a Flex op, and for one that is not supported.
const OpRow* find_row(const Operator& op);
tf::Attributes options_of(const File& file, const Operator& op, const OpRow& row);

}  // namespace tfc::tflite
