// Follows the batch through the graph. A server joins requests only if no op lets one row see
// another, or how many there are: a mean over the batch, or positions counted along it.
// Nor may a check pass for a batch that would fail for one of its requests alone.
//
// The entries of a ragged tensor lie along an axis whose extent is a sum over the rows. Each row
// has its own stretch of that axis, so such a *total* is followed as the batch itself is.

#include "compiler/ir/row_independence.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/ir/row_dependence.hpp"
#include "schema/sizes/range_search.hpp"
#include "schema/sizes/size_table.hpp"

namespace tfc::rows {
namespace {

class RowTracer {
 public:
  /// The inputs' first dimensions, which a server makes equal even where they have no common name.
  explicit RowTracer(Dims batches) : batches_(std::move(batches)), wholes_({batch()}) {}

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
        if (node.op.is<Measure>() && operands[0] == kTotal) add_total(graph, node);
        continue;
      }
      const std::vector<RowDependence> results =
          node.body ? after_loop(*node.body, operands) : after_step(graph, node, operands);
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
    return std::ranges::any_of(SizeTable::symbols_of(unified(size)), [&](Dim symbol) {
      return symbol == batch() || totals_.contains(symbol);
    });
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

  void add_total(const Graph& graph, const Node& measure) {
    const Dim symbol = measure.op.as<Measure>()->size;
    totals_.insert(symbol);
    const NodeId producer = graph.value(measure.inputs[0]).producer;
    if (producer != kNone && graph.node(producer).op.is<Find>()) counts_.insert(symbol);
  }

  /// Whether the bool is true exactly if some Find has found nothing, in any row.
  bool says_none_found(Dim holds) const {
    const SizeFormula formula(holds);
    return std::ranges::any_of(SizeTable::symbols_of(holds), [&](Dim count) {
      return counts_.contains(count) && formula.range_in({{count, {0, 1}}}).least == 1 &&
             formula.range_in({{count, {1, count.most() + 1}}}).most == 0;
    });
  }

  /// How many indices each row, or each entry of some total, has in an extent.
  std::optional<Dim> share_in(Dim extent) {
    const auto share_of = [&](Dim whole) {
      const Dim share = unified(extent) / whole;
      return !follows_batch(share) && share * whole == unified(extent) ? std::optional(share)
                                                                       : std::nullopt;
    };
    for (const Dim symbol : SizeTable::symbols_of(extent)) {
      if (const auto share = totals_.contains(symbol) ? share_of(symbol) : std::nullopt)
        return share;
    }
    for (const Dim whole : wholes_) {
      if (const std::optional<Dim> share = share_of(whole)) return share;
    }
    return std::nullopt;
  }

  /// For a value whose axis goes through the rows once, and in order.
  RowDependence in_order_along(Int axis, const Dims& shape) {
    const std::optional<Dim> share = share_in(shape[axis]);
    return share ? apart(axis, *share) : kMixed;
  }

  /// Whether a value of this shape can be so.
  bool fits(const RowDependence& rows, const Dims& shape) {
    if (rows.kind == RowDependence::Kind::kFound || rows.kind == RowDependence::Kind::kPositions)
      return true;
    if (rows.kind != RowDependence::Kind::kApart) return !any_follows_batch(shape);
    if (batched_axis(shape) != rows.axis || follows_batch(rows.run)) return false;
    const std::optional<Dim> share = share_in(shape[rows.axis]);
    return share && *share / rows.run * rows.run == *share;
  }

  /// For each of a node's results.
  std::vector<RowDependence> after_step(const Graph& graph, const Node& node,
                                        const std::vector<RowDependence>& operands) {
    const Action action = node.op.traits().action;
    const bool has_segments =
        action == Action::kPacks || action == Action::kRegroups || node.op.is<Find>();
    std::vector results(node.outputs.size(), kMixed);
    if (!has_segments || std::ranges::count(operands, kShared) == std::ssize(operands)) {
      std::ranges::fill(results, after_op(graph, node, operands));
      return results;
    }
    // The importer gives such an op the very lengths by which its entries were made.
    const Vector<SymbolicType> types = graph.types(node.inputs);
    for (const auto& [index, rows] : std::views::enumerate(operands)) {
      if (rows == kShared) continue;
      const bool keeps =
          node.op.is<Find>() || node.op.traits().axis_after(node.op, {types, index, 0});
      if (!keeps || rows == kMixed || types[index].rank() == 0 ||
          rows != in_order_along(0, types[index].shape))
        return results;
    }
    if (node.op.is<Find>())
      return {{.kind = RowDependence::Kind::kFound, .run = unified(types[0].count())}, kTotal};
    std::ranges::fill(results, kPacked);
    results.back() = in_order_along(0, graph.value(node.outputs.back()).type.shape);
    return results;
  }

