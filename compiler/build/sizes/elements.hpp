// Takes apart the short vectors that give shapes and positions, of which only some elements may be
// known at compile time.
#pragma once

#include <optional>

#include "compiler/build/scope/size_facts.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// The integers in `x`, as int64 scalars. Each is a constant or a size if it can be.
Exprs elements_of(Expr x);

/// `end - begin`, if the data do not decide it, as in x[2 * i : 2 * (i + 1)] or range(p, p + n).
std::optional<Dim> known_distance(Expr begin, Expr end);

/// A size that `x` never exceeds, if it rises with counters that have such limits.
std::optional<Dim> size_limiting(Expr x, const SizeFacts& facts);

/// Whether `x` is a cast from a signed integer that keeps every value.
bool widens(Expr x);

}  // namespace tfc
