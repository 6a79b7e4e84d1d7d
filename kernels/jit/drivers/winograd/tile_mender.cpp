#include "kernels/jit/drivers/winograd/tile_mender.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tfc::jit {
namespace {

/// The input channels whose plain weights are recovered together, and stay in L1.
constexpr Int kRecoveredChannels = 8;

const float* channels_of_cell(const std::byte* cell) {
  return reinterpret_cast<const float*>(cell);
}

/// The numbers of the cells in a corner of the tile, with `extent` of each axis.
Ints corner_cells(const WinogradAxes& axes, Int WinogradAxis::* extent) {
  Ints cells = {0};
  for (const WinogradAxis& axis : axes) {
    Ints extended;
    for (const Int cell : cells) {
      for (Int i = 0; i < axis.*extent; ++i) extended.push_back(cell * axis.size() + i);
    }
    cells = extended;
  }
  return cells;
}

}  // namespace

TileMender::TileMender(const WinogradAxes& axes, Int depth, Int width)
    : axes_(axes),
      depth_(depth),
      width_(width),
      first_cells_(corner_cells(axes, &WinogradAxis::outputs)),
      tap_cells_(corner_cells(axes, &WinogradAxis::taps)),
      recipes_(recipes_of(axes)) {
  for (const Int first : first_cells_) {
    std::bitset<kMostProducts>& window = windows_.emplace_back();
    for (const Int tap : tap_cells_) window[first + tap] = true;
  }
}

Vector<TileMender::Recipe> TileMender::recipes_of(const WinogradAxes& axes) {
  Vector<Recipe> recipes = {{.summands = {{}}, .error = std::numeric_limits<float>::epsilon()}};
  for (const WinogradAxis& axis : axes) {
    if (axis.taps == 1) continue;
    Vector<Recipe> extended(recipes.size() * axis.taps);
    for (Int tap = 0; tap < axis.taps; ++tap) {
      const Vector<double> factors = axis.recovery_row(tap);
      const auto gain = static_cast<float>(axis.recovery_gain(tap));
      for (Int outer = 0; outer < std::ssize(recipes); ++outer) {
        Recipe& recipe = extended[outer * axis.taps + tap];
        recipe.error = recipes[outer].error * gain;
        for (const auto [product, factor] : recipes[outer].summands) {
          for (Int row = 0; row < axis.size(); ++row) {
            if (factors[row] == 0) continue;
            recipe.summands.push_back({.product = product * axis.size() + row,
                                       .factor = static_cast<float>(factor * factors[row])});
          }
        }
      }
    }
    recipes = extended;
  }
  return recipes;
}

void TileMender::set_aside(std::span<const std::byte*> cells, const std::byte* zeros,
                           TileFlaws& flaws) const {
  for (Int cell = 0; cell < std::ssize(cells); ++cell) {
    const float* values = channels_of_cell(cells[cell]);
    bool holds_nan = false;
    bool holds_outlier = false;
    Int c = 0;
    for (; c + kFloatLanes <= depth_ && !holds_nan; c += kFloatLanes) {
      const Floats vector = load_floats(values + c);
      holds_nan |= has_nan(vector);
      holds_outlier |= any_lane(absolute(vector) >= kLeastOutlier);
    }
    for (; c < depth_ && !holds_nan; ++c) {
      holds_nan |= std::isnan(values[c]);
      holds_outlier |= std::abs(values[c]) >= kLeastOutlier;
    }
    if (!holds_nan && !holds_outlier) continue;
    (holds_nan ? flaws.nan_cells : flaws.outlier_cells)[cell] = true;
    cells[cell] = zeros;
  }
}

bool TileMender::is_zero(const std::byte* cell) const {
  const float* values = channels_of_cell(cell);
  if (depth_ < kFloatLanes)
    return std::all_of(values, values + depth_, [](float value) { return value == 0; });
  // After a ReLU, one vector is zero too often for the branch to be predicted.
  const Int last = depth_ - kFloatLanes;
  for (Int c = 0; c < depth_; c += 2 * kFloatLanes) {
    const Floats first = load_floats(values + std::min(c, last));
    const Floats second = load_floats(values + std::min(c + kFloatLanes, last));
    if (any_lane((first != 0) | (second != 0))) return false;
  }
  return true;
}

bool TileMender::may_have_zero_window(TileCells cells, const std::array<Int, 3>& last) const {
  // Cells that are a window's size apart meet every window.
  const auto& [depth, height, width] = axes_;
  for (Int d = depth.taps - 1; d < depth.size(); d += depth.taps) {
    for (Int h = height.taps - 1; h < height.size(); h += height.taps) {
      const Int row = std::min(d, last[0]) * height.size() + std::min(h, last[1]);
      for (Int w = width.taps - 1; w < width.size(); w += width.taps) {
        if (is_zero(cells[row * width.size() + std::min(w, last[2])])) return true;
      }
    }
  }
  return false;
}

