// A Scatter that replaces rows of a state variable where they lie, and can be taken back.
#pragma once

#include "kernels/contract/routine.hpp"
#include "runtime/load/stored_step.hpp"

namespace tfc {

/// Whether the step is a replacing Scatter from a state variable to that same variable.
bool is_row_update(const Entry& entry, const StoredStep& step);

/// The routine of a row update that is valid and has no tags. Its `Call::local` must be a log with
/// room for its rows.
Routine prepare_row_update(const Step& step);

/// The layout of the memory in which a row update keeps what it overwrites: the bytes in use, and
/// then each row's old bytes and its index. A row of zeros has only -1 - its index, so a prompt
/// that fills an empty cache touches little of the log.
class RowLog {
 public:
  /// `step` is a valid row update at any sizes.
  RowLog(const Step& step, Int most_rows);

  Int most_rows() const { return most_rows_; }
  Int bytes() const {
    return round_up(kNumberBytes + most_rows_ * (padded_row_bytes() + kNumberBytes), kAlignment);
  }

  static void clear(std::byte* log);
  /// Keeps the row of the table that is about to be overwritten, and returns its address.
  std::byte* keep(std::span<std::byte* const> tensors, Int index, std::byte* log) const;
  /// Restores the rows that were kept since `clear`.
  void undo(std::span<std::byte* const> tensors, const std::byte* log) const;

 private:
  static constexpr Int kNumberBytes = sizeof(Int);

  Int padded_row_bytes() const { return round_up(row_bytes_, kNumberBytes); }

  /// Among the step's tensors.
  Int table_;
  Int row_bytes_;
  Int most_rows_;
};

}  // namespace tfc
