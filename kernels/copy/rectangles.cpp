#include "kernels/copy/rectangles.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <bit>
#include "kernels/machine/vectors.hpp"

namespace tfc {
namespace {

template <Int kBytes>
void move_exactly(std::byte* to, const std::byte* from, Int /*bytes*/) {
  std::memcpy(to, from, kBytes);
}

/// Copies from `kBytes` to twice as many bytes, in two moves that may overlap.
template <Int kBytes>
void move_both_ends(std::byte* to, const std::byte* from, Int bytes) {
  std::memcpy(to, from, kBytes);
  std::memcpy(to + bytes - kBytes, from + bytes - kBytes, kBytes);
}

void move_many(std::byte* to, const std::byte* from, Int bytes) { std::memcpy(to, from, bytes); }

template <auto kMove, bool kIsShifted>
void copy_cells(const Rectangle& rectangle, std::byte* to, const std::byte* from,
                const Int* shifts) {
  const auto [rows, columns, bytes] = rectangle;
  for (Int row = 0; row < rows.extent; ++row) {
#pragma GCC unroll 4
    for (Int column = 0; column < columns.extent; ++column) {
      Int source = row * rows.from + column * columns.from;
      if constexpr (kIsShifted) source += shifts[row * rows.shift + column * columns.shift];
      kMove(to + (row * rows.to + column * columns.to), from + source, bytes);
    }
  }
}

template <bool kIsShifted>
RectangleCopy cell_copy(Int bytes) {
  if (bytes == 1) return copy_cells<move_exactly<1>, kIsShifted>;
  if (bytes == 2) return copy_cells<move_exactly<2>, kIsShifted>;
  if (bytes == 3) return copy_cells<move_exactly<3>, kIsShifted>;
  if (bytes == 4) return copy_cells<move_exactly<4>, kIsShifted>;
  if (bytes < 8) return copy_cells<move_both_ends<4>, kIsShifted>;
  if (bytes == 8) return copy_cells<move_exactly<8>, kIsShifted>;
  if (bytes <= 16) return copy_cells<move_both_ends<8>, kIsShifted>;
  if (bytes <= 32) return copy_cells<move_both_ends<16>, kIsShifted>;
  if (bytes <= 64) return copy_cells<move_both_ends<32>, kIsShifted>;
  if (bytes <= 128) return copy_cells<move_both_ends<64>, kIsShifted>;
  return copy_cells<move_many, kIsShifted>;
}

void copy_runs(const Rectangle& rectangle, std::byte* to, const std::byte* from,
               const Int* shifts) {
  const auto [rows, columns, bytes] = rectangle;
  for (Int row = 0; row < rows.extent; ++row) {
    const Int shift = shifts != nullptr ? shifts[row * rows.shift] : 0;
    std::memcpy(to + row * rows.to, from + (row * rows.from + shift), columns.extent * bytes);
  }
}

/// For a rectangle that is smaller than a tile.
template <class T>
void copy_singly(const Rectangle& rectangle, std::byte* to, const std::byte* from) {
  copy_cells<move_exactly<Int{sizeof(T)}>, false>(rectangle, to, from, nullptr);
}

/// Where the tile that is due at `first` begins: the last one moves back to end with the loop.
Int tile_start(Int first, Int size, const CopyLoop& loop) {
  return std::min(first, loop.extent - size);
}

template <class T>
void fill_rows(const Rectangle& rectangle, std::byte* to, const std::byte* from,
               const Int* /*shifts*/) {
  constexpr Int kLanes = kBaseLanes<T>;
  const auto [rows, columns, bytes] = rectangle;
  if (columns.extent < kLanes) return copy_singly<T>(rectangle, to, from);
  for (Int row = 0; row < rows.extent; ++row) {
    const BaseVector<T> value = BaseVector<T>{} + load_unaligned<T>(from + row * rows.from);
    std::byte* cells = to + row * rows.to;
    const Int last = columns.extent * bytes - kBaseVectorBytes;
#pragma GCC unroll 4
    for (Int at = 0; at < last; at += kBaseVectorBytes) store_unaligned(cells + at, value);
    store_unaligned(cells + last, value);
  }
}

/// Vectors that are shuffled as one sequence of elements, like a deck of cards.
template <class T, Int kVectors>
struct Deck {
  static constexpr Int kLanes = kBaseLanes<T>;
  static constexpr Int kHalf = kVectors / 2;
  using Lanes = std::make_integer_sequence<int, kLanes>;

