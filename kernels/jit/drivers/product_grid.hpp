// The order in which threads go through a product, so that its operands come from the caches.
#pragma once

#include <utility>

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/jit/generate/multiply_row.hpp"

namespace tfc::jit {

/// Pixels that share one pass over weights which lie in L2.
inline constexpr Int kPixelsPerChunk = 48;

/// Calls `body(row, columns)` for the part of `cells` in each row, where rows have `width` cells.
template <class Body>
void for_each_row_of(Interval cells, Int width, const Body& body) {
  for (Int row = cells.begin / width; cells.size() > 0 && row * width < cells.end; ++row) {
    body(row, Interval{.begin = std::max<Int>(cells.begin - row * width, 0),
                       .end = std::min(cells.end - row * width, width)});
  }
}

/// A product is a grid of units (runs of pixels) by panels (of weights). The panels are dealt out
/// in equal shares, which may begin and end within a panel, and the threads of one share divide the
/// units. A thread takes a chunk of units through its panels, and then the next chunk.
struct ProductGrid {
  struct Sizes {
    Int units = 1;
    Int unit_bytes = 0;  ///< The size of the input that one unit reads.
    Int panels = 1;
    Int panel_bytes = 0;
    /// The fewest units that make up for reading all weights once more from L2.
    Int least_chunk = 1;
    /// The units of a chunk if the weights outgrow L2. 0 for as many as fill half of it.
    Int far_chunk = 0;
    /// What the units take on one thread through all panels.
    double cycles = 0;
    /// What making the input of all units takes. Each share of the panels does it again.
    double input_cycles = 0;
  };

  Sizes sizes;
  Int threads = 1;
  Int shares = 1;
  /// The most units in a chunk.
  Int chunk = 1;
  Int chunks = 1;
  /// The most panels that a share touches.
  Int turns_per_chunk = 1;
  bool weights_stay_cached = false;
  /// Of the slowest thread, with the fetching of its operands.
  double cycles = 0;

  /// Takes the number of shares that costs least on the target's threads.
  ProductGrid(const Sizes& product, const Target& target);

  /// What a thread does in one go: some units by one panel.
  struct Turn {
    Int thread = 0;
    /// All units of the turn's chunk, and whether this thread has just turned to it.
    Interval chunk;
    bool starts_chunk = false;
    Interval units;
    Int panel = 0;
    /// Whether the weights are yet to come from beyond L2.
    bool is_cold = false;
    /// Whether the panel after this one is worth prefetching.
    bool looks_ahead = false;
  };

  /// Calls `body(turn)` for every turn, on all threads.
  template <class Body>
  void run(const Call& call, const Body& body) const {
    if (threads == 1 && chunks == 1) return run_one_chunk(body);
    const Int turns = shares * chunks * turns_per_chunk;
    parallel_queue(call, threads, turns, 1, [&](WorkQueue& queue, Int thread) {
      Interval first_chunk;
      Interval last_chunk;
      while (const std::optional<Int> number = queue.next(thread)) {
        Turn turn = turn_at(*number);
        if (turn.units.size() == 0) continue;
        if (first_chunk.size() == 0) first_chunk = turn.chunk;
        turn.thread = thread;
        turn.starts_chunk = std::exchange(last_chunk, turn.chunk) != turn.chunk;
        turn.is_cold = turn.chunk == first_chunk || !weights_stay_cached;
        turn.looks_ahead = turn.looks_ahead && turn.is_cold;
        body(turn);
      }
    });
  }

  /// The row of `plan`, prefetching as fast as a turn of this grid needs it to.
  MultiplyRow row_for(MultiplyPlan plan, const Target& target) const;

  /// What follows the panel at `weights`: the next one, or the first of the next step.
  Prefetch after(const std::byte* weights, bool ahead) const {
    return {.address = weights + sizes.panel_bytes, .bytes = ahead ? sizes.panel_bytes : 0};
  }

 private:
  ProductGrid(const Sizes& product, const Target& target, Int share_count);

  /// A small product would take longer to number its turns than to do them.
  template <class Body>
  void run_one_chunk(const Body& body) const {
    const Interval all{.end = sizes.units};
    for (Int panel = 0; panel < sizes.panels; ++panel) {
      body(Turn{.chunk = all,
                .starts_chunk = panel == 0,
                .units = all,
                .panel = panel,
                .is_cold = true,
                .looks_ahead = true});
    }
  }

  /// All of a turn that does not depend on the thread. It may have no units.
  Turn turn_at(Int number) const;
};

/// A product with `arithmetic` cycles, during which `weight_bytes` are prefetched.
Work product_work(double arithmetic, Int weight_bytes, Int parts, const Step& step,
                  const Target& target);

}  // namespace tfc::jit
