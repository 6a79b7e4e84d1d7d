// The frame of a function, and its branches.

#include "kernels/jit/arm64/arm64_assembler.hpp"

#include "kernels/contract/routine_memory.hpp"
#include "support/failure.hpp"

namespace tfc::jit::arm64 {

Arm64Assembler::Arm64Assembler(const Target& target, Int channels, bool branches_far)
    : Assembler(target, channels), branches_far_(branches_far) {}

std::optional<std::span<const std::byte>> Arm64Assembler::emit_function(
    const Closure<void(Assembler&)>& body) {
  constexpr Int kLowBits = 4096;
  // The distance to the table is filled in last.
  const Int table = reg(kTable);
  emit("adr.here", {table});
  emit("add.high", {table, table});
  emit("add.low", {table, table});
  keep_callers_registers(Way::kStore);
  body(*this);
  keep_callers_registers(Way::kLoad);
  emit("ret");
  if (needs_far_branches_) return std::nullopt;
  if (helper_ != nullptr) emit_helper_gate();

  while (code_.position() * kInstructionBytes % kVectorBytes != 0) emit("ret");
  const Int distance = code_.position() * kInstructionBytes;
  require(distance < kLowBits * kLowBits, "its code would be too long; compile with -O0");
  code_.replace(1, "add.high", {table, table}, distance / kLowBits);
  code_.replace(2, "add.low", {table, table}, distance % kLowBits);
  for (const Words& words : table_) code_.append_data(words);
  return code_.bytes();
}

/// A function must keep the lower halves of v8 to v15.
void Arm64Assembler::keep_callers_registers(Way way) {
  constexpr Int kFirst = 8;
  constexpr Int kKept = 8;
  constexpr Int kBytes = 8;
  if (way == Way::kStore) advance(kStack, -kKept * kBytes);
  for (Int i = 0; i < kKept; i += 2) {
    emit(way == Way::kStore ? Form("stp.d") : Form("ldp.d"),
         {.d = kFirst + i, .n = kStackPointer, .m = kFirst + i + 1}, i * kBytes);
  }
  if (way == Way::kLoad) advance(kStack, kKept * kBytes);
}

void Arm64Assembler::forget() {
  constant_.reset();
  anchors_ = {};
  last_transfer_.reset();
}

void Arm64Assembler::unless_zero(Int count, const Body& body) {
  if (branches_far_) emit("cbnz.x", {count}, 2 * kInstructionBytes);
  const Form skip = branches_far_ ? Form("b") : Form("cbz.x");
  const Int start = code_.position();
  emit(skip);
  body();
  forget();
  const Int distance = (code_.position() - start) * kInstructionBytes;
  if (!branches_far_ && !skip.takes(distance)) {
    needs_far_branches_ = true;
    return;
  }
  code_.replace(start, skip, {branches_far_ ? 0 : count}, distance);
}

void Arm64Assembler::count_down(Ptr counter, const Body& body) {
  forget();
  const Int start = code_.position();
  const auto distance = [&] { return (start - code_.position()) * kInstructionBytes; };
  body();
  emit("subs.low", {changed(counter), reg(counter)}, 1);
  if (Form("b.ne").takes(distance())) return emit("b.ne", {}, distance());
  emit("b.eq", {}, 2 * kInstructionBytes);
  emit("b", {}, distance());
}

void Arm64Assembler::repeat(Int count, Ptr counter, const Body& body) {
  if (count == 1) body();
  if (count <= 1) return;
  set_count(changed(counter), count);
  count_down(counter, body);
}

void Arm64Assembler::repeat(const Address& count, Ptr counter, const Body& body) {
  load_ptr(counter, count);
  unless_zero(reg(counter), [&] { count_down(counter, body); });
}

void Arm64Assembler::test_bits(Int vector) {
  emit("umaxv.4s", {kPassing, vector});
  emit("fmov.w", {kCount, kPassing});
}

void Arm64Assembler::unless_finite(Vec value, Vec /*spare*/, const Body& body) {
  // Only a finite number less itself leaves no bit set.
  emit("fsub.4s", {kPassing, reg(value), reg(value)});
  test_bits(kPassing);
  unless_zero(kCount, body);
}

void Arm64Assembler::store_any_not_finite(const Address& to, Vec value, Vec /*spare*/) {
  emit("fsub.4s", {kPassing, reg(value), reg(value)});
  test_bits(kPassing);
  emit("subs.low", {kCount, kCount}, 0);
  emit("cset.ne", {kCount});
  emit_at("strb.w", kCount, to);
}

void Arm64Assembler::flag_if_any(const Address& flag, Vec value, Int count) {
  if (count < lanes()) emit("and.16b", {kPassing, reg(value), partial_mask()});
  test_bits(count < lanes() ? kPassing : reg(value));
  unless_zero(kCount, [&] {
    load_ptr(kTemporary, flag);
    set_count(kCount, 1);
    emit_at("str.w", kCount, at(kTemporary));
  });
}

void Arm64Assembler::call_helper(Vec to, std::span<const Vec> vectors, Helper helper, Int number) {
  const Int count = std::ssize(vectors);
  const Address link = at(kStack, count * kVectorBytes);
  helper_ = helper;
  emit("cmlt.4s", {kPassing, reg(vectors[0])});
  test_bits(kPassing);
  move(kPassing, reg(vectors[1]));
  unless_zero(kCount, [&] {
    advance(kStack, -(count + 1) * kVectorBytes);
    for (Int i = 0; i < count; ++i) store_vector(at(kStack, i * kVectorBytes), vectors[i]);
    emit_at("str.x", kLink, link);
    set_count(kCount, number);
    gate_calls_.push_back(code_.position());
    emit("bl");
    forget();
    emit_at("ldr.x", kLink, link);
    transfer(Way::kLoad, kPassing, at(kStack, kVectorBytes), kVectorBytes);
    advance(kStack, (count + 1) * kVectorBytes);
  });
  move(reg(to), kPassing);
}

/// The gate calls the helper with the number in kCount and the vectors on top of the caller's
/// stack. It keeps the generator's registers and the table's.
void Arm64Assembler::emit_helper_gate() {
  constexpr Int kPointerBytes = 8;
  constexpr Int kPointers = kFirstAnchor + 1;
  constexpr Int kFrameBytes = kPointers * kPointerBytes + kCpuVectors * kVectorBytes;
  const auto keep_registers = [&](Way way) {
    for (Int i = 0; i < kPointers; ++i) {
      emit_at(way == Way::kStore ? Form("str.x") : Form("ldr.x"), i < kFirstAnchor ? i : kLink,
              at(kStack, i * kPointerBytes));
    }
    for (Int i = 0; i < kCpuVectors; ++i)
      transfer(way, i, at(kStack, kPointers * kPointerBytes + i * kVectorBytes), kVectorBytes);
  };
  for (const Int call : gate_calls_)
    code_.replace(call, "bl", {}, (code_.position() - call) * kInstructionBytes);
  forget();
  advance(kStack, -kFrameBytes);
  keep_registers(Way::kStore);
  add_bytes(0, kStackPointer, kFrameBytes);
  set_count(1, lanes());
  add_bytes(2, kCount, 0);
  set_count(kCount, static_cast<Int>(reinterpret_cast<std::uintptr_t>(helper_)));
  emit("blr", {.n = kCount});
  forget();
  keep_registers(Way::kLoad);
  advance(kStack, kFrameBytes);
  emit("ret");
}

}  // namespace tfc::jit::arm64

tfc::jit::Code tfc::jit::assemble_natively(const Target& target, Int channels,
                                           const Closure<void(Assembler&)>& body) {
  for (bool branches_far = false;; branches_far = true) {
    arm64::Arm64Assembler assembler(target, channels, branches_far);
    const auto bytes = assembler.emit_function(body);
    if (!bytes) continue;
    const std::shared_ptr<void> code = executable_copy(*bytes);
    return {.entry = reinterpret_cast<void (*)(void*)>(code.get()), .memory = code};
  }
}
