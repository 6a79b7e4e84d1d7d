// The code that folds rows of adjacent elements into one row, with its totals in registers.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/plan/opcode.hpp"
#include "kernels/machine/target.hpp"
#include "schema/types.hpp"

namespace tfc::jit {

/// Longer sums are made in double, by the portable kernel.
inline constexpr Int kMostRowsReduced = Int{1} << 21;
/// Enough totals that no fold waits for the one before.
inline constexpr Int kVectorsPerStrip = 8;

struct ColumnReduction {
  /// The vectors of the columns must leave one register free.
  Int columns = 1;
  Int most_rows = 1;
  /// Elements from one row to the next.
  Int pitch = 0;
  /// Float32 or an integer. The totals are float32.
  DType dtype = DType::F32;
  Opcode fold = Opcode::kFoldSum;
  float divisor = 1;
};

class ReduceColumns {
 public:
  ReduceColumns(const ColumnReduction& reduction, const Target& target);

  void run(const std::byte* first_row, Int rows, float* totals) const;

 private:
  Code code_;
};

}  // namespace tfc::jit
