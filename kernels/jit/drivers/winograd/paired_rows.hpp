// Makes the input rows of a paired product: each is scaled, and followed by its RowNote.
#pragma once

#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/plan/multiply_plan.hpp"

namespace tfc::jit {

class PairedRows {
 public:
  /// The rows that it reads are `source_pitch` floats apart.
  PairedRows(const MultiplyPlan& plan, Int source_pitch, const Target& target);

  static double cycles_per_row(const MultiplyPlan& plan, const Target& target);

  /// Makes the rows of one tile. `source` may be `staged`.
  void run(std::byte* source, std::byte* staged, Int rows) const;

 private:
  Int depth_;
  Int row_bytes_;
  MapRows measure_;
  MapRows sum_pairs_;
  MapRows scale_;
};

}  // namespace tfc::jit
