#include "kernels/jit/plan/few_channels.hpp"

namespace tfc::jit {
namespace {

/// A shorter row gains less than its further pieces cost.
constexpr Int kShortestRowInVectors = 4;

bool is_same_for_all_pixels(const Access& access) { return access.strides[2] == 0; }

bool pixels_adjoin(const Access& access, Int channels) {
  return access.strides[2] == channels && (!access.broadcast || channels == 1);
}

ChannelPlan piece_of(ChannelPlan row, Interval columns) {
  row.first_column = columns.begin;
  row.geometry.pixels = columns.size();
  for (ColumnTap& tap : row.geometry.taps) tap.source += columns.begin;
  return row;
}

/// The same piece, with `count` of its pixels taken as one.
ChannelPlan with_pixels_joined(ChannelPlan piece, Int count) {
  if (piece.kind == ChannelPlan::Kind::kMultiplyQuads) piece.kind = ChannelPlan::Kind::kMultiply;
  piece.pixels_per_vector = count;
  piece.channels *= count;
  piece.geometry.pixels /= count;
  piece.geometry.stride = count;
  for (Access& access : piece.epilogue.accesses) {
    access.broadcast = access.broadcast && is_same_for_all_pixels(access);
    access.strides[2] *= count;
  }
  return piece;
}

}  // namespace

Vector<ChannelPlan> with_full_vectors(const ChannelPlan& row, const Isa& isa) {
  const RowGeometry& geometry = row.geometry;
  const auto can_join = [&](const Access& access) {
    return is_same_for_all_pixels(access) || pixels_adjoin(access, row.channels);
  };
  if (!has_few_channels(row.channels, isa) || geometry.stride != 1 ||
      !pixels_adjoin(row.input, row.channels) ||
      !std::ranges::all_of(row.epilogue.accesses, can_join))
    return {row};
  const Int count = isa.lanes() / row.channels;
  const Int begin = std::max<Int>(-geometry.taps.front().source, 0);
  const Int inside =
      std::min(geometry.pixels, geometry.input_pixels - geometry.taps.back().source) - begin;
  if (inside < kShortestRowInVectors * count) return {row};
  const Int end = begin + inside / count * count;

  Vector<ChannelPlan> pieces = {with_pixels_joined(piece_of(row, {begin, end}), count)};
  for (const Interval columns : {Interval{0, begin}, Interval{end, geometry.pixels}}) {
    if (columns.size() > 0) pieces.push_back(piece_of(row, columns));
  }
  return pieces;
}

}  // namespace tfc::jit
