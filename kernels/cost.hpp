// The cost model's shared terms. Costs are cycles, estimated from shapes and the CPU alone.
#pragma once

#include "kernels/step.hpp"
#include "kernels/target.hpp"

namespace tfc {

/// One thread or all of them: a team of another size would make OpenMP rebuild its pool.
Int threads_for(double cycles, const Target& target);

/// The cost of a step that would take one thread `cycles`, and that divides into `parts`.
double step_cost(double cycles, const Target& target, Int parts = kMaxElements);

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
