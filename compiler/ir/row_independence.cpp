// Follows the batch through the graph. A server joins requests only if no op lets one row see
// another, or how many there are: a mean over the batch, or positions counted along it.
// Nor may a check pass for a batch that would fail for one of its requests alone.

#include "compiler/ir/row_independence.hpp"

#include <algorithm>
#include <ranges>

#include "schema/sizes/size_table.hpp"

namespace tfc {
namespace {

/// How a value depends on the rows of the batch.
struct RowDependence {
  enum class Kind : std::uint8_t {
    /// Neither on their data nor on their number.
    kShared,
    /// Index i along `axis` depends on row i / run % batch alone.
    kApart,
    /// Bools that are true for a batch only if they are for each part of it, as "all rows" is.
    kAll,
    /// Bools that are false for a batch only if they are for each part of it, as "any row" is.
    kAny,
    kMixed
  };

  Kind kind = Kind::kShared;
  Int axis = 0;
  Dim run = 1;

  bool operator==(const RowDependence&) const = default;
};

constexpr RowDependence kShared;
constexpr RowDependence kAllRows{.kind = RowDependence::Kind::kAll};
constexpr RowDependence kAnyRow{.kind = RowDependence::Kind::kAny};
constexpr RowDependence kMixed{.kind = RowDependence::Kind::kMixed};

RowDependence apart(Int axis, Dim run) {
  return {.kind = RowDependence::Kind::kApart, .axis = axis, .run = run};
}

bool is_quantified(const RowDependence& rows) { return rows == kAllRows || rows == kAnyRow; }

/// The kind that a reduction of bools across the rows gives, or kMixed for any other op.
RowDependence quantifier_of(const Op& op, DType dtype) {
  const auto* reduce = op.as<Reduce>();
  if (reduce == nullptr || dtype != DType::Bool) return kMixed;
  if (reduce->reduction == Reduction::Min) return kAllRows;
  return reduce->reduction == Reduction::Max ? kAnyRow : kMixed;
}

/// For an op of which some operand is kAllRows or kAnyRow.
RowDependence after_logic(const Op& op, DType dtype, const std::vector<RowDependence>& operands) {
  const RowDependence rows = *std::ranges::find_if(operands, is_quantified);
  const auto agrees = [&](const RowDependence& other) { return other == rows || other == kShared; };
  if (!std::ranges::all_of(operands, agrees)) return kMixed;
  if (op.is(Function::Not)) return rows == kAllRows ? kAnyRow : kAllRows;
  const bool is_monotonic = op.is(Function::And) || op.is(Function::Or) || op.is<Reshape>() ||
                            op.is<Copy>() || quantifier_of(op, dtype) != kMixed;
  return is_monotonic ? rows : kMixed;
}

/// Whether a node's effect, a check or a measured size, is for each request what it would be alone.
/// A batch may fail where its requests would not, since a server then runs each of them again.
bool has_effect_by_row(const Node& node, const RowDependence& guard,
                       const RowDependence& first_operand) {
  if (!node.op.is<Check>()) return guard == kShared && first_operand == kShared;
  return (guard == kShared || guard == kAnyRow) &&
         (first_operand == kShared || first_operand == kAllRows);
}

class RowTracer {
 public:
  /// The inputs' first dimensions, which a server makes equal even where they have no common name.
  explicit RowTracer(Dims batches) : batches_(std::move(batches)) {}

  /// Returns how each of the graph's outputs depends on the rows.
  std::vector<RowDependence> trace(const Graph& graph, const std::vector<RowDependence>& inputs) {
    std::vector<RowDependence> rows(graph.mark().values);
    for (const auto& [input, given] : std::views::zip(graph.inputs(), inputs))
      rows[input.value] = given;
    for (const NodeId id : graph.ordered_nodes()) {
      const Node& node = graph.node(id);
      std::vector<RowDependence> operands;
      for (const ValueId input : node.inputs) operands.push_back(rows[input]);
      const RowDependence guard = node.origin.guard == kNone ? kShared : rows[node.origin.guard];
      if (node.outputs.empty()) {
        has_effect_across_rows_ |= !has_effect_by_row(node, guard, operands[0]);
        continue;
      }
      const std::vector<RowDependence> results =
          node.body ? after_loop(*node.body, operands)
                    : std::vector(node.outputs.size(), after_op(graph, node, operands));
      // A loop's first result is its condition, which decides how often its body's checks run.
      if (node.has_effect) has_effect_across_rows_ |= !has_effect_by_row(node, guard, results[0]);
      for (const auto& [output, result] : std::views::zip(node.outputs, results)) {
        const bool holds = guard == kShared && fits(result, graph.value(output).type.shape);
        rows[output] = holds ? result : kMixed;
      }
    }
    std::vector<RowDependence> outputs;
    for (const NamedValue& output : graph.outputs()) outputs.push_back(rows[output.value]);
    return outputs;
  }

  bool has_effect_across_rows() const { return has_effect_across_rows_; }
  bool is_batch(Dim extent) { return unified(extent) == batch(); }

 private:
  Dim batch() const { return batches_[0]; }

  /// The size where all the inputs have one batch.
  Dim unified(Dim size) {
    if (const auto known = unified_.find(size); known != unified_.end()) return known->second;
    return unified_[size] = substituted(size, [&](Dim symbol) {
             return std::ranges::contains(batches_, symbol) ? batch() : symbol;
           });
  }

  bool follows_batch(Dim size) {
    return std::ranges::contains(SizeTable::symbols_of(unified(size)), batch());
  }
  bool any_follows_batch(const Dims& sizes) {
    return std::ranges::any_of(sizes, [&](Dim size) { return follows_batch(size); });
  }

