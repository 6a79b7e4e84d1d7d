// Generated machine code, as its callers see it.
#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "kernels/copy/loops.hpp"

namespace tfc::jit {

/// A function of one pointer to its arguments, which it may overwrite.
struct Code {
  void (*entry)(void* arguments) = nullptr;
  std::shared_ptr<void> memory;
};

/// The addresses of a program's operands. The arguments of code that runs a program begin with
/// them.
using Pointers = std::array<std::byte*, kMaxOperands>;

inline std::byte* as_operand(float* floats) { return reinterpret_cast<std::byte*>(floats); }

}  // namespace tfc::jit
