// A Scatter that replaces rows of a state variable where they lie, and can be taken back.
#pragma once

#include "kernels/contract/routine.hpp"
#include "kernels/portable/conversion.hpp"
#include "runtime/load/stored_step.hpp"

namespace tfc {

/// Whether the step is a replacing Scatter from a state variable to that same variable.
bool is_row_update(const Entry& entry, const StoredStep& step);

/// Its log holds the number of rows replaced so far, their indices, and their old bytes.
class RowUpdate {
 public:
  /// For a row update of a validated entry.
  explicit RowUpdate(const Step& step);

  Int log_bytes() const;
  void run(const Call& call, std::byte* log) const;
  /// Restores what the last `run` with this log overwrote, even if that failed halfway.
  void undo(std::span<std::byte* const> tensors, const std::byte* log) const;

 private:
  Int row_bytes() const { return width_ * element_bytes_; }
  Int old_row_offset(Int row) const { return (1 + count_) * Int{sizeof(Int)} + row * row_bytes(); }
  void copy_row(std::byte* to, const std::byte* rows, Int row) const;

  /// The places of the operands among the step's tensors.
  Int table_;
  Int indices_;
  Int rows_;
  Int height_;
  Int width_;
  Int count_;
  Int element_bytes_;
  Layout index_layout_;
  Layout row_layout_;
  portable::Converter<Int> index_converter_;
  bool skips_negative_;
};

}  // namespace tfc
