// The order in which threads go through a product, so that its operands come from the caches.
#pragma once

#include <utility>

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/jit/generate/multiply_row.hpp"

namespace tfc::jit {

/// Pixels that share one pass over weights which lie in L2.
inline constexpr Int kPixelsPerChunk = 48;

/// A product is a grid of units (runs of pixels) by panels (of weights). A thread takes a chunk of
/// units through its panels, and then the next chunk.
struct ProductGrid {
  struct Sizes {
    Int units = 1;
    Int unit_bytes = 0;  ///< The size of the input that one unit reads.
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

  ProductGrid(const Sizes& product, const Target& target);

  /// What a thread does in one go: some units by one panel.
  struct Turn {
    Int thread = 0;
    /// All units of the turn's chunk, and whether this thread has just turned to it.
    Interval chunk;
    bool starts_chunk = false;
    Interval units;
    Int panel = 0;
    /// Whether the panel after this one is worth prefetching.
    bool looks_ahead = false;
  };

  /// Calls `body(turn)` for every turn, on all threads.
  template <class Body>
  void run(const Call& call, const Body& body) const {
    // The panels are dealt out in shares, and cut into pieces if that makes the shares equal. Each
    // share goes through all chunks.
    const Int shares = shares_panels ? threads : 1;
    const Int pieces = sizes.panels % shares == 0 ? 1 : shares;
    const Int turns_per_chunk = sizes.panels * pieces / shares;
    const Int chunks = round_up(ceil_div(sizes.units, chunk), threads / shares);
    const Int turns = shares * chunks * turns_per_chunk;
    parallel_queue(call, threads, turns, 1, [&](WorkQueue& queue, Int thread) {
      Interval first_chunk;
      Interval last_chunk;
      while (const std::optional<Int> number = queue.next(thread)) {
        const Int round = *number / turns_per_chunk;
        const Int piece = round / chunks * turns_per_chunk + *number % turns_per_chunk;
        const Interval all = share_of(sizes.units, chunks, round % chunks);
        const Interval part = share_of(all.size(), pieces, piece % pieces);
        if (part.size() == 0) continue;
        if (first_chunk.size() == 0) first_chunk = all;
        body(Turn{.thread = thread,
                  .chunk = all,
                  .starts_chunk = std::exchange(last_chunk, all) != all,
                  .units = {.begin = all.begin + part.begin, .end = all.begin + part.end},
                  .panel = piece / pieces,
                  .looks_ahead = all == first_chunk || !weights_stay_cached});
      }
    });
  }

  /// The row of `plan`, prefetching as fast as a turn of this grid needs it to.
  MultiplyRow row_for(MultiplyPlan plan, const Target& target) const;

  /// What follows the panel at `weights`: the next one, or the first of the next step.
  Prefetch after(const std::byte* weights, bool ahead) const {
    return {.address = weights + sizes.panel_bytes, .bytes = ahead ? sizes.panel_bytes : 0};
  }
};

/// A product with `arithmetic` cycles, during which `weight_bytes` are prefetched.
Work product_work(double arithmetic, Int weight_bytes, Int parts, const Step& step,
                  const Target& target);

}  // namespace tfc::jit
