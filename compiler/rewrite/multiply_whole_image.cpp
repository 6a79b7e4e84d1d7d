// Convolution(x [n, h, w, c], f [h, w, c, 1, k])  →  MatMul(x as [n, hwc], f as [hwc, k])
//
// The filter is a constant that covers the whole image, with no padding, as at the end of a
// classifier or in a model that takes a stream frame by frame. A matrix product starts faster.

#include <algorithm>

#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> multiply_whole_image(Expr value) {
  const auto* op = value.as<Convolution>();
  if (op == nullptr || op->sums != Sums::Alike || value.operands().size() != 2 || value.is_empty())
    return std::nullopt;
  const Expr image = value.operand(0);
  const Expr filter = value.operand(1);
  const auto covers = [](const SymbolicWindowAxis& axis) {
    return axis.input.is(axis.size) && !axis.may_be_padded();
  };
  const auto is_one_tap = [](const SymbolicWindowAxis& axis) { return axis.size == 1; };
  if (!filter.is_constant() || filter.is_empty() || !filter.shape().end()[-2].is(1) ||
      !std::ranges::all_of(op->window, covers) || std::ranges::all_of(op->window, is_one_tap))
    return std::nullopt;
  const Dim columns = filter.shape().back();
  const Dim depth = filter.count() / columns.fixed();
  const Expr rows = reshape(image, {image.shape()[0], depth});
  return reshape(make(MatMul{}, {rows, reshape(filter, {depth, columns})}), value.shape());
}

}  // namespace tfc
