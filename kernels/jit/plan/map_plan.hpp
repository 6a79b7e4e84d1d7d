// Programs that sweep along rows of adjacent elements, and what they cost.
#pragma once

#include <optional>

#include "kernels/jit/plan/access.hpp"
#include "kernels/jit/plan/program.hpp"

namespace tfc::jit {

/// Sweeps of a row fold into these registers, and later ones read them as pinned.
inline constexpr Int kStatisticRegisters = 2;

struct Sweep {
  Program program;
  /// Runs once after the sweep. It is given the folded statistic, and folds it back or stores it.
  std::optional<Program> finish;

  /// The instruction that ends `program`, if that is a fold.
  const Instruction* fold() const;
};

struct MapPlan {
  Int columns = 1;
  Vector<Sweep> sweeps;
  /// The pixel stride leads from one row to the next.
  Vector<Access> accesses;

  bool fits(const Isa& isa) const;
  double cycles_per_row(const Target& target) const;
};

}  // namespace tfc::jit
