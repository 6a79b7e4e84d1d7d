// The tables of kernels that the compiler and the loader are given.
#pragma once

#include <cstdint>

#include "support/memory.hpp"

namespace tfc {

struct Kernel;

/// The fast kernels to choose from. Of equal offers, the earlier kernel's is taken.
using Kernels = Vector<const Kernel*>;

enum class OnednnPolicy : std::uint8_t {
  /// Where it is clearly faster, or has the only fast kernel.
  kAuto,
  kAlways,
  kNever,
};

/// The generated kernels, and those of oneDNN's that the policy wants. Under `kAuto` it does
/// without a library that cannot be loaded; under `kAlways` that is a failure.
Kernels kernel_table(OnednnPolicy policy);

}  // namespace tfc
