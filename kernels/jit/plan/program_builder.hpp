// Turns a step's elementwise ops into a program, and says how it reaches its operands.
#pragma once

#include <optional>

#include "kernels/contract/step.hpp"
#include "kernels/copy/loops.hpp"
#include "kernels/jit/plan/program.hpp"
#include "kernels/machine/target.hpp"

namespace tfc::jit {

/// The addresses of a program's operands. Every routine's arguments begin with these.
using Pointers = std::array<std::byte*, kMaxOperands>;

/// The elements from one vector of an operand to the next, along each of a routine's axes.
struct Access {
  /// Depth, row and pixel, as far as the routine has them.
  std::array<Int, 3> strides{};
  Int vector = 0;
  /// One element stands for all lanes.
  bool broadcast = false;
  /// The whole operand's, which tell whether it is worth prefetching.
  Int tensor_bytes = 0;
  DType dtype = DType::F32;

  Int element_bytes() const { return size_of(dtype); }
};

inline Int bytes_in_memory(const Tensor& tensor) {
  return tensor.role == Role::kInternal ? 0 : tensor.type.bytes();
}

inline bool is_far(const Tensor& tensor, const Target& target) {
  return target.is_beyond_l2(bytes_in_memory(tensor));
}

/// How vectors run along dimension `dim` of `tensor`. Nothing if its lanes are not adjacent.
std::optional<Access> access_along(const Tensor& tensor, Int dim, const Isa& isa);

/// Whether lanes can hold the step's dtypes, and 32-bit displacements reach across its tiles.
bool suits_jit(const Step& step);

/// Whether all the operands and results of `anchor` are float32.
bool is_float32(const Step& step, const Operation& anchor);

inline std::byte* as_operand(float* floats) { return reinterpret_cast<std::byte*>(floats); }

class Lowering {
 public:
  /// `operands` lists the tensors that programs load or store, and is extended as they need.
  Lowering(const Step& step, Program& program, Ints& operands)
      : step_(&step), program_(&program), operands_(&operands) {}

  void define(Int tensor, Term value) { values_.insert_or_assign(tensor, value); }
  /// False if an op has no formula, or reads an internal tensor that is not defined.
  [[nodiscard]] bool add(std::span<const Operation> ops);
  /// The defined value of `tensor`, or else what its memory holds.
  Term value(Int tensor);
  void store(Int tensor, Term value);

 private:
  /// Nothing if the op has no formula.
  std::optional<Term> result_of(const Operation& operation);
  Int operand_number(Int tensor);

  const Step* step_;
  Program* program_;
  Ints* operands_;
  Map<Int, Term> values_;
};

/// The elementwise ops that finish a kernel's results while they are in registers, and the store.
struct Epilogue {
  Program program{Isa{}};
  /// The step's tensor for each operand. The first is the stage's result.
  Ints tensors;
  Vector<Access> accesses;

  /// Vectors run along the last dimension. The caller sets the accesses' other strides.
  static std::optional<Epilogue> of(const Step& step, const Stage& stage, const Isa& isa);
  /// Only the store, to rows that are `pitch` apart.
  static Epilogue store_only(Int pitch, const Isa& isa);

  /// The registers that it needs besides the result's own.
  Int spare_registers() const { return program.slot_count() - 1; }
};

}  // namespace tfc::jit