  /// For the start of what an op has packed, which must be all the entries that were measured.
  RowDependence after_unpacking(const RowDependence& rows, const Slice& op) {
    const Dim count = unified(op.shape[0]);
    if (!op.start[0].is(0) || !op.step[0].is(1)) return kMixed;
    if (rows == kPacked) return totals_.contains(count) ? apart(0, 1) : kMixed;
    const auto is_count = [&](Dim symbol) {
      return totals_.contains(symbol) && (count == symbol || count == least_of(symbol, rows.run));
    };
    if (std::ranges::none_of(SizeTable::symbols_of(count), is_count)) return kMixed;
    if (!std::ranges::contains(wholes_, count)) wholes_.push_back(count);
    return {.kind = RowDependence::Kind::kPositions, .run = rows.run};
  }

  /// For an op of which some operand is a total, or has to do with packed entries.
  RowDependence after_packing(const Node& node, std::span<const SymbolicType> types,
                              const std::vector<RowDependence>& operands) {
    using enum RowDependence::Kind;
    const RowDependence& first = operands[0];
    if (node.op.is<Reshape>() && (first.kind == kTotal || first.kind == kPositions)) return first;
    if (node.op.is<Slice>() && (first.kind == kPacked || first.kind == kFound))
      return after_unpacking(first, *node.op.as<Slice>());
    const auto* gather = node.op.as<Gather>();
    const bool selects_entries = gather != nullptr && gather->axis == 0 &&
                                 operands[1].kind == kPositions && types[1].rank() == 1 &&
                                 unified(types[0].shape[0]) == operands[1].run &&
                                 first == in_order_along(0, types[0].shape);
    return selects_entries && first.kind == kApart ? apart(0, 1) : RowDependence{.kind = kMixed};
  }

  RowDependence after_op(const Graph& graph, const Node& node,
                         const std::vector<RowDependence>& operands) {
    if (std::ranges::contains(operands, kMixed)) return kMixed;
    const Vector<SymbolicType> types = graph.types(node.inputs);
    if (std::ranges::any_of(operands, is_of_packing)) return after_packing(node, types, operands);
    if (std::ranges::any_of(operands, is_summary))
      return after_summary(node.op, types[0].dtype, operands);
    if (const auto* op = node.op.as<Reshape>())
      return after_reshape(operands[0], types[0].shape, op->shape);
    if (const auto* op = node.op.as<Slice>()) return after_slice(operands[0], types[0].shape, *op);
    if (const auto* op = node.op.as<Sizes>(); op != nullptr && types[0].dtype == DType::Bool &&
                                              op->sizes.size() == 1 &&
                                              says_none_found(op->sizes[0]))
      return kAllRows;
    if (any_follows_batch(node.op.sizes())) return kMixed;
    RowDependence result = kShared;
    for (const auto& [index, rows] : std::views::enumerate(operands)) {
      if (rows == kShared) continue;
      const std::optional<Int> axis =
          node.op.traits().axis_after(node.op, {types, index, rows.axis});
      if (!axis) return across_rows(node.op, types[0].dtype, graph.value(node.outputs[0]).type);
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
    if (rows == kShared) return step.is(0) ? in_order_along(axis, op.shape) : kMixed;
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
  /// The symbols that have been measured from totals.
  std::set<Dim, Dim::Order> totals_;
  /// Those of them that count flags.
  std::set<Dim, Dim::Order> counts_;
  /// What else the rows share out among them: the batch, and the counts of selected entries.
  Dims wholes_;
  DimMap<Dim> unified_;
  bool has_effect_across_rows_ = false;
};

bool are_independent(const Graph& graph) {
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

}  // namespace
}  // namespace tfc::rows

bool tfc::has_independent_rows(const Graph& graph) { return rows::are_independent(graph); }
