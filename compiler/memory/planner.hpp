// Places buffers of known sizes and lifetimes in one arena. It knows nothing of graphs.
#pragma once

#include <span>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

struct Lifetime {
  Int bytes = 0;
  /// The first and the last step that touch the buffer.
  Int first = 0;
  Int last = 0;
};

struct MemoryPlan {
  /// Multiples of kAlignment.
  Ints offsets;
  Int arena_bytes = 0;
  /// The peak of live bytes, which no plan can beat.
  Int lower_bound_bytes = 0;
};

MemoryPlan plan_memory(std::span<const Lifetime> buffers);

}  // namespace tfc