std::bitset<kMostTileOutputs> TileMender::zero_outputs(TileCells cells) const {
  std::bitset<kMostProducts> others;
  for (Int cell = 0; cell < std::ssize(cells); ++cell) {
    if (!is_zero(cells[cell])) others[cell] = true;
  }
  std::bitset<kMostTileOutputs> outputs;
  for (Int output = 0; output < std::ssize(windows_) && others.any(); ++output)
    outputs[output] = (windows_[output] & others).none();
  return outputs;
}

Int TileMender::sums_bytes() const { return std::ssize(windows_) * width_ * Int{sizeof(float)}; }

Int TileMender::workspace_bytes() const {
  return std::ssize(recipes_) * kRecoveredChannels * width_ * Int{sizeof(float)};
}

void TileMender::recover(const Panel& panel, Interval channels, float* plain) const {
  const Int taps = std::ssize(recipes_);
  const Int tap_stride = kRecoveredChannels * width_;
  const Int count = channels.size() * width_;
  std::fill_n(plain, taps * tap_stride, 0);
  for (Int tap = 0; tap < taps; ++tap) {
    float* weights = plain + tap * tap_stride;
    for (const auto [product, factor] : recipes_[tap].summands) {
      const float* transformed = panel.weights + (product * depth_ + channels.begin) * width_;
      for (Int i = 0; i < count; i += kFloatLanes)
        store_floats(weights + i, load_floats(weights + i) + load_floats(transformed + i) * factor);
    }
  }
  // A weight of zero must come back as zero: it turns an infinity into NaN, and a huge value into
  // nothing.
  for (Int i = 0; i < count; i += kFloatLanes) {
    Floats largest{};
    for (Int tap = 0; tap < taps; ++tap) {
      const Floats size = absolute(load_floats(plain + tap * tap_stride + i));
      largest = size > largest ? size : largest;
    }
    for (Int tap = 0; tap < taps; ++tap) {
      float* place = plain + tap * tap_stride + i;
      const Floats weight = load_floats(place);
      store_floats(place, absolute(weight) > largest * recipes_[tap].error ? weight : 0);
    }
  }
}

void TileMender::add_terms(const float* values, Int count, const float* weights,
                           const std::int32_t* mask, float* sums) const {
  const Int width = width_;
  std::array<Floats, kRecoveredChannels> factors;
#pragma GCC unroll 8
  for (Int c = 0; c < kRecoveredChannels; ++c) factors[c] = all_lanes(c < count ? values[c] : 0);
  for (Int i = 0; i < width; i += kFloatLanes) {
    Floats terms{};
#pragma GCC unroll 8
    for (Int c = 0; c < kRecoveredChannels; ++c)
      terms += load_floats(weights + c * width + i) * factors[c];
    if (mask != nullptr) terms = load_lane_mask(mask + i) != 0 ? terms : 0;
    store_floats(sums + i, load_floats(sums + i) + terms);
  }
}

void TileMender::add_outliers(const TileFlaws& flaws, TileCells cells, const Panel& panel,
                              float* sums, float* workspace) const {
  for (Int first = 0; first < depth_; first += kRecoveredChannels) {
    const Interval channels{.begin = first, .end = std::min(first + kRecoveredChannels, depth_)};
    recover(panel, channels, workspace);
    for (Int tap = 0; tap < std::ssize(tap_cells_); ++tap) {
      const float* weights = workspace + tap * kRecoveredChannels * width_;
      const std::int32_t* mask = panel.mask != nullptr ? panel.mask + tap * width_ : nullptr;
      for (Int output = 0; output < std::ssize(first_cells_); ++output) {
        const Int cell = first_cells_[output] + tap_cells_[tap];
        if (!flaws.outlier_cells[cell]) continue;
        add_terms(channels_of_cell(cells[cell]) + first, channels.size(), weights, mask,
                  sums + output * width_);
      }
    }
  }
}

void TileMender::mend(const TileFlaws& flaws, TileCells cells, const Panel& panel, float* sums,
                      float* workspace) const {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  for (Int output = 0; output < std::ssize(windows_); ++output) {
    float* row = sums + output * width_;
    if (flaws.zero_outputs[output]) std::fill_n(row, width_, 0);
    if ((windows_[output] & flaws.nan_cells).none()) continue;
    if (panel.mask == nullptr) {
      std::fill_n(row, width_, kNan);
      continue;
    }
    for (Int tap = 0; tap < std::ssize(tap_cells_); ++tap) {
      if (!flaws.nan_cells[first_cells_[output] + tap_cells_[tap]]) continue;
      for (Int i = 0; i < width_; ++i) row[i] = panel.mask[tap * width_ + i] != 0 ? kNan : row[i];
    }
  }
  if (flaws.outlier_cells.any()) add_outliers(flaws, cells, panel, sums, workspace);
}

}  // namespace tfc::jit
