#include "kernels/jit/plan/epilogue.hpp"

#include "kernels/jit/plan/isa_traits.hpp"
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

Epilogue Epilogue::starting_from_bias(bool sums_floats, const Target& target) const {
  if (traits_of(target.isa).has_memory_operands || (sums_floats && target.sums_in_order))
    return *this;
  Epilogue shorter = *this;
  shorter.start =
      shorter.program.take_first_addend(sums_floats ? Opcode::kAdd : Opcode::kAddIntegers);
  if (!shorter.start) return *this;
  const Access& bias = accesses[*shorter.start];
  return !bias.broadcast && bias.strides[2] == 0 ? shorter : *this;
}

Int Epilogue::spare_registers() const {
  // A long formula loads its constants once for each group of sites, so the groups must be large.
  constexpr Int kLongProgram = 18;
  constexpr Int kForLargeGroups = 10;
  const bool wants_large_groups = !traits_of(program.isa()).has_memory_operands &&
                                  std::ssize(program.instructions()) >= kLongProgram;
  return std::max(program.slot_count() - 1, wants_large_groups ? kForLargeGroups : 0);
}

}  // namespace tfc::jit
