// The multiply-add of a product, by the dtypes of its operands. A lane holds one float of the
// input, two bfloat16 or words, or four bytes, and gains their dot product with as many weights.
#pragma once

#include <optional>
#include <span>

#include "kernels/contract/step.hpp"
#include "kernels/jit/x86/xbyak.hpp"
#include "kernels/machine/target.hpp"

namespace tfc::jit {

class Assembler;

/// Where the instruction set has no dot product, it is spelled in other instructions, which give
/// the same bits.
struct Multiplier {
  DType input = DType::F32;
  DType weights = DType::F32;
  bool has_small_pairs = false;

  /// Of a product. Nothing if there is none for its dtypes.
  static std::optional<Multiplier> of(const Step& step, const Operation& product);

  Int input_bytes() const { return size_of(input); }
  Int weight_bytes() const { return size_of(weights); }
  /// The channels in a lane.
  Int depth() const { return Int{sizeof(float)} / input_bytes(); }
  bool sums_floats() const { return is_float(input); }
  /// The blocks of a panel of `width` along dimension `made`, with the channels along `summed`.
  Vector<Block> panel_blocks(Int made, Int width, Int summed) const;

  /// How many it needs besides its operands.
  Int spare_registers(const Isa& isa) const;
  /// The time of one, in multiply-adds of float32 vectors.
  double cost(const Isa& isa) const;

  // The spare registers are those from `spare` on.
  void emit_setup(Assembler& a, Int spare) const;
  void emit_weights(Assembler& a, const Xbyak::Ymm& to, const Xbyak::RegExp& from) const;
  /// Fills each lane from `channels` values of the input, and reads no more. Overwrites rax.
  void emit_input(Assembler& a, const Xbyak::Ymm& to, const Xbyak::RegExp& from,
                  Int channels) const;
  void emit(Assembler& a, const Xbyak::Ymm& sum, const Xbyak::Ymm& x, const Xbyak::Ymm& w,
            Int spare) const;
  /// The same for each of a row of sums and its vector of weights. It may overwrite `x`.
  void emit_each(Assembler& a, std::span<const Xbyak::Ymm> sums, const Xbyak::Ymm& x,
                 std::span<const Xbyak::Ymm> w, Int spare) const;
  void emit_sum(Assembler& a, const Xbyak::Ymm& sum, const Xbyak::Ymm& term) const;

 private:
  bool has_instruction(const Isa& isa) const;
};

inline constexpr Multiplier kWordMultiplier{.input = DType::I16, .weights = DType::I16};

}  // namespace tfc::jit
