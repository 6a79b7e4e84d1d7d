// What the front end knows of a TensorFlow op, apart from how to lower it. No other code tests an
// op's name for a property.
#pragma once

#include <optional>

#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

/// What an op does, for the code that reads a graph's structure. Roles combine with |.
enum Role : std::uint32_t {
  /// Stands for an input of the model.
  kPlaceholder = 1U << 0U,
  /// A placeholder that has no default.
  kRequiredInput = 1U << 1U,

  // The parts of branches and loops.
  kEnter = 1U << 2U,
  kExit = 1U << 3U,
  kSwitch = 1U << 4U,
  kMerge = 1U << 5U,
  kNextIteration = 1U << 6U,
  kLoopCondition = 1U << 7U,

  // State.
  /// Makes a variable.
  kVariable = 1U << 8U,
  /// Makes a lookup table.
  kTable = 1U << 9U,
  /// TensorFlow 1 also has it for references to variables, with Ref before its name.
  kHasRefForm = 1U << 10U,
  /// Passes on the variable or the table in its first input.
  kPassesHandle = 1U << 11U,
  /// May give another result in a loop's next iteration, although its inputs are the same.
  kUsesVariable = 1U << 12U,
  /// Changes the variable that is its first input.
  kAssigns = 1U << 13U,
  /// An assignment with which a SavedModel may restore a variable.
  kRestores = 1U << 14U,
  /// Writes part of its first input, which may be a variable. Like assignments, it is lowered late.
  kScatters = 1U << 15U,
  /// A Defun runs it, like an assignment, even if no result needs it.
  kHasEffect = 1U << 16U,
  /// TensorFlow calls it stateful, but it changes nothing.
  kOnlyReads = 1U << 17U,
  kFillsTable = 1U << 18U,
  /// Fills a table from a file.
  kReadsTextFile = 1U << 19U,
  /// Is not guessed to be an output merely because nothing reads it.
  kNeverOutput = 1U << 20U,
  /// Of TensorArrays' flows, it only waits for their writes.
  kSums = 1U << 21U,

  // Random values.
  /// Rises or falls with an operand, so bounds on that give bounds on its result.
  kMonotonic = 1U << 22U,
  /// Converts its operand to another dtype.
  kConverts = 1U << 23U,
  /// Draws values that its inputs decide.
  kSeeded = 1U << 24U,
  /// Draws values that have bounds even if its seed is unknown.
  kBoundedForAnySeed = 1U << 25U,
  /// An unsupported op that draws random values.
  kDrawsUnbounded = 1U << 26U,
  /// TensorFlow's constant folding does not pass it.
  kNeverFolded = 1U << 27U,
};

enum class CallKind : std::uint8_t { kPlain, kIf, kCase, kWhile };

/// Each list here is words with spaces between them.
struct OpFacts {
  /// The names of its outputs, if it has several. Functions refer to results by those. One
  /// that is a list is written name:attribute, with an attribute as for `list_length`.
  std::string_view outputs;
  /// If its one output is a list: the attribute that is the list's length, or has a dtype for each
  /// item.
  std::string_view list_length;
  /// Attributes that change no result, such as those that restate the inputs' dtypes or number. `T`
  /// and names that begin with _ need no mention.
  std::string_view ignored;
  /// For each input, the attribute that has its dtype, or - for none. A ... repeats the word before
  /// it.
  std::string_view input_dtypes;
  /// `T` if all results have that dtype, or else a name such as DT_BOOL for each, or - for none.
  /// Attributes such as `dtype` and `out_type` come first, and need no mention.
  std::string_view result_dtypes;
  std::uint32_t roles = 0;
  /// For an op whose later inputs are only the text of a message: how many come before those.
  std::optional<Int> data_inputs;
  /// For an op that runs functions: how, and the attributes that name them.
  std::optional<CallKind> call;
  std::string_view functions;
  /// A limit, for the documentation.
  std::string_view note;
};

/// The facts in the op's row, or what is known of an unsupported op.
const OpFacts& facts_of(std::string_view op);
const OpFacts& facts_of(const NodeDef& node);
/// Whether the node's op has any of `roles`.
inline bool has_role(const NodeDef& node, std::uint32_t roles) {
  return (facts_of(node).roles & roles) != 0;
}
/// The words of one of those lists.
std::vector<std::string_view> words_in(std::string_view list);

/// What tells a variable or a table from others. Empty for a node that is neither.
std::string variable_name(const NodeDef& node);

}  // namespace tfc::tf
