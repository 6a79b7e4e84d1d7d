// Quads, with NEON's dot products. A lookup in a table spreads a pixel's four channels over the
// lanes.

#include "kernels/jit/arm64/arm64_assembler.hpp"
#include "kernels/jit/plan/quad_order.hpp"

namespace tfc::jit::arm64 {

/// A control for each position. The lookup leaves a byte whose index is out of range.
void Arm64Assembler::begin_quads(Vec control) {
  for (Int position = 0; position < kTapsPerQuad; ++position) {
    const auto shift = static_cast<std::uint32_t>(8 * position);
    Words indices{};
    for (std::uint32_t lane = 0; lane < indices.size(); ++lane)
      indices[lane] = ~(0xFFU << shift) | lane << shift;
    load_vector(Vec(control.number + position), place_in_table(indices));
  }
}

void Arm64Assembler::insert_bytes(Vec quad, Int position, const Address& from, Int count,
                                  Vec control, Vec spare) {
  transfer_packed(Way::kLoad, reg(spare), from, count);
  emit("tbx.16b", {reg(quad), reg(spare), reg(Vec(control.number + position))});
}

void Arm64Assembler::rotate_bytes(Vec to, Vec from, Int positions) {
  const Int rotated = to == from ? kPassing : reg(to);
  emit("shl.4s", {rotated, reg(from)}, 8 * positions);
  emit("sri.4s", {rotated, reg(from)}, 8 * (kTapsPerQuad - positions));
  move(reg(to), rotated);
}

void Arm64Assembler::multiply_add_quads(Vec sum, Vec pixels, Vec taps) {
  emit("sdot.4s", {reg(sum), reg(pixels), reg(taps)});
}

}  // namespace tfc::jit::arm64
