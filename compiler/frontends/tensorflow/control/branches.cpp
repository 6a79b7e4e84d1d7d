#include "compiler/frontends/tensorflow/control/branches.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "compiler/frontends/tensorflow/lowering/formulas.hpp"
#include "compiler/limits.hpp"

namespace tfc::tf {
namespace {

/// An input of a Merge, and its position.
struct Branch {
  Conditions conditions;
  std::array<Datum, 2> results;
};

/// Selects between the two sides of a predicate.
class Join {
 public:
  /// `conditions` are those under which the predicate exists.
  Join(Scope& scope, const NodeDef& node, Conditions conditions, Expr predicate)
      : scope_(&scope), node_(&node), conditions_(std::move(conditions)), predicate_(predicate) {}

  Datum selected(Datum if_true, Datum if_false) const {
    begin(std::nullopt);
    if (!are_alike(if_true, if_false)) {
      if_true = scope_->dereferenced(if_true);
      if_false = scope_->dereferenced(if_false);
    }
    if_true = filled_like(if_true, if_false, scope_->graph());
    if_false = filled_like(if_false, if_true, scope_->graph());
    if (!are_alike(if_true, if_false)) refuse(if_true, if_false);
    Exprs tensors;
    for (const auto [first, second] : std::views::zip(tensors_in(if_true), tensors_in(if_false)))
      tensors.push_back(first == second ? first : selected(first, second));
    return with_tensors(if_true, tensors);
  }

 private:
  [[noreturn]] void refuse(const Datum& if_true, const Datum& if_false) const {
    fail("its branches give {} and {}, so its predicate must be known at compile time; {}",
         describe(if_true), describe(if_false), scope_->remedy_to_know(predicate_));
  }

  void begin(std::optional<bool> side) const {
    Conditions conditions = conditions_;
    if (side) conditions[predicate_.id()] = *side;
    begin_node(scope_->graph(), *node_, conditions);
  }

  /// Tensors of two shapes are padded to one, and the result is cut to that of the side taken.
  Expr selected(Expr if_true, Expr if_false) const {
    if (if_true.shape() == if_false.shape()) return select(predicate_, if_true, if_false);
    if (!scope_->takes_any_size()) refuse(if_true, if_false);
    Graph& graph = scope_->graph();
    Shape common;
    Shape taken;
    for (const auto [first, second] : std::views::zip(if_true.shape(), if_false.shape())) {
      common.push_back(greatest_of(first, second));
      const Expr extent = size_scalar(graph, first);
      taken.push_back(measured_extent(
          *scope_, first == second ? extent : select(predicate_, extent, second), common.back()));
    }
    begin(true);
    if_true = fitted(if_true, common);
    begin(false);
    if_false = fitted(if_false, common);
    begin(std::nullopt);
    return fitted(select(predicate_, if_true, if_false), taken);
  }

  Scope* scope_;
  const NodeDef* node_;
  Conditions conditions_;
  Expr predicate_;
};

/// Two branches become one if their conditions differ in one predicate.
bool join_branches(Scope& scope, const NodeDef& node, Branch& kept, const Branch& other) {
  if (kept.conditions.size() != other.conditions.size()) return false;
  const auto differs = std::ranges::mismatch(kept.conditions, other.conditions).in2;
  if (differs == other.conditions.end()) return false;
  const auto [predicate, side] = *differs;
  Conditions opposite = other.conditions;
  opposite[predicate] = !side;
  if (opposite != kept.conditions) return false;
  kept.conditions.erase(predicate);
  const Join join(scope, node, kept.conditions, {scope.graph(), predicate});
  for (std::size_t i = 0; i < kept.results.size(); ++i) {
    kept.results[i] =
        join.selected((side ? other : kept).results[i], (side ? kept : other).results[i]);
  }
  return true;
}

}  // namespace

Outcome lower_switch(Scope& scope, const NodeDef& node, Flow control, const Flows& inputs) {
  require(inputs.size() == 2, "it must have 2 inputs");
  for (const Flow& input : inputs) control.meet(input);
  Outcome outcome{.control = control};
  if (!inputs[1].is_live()) return outcome;
  begin_node(scope.graph(), node, inputs[1].conditions);
  const Expr predicate = predicate_in({.value = scope.dereferenced(inputs[1].value)});
  for (const bool side : {false, true}) {
    Flow& result = outcome.results.emplace_back(control.carrying(inputs[0].value));
    if (const std::optional<double> known = predicate.scalar()) {
      if ((*known != 0) != side) result.fate = Fate::kDead;
    } else {
      result.meet({.conditions = {{predicate.id(), side}}});
    }
  }
  return outcome;
}

Outcome lower_merge(Scope& scope, const NodeDef& node, Flow control, const Flows& inputs) {
  std::vector<Branch> branches;
  for (Int index = 0; index < std::ssize(inputs); ++index) {
    const Flow& input = inputs[index];
    if (input.fate == Fate::kDead) continue;
    if (!input.is_live()) control.meet({.fate = input.fate, .fault = input.fault});
    branches.push_back(
        {input.conditions, {input.value, constant(scope.graph(), {DType::I32, {}}, Ints{index})}});
  }
  if (branches.empty()) control.fate = Fate::kDead;
  if (!control.is_live()) return {.control = control};
  check_limit(std::ssize(branches), kMaxBranchDepth + 1, "branches");
  while (branches.size() > 1) {
    const Branch last = branches.back();
    branches.pop_back();
    const bool is_joined = std::ranges::any_of(
        branches, [&](Branch& other) { return join_branches(scope, node, other, last); });
    require(is_joined,
            "its inputs are not the two sides of one predicate; save the model with tf.cond there");
  }
  control.meet({.conditions = branches[0].conditions});
  return {.control = control,
          .results = {control.carrying(branches[0].results[0]),
                      control.carrying(branches[0].results[1])}};
}

}  // namespace tfc::tf
