// The register-tile multiply behind every dense convolution and matrix product.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/generate/row_arguments.hpp"
#include "kernels/jit/plan/multiply_plan.hpp"

namespace tfc::jit {

class MultiplyRow {
 public:
  MultiplyRow(const MultiplyPlan& plan, const Target& target);

  const Tiling& tiling() const { return tiling_; }

  /// Computes one panel of `tiles`. The arguments point at their first pixel, once `input_offset`
  /// elements are added to the taps' inputs.
  void run(RowArguments& arguments, Int panel, Interval tiles, Prefetch prefetch,
           Int input_offset = 0) const;

 private:
  Tiling tiling_;
  Vector<TileRun> runs_;
  Int last_panel_;
  Int input_bytes_;
  Int prefetches_per_tap_ = 0;
  Code full_;
  Code last_;
};

}  // namespace tfc::jit
