// In a loop's body, where t counts the iterations and X comes from outside:
//
//   op(X, constants)             →  its result, computed before the loop
//   X[t] · W + b                 →  (X · W + b)[t], one product for all iterations
//   Concat(X[t], h) · W          →  X[t] · W₁ + h · W₂, and then the above
//
// W and b are constants. An op moves only if it has no guard and cannot fail, since the loop may
// never reach it.
#include <algorithm>
#include <ranges>

#include "compiler/rewrite/rules.hpp"
#include "schema/sizes/size_table.hpp"

namespace tfc {
namespace {

/// table[index], under any shape.
struct TableRow {
  Expr table;
  Expr index;
};

class Hoister {
 public:
  Hoister(Graph& outer, NodeId loop)
      : outer_(&outer),
        loop_(loop),
        body_(*outer.node(loop).body),
        operands_(outer.node(loop).inputs) {}

  void run(void (*rewrite_body)(Graph&)) {
    rewrite_body(body_);
    // Only now, since a pass may have built the body anew with other ids.
    for (std::size_t i = body_.outputs().size(); i < operands_.size(); ++i)
      outside_[body_.inputs()[i].value] = {*outer_, operands_[i]};
    for (const NodeId id : body_.ordered_nodes()) {
      if (const auto* op = body_.node(id).op.as<Measure>()) measured_.push_back(op->size);
    }
    const Graph::Mark mark = outer_->mark();
    // What leaves the loop may turn out to be a constant, and then its readers must fold.
    while (hoist_all()) apply_rules(body_, {});
    outer_->replace_body(loop_, std::move(body_), operands_);
    for (const ValueId operand : operands_) outer_->remove_if_unread(operand);
    outer_->remove_unread(mark);
  }

 private:
  bool hoist_all() {
    bool has_changed = false;
    for (const NodeId id : body_.ordered_nodes()) {
      const Node& node = body_.node(id);
      if (node.is_removed || node.outputs.size() != 1 || node.origin.guard != kNone ||
          node.op.can_fail(body_.value(node.inputs[0]).type.dtype)) {
        continue;
      }
      const Graph::Mark mark = body_.mark();
      const Expr value(body_, node.outputs[0]);
      body_.set_origin({});
      outer_->set_origin(
          {.guard = outer_->node(loop_).origin.guard, .sources = node.origin.sources});
      const std::optional<Expr> better =
          invariant(value).or_else([&] { return product_of_row(value); }).or_else([&] {
            return product_of_concat(value);
          });
      if (better) body_.replace(value.id(), better->id(), mark);
      has_changed |= better.has_value();
    }
    return has_changed;
  }

  bool is_invariant(Expr value) const {
    return value.is_constant() || outside_.contains(value.id());
  }

  Expr outside(Expr value) const {
    if (!value.is_constant()) return outside_.at(value.id());
    return {*outer_, outer_->add_constant(value.type().fixed(), value.value().constant)};
  }

  Expr captured(Expr value) {
    if (value.is_constant())
      return {body_, body_.add_constant(value.type().fixed(), value.value().constant)};
    operands_.push_back(value.id());
    const ValueId input = body_.add_input({}, value.type());
    outside_[input] = value;
    return {body_, input};
  }

  /// Whether the op needs a size, or a check of one, that only the body makes.
  bool needs_body(Expr value) const {
    if (value.producer()->op.traits().fails == Fails::kOnSizes && value.operand(0).shape().varies())
      return true;
    const Dims sizes = value.producer()->op.sizes();
    if (!sizes.varies()) return false;
    if (value.as<Reshape>() == nullptr || value.count() != value.operand(0).count()) return true;
    return std::ranges::any_of(sizes, [&](Dim size) {
      const Dims symbols = SizeTable::symbols_of(size);
      return std::ranges::find_first_of(symbols, measured_) != symbols.end();
    });
  }

