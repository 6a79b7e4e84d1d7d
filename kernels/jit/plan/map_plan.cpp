#include "kernels/jit/plan/map_plan.hpp"

#include <algorithm>

#include "kernels/contract/cost.hpp"

namespace tfc::jit {

const Instruction* Sweep::fold() const {
  const Instruction& last = program.instructions().back();
  return is_fold(last.opcode) ? &last : nullptr;
}

bool MapPlan::fits(const Isa& isa) const {
  return std::ranges::all_of(sweeps, [&](const Sweep& sweep) {
    return sweep.program.slot_count() <= isa.registers - kStatisticRegisters;
  });
}

double MapPlan::cycles_per_row(const Target& target) const {
  constexpr double kCyclesPerSweep = 3;
  constexpr double kCyclesPerFold = 20;
  const auto vectors = static_cast<double>(ceil_div(columns, target.lanes()));
  double cycles = 0;
  for (const Sweep& sweep : sweeps) {
    cycles += fma_cycles(vectors * sweep.program.cycles(), target) +
              (sweep.fold() != nullptr ? kCyclesPerFold : kCyclesPerSweep);
  }
  return cycles;
}

}  // namespace tfc::jit
