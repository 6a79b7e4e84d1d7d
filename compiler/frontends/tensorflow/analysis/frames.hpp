// Finds the loops among a graph's Enter, Merge, Switch, NextIteration and Exit nodes, and an order
// in which everything can be lowered.
#pragma once

#include <map>
#include <vector>

#include "compiler/frontends/tensorflow/analysis/dependencies.hpp"

namespace tfc::tf {

/// What is lowered as a unit within a frame: a node, or a whole loop.
struct FrameMember {
  Int number = 0;
  bool is_loop = false;
};

struct LoopVariable {
  Int enter = 0;
  Int merge = 0;
  Int next = 0;
  /// Whether the body passes it on unchanged.
  bool is_invariant = false;
  /// The integer that the body adds to it, if that is all that it does. Else 0.
  Int increment = 0;
};

struct LoopFrame {
  Ints enters;
  std::vector<LoopVariable> variables;
  /// The LoopCond node.
  Int condition = -1;
  /// From the Merge nodes to the condition, and to the NextIteration nodes.
  std::vector<FrameMember> test;
  std::vector<FrameMember> body;
  /// The variable that each Exit node gives.
  std::map<Int, Int> exits;
};

struct Frames {
  std::vector<FrameMember> top_level;
  std::vector<LoopFrame> loops;
};

/// The frames of the nodes that `outputs` need. It fails on a cycle that is no loop, and on a
/// broken loop.
Frames find_frames(const Dependencies& dependencies, const std::vector<TensorRef>& outputs);

}  // namespace tfc::tf
