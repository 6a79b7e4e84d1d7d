// Kernels know only fixed sizes, so a step whose sizes vary is judged by a few examples of it.
#pragma once

#include "compiler/fusion/symbolic_step.hpp"
#include "kernels/contract/kernel.hpp"

namespace tfc {

struct Example {
  Step step;
  /// The value that each of the ranged step's varying sizes has in it.
  DimMap<Int> values;
};

/// Some that obey the shape rules, the largest first. None if no such sizes were found.
std::vector<Example> examples_of(const SymbolicStep& ranged);

/// `choices_for` any step. A ranged one gets those for its largest example, less oneDNN's, and each
/// at the geometric mean of its costs in all, so that it is chosen for the whole range.
Vector<Choice> choices_at_all_sizes(const SymbolicStep& step, const Target& target,
                                    Kernels kernels);

}  // namespace tfc
