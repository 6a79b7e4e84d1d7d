// The vectors on which a program runs.
#pragma once

#include <array>
#include <optional>

#include "kernels/jit/generate/assembler.hpp"
#include "kernels/jit/plan/access.hpp"

namespace tfc::jit {

/// One vector on which a program runs.
struct Site {
  /// The number of the given value's register, if the program has one.
  Int given = -1;
  std::array<Int, 3> position{};
  Int vector = 0;
  bool partial = false;
  /// The register that the program's fold adds to, if not the one that it names.
  std::optional<Vec> total;

  /// From an operand's pointer to this vector.
  Int bytes_into(const Access& access) const {
    return (position[0] * access.strides[0] + position[1] * access.strides[1] +
            position[2] * access.strides[2] + vector * access.vector) *
           access.element_bytes();
  }
};

}  // namespace tfc::jit
