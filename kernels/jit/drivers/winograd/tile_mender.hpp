// Winograd's method mixes all the cells of a tile. A NaN or a huge value then spoils outputs whose
// windows do not hold it, and a window of zeros gets the rounding errors of its neighbours. So such
// values are set aside before a tile is transformed, and its sums are mended before the epilogue.
#pragma once

#include <bitset>
#include <span>

#include "kernels/jit/generate/winograd_transforms.hpp"
#include "support/platform/floats.hpp"

namespace tfc::jit {

/// The float32 channels of each cell of a tile.
using TileCells = std::span<const std::byte* const>;

/// What the sums of a tile lack, by the numbers of its cells and outputs.
struct TileFlaws {
  /// The cells that were set aside: those with a NaN, and the others with an outlier.
  std::bitset<kMostProducts> nan_cells;
  std::bitset<kMostProducts> outlier_cells;
  /// The outputs whose windows hold only zeros, in a tile that has other values too.
  std::bitset<kMostTileOutputs> zero_outputs;

  bool any() const { return zero_outputs.any() || nan_cells.any() || outlier_cells.any(); }
};

class TileMender {
 public:
  /// For cells of `depth` channels, and panels of `width`.
  TileMender(const WinogradAxes& axes, Int depth, Int width);

  /// Replaces by `zeros` each cell that holds a NaN or an outlier, and notes it in `flaws`.
  TFC_VECTOR_CODE void set_aside(std::span<const std::byte*> cells, const std::byte* zeros,
                                 TileFlaws& flaws) const;

  /// A quick test that misses no window of zeros. It reads no cell beyond `last` on any axis, and
  /// each window that counts must start at or before that cell.
  TFC_VECTOR_CODE bool may_have_zero_window(TileCells cells, const std::array<Int, 3>& last) const;
  TFC_VECTOR_CODE std::bitset<kMostTileOutputs> zero_outputs(TileCells cells) const;

  /// One panel of the layer.
  struct Panel {
    /// As the products read them, and so transformed.
    const float* weights = nullptr;
    /// The filter's mask, with a row of the panel's width for each tap. May be null.
    const std::int32_t* mask = nullptr;
  };

  /// The size of the sums of all a tile's outputs, with a row of the panel's width for each.
  Int sums_bytes() const;
  Int workspace_bytes() const;

  /// Turns the `sums` of a tile with `flaws` into those of a direct convolution of `cells`.
  void mend(const TileFlaws& flaws, TileCells cells, const Panel& panel, float* sums,
            float* workspace) const;

 private:
  /// How a tap's weight follows from the transformed ones.
  struct Recipe {
    struct Summand {
      Int product = 0;
      float factor = 1;
    };
    Vector<Summand> summands;
    /// The most that rounding may add to the weight, as a share of the window's largest.
    float error = 0;
  };

  static Vector<Recipe> recipes_of(const WinogradAxes& axes);

  TFC_VECTOR_CODE [[gnu::always_inline]] inline bool is_zero(const std::byte* cell) const;
  /// Writes the plain weights of `channels` to `plain`, tap by tap. Zeros fill up a short run.
  TFC_VECTOR_CODE void recover(const Panel& panel, Interval channels, float* plain) const;
  TFC_VECTOR_CODE void add_terms(const float* values, Int count, const float* weights,
                                 const std::int32_t* mask, float* sums) const;
  void add_outliers(const TileFlaws& flaws, TileCells cells, const Panel& panel, float* sums,
                    float* workspace) const;

  WinogradAxes axes_;
  Int depth_;
  Int width_;
  /// The cell under a tap of an output's window is the sum of their entries in these two.
  Ints first_cells_;
  Ints tap_cells_;
  /// The cells of each output's window.
  Vector<std::bitset<kMostProducts>> windows_;
  /// For each tap.
  Vector<Recipe> recipes_;
};

}  // namespace tfc::jit
