#include "kernels/jit/codegen/assembler.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "kernels/host.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {

Assembler::Assembler(const Target& target, Int channels)
    : Xbyak::CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow),
      target_(target),
      partial_lanes_(channels % target.lanes()) {
  setDefaultJmpNEAR(true);
}

Code Assembler::generate(const Target& target, Int channels,
                         const std::function<void(Assembler&)>& body) {
  auto code = std::make_shared<Assembler>(target, channels);
  Assembler& a = *code;
  const std::array saved = {a.rbx, a.rbp, a.r12, a.r13, a.r14, a.r15};
  Xbyak::Label table;
  for (const Xbyak::Reg64& reg : saved) a.push(reg);
  a.lea(a.r15, a.ptr[a.rip + table]);
  if (a.is_avx512()) {
    a.mov(a.eax, (1U << a.partial_lanes_) - 1);
    a.kmovw(a.k1, a.eax);
  }
  body(a);
  for (const Xbyak::Reg64& reg : std::views::reverse(saved)) a.pop(reg);
  a.vzeroupper();
  a.ret();

  // The table starts with AVX2's mask of a partial vector.
  while (a.getSize() % kAlignment != 0) a.db(0);
  a.L(table);
  for (Int lane = 0; lane < a.lanes(); ++lane) a.dd(lane < a.partial_lanes_ ? ~0U : 0U);
  for (const std::uint32_t bits : a.constants_) {
    for (Int lane = 0; lane < a.lanes_of_constant(); ++lane) a.dd(bits);
  }
  try {
    a.readyRE();
  } catch (const Xbyak::Error& error) {
    if (error == Xbyak::ERR_CANT_PROTECT) require_executable_memory();
    throw;
  }
  return {.entry = a.getCode<void (*)(void*)>(), .memory = code};
}

Xbyak::Ymm Assembler::vector(Int index) const {
  const auto number = static_cast<int>(index);
  return is_avx512() ? Xbyak::Ymm(number, Xbyak::Operand::ZMM, 512) : Xbyak::Ymm(number);
}

Xbyak::RegExp Assembler::address_of(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const Int index = std::ranges::find(constants_, bits) - constants_.begin();
  if (index == std::ssize(constants_)) constants_.push_back(bits);
  return at(r15, lanes() + index * lanes_of_constant());
}

Xbyak::Address Assembler::constant(float value) {
  return (is_avx512() ? ptr_b : ptr)[address_of(value)];
}

void Assembler::set(const Xbyak::Ymm& to, float value) {
  return std::bit_cast<std::uint32_t>(value) == 0 ? zero(to)
                                                  : vbroadcastss(to, ptr[address_of(value)]);
}

void Assembler::load(const Xbyak::Ymm& to, const Xbyak::RegExp& from, bool partial) {
  if (!partial) {
    vmovups(to, ptr[from]);
  } else if (is_avx512()) {
    vmovups(to | k1 | T_z, ptr[from]);
  } else {
    vmovups(to, partial_mask());
    vmaskmovps(to, to, ptr[from]);
  }
}

void Assembler::store(const Xbyak::RegExp& to, const Xbyak::Ymm& from, bool partial,
                      const Xbyak::Ymm& spare) {
  if (!partial) {
    vmovups(ptr[to], from);
  } else if (partial_lanes_ == 1) {
    vmovss(ptr[to], Xbyak::Xmm(from.getIdx()));
  } else if (partial_lanes_ == 4) {
    vmovups(ptr[to], Xbyak::Xmm(from.getIdx()));
  } else if (partial_lanes_ == 8) {
    vmovups(ptr[to], Xbyak::Ymm(from.getIdx()));
  } else if (is_avx512()) {
    vmovups(ptr[to] | k1, from);
  } else {
    vmovups(spare, partial_mask());
    vmaskmovps(ptr[to], spare, from);
  }
}

void Assembler::keep_partial(const Xbyak::Ymm& to, const Xbyak::Ymm& value, float otherwise) {
  if (is_avx512()) {
    set(to, otherwise);
    vmovaps(to | k1, value);
  } else {
    vblendps(to, value, constant(otherwise), static_cast<std::uint8_t>(0xFFU << partial_lanes_));
  }
}

void Assembler::advance(const Xbyak::Operand& pointer, Int floats) {
  if (floats != 0) add(pointer, static_cast<std::uint32_t>(floats * kFloatBytes));
}

void Assembler::repeat(Int count, const Xbyak::Reg64& counter, const std::function<void()>& body) {
  if (count <= 1) {
    if (count == 1) body();
    return;
  }
  Xbyak::Label again;
  mov(counter, count);
  L(again);
  body();
  dec(counter);
  jnz(again);
}

void Assembler::repeat(const Xbyak::Address& count, const Xbyak::Reg64& counter,
                       const std::function<void()>& body) {
  Xbyak::Label again;
  Xbyak::Label done;
  mov(counter, count);
  test(counter, counter);
  jz(done);
  L(again);
  body();
  dec(counter);
  jnz(again);
  L(done);
}

}  // namespace tfc::jit
