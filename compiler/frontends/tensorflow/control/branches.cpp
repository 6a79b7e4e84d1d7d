#include "compiler/frontends/tensorflow/control/branches.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "compiler/build/control/branches.hpp"
#include "compiler/build/scope/remedy.hpp"
#include "compiler/contract/limits.hpp"

namespace tfc::tf {
namespace {

/// An input of a Merge, and its position.
struct Branch {
  Conditions conditions;
  std::array<Datum, 2> results;
};

/// Chooses between two data of any kind.
Datum selected(DatumScope& scope, const BranchJoin& join, Expr predicate, Datum if_true,
               Datum if_false) {
  const auto refuse = [&](const Datum& first, const Datum& second) {
    fail("its branches give {} and {}, so its predicate must be known at compile time; {}",
         describe(first), describe(second), remedy_to_know(scope, predicate));
  };
  join.begin(std::nullopt);
  if (!are_alike(if_true, if_false)) {
    if_true = scope.dereferenced(if_true);
    if_false = scope.dereferenced(if_false);
  }
  if_true = filled_like(if_true, if_false, scope.graph());
  if_false = filled_like(if_false, if_true, scope.graph());
  if (!are_alike(if_true, if_false)) refuse(if_true, if_false);
  Exprs tensors;
  for (const auto [first, second] : std::views::zip(tensors_in(if_true), tensors_in(if_false))) {
    if (first.shape() != second.shape() && !scope.sizes().takes_any_size()) refuse(first, second);
    tensors.push_back(first == second ? first : join.selected(first, second));
  }
  return with_tensors(if_true, tensors);
}

/// Two branches become one if their conditions differ in one predicate.
bool join_branches(DatumScope& scope, const NodeDef& node, Branch& kept, const Branch& other) {
  if (kept.conditions.size() != other.conditions.size()) return false;
  const auto differs = std::ranges::mismatch(kept.conditions, other.conditions).in2;
  if (differs == other.conditions.end()) return false;
  const auto [predicate, side] = *differs;
  Conditions opposite = other.conditions;
  opposite[predicate] = !side;
  if (opposite != kept.conditions) return false;
  kept.conditions.erase(predicate);
  const Expr test(scope.graph(), predicate);
  const BranchJoin join(scope, node.name, kept.conditions, test);
  for (std::size_t i = 0; i < kept.results.size(); ++i) {
    kept.results[i] = selected(scope, join, test, (side ? other : kept).results[i],
                               (side ? kept : other).results[i]);
  }
  return true;
}

}  // namespace

Outcome lower_switch(DatumScope& scope, const NodeDef& node, Flow control, const Flows& inputs) {
  require(inputs.size() == 2, "it must have 2 inputs");
  for (const Flow& input : inputs) control.meet(input);
  Outcome outcome{.control = control};
  if (!inputs[1].is_live()) return outcome;
  begin_layer(scope.graph(), node.name, inputs[1].conditions);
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

Outcome lower_merge(DatumScope& scope, const NodeDef& node, Flow control, const Flows& inputs) {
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
