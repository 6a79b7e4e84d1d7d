// Reshape(Slice(Reshape(rows)))  →  Concat(each row, moved back by its number)
//
// `tf.signal.overlap_and_add` skews k rows of n items: it flattens them, drops the last k items,
// and cuts the rest into rows of n - 1. Each row ends in at least k zeros, so those are what wraps
// around. A stream can follow the rows as pads and slices, but not the flattening.

#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

/// Whether `rows` [batch..., k, n, width] is a view of frames that end in k items of zeros.
bool ends_in_zeros(Expr rows) {
  const Int first = rows.rank() - 3;
  Ints order = iota(rows.rank());
  std::swap(order[first], order[first + 1]);
  if (rows.as<Transpose>() == nullptr || rows.as<Transpose>()->order != order ||
      rows.operand(0).as<Reshape>() == nullptr)
    return false;
  const Expr padded = rows.operand(0).operand(0);
  const auto* op = padded.as<Pad>();
  const Dims& shape = rows.shape();
  return op != nullptr && op->mode == PadMode::Constant && padded.operand(1).scalar() == 0 &&
         padded.rank() == first + 2 && padded.shape()[first] == shape[first + 1] &&
         padded.shape().back() == shape[first] * shape.back() &&
         is_at_most(shape[first], op->after[first]);
}

}  // namespace

std::optional<Expr> spell_out_overlap_add(Expr value) {
  const Int first = value.rank() - 3;
  const auto* cut =
      value.as<Reshape>() != nullptr && first >= 0 ? value.operand(0).as<Slice>() : nullptr;
  if (cut == nullptr || !cut->start.are_all(0) || !cut->step.are_all(1)) return std::nullopt;
  const Expr flat = value.operand(0).operand(0);
  if (flat.as<Reshape>() == nullptr || flat.operand(0).rank() != value.rank()) return std::nullopt;
  const Expr rows = flat.operand(0);
  const Dim count = rows.shape()[first];
  const Dim length = rows.shape()[first + 1] - 1;
  const auto with_rows = [&](const Dims& extents) {
    Dims shape(rows.shape().begin(), rows.shape().begin() + first);
    shape.append_range(extents);
    shape.push_back(rows.shape().back());
    return shape;
  };
  if (count.varies() || value.shape() != with_rows({count, length}) ||
      flat.shape() != with_rows({count * (length + 1)}) ||
      cut->shape != with_rows({count * length}) || !ends_in_zeros(rows))
    return std::nullopt;
  Exprs skewed;
  for (const Int row : iota(count.fixed())) {
    Pad shift{.before = Dims(rows.rank()), .after = Dims(rows.rank())};
    shift.before[first + 1] = row;
    skewed.push_back(
        pad(slice_along(slice_along(rows, first, row, 1), first + 1, 0, length - row), shift));
  }
  return concat(skewed, first);
}

}  // namespace tfc
