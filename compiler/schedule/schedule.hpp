// A graph with every decision made but the addresses: steps in order, with kernels and layouts.
#pragma once

#include "compiler/fusion/bound_step.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// A piece of memory: part of the arena, or an input, an output or a state variable of the graph.
/// A variable's port is its place among all the graph's inputs.
struct Storage {
  Space space = Space::Arena;
  Int port = 0;
  Int bytes = 0;
};

/// What a tensor spans at its greatest sizes.
Int most_bytes(const SymbolicType& type, const SymbolicLayout& layout);

/// A value in one layout, in one place.
struct Slot {
  SymbolicType type;
  SymbolicLayout layout;
  Int storage = 0;
  Int offset = 0;  ///< In bytes.
};

/// Slot `result` is `op` of the slots `operands`, in the same memory: a Reshape, a Transpose, a
/// Slice or a Concat.
struct View {
  Op op;
  /// A concat has kNone for each part that a step still copies.
  Ints operands;
  Int result = 0;
  /// Of a concat's parts.
  std::vector<Dims> shapes;
};

/// The slot of each of a graph's inputs and outputs, state variables included.
struct Boundary {
  Ints inputs;
  /// Until the state is committed, a variable has the slot of its new value, or kNone for a
  /// constant.
  Ints outputs;
};

/// A loop that has been expanded is its body's steps between two marks, which run nothing.
enum class LoopMark : std::uint8_t { kNone, kBegin, kEnd };

struct ScheduledStep {
  SymbolicStep step;
  Choice choice;
  /// For each tensor, its slot or else kNone, and its data if it is a constant.
  Ints slots;
  std::vector<ConstantData> constants;
  /// The slot of the bool without which the step does not run.
  Int guard = kNone;
  /// The graph's values that the tensors and the guard stand for, which the verifier looks for.
  ValueIds values;
  ValueId guard_value = kNone;
  std::vector<std::string> sources;
  /// Empty unless the step only changes a layout.
  std::string reorder_reason;
  /// Of a loop, and once that is expanded, of its first mark.
  std::shared_ptr<const Graph> body;
  Boundary body_boundary;
  /// A mark's first slot is the condition, and the others must last until the loop ends. Its values
  /// are those before the first iteration, or after the last.
  LoopMark mark = LoopMark::kNone;
};

struct Schedule {
  std::vector<Storage> storages;
  std::vector<Slot> slots;
  std::vector<View> views;
  std::vector<ScheduledStep> steps;
  Boundary boundary;

  /// A slot with a storage of its own in the arena.
  Int add_slot(const SymbolicType& type, const SymbolicLayout& layout);
  /// Adds a step that copies `value` from slot `from`, or if that is kNone `constant`, to slot
  /// `to`.
  ScheduledStep& add_copy(ValueId value, Int from, const ConstantData& constant, Int to);
  /// Whether the step reads or writes the storage, if only as its guard.
  bool touches(const ScheduledStep& step, Int storage) const;
  /// Whether the step's result may lie in the storage of one of its inputs, in the same place.
  bool may_overwrite(const ScheduledStep& step, Int storage) const;
};

}  // namespace tfc
