// Finds the values, such as -9999, by which an input marks the cells that it has no data for.
#pragma once

#include <optional>
#include <span>

#include "schema/types.hpp"
#include "support/buffer.hpp"
#include "support/file.hpp"

namespace tfc {

class NoData {
 public:
  /// Nothing unless a few values of the samples are far larger than all the others.
  static std::optional<NoData> of(DType dtype, std::span<const Bytes> samples);

  bool is_in(Bytes sample) const;
  /// With the mean of the data in those cells.
  Buffer filled(Bytes sample) const;

 private:
  NoData(DType dtype, double largest_datum) : dtype_(dtype), largest_datum_(largest_datum) {}

  bool marks(double value) const;

  DType dtype_;
  double largest_datum_;
  double mean_ = 0;
};

}  // namespace tfc
