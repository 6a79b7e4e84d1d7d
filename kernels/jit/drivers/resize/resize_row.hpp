// Resizes one row of an image along its width, into floats.
#pragma once

#include <cstddef>

#include "schema/ops.hpp"
#include "support/platform/floats.hpp"

namespace tfc::jit {

class RowResizer {
 public:
  /// `run` writes whole vectors, and so up to this many floats beyond the row.
  static constexpr Int kOverrun = kMostFloatLanes;

  /// For rows of `width` pixels, `pitch` elements apart, with adjacent channels of float32 or
  /// uint8.
  RowResizer(const Resize& op, DType dtype, Int width, Int pitch, Int channels);

  void run(const std::byte* row, float* resized) const;

 private:
  struct Column {
    Int left = 0;
    Int right = 0;
    float fraction = 0;
  };

  template <class T, bool kMixes>
  TFC_VECTOR_CODE void resize(const T* row, float* resized) const;

  Vector<Column> columns_;
  /// The first columns, which can be read in whole vectors without leaving the row.
  Int inner_columns_ = 0;
  Int channels_;
  bool reads_bytes_;
  bool mixes_;
};

}  // namespace tfc::jit
