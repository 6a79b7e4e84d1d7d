// Constants, identities, checks and control flow.

#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/scope/constant.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Exprs lower_constant(NodeContext& node) {
  const auto& decode = node.attribute("value").tensor;
  require(decode != nullptr, "it has no value");
  const Constant value = decode();
  require(node.dtype("dtype", value.type.dtype) == value.type.dtype,
          "its dtype is not that of its value");
  if (value.is_expanded) {
    node.graph().count_folded(value.type.bytes());
  } else {
    node.graph().count_stored(std::ssize(content_of(value.type, *value.data)));
  }
  return {{node.graph(), node.graph().add_constant(value.type, value.data)}};
}

Data pass_on(NodeContext& node) { return {node.datum(0)}; }

Data lower_identity(NodeContext& node) {
  // TensorFlow 1 reads a variable through one such node, whose result shares the variable's memory
  // and so shows later assignments.
  const bool is_shared = node.model().nodes[node.number()].name.ends_with("/read");
  return {is_shared ? node.datum(0) : node.scope().dereferenced(node.datum(0))};
}

Data lower_identities(NodeContext& node) {
  Data all;
  for (const Int index : iota(node.input_count()))
    all.push_back(node.scope().dereferenced(node.datum(index)));
  return all;
}

Exprs lower_nothing(NodeContext& /*node*/) { return {}; }

Exprs lower_to_bool(NodeContext& node) {
  const Expr x = node.input(0);
  if (x.rank() == 0) return {cast(x, DType::Bool)};
  return {size_scalar(node.graph(), is_positive(x.count()), DType::Bool)};
}

Exprs lower_default(NodeContext& node) { return {node.input(0)}; }

Exprs lower_ensure_shape(NodeContext& node) {
  Expr x = node.input(0);
  for (const PartialShape& wanted : node.attribute("shape").shapes) {
    if (!wanted) continue;
    Dims shape = *wanted;
    for (const auto [extent, own] : std::views::zip(shape, x.shape()))
      extent = is_unknown(extent) ? own : extent;
    x = conformed(x, shape,
                  text("its input has shape {}, not {}; change the shapes given with --input",
                       to_string(x.shape()), to_string(*wanted)));
  }
  return {x};
}

Exprs lower_check_numerics(NodeContext& node) {
  const Expr x = node.input(0);
  // A sum for each row, so that a server may still join requests.
  Ints within_row = iota(x.rank());
  std::erase(within_row, 0);
  // A finite x less itself is 0, and anything else gives NaN.
  const Expr residue =
      reduce(x - x, Reduction::Sum, within_row);  // NOLINT(misc-redundant-expression)
  check_all(equal(residue, 0),
            node.string("message", "") + ": the tensor has NaN or infinite values");
  return {x};
}

Exprs lower_assert(NodeContext& node) {
  const Model& model = node.model();
  std::vector<std::string> words;
  for (const TensorRef input :
       std::span(model.nodes[node.number()].inputs).subspan(std::min<Int>(1, node.input_count()))) {
    const NodeDef& source = model.nodes[model.source_of(input).node];
    if (source.op == "Const" && !source.string("value").empty())
      words.push_back(source.string("value"));
  }
  add_op(Check{.message = "the assertion failed" + (words.empty() ? "" : ": " + join(words, " "))},
         {node.input(0)});
  learn_from_assertion(node.scope(), node.input(0));
  return {};
}

}  // namespace

OpFamily structure_ops() {
  constexpr std::string_view kSwitchNote = "branches that can be taken give one rank";
  constexpr std::string_view kWhileNote =
      "ranks stay the same, unless the number of iterations is known at compile time";
  std::vector<OpRow> rows = {
      {{"Placeholder"}, OpFacts{.roles = kPlaceholder | kRequiredInput | kNeverOutput}},
      {{"Switch"},
       OpFacts{.outputs = "output_false output_true",
               .input_dtypes = "T",
               .result_dtypes = "T",
               .roles = kSwitch | kHasRefForm | kPassesHandle,
               .note = kSwitchNote}},
      {{"Merge"},
       OpFacts{.outputs = "output value_index",
               .roles = kMerge | kHasRefForm | kPassesHandle,
               .note = kSwitchNote}},
      {{"If", "StatelessIf"},
       OpFacts{.list_length = "Tout",
               .call = CallKind::kIf,
               .functions = "then_branch else_branch",
               .note = kSwitchNote}},
      {{"Case", "StatelessCase"},
       OpFacts{.list_length = "Tout",
               .call = CallKind::kCase,
               .functions = "branches",
               .note = kSwitchNote}},
      {{"While", "StatelessWhile"},
       OpFacts{.list_length = "T",
               .call = CallKind::kWhile,
               .functions = "cond body",
               .note = kWhileNote}},
      {{"Exit"}, OpFacts{.roles = kExit | kHasRefForm | kPassesHandle, .note = kWhileNote}},
      {{"PartitionedCall", "StatefulPartitionedCall"},
       OpFacts{.list_length = "Tout", .call = CallKind::kPlain, .functions = "f"}},
      {{"Enter"},
       pass_on,
       {.ignored = "frame_name is_constant parallel_iterations",
        .input_dtypes = "T",
        .result_dtypes = "T",
        .roles = kEnter | kHasRefForm | kPassesHandle}},
      {{"NextIteration"}, pass_on, {.roles = kNextIteration | kHasRefForm}},
      {{"LoopCond"}, pass_on, {.roles = kLoopCondition}},
      {{"ToBool"}, lower_to_bool},
      {{"Const"}, lower_constant, {.roles = kNeverOutput}},
      {{"PlaceholderWithDefault"},
       lower_default,
       {.ignored = "dtype shape",
        .roles = kPlaceholder | kNeverOutput,
        .note = "its default, unless named with `--input`"}},
      {{"Identity"},
       lower_identity,
       {.input_dtypes = "T", .result_dtypes = "T", .roles = kHasRefForm | kPassesHandle}},
      {{"Snapshot", "GuaranteeConst"}, lower_identity},
      {{"StopGradient"}, lower_identity, {.input_dtypes = "T", .result_dtypes = "T"}},
      {{"PreventGradient"}, pass_on, {.ignored = "message"}},
      {{"Print"},
       pass_on,
       {.ignored = "U first_n message summarize", .data_inputs = 1, .note = "prints nothing"}},
      {{"IdentityN"}, lower_identities, {.list_length = "T"}},
      {{"NoOp"}, lower_nothing, {.roles = kNeverOutput}},
      {{"PrintV2"},
       lower_nothing,
       {.ignored = "end output_stream", .data_inputs = 0, .note = "prints nothing"}},
      {{"EnsureShape"}, lower_ensure_shape},
      {{"CheckNumerics"}, lower_check_numerics},
      {{"Assert"},
       lower_assert,
       {.ignored = "summarize", .roles = kHasEffect | kNeverOutput, .data_inputs = 1}},
  };
  return {.title = "Structure", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
