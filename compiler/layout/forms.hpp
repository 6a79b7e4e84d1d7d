// Which layouts are worth considering for each value.
#pragma once

#include "compiler/fusion/bound_step.hpp"

namespace tfc {

/// A layout apart from any shape, so that the tensors of one step can share it.
struct Form {
  Ints order;
  Vector<Block> blocks;

  /// The layout has no blocks where they would only add padding.
  SymbolicLayout layout_for(const Dims& shape) const;
};

/// The inputs and outputs of a step, in groups that take one form together.
std::vector<Ints> linked_tensors(const SymbolicStep& step);

/// The images that a step's convolutions and poolings read and write.
Ints window_images(const SymbolicStep& step);

/// The layout of a view's result, given its operand's.
std::optional<SymbolicLayout> viewed_layout(const Op& view, const Dims& operand,
                                            const SymbolicLayout& layout);
/// The layout of a view's operand, given its result's.
std::optional<SymbolicLayout> unviewed_layout(const Op& view, const Dims& operand,
                                              const SymbolicLayout& layout);

/// For each value, the plain form, and then those that reach it from its neighbours: permuted forms
/// from Transposes, and the channel-blocked one from convolutions and poolings.
std::vector<std::vector<Form>> candidate_forms(const Graph& graph,
                                               const std::vector<BoundStep>& steps,
                                               const CompileOptions& options);

}  // namespace tfc