  std::array<BaseVector<T>, kVectors> vectors;

  /// Interleaves the two halves.
  template <int... kLane>
  [[gnu::always_inline]] void riffle(std::integer_sequence<int, kLane...> /*lanes*/) {
    const auto old = vectors;
#pragma GCC unroll 8
    for (Int i = 0; i < kHalf; ++i) {
      vectors[2 * i] =
          __builtin_shufflevector(old[i], old[kHalf + i], (kLane / 2 + kLane % 2 * kLanes)...);
      vectors[2 * i + 1] = __builtin_shufflevector(
          old[i], old[kHalf + i], (kLanes / 2 + kLane / 2 + kLane % 2 * kLanes)...);
    }
  }

  /// The inverse: the even elements, and then the odd ones.
  template <int... kLane>
  [[gnu::always_inline]] void deal(std::integer_sequence<int, kLane...> /*lanes*/) {
    const auto old = vectors;
#pragma GCC unroll 8
    for (Int i = 0; i < kHalf; ++i) {
      vectors[i] = __builtin_shufflevector(old[2 * i], old[2 * i + 1], (2 * kLane)...);
      vectors[kHalf + i] = __builtin_shufflevector(old[2 * i], old[2 * i + 1], (2 * kLane + 1)...);
    }
  }

  /// Turns `kRows` rows into as many columns.
  template <Int kRows>
  [[gnu::always_inline]] void rows_to_columns() {
#pragma GCC unroll 8
    for (int round = 0; round < std::countr_zero(std::size_t{kRows}); ++round) riffle(Lanes());
  }
  template <Int kColumns>
  [[gnu::always_inline]] void columns_to_rows() {
#pragma GCC unroll 8
    for (int round = 0; round < std::countr_zero(std::size_t{kColumns}); ++round) deal(Lanes());
  }

