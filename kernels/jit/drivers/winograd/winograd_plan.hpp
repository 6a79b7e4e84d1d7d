// How Winograd's kernels run a step. winograd.cpp makes the plan, and winograd_routine.cpp runs it.
#pragma once

#include "kernels/contract/kernel.hpp"
#include "kernels/jit/drivers/product_grid.hpp"
#include "kernels/jit/generate/winograd_transforms.hpp"

namespace tfc::jit {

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

  Int weight_bytes() const { return multiply.panels.count * products() * multiply.panel_bytes(); }

  /// What each phase takes on one thread, for all tiles.
  struct Cycles {
    double input = 0;
    double products = 0;
    double output = 0;
  };
  Cycles cycles(const Target& target) const;
  ProductGrid grid(const Target& target) const;
  /// Whether the threads should do each phase together, and share the products of a tile. A small
  /// image has too few tiles for many threads, which would each read much of the weights.
  bool runs_in_phases(const Target& target) const;
  Work work(const Step& step, const Target& target) const;
  Terms terms(const Step& step) const;
  Routine routine(const Step& step, const Target& target) const;
};

}  // namespace tfc::jit
