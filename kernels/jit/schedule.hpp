// The order in which threads go through a product, so that its operands come from the caches.
#pragma once

#include <algorithm>

#include "kernels/jit/codegen/row.hpp"

namespace tfc::jit {

/// A product is a grid of units (runs of pixels) by panels (of weights). A thread takes a chunk of
/// units through its panels, and then the next chunk.
struct Schedule {
  struct Sizes {
    Int units = 1;
    Int unit_bytes = 0;  ///< Of the input that one unit reads.
    Int panels = 1;
    Int panel_bytes = 0;
    /// The fewest units that make up for reading all weights once more from L2.
    Int least_chunk = 1;
  };

  Sizes sizes;
  Int threads = 1;
  Int chunk = 1;
  /// Threads share the panels where the weights outweigh the input, else the units.
  bool shares_panels = false;
  bool weights_stay_cached = false;

  Schedule() = default;
  Schedule(const Sizes& product, Int thread_count, const Target& target);

  /// Calls `begin(units)` for each chunk, and then `body(units, panel, ahead)` for its panels.
  /// `ahead` says whether the panel after this one is worth prefetching.
  template <class Begin, class Body>
  void run(Int thread, const Begin& begin, const Body& body) const {
    const Int units = sizes.units;
    const Interval cells = shares_panels ? share_of(sizes.panels * units, threads, thread)
                                         : Interval{.end = sizes.panels * units};
    const Interval own = shares_panels ? Interval{.end = units} : share_of(units, threads, thread);
    const Int chunks = ceil_div(own.size(), chunk);
    for (Int index = 0; index < chunks; ++index) {
      const Interval part = share_of(own.size(), chunks, index);
      const Interval range{.begin = own.begin + part.begin, .end = own.begin + part.end};
      begin(range);
      for (Int panel = cells.begin / units; panel * units < cells.end; ++panel) {
        const Interval mine{.begin = std::max(range.begin, cells.begin - panel * units),
                            .end = std::min(range.end, cells.end - panel * units)};
        if (mine.size() > 0) body(mine, panel, index == 0 || !weights_stay_cached);
      }
    }
  }

  /// What follows the panel at `weights`: the next one, or the first of the next step.
  Prefetch after(const float* weights, bool ahead) const {
    return {.address = reinterpret_cast<const char*>(weights) + sizes.panel_bytes,
            .bytes = ahead ? sizes.panel_bytes : 0};
  }
};

/// The cost of a product with `arithmetic` cycles, during which `weight_bytes` are prefetched.
double product_cost(double arithmetic, Int weight_bytes, Int parts, const Step& step,
                    const Target& target);

}  // namespace tfc::jit
