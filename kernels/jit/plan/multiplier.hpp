// The multiply-add of a product, by the dtypes of its operands. A lane holds one float of the
// input, two bfloat16 or words, or four bytes, and gains their dot product with as many weights.
// Weights that are narrower than the input are widened as they are loaded.
#pragma once

#include <optional>

#include "kernels/contract/step.hpp"
#include "kernels/jit/plan/opcode.hpp"
#include "kernels/machine/target.hpp"

namespace tfc::jit {

struct Multiplier {
  DType input = DType::F32;
  DType weights = DType::F32;
  /// Whether the products of any two adjacent bytes add up to no more than a word holds.
  bool has_small_pairs = false;
  /// The input that one step of depth takes. It is a lane, except for some products of bytes.
  Int step_bytes = sizeof(float);

  /// The multiplier of a product. Nothing if there is none for its dtypes.
  static std::optional<Multiplier> of(const Step& step, const Operation& product, const Isa& isa);

  Int input_bytes() const { return size_of(input); }
  Int weight_bytes() const { return size_of(weights); }
  /// The channels in one step of depth.
  Int depth() const { return step_bytes / input_bytes(); }
  /// Sums are float32 or else int32.
  bool sums_floats() const { return is_float(input); }
  Opcode addition() const { return sums_floats() ? Opcode::kAdd : Opcode::kAddIntegers; }
  /// The blocks of a panel of `width` along dimension `made`, with the channels along `summed`.
  Vector<Block> panel_blocks(Int made, Int width, Int summed) const;
};

inline constexpr Multiplier kWordMultiplier{.input = DType::I16, .weights = DType::I16};

}  // namespace tfc::jit
