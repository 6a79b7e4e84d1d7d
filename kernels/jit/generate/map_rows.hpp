// The code that sweeps programs along rows of adjacent elements.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/plan/map_plan.hpp"

namespace tfc::jit {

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

}  // namespace tfc::jit
