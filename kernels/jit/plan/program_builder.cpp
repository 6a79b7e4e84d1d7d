#include "kernels/jit/plan/program_builder.hpp"

#include <algorithm>
#include <cstdint>

#include "kernels/copy/loops.hpp"
#include "kernels/jit/plan/dtypes.hpp"
#include "kernels/jit/plan/formulas.hpp"

namespace tfc::jit {

bool ProgramBuilder::add(std::span<const Operation> ops) {
  for (const Operation& operation : ops) {
    for (const Int input : operation.inputs) {
      if (step_->tensors[input].role == Role::kInternal && !values_.contains(input)) return false;
    }
    const std::optional<LaneValue> result = result_of(operation);
    if (!result) return false;
    define(operation.outputs[0], *result);
  }
  // Two are left for the result and for a kernel's own operand.
  return std::ssize(*operands_) <= kMaxOperands - 2;
}

std::optional<LaneValue> ProgramBuilder::result_of(const Operation& operation) {
  if (operation.op.is(Function::CheckFinite)) {
    // FlaggedStep has added the second operand.
    const LaneValue checked = value(operation.inputs[0]);
    program_->add(Opcode::kFlagUnlessFinite, {checked}, operand_number(operation.inputs.at(1)));
    return checked;
  }
  Vector<LaneValue> operands;
  for (const Int input : operation.inputs) operands.push_back(value(input));
  const DType dtype = step_->tensors[operation.inputs.back()].type.dtype;
  return formula(*operation.op.as<Elementwise>(), dtype, operands);
}

LaneValue ProgramBuilder::value(Int tensor) {
  if (!values_.contains(tensor)) {
    define(tensor, after_loading(program_->add(Opcode::kLoad, {}, operand_number(tensor)),
                                 step_->tensors[tensor].type.dtype));
  }
  return values_.at(tensor);
}

void ProgramBuilder::store(Int tensor, LaneValue value) {
  const DType dtype = step_->tensors[tensor].type.dtype;
  if (dtype == DType::U8) value = program_->without_clamp(value, 0, UINT8_MAX);
  if (dtype == DType::I8 && program_->isa().wants_signed_bytes())
    value = program_->without_clamp(value, INT8_MIN, INT8_MAX);
  if (size_of(dtype) == 1) {
    if (const auto words = program_->without_last(Opcode::kLowWord, value)) {
      program_->add(Opcode::kStoreLowWords, {*words}, operand_number(tensor));
      return;
    }
  }
  if (dtype == DType::BF16) {
    if (const auto unrounded = program_->without_last(Opcode::kRoundToBfloat16, value)) {
      program_->add(Opcode::kStoreAsBfloat16, {*unrounded}, operand_number(tensor));
      return;
    }
  }
  program_->add(Opcode::kStore, {before_storing(value, dtype)}, operand_number(tensor));
}

Int ProgramBuilder::operand_number(Int tensor) {
  if (!std::ranges::contains(*operands_, tensor)) operands_->push_back(tensor);
  return std::ranges::find(*operands_, tensor) - operands_->begin();
}

}  // namespace tfc::jit
