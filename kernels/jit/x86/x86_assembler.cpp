#include "kernels/jit/x86/x86_assembler.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "kernels/contract/routine_memory.hpp"
#include "support/buffer.hpp"
#include "support/failure.hpp"

namespace tfc::jit {
namespace {

/// Code is put together in the scope's memory. Its addresses are relative, so a copy of it runs.
class DraftAllocator : public Xbyak::Allocator {
 public:
  static DraftAllocator* shared() {
    static DraftAllocator allocator;
    return &allocator;
  }

  std::uint8_t* alloc(std::size_t bytes) override {
    return static_cast<std::uint8_t*>(allocate_block(bytes, 1));
  }
  void free(std::uint8_t* draft) override { free_block(draft); }
  bool useProtect() const override { return false; }
};

}  // namespace

Assembler::Assembler(const Target& target, Int channels)
    : Xbyak::CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow, DraftAllocator::shared()),
      target_(target),
      partial_lanes_(channels % target.lanes()) {
  setDefaultJmpNEAR(true);
}

Code Assembler::generate(const Target& target, Int channels,
                         const Closure<void(Assembler&)>& body) {
  const auto draft = make_shared_object<Assembler>(target, channels);
  Assembler& a = *draft;
  const std::array saved = {a.rbx, a.rbp, a.r12, a.r13, a.r14, a.r15};
  Xbyak::Label table;
  for (const Xbyak::Reg64& reg : saved) a.push(reg);
  a.lea(a.r15, a.ptr[a.rip + table]);
  a.set_partial_mask();
  body(a);
  for (const Xbyak::Reg64& reg : std::views::reverse(saved)) a.pop(reg);
  a.vzeroupper();
  a.ret();
  if (a.helper_ != nullptr) a.emit_helper_gate();

  // The table starts with AVX2's mask of a partial vector.
  while (a.getSize() % kAlignment != 0) a.db(0);
  a.L(table);
  for (Int lane = 0; lane < a.lanes(); ++lane) a.dd(lane < a.partial_lanes_ ? ~0U : 0U);
  for (const std::uint32_t bits : a.constants_) {
    for (Int lane = 0; lane < a.lanes_of_constant(); ++lane) a.dd(bits);
  }
  a.ready();
  const std::shared_ptr<void> code =
      executable_copy(std::as_bytes(std::span(a.getCode(), a.getSize())));
  return {.entry = reinterpret_cast<void (*)(void*)>(code.get()), .memory = code};
}

void Assembler::set_partial_mask() {
  if (!is_avx512()) return;
  mov(eax, (1U << partial_lanes_) - 1);
  kmovw(k1, eax);
}

Xbyak::RegExp Assembler::at(const Xbyak::RegExp& base, Int count, Int element_bytes) {
  const Int bytes = count * element_bytes;
  require(std::in_range<std::int32_t>(bytes),
          "its pixels lie too far apart for generated code; compile with -O0");
  return base + static_cast<std::size_t>(bytes);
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

void Assembler::keep_partial(const Xbyak::Ymm& to, const Xbyak::Ymm& value, float otherwise) {
  if (is_avx512()) {
    set(to, otherwise);
    vmovaps(to | k1, value);
  } else {
    vblendps(to, value, constant(otherwise), static_cast<std::uint8_t>(0xFFU << partial_lanes_));
  }
}

void Assembler::test_for_zeros(const Xbyak::Ymm& value, bool partial) {
  if (!is_avx512()) return partial ? vptest(value, partial_mask()) : vptest(value, value);
  vptestmd(partial ? k2 | k1 : k2, value, value);
  kortestw(k2, k2);
}

void Assembler::test_finite(const Xbyak::Ymm& value, bool partial, const Xbyak::Ymm& spare) {
  constexpr std::uint8_t kNansAndInfinities = 0x99;
  if (is_avx512()) {
    vfpclassps(partial ? k2 | k1 : k2, value, kNansAndInfinities);
    return kortestw(k2, k2);
  }
  // Only a finite number less itself leaves no bit set.
  vsubps(spare, value, value);
  return partial ? vptest(spare, partial_mask()) : vptest(spare, spare);
}

void Assembler::advance(const Xbyak::Operand& pointer, Int count, Int element_bytes) {
  const Int bytes = count * element_bytes;
  if (bytes == 0) return;
  if (std::in_range<std::int32_t>(bytes)) return add(pointer, static_cast<std::uint32_t>(bytes));
  mov(rax, bytes);
  add(pointer, rax);
}

void Assembler::call_helper(Helper helper, Int number) {
  helper_ = helper;
  mov(eax, number);
  call(helper_gate_);
}

void Assembler::emit_helper_gate() {
  const std::array clobbered = {rdi, rsi, rdx, rcx, r8, r9, r10, r11};
  L(helper_gate_);
  push(rbp);
  mov(rbp, rsp);
  for (const Xbyak::Reg64& reg : clobbered) push(reg);
  advance(rsp, -registers() * lanes());
  and_(rsp, static_cast<std::uint32_t>(-kAlignment));
  for (Int i = 0; i < registers(); ++i) vmovaps(ptr[at(rsp, i * lanes())], vector(i));
  vzeroupper();
  // Above the saved rbp and the return address.
  lea(rdi, ptr[rbp + 2 * sizeof(void*)]);
  mov(esi, lanes());
  mov(edx, eax);
  mov(rax, reinterpret_cast<std::uintptr_t>(helper_));
  call(rax);
  for (Int i = 0; i < registers(); ++i) vmovaps(vector(i), ptr[at(rsp, i * lanes())]);
  set_partial_mask();
  lea(rsp, ptr[rbp - clobbered.size() * sizeof(void*)]);
  for (const Xbyak::Reg64& reg : std::views::reverse(clobbered)) pop(reg);
  pop(rbp);
  ret();
}

void Assembler::repeat(Int count, const Xbyak::Reg64& counter, const Closure<void()>& body) {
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
                       const Closure<void()>& body) {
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
