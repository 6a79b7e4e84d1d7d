#include "kernels/jit/plan/program_builder.hpp"

#include <algorithm>

#include "kernels/jit/plan/dtypes.hpp"
#include "kernels/jit/plan/formulas.hpp"

namespace tfc::jit {

namespace {

/// A tile spans some pixels of a few rows, so a huge tensor must have its channels last.
bool is_within_reach(const Tensor& tensor) {
  constexpr Int kMostElements = Int{1} << 28;
  constexpr Int kLongestStride = Int{1} << 23;
  if (span_of(tensor.shape(), tensor.layout) < kMostElements) return true;
  const Ints& strides = tensor.layout.strides;
  const auto within_image = std::span(strides).subspan(strides.size() >= 3 ? 1 : 0);
  return !tensor.layout.is_blocked() && strides.back() <= 1 &&
         std::ranges::max(within_image) < kLongestStride;
}

}  // namespace

std::optional<Access> access_along(const Tensor& tensor, Int dim, const Isa& isa) {
  const Layout& layout = tensor.layout;
  Access access{.tensor_bytes = bytes_in_memory(tensor), .dtype = tensor.type.dtype};
  if (layout.is_blocked()) {
    const bool fits = layout.blocks == Vector<Block>{{.dim = dim, .size = isa.lanes()}};
    if (!fits || tensor.shape()[dim] == 1) return std::nullopt;
    access.vector = layout.strides[dim];
  } else if (tensor.shape()[dim] == 1) {
    return Access{.broadcast = true, .dtype = access.dtype};
  } else {
    if (layout.strides[dim] != 1) return std::nullopt;
    access.vector = isa.lanes();
  }
  return access;
}

bool suits_jit(const Step& step) {
  return step.has_one_output() && !step.has_empty_tensor() &&
         std::ranges::all_of(step.tensors, [](const Tensor& tensor) {
           return fits_a_lane(tensor.type.dtype) &&
                  (tensor.role == Role::kInternal || is_within_reach(tensor));
         });
}

bool is_float32(const Step& step, const Operation& anchor) {
  const auto is_float = [&](Int tensor) { return step.tensors[tensor].type.dtype == DType::F32; };
  return std::ranges::all_of(anchor.inputs, is_float) &&
         std::ranges::all_of(anchor.outputs, is_float);
}

bool Lowering::add(std::span<const Operation> ops) {
  for (const Operation& operation : ops) {
    for (const Int input : operation.inputs) {
      if (step_->tensors[input].role == Role::kInternal && !values_.contains(input)) return false;
    }
    const std::optional<Term> term = result_of(operation);
    if (!term) return false;
    define(operation.outputs[0], *term);
  }
  // Two are left for the result and for a kernel's own operand.
  return std::ssize(*operands_) <= kMaxOperands - 2;
}

std::optional<Term> Lowering::result_of(const Operation& operation) {
  if (operation.op.is(Function::CheckFinite)) {
    // FlaggedStep has added the second operand.
    const Term checked = value(operation.inputs[0]);
    program_->add(Opcode::kFlagUnlessFinite, {checked}, operand_number(operation.inputs.at(1)));
    return checked;
  }
  Vector<Term> operands;
  for (const Int input : operation.inputs) operands.push_back(value(input));
  const DType dtype = step_->tensors[operation.inputs.back()].type.dtype;
  return formula(*operation.op.as<Elementwise>(), dtype, operands);
}

Term Lowering::value(Int tensor) {
  if (!values_.contains(tensor)) {
    define(tensor, after_loading(program_->add(Opcode::kLoad, {}, operand_number(tensor)),
                                 step_->tensors[tensor].type.dtype));
  }
  return values_.at(tensor);
}

void Lowering::store(Int tensor, Term value) {
  const DType dtype = step_->tensors[tensor].type.dtype;
  // AVX2 stores a negative integer as the byte 0.
  if (dtype == DType::U8 && !program_->isa().has(Feature::kAvx512))
    value = program_->without_floor_of_zero(value);
  program_->add(Opcode::kStore, {before_storing(value, dtype)}, operand_number(tensor));
}

Int Lowering::operand_number(Int tensor) {
  if (!std::ranges::contains(*operands_, tensor)) operands_->push_back(tensor);
  return std::ranges::find(*operands_, tensor) - operands_->begin();
}

std::optional<Epilogue> Epilogue::of(const Step& step, const Stage& stage, const Isa& isa) {
  const Type& type = step.output(*stage.anchor).type;
  if (stage.anchor->outputs.size() != 1 || step.tensors[stage.result()].shape() != type.shape)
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
