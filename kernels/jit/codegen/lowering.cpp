#include "kernels/jit/codegen/lowering.hpp"

#include <algorithm>

#include "kernels/jit/codegen/formulas.hpp"

namespace tfc::jit {

std::optional<Access> access_along(const Tensor& tensor, Int dim, const Isa& isa) {
  const Layout& layout = tensor.layout;
  if (layout.is_blocked()) {
    const bool fits = layout.blocks == std::vector<Block>{{.dim = dim, .size = isa.lanes()}};
    if (!fits || tensor.shape()[dim] == 1) return std::nullopt;
    return Access{.vector = layout.strides[dim], .tensor_bytes = bytes_in_memory(tensor)};
  }
  if (tensor.shape()[dim] == 1) return Access{.broadcast = true};
  if (layout.strides[dim] != 1) return std::nullopt;
  return Access{.vector = isa.lanes(), .tensor_bytes = bytes_in_memory(tensor)};
}

bool suits_jit(const Step& step) {
  constexpr Int kMaxSpan = Int{1} << 28;
  return step.has_one_output() && step.is_all_float32() &&
         std::ranges::all_of(step.tensors, [](const Tensor& tensor) {
           return span_of(tensor.shape(), tensor.layout) < kMaxSpan;
         });
}

bool Lowering::add(std::span<const Operation> ops) {
  for (const Operation& operation : ops) {
    const DType result = step_->output(operation).type.dtype;
    if (result != DType::F32 && result != DType::Bool) return false;
    std::vector<Term> operands;
    for (const Int input : operation.inputs) {
      if (step_->tensors[input].role == Role::kInternal && !values_.contains(input)) return false;
      operands.push_back(value(input));
    }
    const DType dtype = step_->tensors[operation.inputs.back()].type.dtype;
    const std::optional<Term> term = formula(*operation.op.as<Elementwise>(), dtype, operands);
    if (!term) return false;
    define(operation.outputs[0], *term);
  }
  // Two are left for the result and for a kernel's own operand.
  return std::ssize(*operands_) <= kMaxOperands - 2;
}

Term Lowering::value(Int tensor) {
  if (!values_.contains(tensor))
    define(tensor, program_->add(Opcode::kLoad, {}, operand_number(tensor)));
  return values_.at(tensor);
}

void Lowering::store(Int tensor, Term value) {
  program_->add(Opcode::kStore, {value}, operand_number(tensor));
}

Int Lowering::operand_number(Int tensor) {
  if (!std::ranges::contains(*operands_, tensor)) operands_->push_back(tensor);
  return std::ranges::find(*operands_, tensor) - operands_->begin();
}

std::optional<Epilogue> Epilogue::of(const Step& step, const Stage& stage, const Isa& isa) {
  const Type& type = step.output(*stage.anchor).type;
  if (stage.anchor->outputs.size() != 1 || step.tensors[stage.result()].type != type)
    return std::nullopt;
  Epilogue epilogue{.program = Program(isa), .tensors = {stage.result()}};
  Lowering lowering(step, epilogue.program, epilogue.tensors);
  lowering.define(stage.anchor->outputs[0], epilogue.program.add(Opcode::kGiven, {}));
  if (!lowering.add(stage.epilogue) || epilogue.program.slot_count() > isa.registers / 2)
    return std::nullopt;
  lowering.store(stage.result(), lowering.value(stage.result()));
  for (const Int tensor : epilogue.tensors) {
    const std::optional<Access> access = access_along(step.tensors[tensor], type.rank() - 1, isa);
    if (!access) return std::nullopt;
    epilogue.accesses.push_back(*access);
  }
  return epilogue;
}

Epilogue Epilogue::store_only(Int pitch, const Isa& isa) {
  Epilogue epilogue{.accesses = {{.strides = {0, 0, pitch}, .vector = isa.lanes()}}};
  epilogue.program.add(Opcode::kStore, {epilogue.program.add(Opcode::kGiven, {})});
  return epilogue;
}

}  // namespace tfc::jit
