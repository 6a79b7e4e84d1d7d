#include "kernels/copy/copier.hpp"

#include <bit>
#include <cstdlib>

namespace tfc {
namespace {

/// A rectangle of both tensors fits in any L1 cache.
constexpr Int kPatchBytes = 8192;
/// A rectangle has at least this many bytes of a loop that has them: whole cache lines.
constexpr Int kLeastSideBytes = 128;
/// With fewer steps than these, a loop costs more than its cells.
constexpr Int kShortLoop = 8;
/// Loops of one step are dropped, so more than these would overflow a count.
constexpr Int kMaxLoops = 66;

}  // namespace

// The two outer loops of one step are for a rectangle that has no others.
Copier::Nest::Nest(const LoopNest& nest, Int element_bytes, bool is_shifted)
    : loops_(2),
      start_{nest.start[0] * element_bytes, nest.start[1] * element_bytes, nest.start[2]},
      rectangle_{.cell_bytes = element_bytes} {
  for (const auto& [extent, strides] : nest.loops)
    loops_.push_back({extent, strides[0] * element_bytes, strides[1] * element_bytes, strides[2]});
  steps_alike_ = !is_shifted && std::ranges::all_of(loops_, [](const CopyLoop& loop) {
    return loop.to == loop.from;
  });
  // A long run stays a loop, for threads to share.
  if (const CopyLoop inner = loops_.back();
      inner.is_run_of(element_bytes) && inner.extent * element_bytes <= kPatchBytes) {
    rectangle_.cell_bytes *= inner.extent;
    loops_.pop_back();
  }
  choose_rectangle(is_shifted);
  cut_into_rectangles();
}

void Copier::Nest::choose_rectangle(bool is_shifted) {
  const Int inner = std::ssize(loops_) - 1;
  const auto choose = [&](Int rows, Int columns) {
    row_level_ = rows;
    column_level_ = columns;
    rectangle_.rows = loops_[rows];
    rectangle_.columns = loops_[columns];
  };
  // The innermost loop writes neighbours. If another reads nearer ones, that gives the rows.
  Int rows = inner - 1;
  Int nearest = rectangle_.cell_bytes < kLeastSideBytes ? std::abs(loops_[inner].from) : 0;
  for (Int level = 0; level < inner; ++level) {
    const Int distance = std::abs(loops_[level].from);
    if (distance == 0 || distance >= nearest) continue;
    nearest = distance;
    rows = level;
  }
  choose(rows, inner);
  copy_ = is_shifted ? nullptr : vector_copy_for(rectangle_);
  if (copy_ != nullptr) return;

  if (loops_[inner].extent < kShortLoop && rectangle_.cell_bytes < kLeastSideBytes) {
    Int level = inner - 1;
    while (level >= 0 && loops_[level].extent < kShortLoop) --level;
    if (level >= 0) choose(inner, level);
  }
  copy_ = cell_copy_for(rectangle_, is_shifted);
}

void Copier::Nest::cut_into_rectangles() {
  auto& [rows, columns, cell_bytes] = rectangle_;
  all_rows_ = rows.extent;
  all_columns_ = columns.extent;
  const Int cells = kPatchBytes / cell_bytes;
  const bool crosses = row_level_ > column_level_ ||
                       (rows.from != 0 && std::abs(rows.from) < std::abs(columns.from));
  const Int least_rows = crosses ? std::min(all_rows_, ceil_div(kLeastSideBytes, cell_bytes)) : 1;
  // Powers of two, so that only the last rectangle cuts a tile or a cache line.
  const auto fitting = [&](Int others) {
    return static_cast<Int>(std::bit_floor<std::uint64_t>(std::max<Int>(cells / others, 1)));
  };
  columns.extent = std::min(all_columns_, fitting(least_rows));
  rows.extent = std::min(all_rows_, fitting(columns.extent));
  for (const auto& [level, part] : {std::pair(row_level_, rows), {column_level_, columns}}) {
    loops_[level] = {ceil_div(loops_[level].extent, part.extent), part.to * part.extent,
                     part.from * part.extent, part.shift * part.extent};
  }
  for (const CopyLoop& loop : loops_) rectangles_ *= loop.extent;
}

void Copier::Nest::run(std::byte* to, const std::byte* from, const Int* shifts, Int thread,
                       Int threads) const {
  if (steps_alike_ && to + start_[0] == from + start_[1]) return;
  if (rectangles_ == 1 && threads == 1) {
    copy_(rectangle_, to + start_[0], from + start_[1],
          shifts != nullptr ? shifts + start_[2] : nullptr);
    return;
  }
  const Interval share =
      threads == 1 ? Interval{0, rectangles_} : share_of(rectangles_, threads, thread);
  Int to_at = start_[0];
  Int from_at = start_[1];
  Int shift_at = start_[2];
  std::array<Int, kMaxLoops> counters;
  const auto advance = [&](Int level, Int steps) {
    counters[level] += steps;
    to_at += steps * loops_[level].to;
    from_at += steps * loops_[level].from;
    shift_at += steps * loops_[level].shift;
  };
  const Int inner = std::ssize(loops_) - 1;
  for (Int level = inner, rest = share.begin; level >= 0; --level) {
    counters[level] = 0;
    if (rest == 0) continue;
    advance(level, rest % loops_[level].extent);
    rest /= loops_[level].extent;
  }

  Rectangle rectangle = rectangle_;
  const auto& [rows, columns, cell_bytes] = rectangle_;
  for (Int left = share.size(); left > 0; --left) {
    rectangle.rows.extent = std::min(rows.extent, all_rows_ - counters[row_level_] * rows.extent);
    rectangle.columns.extent =
        std::min(columns.extent, all_columns_ - counters[column_level_] * columns.extent);
    copy_(rectangle, to + to_at, from + from_at, shifts != nullptr ? shifts + shift_at : nullptr);
    Int level = inner;
    for (; level > 0 && counters[level] == loops_[level].extent - 1; --level)
      advance(level, -counters[level]);
    advance(level, 1);
  }
}

Copier::Copier(const Shape& shape, Int element_bytes, const Walk& to, const Walk& from) {
  for (const LoopNest& nest : loop_nests(shape, std::array{to, from}))
    nests_.emplace_back(nest, element_bytes, false);
}

Copier::Copier(const Shape& shape, Int element_bytes, const Walk& to, const Walk& from,
               const Walk& shifts) {
  for (const LoopNest& nest : loop_nests(shape, std::array{to, from, shifts}))
    nests_.emplace_back(nest, element_bytes, true);
}

void Copier::run(std::byte* to, const std::byte* from, Int thread, Int threads,
                 const Int* shifts) const {
  for (const Nest& nest : nests_) nest.run(to, from, shifts, thread, threads);
}

Vector<Copier> padding_fillers(const Type& type, const Layout& layout) {
  Vector<Copier> fillers;
  const Shape stored = stored_shape(type.shape, layout);
  Shape padded = stored;
  for (Int dim = 0; dim < type.rank(); ++dim)
    padded[dim] = round_up(stored[dim], layout.block_of(dim));
  for (Int dim = 0; dim < type.rank(); ++dim) {
    if (padded[dim] == stored[dim]) continue;
    Walk to{.layout = layout, .start = Ints(type.rank()), .step = Ints(type.rank(), 1)};
    to.start[dim] = stored[dim];
    Shape part = padded;
    part[dim] -= stored[dim];
    fillers.emplace_back(part, size_of(type.dtype), to,
                         Walk{.layout = Layout{.strides = Ints(type.rank())}});
  }
  return fillers;
}

void fill_with_zeros(std::span<const Copier> fillers, std::byte* data) {
  static constexpr std::array<std::byte, sizeof(double)> kZero{};
  for (const Copier& filler : fillers) filler.run(data, kZero.data());
}

}  // namespace tfc
