#include "kernels/jit/plan/multiplier.hpp"

#include "kernels/jit/plan/isa_traits.hpp"

namespace tfc::jit {

std::optional<Multiplier> Multiplier::of(const Step& step, const Operation& product,
                                         const Isa& isa) {
  Multiplier multiplier{.input = step.input(product, 0).type.dtype,
                        .weights = step.input(product, 1).type.dtype,
                        .has_small_pairs = product.op.sums() == Sums::SmallPairs};
  if (product.op.sums() != Sums::Alike && multiplier.input_bytes() == 1) {
    if (multiplier.input == DType::I8 && !isa.wants_signed_bytes()) return std::nullopt;
    multiplier.step_bytes = bytes_per_step(isa, multiplier.input);
  }
  // Rounded rows are jit.narrow_matmul's alone.
  if (product.op.is<MatMul>() && product.op.as<MatMul>()->row_limit != 0) return std::nullopt;
  const bool exists = product.op.sums() == Sums::Alike
                          ? multiplier.input == DType::F32
                          : multiplier.weight_bytes() <= multiplier.input_bytes();
  return exists ? std::optional(multiplier) : std::nullopt;
}

Vector<Block> Multiplier::panel_blocks(Int made, Int width, Int summed) const {
  Vector<Block> blocks = {{.dim = made, .size = width}};
  if (depth() > 1) blocks.push_back({.dim = summed, .size = depth()});
  return blocks;
}

}  // namespace tfc::jit
