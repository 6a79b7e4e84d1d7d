// The cost model's shared terms. Costs are cycles, estimated from shapes and the CPU alone.
#pragma once

#include "kernels/contract/step.hpp"
#include "kernels/machine/target.hpp"

namespace tfc {

/// What a step would take one thread, and into how many parts it divides.
struct Work {
  double cycles = 0;
  Int parts = kMaxElements;
  /// What it fetches from main memory, whose bandwidth all threads share.
  Int memory_bytes = 0;

  /// More threads than this would cost more than they save.
  Int most_threads() const;
  /// The cycles from start to finish, on as many of the target's threads as pay.
  double cost(const Target& target) const;
};

/// To pack an element of a computed weight.
inline constexpr double kCyclesPerStagedElement = 1;

/// Cycles to start and join `threads` that are awake, and to move a small step's data to them.
double team_cycles(Int threads);

/// The least cycles in which any number of threads fetch `bytes` from main memory.
double shared_memory_cycles(Int bytes);

/// Cycles for one thread to fetch `bytes` from L3, or from the caches of the other threads.
double far_cycles(Int bytes);

inline double step_cost(double cycles, const Target& target) { return Work{cycles}.cost(target); }

/// Cycles for multiply-adds of whole vectors, at the CPU's peak.
inline double fma_cycles(double fmas, const Target& target) { return fmas / target.fmas_per_cycle; }

/// Cycles to read or write a tensor of `bytes` that a neighbouring step also touches.
double activation_cycles(Int bytes, const Target& target);

/// `activation_cycles` of all the step's inputs and outputs.
double activation_cycles(const Step& step, const Target& target);

/// Cycles to fetch weights, which the rest of the model has pushed out of the caches.
double weight_cycles(Int bytes);

/// `weight_cycles` of all the step's constants, in their plain size.
double weight_cycles(const Step& step);

}  // namespace tfc
