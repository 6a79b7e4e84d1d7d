// Quads, with AVX-512 VNNI. A load copies a pixel's 16 channels into each quarter of a register,
// and one masked shuffle spreads them over the lanes. That costs no more than widening them would.

#include <array>

#include "kernels/jit/plan/quad_order.hpp"
#include "kernels/jit/x86/x86_assembler.hpp"

namespace tfc::jit::x86 {
namespace {

Xbyak::Opmask mask_of_byte(Int position) { return Xbyak::Opmask(static_cast<int>(4 + position)); }

}  // namespace

void X86Assembler::begin_quads(Vec control) {
  constexpr std::uint32_t kInEachByte = 0x01010101;
  constexpr std::uint32_t kFirstOfEachLane = 0x11111111;
  Vector<std::uint32_t> channels;
  for (Int lane = 0; lane < lanes(); ++lane) channels.push_back(lane * kInEachByte);
  x_.vmovups(reg(control), ptr[place_in_table(channels)]);
  for (Int position = 0; position < kTapsPerQuad; ++position) {
    const std::uint32_t half = kFirstOfEachLane << position;
    x_.kmovq(mask_of_byte(position), ptr[place_in_table(std::array{half, half})]);
  }
}

void X86Assembler::insert_bytes(Vec quad, Int position, const Address& from, Int count, Vec control,
                                Vec spare) {
  const Ymm pixel = reg(spare);
  if (count == lanes()) {
    x_.vbroadcasti32x4(pixel, ptr[place(from)]);
  } else {
    x_.vmovdqu8(Xmm(pixel.getIdx()) | k1 | T_z, ptr[place(from)]);
    x_.vshufi32x4(pixel, pixel, pixel, 0);
  }
  x_.vpshufb(reg(quad) | mask_of_byte(position), pixel, reg(control));
}

void X86Assembler::rotate_bytes(Vec to, Vec from, Int positions) {
  x_.vprold(reg(to), reg(from), static_cast<std::uint8_t>(8 * positions));
}

void X86Assembler::multiply_add_quads(Vec sum, Vec pixels, Vec taps) {
  x_.vpdpbusd(reg(sum), reg(pixels), reg(taps));
}

}  // namespace tfc::jit::x86
