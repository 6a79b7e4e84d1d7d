// How Winograd's kernels run a step. winograd.cpp makes the plan, and winograd_routine.cpp runs it.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "kernels/jit/drivers/product_grid.hpp"
#include "kernels/jit/generate/winograd_transforms.hpp"

namespace tfc::jit {

/// Tiles that share one pass over the weights, when those come from L2 and from further away.
inline constexpr Int kTilesPerNearChunk = 12;
inline constexpr Int kTilesPerFarChunk = 24;

struct WinogradPlan {
  std::array<WindowAxis, 3> window;
  WinogradAxes axes;
  std::array<Int, 3> tiles{};
  Epilogue epilogue;
  /// The pixels of this product are the tiles of the whole batch.
  MultiplyPlan multiply;

  static std::optional<WinogradPlan> of(const Step& step, const Isa& isa, Int most_outputs);

  Int products() const { return product_count(axes); }
  /// The sizes of one product of one tile.
  Int input_bytes() const { return multiply.input.pixel * multiply.multiplier.input_bytes(); }
  Int output_bytes() const { return multiply.panels.width * Int{sizeof(float)}; }

  ProductGrid grid(const Target& target) const;
  double arithmetic(const Target& target) const;
  Work work(const Step& step, const Target& target) const;
  Terms terms(const Step& step) const;
  Routine routine(const Step& step, const Target& target) const;
};

}  // namespace tfc::jit
