// (x + a) + b  →  x + (a + b)
//
// All are int32, whose sums wrap alike in any order, and a and b are constants. Either may be
// subtracted. The inner sum has no other reader.

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

std::optional<Expr> integer_offset_of(Expr value) {
  if (value.dtype() != DType::I32 || (!value.is(Function::Add) && !value.is(Function::Sub)) ||
      !value.operand(1).is_constant() || value.operand(0).shape() != value.shape())
    return std::nullopt;
  return value.is(Function::Add) ? value.operand(1) : -value.operand(1);
}

}  // namespace

std::optional<Expr> merge_integer_offsets(Expr value) {
  const std::optional<Expr> outer = integer_offset_of(value);
  if (!outer || !value.operand(0).has_one_reader()) return std::nullopt;
  return integer_offset_of(value.operand(0)).transform([&](Expr inner) {
    return value.operand(0).operand(0) + (inner + *outer);
  });
}

}  // namespace tfc
