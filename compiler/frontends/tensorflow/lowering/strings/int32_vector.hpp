// A table or a program as an operand of a kernel.
#pragma once

#include <cstdint>
#include <span>

#include "compiler/ir/expr.hpp"

namespace tfc::tf {

inline Expr int32_vector(Graph& graph, std::span<const std::int32_t> words) {
  return constant(graph, {DType::I32, {std::ssize(words)}}, Ints(words.begin(), words.end()));
}

}  // namespace tfc::tf
