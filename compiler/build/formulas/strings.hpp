// Constants of strings, and the formulas on strings that several front ends share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/expr.hpp"

namespace tfc {

inline bool is_string(Expr x) { return x.dtype() == DType::String; }

Expr string_constant(Graph& graph, const Shape& shape, std::span<const std::string_view> strings);
inline Expr string_scalar(Graph& graph, std::string_view string) {
  return string_constant(graph, {}, std::span(&string, 1));
}
/// The elements of a constant. They last as long as it does.
std::vector<std::string_view> strings_in(Expr constant);

/// The operands broadcast as NumPy's do.
Expr map_strings(const MapStrings& op, Exprs operands);
inline Expr map_strings(StringFunction function, const Exprs& operands) {
  return map_strings({.function = function}, operands);
}

/// The hashes of strings, or of the decimal digits of integers.
Expr hashes_of(Expr x, const HashStrings& op);

/// The slots of a hash table of the constant vector `keys`. Of equal keys, the last counts.
Expr table_slots(Expr keys);
/// The place of each of `strings` among those keys, or their number.
inline Expr places_among(Expr strings, Expr keys) {
  return make(LookUpStrings{}, {strings, keys, table_slots(keys)});
}

/// Numbers that are equal and ordered as the elements of the vector `x` are.
Expr sort_keys_of(Expr x);

}  // namespace tfc
