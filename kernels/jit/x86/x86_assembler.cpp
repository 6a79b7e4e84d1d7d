// The frame of a function, its table of constants, its integer registers and its branches.

#include "kernels/jit/x86/x86_assembler.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>
#include <utility>

#include "kernels/contract/routine_memory.hpp"
#include "support/buffer.hpp"
#include "support/failure.hpp"

namespace tfc::jit::x86 {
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

X86Assembler::X86Assembler(const Target& target, Int channels)
    : Assembler(target, channels),
      x_(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow, DraftAllocator::shared()) {
  x_.setDefaultJmpNEAR(true);
  for (Int lane = 0; lane < lanes(); ++lane) table_.push_back(lane < lanes_of(true) ? ~0U : 0U);
}

std::span<const std::byte> X86Assembler::emit_function(const Closure<void(Assembler&)>& body) {
  const std::array saved = {rbx, rbp, r12, r13, r14, r15};
  Xbyak::Label table;
  for (const Xbyak::Reg64& each : saved) x_.push(each);
  x_.lea(r15, ptr[rip + table]);
  set_partial_mask();
  body(*this);
  for (const Xbyak::Reg64& each : std::views::reverse(saved)) x_.pop(each);
  x_.vzeroupper();
  x_.ret();
  if (helper_ != nullptr) emit_helper_gate();

  while (x_.getSize() % kAlignment != 0) x_.db(0);
  x_.L(table);
  for (const std::uint32_t word : table_) x_.dd(word);
  x_.ready();
  return std::as_bytes(std::span(x_.getCode(), x_.getSize()));
}

Ymm X86Assembler::reg(Vec vec) const {
  const auto number = static_cast<int>(vec.number);
  return is_avx512() ? Ymm(number, Xbyak::Operand::ZMM, 512) : Ymm(number);
}

Xbyak::Reg64 X86Assembler::reg(Ptr pointer) {
  // The generator's own, and then kArguments, kStack and kTemporary.
  static constexpr std::array<Xbyak::Reg64, kOwnPtrs + 3> kRegisters = {
      rsi, rdx, rcx, r8, r9, r10, r11, rbx, rbp, r12, r13, r14, rdi, rsp, rax};
  return kRegisters[pointer.number];
}

Xbyak::RegExp X86Assembler::place(const Address& address) {
  require(std::in_range<std::int32_t>(address.bytes),
          "its pixels lie too far apart for generated code; compile with -O0");
  Xbyak::RegExp sum = reg(address.base);
  if (address.index) sum = sum + reg(*address.index);
  return sum + static_cast<std::size_t>(address.bytes);
}

Xbyak::RegExp X86Assembler::place_in_table(std::span<const std::uint32_t> words) {
  const Int size = std::ssize(words);
  Int start = 0;
  while (start + size <= std::ssize(table_) &&
         !std::ranges::equal(words, std::span(table_).subspan(start, size)))
    start += size;
  if (start + size > std::ssize(table_)) {
    start = round_up(std::ssize(table_), size);
    table_.resize(start);
    table_.append_range(words);
  }
  return r15 + start * sizeof(std::uint32_t);
}

Xbyak::RegExp X86Assembler::place_of_constant(float value) {
  std::array<std::uint32_t, kAvx2Isa.vector_bytes / sizeof value> copies{};
  copies.fill(std::bit_cast<std::uint32_t>(value));
  return place_in_table(std::span(copies).first(lanes_of_constant()));
}

Xbyak::Address X86Assembler::constant(float value) {
  return (is_avx512() ? ptr_b : ptr)[place_of_constant(value)];
}

void X86Assembler::set_partial_mask() {
  if (!is_avx512()) return;
  x_.mov(eax, (1U << lanes_of(true)) - 1);
  x_.kmovw(k1, eax);
}

void X86Assembler::load_ptr(Ptr to, const Address& from) { x_.mov(reg(to), qword[place(from)]); }

void X86Assembler::store_ptr(const Address& to, Ptr from) { x_.mov(qword[place(to)], reg(from)); }

void X86Assembler::clear(Ptr to) { x_.xor_(reg(to), reg(to)); }

void X86Assembler::point_at(Ptr to, const Address& address) {
  x_.lea(reg(to), ptr[place(address)]);
}

void X86Assembler::add_bytes(const Xbyak::Operand& pointer, Int bytes) {
  if (bytes == 0) return;
  if (std::in_range<std::int32_t>(bytes)) return x_.add(pointer, static_cast<std::uint32_t>(bytes));
  x_.mov(rax, bytes);
  x_.add(pointer, rax);
}

void X86Assembler::advance(Ptr pointer, Int bytes) { add_bytes(reg(pointer), bytes); }

void X86Assembler::advance(const Address& pointer, Int bytes) {
  add_bytes(qword[place(pointer)], bytes);
}

void X86Assembler::advance(Ptr pointer, Ptr bytes) { x_.add(reg(pointer), reg(bytes)); }

void X86Assembler::shift_right(Ptr count, Int bits) { x_.shr(reg(count), static_cast<int>(bits)); }

void X86Assembler::keep_low_bits(const Address& count, Int bits) {
  x_.and_(qword[place(count)], (1U << bits) - 1);
}

void X86Assembler::divide_distance(Ptr end, const Address& start, Int divisor, Ptr spare) {
  x_.mov(rax, reg(end));
  x_.sub(rax, qword[place(start)]);
  x_.mov(reg(spare), divisor);
  x_.push(rdx);
  x_.xor_(edx, edx);
  x_.div(reg(spare));
  x_.pop(rdx);
}

void X86Assembler::count_down(Ptr counter, const Body& body) {
  Xbyak::Label again;
  x_.L(again);
  body();
  x_.dec(reg(counter));
  x_.jnz(again);
}

void X86Assembler::repeat(Int count, Ptr counter, const Body& body) {
  if (count == 1) body();
  if (count <= 1) return;
  x_.mov(reg(counter), count);
  count_down(counter, body);
}

void X86Assembler::repeat(const Address& count, Ptr counter, const Body& body) {
  Xbyak::Label done;
  load_ptr(counter, count);
  x_.test(reg(counter), reg(counter));
  x_.jz(done);
  count_down(counter, body);
  x_.L(done);
}

void X86Assembler::test_finite(Vec value, Vec spare) {
  constexpr std::uint8_t kNansAndInfinities = 0x99;
  if (is_avx512()) {
    x_.vfpclassps(k2, reg(value), kNansAndInfinities);
    return x_.kortestw(k2, k2);
  }
  // Only a finite number less itself leaves no bit set.
  x_.vsubps(reg(spare), reg(value), reg(value));
  x_.vptest(reg(spare), reg(spare));
}

void X86Assembler::unless_finite(Vec value, Vec spare, const Body& body) {
  Xbyak::Label is_finite;
  test_finite(value, spare);
  x_.jz(is_finite);
  body();
  x_.L(is_finite);
}

void X86Assembler::store_any_not_finite(const Address& to, Vec value, Vec spare) {
  test_finite(value, spare);
  x_.setnz(byte[place(to)]);
}

void X86Assembler::flag_if_any(const Address& flag, Vec value, Int count) {
  const bool partial = count < lanes();
  if (is_avx512()) {
    x_.vptestmd(partial ? k2 | k1 : k2, reg(value), reg(value));
    x_.kortestw(k2, k2);
  } else {
    partial ? x_.vptest(reg(value), partial_mask()) : x_.vptest(reg(value), reg(value));
  }
  Xbyak::Label is_zero;
  x_.jz(is_zero, Xbyak::CodeGenerator::T_SHORT);
  load_ptr(kTemporary, flag);
  x_.mov(dword[rax], 1);
  x_.L(is_zero);
}

void X86Assembler::call_helper(Vec to, std::span<const Vec> vectors, Helper helper, Int number) {
  const Int count = std::ssize(vectors);
  Xbyak::Label needs_no_help;
  Xbyak::Label done;
  if (is_avx512()) {
    x_.vpmovd2m(k2, reg(vectors[0]));
    x_.kortestw(k2, k2);
  } else {
    x_.vtestps(reg(vectors[0]), reg(vectors[0]));
  }
  x_.jz(needs_no_help);
  advance(kStack, -count * vector_bytes());
  for (Int i = 0; i < count; ++i) store_vector(at(kStack, i * vector_bytes()), vectors[i]);
  helper_ = helper;
  x_.mov(eax, number);
  x_.call(helper_gate_);
  load_vector(to, at(kStack, vector_bytes()));
  advance(kStack, count * vector_bytes());
  x_.jmp(done);
  x_.L(needs_no_help);
  move(to, vectors[1]);
  x_.L(done);
}

/// The gate calls the helper with the number in eax and the vectors on top of the caller's stack,
/// and keeps every register but rax.
void X86Assembler::emit_helper_gate() {
  const std::array clobbered = {rdi, rsi, rdx, rcx, r8, r9, r10, r11};
  const auto saved = [&](Int number) { return ptr[rsp + number * vector_bytes()]; };
  x_.L(helper_gate_);
  x_.push(rbp);
  x_.mov(rbp, rsp);
  for (const Xbyak::Reg64& each : clobbered) x_.push(each);
  advance(kStack, -registers() * vector_bytes());
  x_.and_(rsp, static_cast<std::uint32_t>(-kAlignment));
  for (Int i = 0; i < registers(); ++i) x_.vmovaps(saved(i), reg(Vec(i)));
  x_.vzeroupper();
  // Above the saved rbp and the return address.
  x_.lea(rdi, ptr[rbp + 2 * sizeof(void*)]);
  x_.mov(esi, lanes());
  x_.mov(edx, eax);
  x_.mov(rax, reinterpret_cast<std::uintptr_t>(helper_));
  x_.call(rax);
  for (Int i = 0; i < registers(); ++i) x_.vmovaps(reg(Vec(i)), saved(i));
  set_partial_mask();
  x_.lea(rsp, ptr[rbp - clobbered.size() * sizeof(void*)]);
  for (const Xbyak::Reg64& each : std::views::reverse(clobbered)) x_.pop(each);
  x_.pop(rbp);
  x_.ret();
}

}  // namespace tfc::jit::x86

tfc::jit::Code tfc::jit::assemble_natively(const Target& target, Int channels,
                                           const Closure<void(Assembler&)>& body) {
  // The assembler is too large for the stack of a run.
  const auto assembler = make_shared_object<x86::X86Assembler>(target, channels);
  const std::shared_ptr<void> code = executable_copy(assembler->emit_function(body));
  return {.entry = reinterpret_cast<void (*)(void*)>(code.get()), .memory = code};
}
