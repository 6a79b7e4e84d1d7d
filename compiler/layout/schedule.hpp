// A graph with every decision made but the addresses: steps in order, with kernels and layouts.
#pragma once

#include "compiler/fusion/bound_step.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// A piece of memory: part of the arena, or one of the caller's inputs and outputs.
struct Storage {
  Space space = Space::Arena;
  Int port = 0;
  Int bytes = 0;
};

/// A value in one layout, in one place.
struct Slot {
  Type type;
  Layout layout;
  Int storage = 0;
  Int offset = 0;  ///< In bytes.
};

/// Slot `result` is `op` of slot `operand`, in the same memory.
struct View {
  Op op;
  Int operand = 0;
  Int result = 0;
};

struct ScheduledStep {
  Step step;
  Choice choice;
  /// For each tensor, its slot or else kNone, and its data if it is a constant.
  Ints slots;
  std::vector<ConstantData> constants;
  /// The slot of the bool without which the step does not run.
  Int guard = kNone;
  std::vector<std::string> sources;
  /// Empty unless the step only changes a layout.
  std::string reorder_reason;
};

struct Schedule {
  std::vector<Storage> storages;
  std::vector<Slot> slots;
  std::vector<View> views;
  std::vector<ScheduledStep> steps;
};

}  // namespace tfc
