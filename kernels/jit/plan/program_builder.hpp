// Turns a step's elementwise ops into a program.
#pragma once

#include <optional>

#include "kernels/contract/step.hpp"
#include "kernels/jit/plan/program.hpp"

namespace tfc::jit {

class ProgramBuilder {
 public:
  /// `operands` lists the tensors that programs load or store, and is extended as they need.
  ProgramBuilder(const Step& step, Program& program, Ints& operands)
      : step_(&step), program_(&program), operands_(&operands) {}

  void define(Int tensor, LaneValue value) { values_.insert_or_assign(tensor, value); }
  /// False if an op has no formula, or reads an internal tensor that is not defined.
  [[nodiscard]] bool add(std::span<const Operation> ops);
  /// The defined value of `tensor`, or else what its memory holds.
  LaneValue value(Int tensor);
  void store(Int tensor, LaneValue value);

 private:
  /// Nothing if the op has no formula.
  std::optional<LaneValue> result_of(const Operation& operation);
  Int operand_number(Int tensor);

  const Step* step_;
  Program* program_;
  Ints* operands_;
  Map<Int, LaneValue> values_;
};

}  // namespace tfc::jit
