// Programs that sweep along rows of adjacent elements.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/plan/program_builder.hpp"

namespace tfc::jit {

/// Sweeps of a row fold into these registers, and later ones read them as pinned.
inline constexpr Int kStatisticRegisters = 2;

struct Sweep {
  Program program;
  /// Runs once on the statistic that `program` folded, which it is given and folds back or stores.
  std::optional<Program> finish;
};

struct MapPlan {
  Int columns = 1;
  Vector<Sweep> sweeps;
  /// The pixel stride leads from one row to the next.
  Vector<Access> accesses;

  bool fits(const Isa& isa) const;
  double cycles_per_row(const Target& target) const;
};

class MapRows {
 public:
  MapRows(const MapPlan& plan, const Target& target);

  void run(const Pointers& operands, Int rows) const {
    Arguments arguments{.operands = operands, .rows = rows, .blocks = {}};
    code_.entry(&arguments);
  }

 private:
  struct Arguments {
    Pointers operands;
    Int rows;
    /// A vector in which a long sum keeps the total of its finished blocks.
    std::array<float, 16> blocks;
  };
  Code code_;
};

/// The accesses of a sheet's operands, if each is adjacent or broadcast.
std::optional<Vector<Access>> accesses_of(const Loop& rows, const Loop& columns, const Step& step,
                                          const Ints& tensors, const Isa& isa);

}  // namespace tfc::jit