  /// In runs of `kRun` vectors that are `pitch` bytes apart.
  template <Int kRun>
  [[gnu::always_inline]] void load(const std::byte* from, Int pitch) {
#pragma GCC unroll 16
    for (Int i = 0; i < kVectors; ++i) {
      vectors[i] =
          load_unaligned<BaseVector<T>>(from + i / kRun * pitch + i % kRun * kBaseVectorBytes);
    }
  }
  template <Int kRun>
  [[gnu::always_inline]] void store(std::byte* to, Int pitch) const {
#pragma GCC unroll 16
    for (Int i = 0; i < kVectors; ++i)
      store_unaligned(to + i / kRun * pitch + i % kRun * kBaseVectorBytes, vectors[i]);
  }
};

template <class T>
void transpose(const Rectangle& rectangle, std::byte* to, const std::byte* from,
               const Int* /*shifts*/) {
  constexpr Int kSide = kBaseLanes<T>;
  const auto [rows, columns, bytes] = rectangle;
  if (std::min(rows.extent, columns.extent) < kSide) return copy_singly<T>(rectangle, to, from);
  for (Int i = 0; i < rows.extent; i += kSide) {
    const Int row = tile_start(i, kSide, rows);
    for (Int j = 0; j < columns.extent; j += kSide) {
      const Int column = tile_start(j, kSide, columns);
      Deck<T, kSide> tile;
      tile.template load<1>(from + (row * bytes + column * columns.from), columns.from);
      tile.template rows_to_columns<kSide>();
      tile.template store<1>(to + (row * rows.to + column * bytes), rows.to);
    }
  }
}

/// Each column is a dense pixel of the source, and each row a plane.
template <class T, Int kChannels>
void split_pixels(const Rectangle& rectangle, std::byte* to, const std::byte* from,
                  const Int* /*shifts*/) {
  constexpr Int kPixels = 2 * kBaseLanes<T>;
  const auto [planes, pixels, bytes] = rectangle;
  if (pixels.extent < kPixels) return copy_singly<T>(rectangle, to, from);
  for (Int i = 0; i < pixels.extent; i += kPixels) {
    const Int pixel = tile_start(i, kPixels, pixels);
    Deck<T, 2 * kChannels> tile;
    tile.template load<1>(from + pixel * pixels.from, kBaseVectorBytes);
    tile.template rows_to_columns<kPixels>();
    tile.template store<2>(to + pixel * bytes, planes.to);
  }
}

/// Each row is a dense pixel of the result, and each column a plane.
template <class T, Int kChannels>
void join_planes(const Rectangle& rectangle, std::byte* to, const std::byte* from,
                 const Int* /*shifts*/) {
  constexpr Int kPixels = 2 * kBaseLanes<T>;
  const auto [pixels, planes, bytes] = rectangle;
  if (pixels.extent < kPixels) return copy_singly<T>(rectangle, to, from);
  for (Int i = 0; i < pixels.extent; i += kPixels) {
    const Int pixel = tile_start(i, kPixels, pixels);
    Deck<T, 2 * kChannels> tile;
    tile.template load<2>(from + pixel * bytes, planes.from);
    if constexpr (kChannels == 3) {
      tile.template columns_to_rows<kPixels>();
    } else {
      tile.template rows_to_columns<kChannels>();
    }
    tile.template store<1>(to + pixel * pixels.to, kBaseVectorBytes);
  }
}

template <class T>
RectangleCopy vector_copy(const Rectangle& rectangle) {
  constexpr Int kLanes = kBaseLanes<T>;
  const auto& [rows, columns, bytes] = rectangle;
  if (columns.to != bytes) return nullptr;
  if (columns.from == 0) return columns.extent >= kLanes ? fill_rows<T> : nullptr;
  if (rows.from != bytes) return nullptr;
  if (std::min(rows.extent, columns.extent) >= kLanes) return transpose<T>;
  if constexpr (kLanes > 2) {
    const auto is_few = [](const CopyLoop& loop) { return loop.extent >= 2 && loop.extent <= 4; };
    constexpr std::array<RectangleCopy, 3> kSplits{split_pixels<T, 2>, split_pixels<T, 3>,
                                                   split_pixels<T, 4>};
    constexpr std::array<RectangleCopy, 3> kJoins{join_planes<T, 2>, join_planes<T, 3>,
                                                  join_planes<T, 4>};
    if (is_few(rows) && columns.from == rows.extent * bytes && columns.extent >= 2 * kLanes)
      return kSplits[rows.extent - 2];
    if (is_few(columns) && rows.to == columns.extent * bytes && rows.extent >= 2 * kLanes)
      return kJoins[columns.extent - 2];
  }
  return nullptr;
}

}  // namespace

RectangleCopy cell_copy_for(const Rectangle& rectangle, bool is_shifted) {
  if (rectangle.columns.is_run_of(rectangle.cell_bytes)) return copy_runs;
  return is_shifted ? cell_copy<true>(rectangle.cell_bytes)
                    : cell_copy<false>(rectangle.cell_bytes);
}

RectangleCopy vector_copy_for(const Rectangle& rectangle) {
  switch (rectangle.cell_bytes) {
    case 1: return vector_copy<std::uint8_t>(rectangle);
    case 2: return vector_copy<std::uint16_t>(rectangle);
    case 4: return vector_copy<std::uint32_t>(rectangle);
    case 8: return vector_copy<std::uint64_t>(rectangle);
    default: return nullptr;
  }
}

}  // namespace tfc
