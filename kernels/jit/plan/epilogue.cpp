#include "kernels/jit/plan/epilogue.hpp"

#include "kernels/jit/plan/program_builder.hpp"

namespace tfc::jit {

std::optional<Epilogue> Epilogue::of(const Step& step, const Stage& stage, const Isa& isa) {
  const Type& type = step.output(*stage.anchor).type;
  if (stage.anchor->outputs.size() != 1 || step.tensors[stage.result()].shape() != type.shape)
    return std::nullopt;
  Epilogue epilogue{.program = Program(isa), .tensors = {stage.result()}};
  ProgramBuilder builder(step, epilogue.program, epilogue.tensors);
  builder.define(stage.anchor->outputs[0], epilogue.program.add(Opcode::kGiven, {}));
  if (!builder.add(stage.epilogue) || epilogue.program.slot_count() > isa.registers / 2)
    return std::nullopt;
  builder.store(stage.result(), builder.value(stage.result()));
  for (const Int tensor : epilogue.tensors) {
    const std::optional<Access> access = access_along(step.tensors[tensor], type.rank() - 1, isa);
    if (!access) return std::nullopt;
    epilogue.accesses.push_back(*access);
  }
  return epilogue;
}

Epilogue Epilogue::store_only(Int pitch, const Isa& isa) {
  Epilogue epilogue{.program = Program(isa),
                    .accesses = {{.strides = {0, 0, pitch}, .vector = isa.lanes()}}};
  epilogue.program.add(Opcode::kStore, {epilogue.program.add(Opcode::kGiven, {})});
  return epilogue;
}

}  // namespace tfc::jit