  std::optional<Expr> invariant(Expr value) {
    if (needs_body(value)) return std::nullopt;
    Exprs operands = value.operands();
    if (!std::ranges::all_of(operands, [&](Expr operand) { return is_invariant(operand); }) ||
        std::ranges::all_of(operands, &Expr::is_constant)) {
      return std::nullopt;
    }
    for (Expr& operand : operands) operand = outside(operand);
    return captured(make(value.producer()->op, operands));
  }

  /// Whether `index` is carried and goes up or down by one, so that the loop will visit most rows.
  bool is_counter(Expr index) const {
    while (index.as<Reshape>() != nullptr || index.is(Function::Cast)) index = index.operand(0);
    for (const auto& [input, output] : std::views::zip(body_.inputs(), body_.outputs())) {
      const Expr next(index.graph(), output.value);
      if (input.value != index.id() || !(next.is(Function::Add) || next.is(Function::Sub)))
        continue;
      return next.operand(0) == index && std::abs(next.operand(1).scalar().value_or(0)) == 1;
    }
    return false;
  }

  std::optional<TableRow> row_of(Expr value) const {
    if (value.as<Reshape>() != nullptr && !needs_body(value)) value = value.operand(0);
    const auto* op = value.as<Gather>();
    if (op == nullptr || op->axis != 0 || value.producer()->origin.guard != kNone)
      return std::nullopt;
    const TableRow row{.table = value.operand(0), .index = value.operand(1)};
    const bool is_row =
        outside_.contains(row.table.id()) && row.index.count().is(1) && is_counter(row.index);
    return is_row ? std::optional(row) : std::nullopt;
  }

  static bool multiplies_by_constant(Expr value) {
    return value.as<MatMul>() != nullptr && value.rank() == 2 && value.operand(1).is_constant();
  }

  std::optional<Expr> product_of_row(Expr value) {
    const bool adds_bias = value.is(Function::Add) && value.rank() == 2 &&
                           value.operand(1).is_constant() && value.operand(1).shape()[0].is(1) &&
                           value.operand(0).shape() == value.shape() &&
                           value.operand(0).has_one_reader();
    if (!adds_bias && !multiplies_by_constant(value)) return std::nullopt;
    const Expr x = value.operand(0);
    const std::optional<TableRow> row = row_of(x);
    if (!row) return std::nullopt;
    const Dim length = row->table.shape()[0];
    const Expr all = make(value.producer()->op,
                          {reshape(outside(row->table), {length * x.shape()[0], x.shape()[1]}),
                           outside(value.operand(1))});
    const Expr table = captured(reshape(all, {length, value.shape()[0], value.shape()[1]}));
    return reshape(make(Gather{}, {table, row->index}), value.shape());
  }

  std::optional<Expr> product_of_concat(Expr value) const {
    if (!multiplies_by_constant(value)) return std::nullopt;
    const auto* op = value.operand(0).as<Concat>();
    if (op == nullptr || op->axis != 1) return std::nullopt;
    const Exprs parts = value.operand(0).operands();
    if (!row_of(parts[0]) || parts[0].shape()[1].varies()) return std::nullopt;
    const Expr weights = value.operand(1);
    const Dim first = parts[0].shape()[1];
    const Expr rest = concat({parts.begin() + 1, parts.end()}, 1);
    return make(MatMul{}, {rest, slice_along(weights, 0, first, rest.shape()[1])}) +
           make(MatMul{}, {parts[0], slice_along(weights, 0, 0, first)});
  }

  Graph* outer_;
  NodeId loop_;
  Graph body_;
  ValueIds operands_;
  /// What each of the body's inputs that is not carried stands for.
  std::map<ValueId, Expr> outside_;
  Dims measured_;
};

}  // namespace

void rewrite_loops(Graph& graph, void (*rewrite_body)(Graph&)) {
  for (const NodeId id : graph.ordered_nodes()) {
    if (graph.node(id).body && !graph.node(id).is_removed) Hoister(graph, id).run(rewrite_body);
  }
}

}  // namespace tfc
