#include "compiler/build/scope/remedy.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "support/failure.hpp"

namespace tfc {
namespace {

/// Adds the names of the inputs that decide `x`. False if anything else does too.
bool add_deciding_inputs(const Scope& scope, Expr x, std::set<std::string>& names) {
  std::set<ValueId> seen;
  for (Exprs pending = {x}; !pending.empty();) {
    const Expr next = pending.back();
    pending.pop_back();
    if (next.is_constant() || !seen.insert(next.id()).second) continue;
    if (next.as<Sizes>() != nullptr) return false;
    if (next.producer() != nullptr) {
      pending.append_range(next.operands());
    } else if (scope.outer() != nullptr) {
      const std::optional<Expr> outside = scope.captures().operand_for(next);
      if (!outside || !add_deciding_inputs(*scope.outer(), *outside, names)) return false;
    } else {
      const NamedValue& input =
          *std::ranges::find(scope.graph().inputs(), next.id(), &NamedValue::value);
      if (input.is_state()) return false;
      names.insert(input.name);
    }
  }
  return !names.empty();
}

}  // namespace

std::string remedy_to_know(const Scope& scope, Expr x) {
  std::set<std::string> names;
  if (!add_deciding_inputs(scope, x, names))
    return "it changes with a size, a variable or a loop, so save the model with a constant there";
  return text("pin it with --set {}=VALUE", join(names, "=VALUE --set "));
}

}  // namespace tfc