  /// kNone unless there is exactly one.
  Int batched_axis(const Dims& shape) {
    Ints axes;
    for (const auto& [axis, extent] : std::views::enumerate(shape)) {
      if (follows_batch(extent)) axes.push_back(axis);
    }
    return axes.size() == 1 ? axes[0] : kNone;
  }

  Dim stride_of(const Dims& shape, Int axis) {
    Dim stride = 1;
    for (const Dim extent : shape | std::views::drop(axis + 1)) stride *= unified(extent);
    return stride;
  }

  /// Whether a value of this shape can be so.
  bool fits(const RowDependence& rows, const Dims& shape) {
    if (rows.kind != RowDependence::Kind::kApart) return !any_follows_batch(shape);
    if (batched_axis(shape) != rows.axis || follows_batch(rows.run)) return false;
    const Dim extent = unified(shape[rows.axis]);
    const Dim period = batch() * rows.run;
    const Dim periods = extent / period;
    return !follows_batch(periods) && periods * period == extent;
  }

  RowDependence after_op(const Graph& graph, const Node& node,
                         const std::vector<RowDependence>& operands) {
    if (std::ranges::contains(operands, kMixed)) return kMixed;
    const Vector<SymbolicType> types = graph.types(node.inputs);
    if (std::ranges::any_of(operands, is_quantified))
      return after_logic(node.op, types[0].dtype, operands);
    if (const auto* op = node.op.as<Reshape>())
      return after_reshape(operands[0], types[0].shape, op->shape);
    if (const auto* op = node.op.as<Slice>()) return after_slice(operands[0], types[0].shape, *op);
    if (any_follows_batch(node.op.sizes())) return kMixed;
    RowDependence result = kShared;
    for (const auto& [index, rows] : std::views::enumerate(operands)) {
      if (rows == kShared) continue;
      const std::optional<Int> axis =
          node.op.traits().axis_after(node.op, {types, index, rows.axis});
      if (!axis) return quantifier_of(node.op, types[0].dtype);
      const RowDependence moved = apart(*axis, rows.run);
      if (result != kShared && result != moved) return kMixed;
      result = moved;
    }
    return result;
  }

  RowDependence after_reshape(const RowDependence& rows, const Dims& from, const Dims& to) {
    if (rows == kShared) return kShared;
    const Int axis = batched_axis(to);
    if (axis == kNone) return kMixed;
    const Dim row_stride = stride_of(from, rows.axis) * rows.run;
    const Dim run = row_stride / stride_of(to, axis);
    return run * stride_of(to, axis) == row_stride ? apart(axis, run) : kMixed;
  }

  RowDependence after_slice(const RowDependence& rows, const Dims& from, const Slice& op) {
    if (any_follows_batch(op.start)) return kMixed;
    const Int axis = batched_axis(op.shape);
    if (axis == kNone) return rows == kShared && !any_follows_batch(op.step) ? kShared : kMixed;
    Dims other_steps = op.step;
    other_steps[axis] = 0;
    if (any_follows_batch(other_steps)) return kMixed;
    const Dim extent = unified(op.shape[axis]);
    const Dim step = unified(op.step[axis]);
    // A copy for each row, as of a recurrent layer's first state.
    if (rows == kShared) return step.is(0) ? apart(axis, extent / batch()) : kMixed;
    const bool takes_all = op.start[axis].is(0) && extent == unified(from[axis]) &&
                           (step.is(1) || step == is_positive(extent - 1));
    return takes_all ? rows : kMixed;
  }

  /// A carried value that does not come back as it went in is mixed, and then so may others be.
  std::vector<RowDependence> after_loop(const Graph& body, std::vector<RowDependence> operands) {
    const std::size_t carried = body.outputs().size();
    for (bool has_changed = true; has_changed;) {
      const std::vector<RowDependence> next = trace(body, operands);
      has_changed = false;
      for (const auto& [now, then] : std::views::zip(operands, next)) {
        if (now == then || now == kMixed) continue;
        now = kMixed;
        has_changed = true;
      }
    }
    // The first is the condition.
    if (operands[0] != kShared) return {carried, kMixed};
    operands.resize(carried);
    return operands;
  }

  Dims batches_;
  DimMap<Dim> unified_;
  bool has_effect_across_rows_ = false;
};

}  // namespace

bool has_independent_rows(const Graph& graph) {
  Dims batches;
  for (const NamedValue& input : graph.inputs()) {
    const Dims& shape = graph.value(input.value).type.shape;
    if (input.is_state() || shape.empty() || !shape[0].varies()) return false;
    batches.push_back(shape[0]);
  }
  if (batches.empty()) return false;
  const auto has_first_range = [&](Dim batch) {
    return batch.least() == batches[0].least() && batch.most() == batches[0].most();
  };
  const auto has_one_batch = [&](const NamedValue& input) {
    const Dims& shape = graph.value(input.value).type.shape;
    return std::ranges::find_first_of(shape | std::views::drop(1), batches) == shape.end();
  };
  if (!std::ranges::all_of(batches, has_first_range) ||
      !std::ranges::all_of(graph.inputs(), has_one_batch))
    return false;

  RowTracer tracer(batches);
  const RowDependence by_row = apart(0, 1);
  const std::vector<RowDependence> traced =
      tracer.trace(graph, std::vector(batches.size(), by_row));
  for (const auto& [output, rows] : std::views::zip(graph.outputs(), traced)) {
    if (output.is_state() || rows != by_row ||
        !tracer.is_batch(graph.value(output.value).type.shape[0]))
      return false;
  }
  return !tracer.has_effect_across_rows();
}

}  // namespace tfc
