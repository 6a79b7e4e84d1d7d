// Some nodes of a graph as one step, and the kernels that may run it.
#pragma once

#include "compiler/contract/options.hpp"
#include "compiler/fusion/symbolic_step.hpp"
#include "compiler/ir/graph.hpp"
#include "kernels/contract/kernel.hpp"

namespace tfc {

/// Some of a graph's nodes as a step, in plain layouts.
struct BoundStep {
  SymbolicStep step;
  /// The graph's value for each of the step's tensors.
  ValueIds values;
  Origin origin;
  /// Of a loop, which is always a step of its own.
  std::shared_ptr<const Graph> body;

  /// `nodes` are in an order in which they can run, and have one guard.
  BoundStep(const Graph& graph, const NodeIds& nodes);

  /// A view is a step only in that it ties two layouts together. A Reshape is a copy instead if
  /// only a run can tell that its counts agree, and if it gives a constant a shape that varies.
  bool is_view() const {
    return step.ops[0].op.is_view() && step.tensors[0].role != Role::kConstant &&
           step.tensors[0].type.count() == step.tensors[1].type.count();
  }
};

/// The factor on a kernel's costs that stands for the user's policy on oneDNN.
double handicap_of(const Kernel& kernel, const CompileOptions& options);

/// The choices for a step among the kernels that the options allow, with their handicaps. The best
/// is first, and the portable kernel's is last.
Vector<Choice> allowed_choices(const SymbolicStep& step, const CompileOptions& options);

}  // namespace tfc
