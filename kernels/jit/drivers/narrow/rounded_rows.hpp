// Makes the input rows of a product with a `row_limit`. Each becomes int16, then zeros up to the
// padded depth, and in its last four bytes the float that scales its sums.
#pragma once

#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/plan/strips.hpp"

namespace tfc::jit {

class RoundedRows {
 public:
  /// The rows that it reads are `source_pitch` floats apart, and those that it makes `row_bytes`.
  RoundedRows(const Strips& strips, Int source_pitch, Int row_bytes, const Target& target);

  /// A row that is rounded where it lies must first have room for its floats.
  static Int row_bytes(const Strips& strips, bool is_in_place);
  static double cycles_per_row(const Strips& strips, const Target& target);

  /// `source` may be `staged`.
  void run(std::byte* source, std::byte* staged, Int rows) const;

 private:
  Strips strips_;
  Int row_bytes_;
  MapRows code_;
};

}  // namespace tfc::jit
