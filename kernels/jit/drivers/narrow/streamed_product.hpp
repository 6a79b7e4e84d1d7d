// A product of a few rows with strips of narrow weights. It is bound by memory, so each thread
// reads an equal run of the strips, once and in order, and widens them in registers.
#pragma once

#include "kernels/jit/drivers/matmul_plan.hpp"

namespace tfc::jit {

// The plan has strips, and few rows.
Work streamed_work(const MatMulPlan& plan, const Step& step, const Target& target);
Routine streamed_routine(const MatMulPlan& plan, const Step& step, const Target& target);

}  // namespace tfc::jit
