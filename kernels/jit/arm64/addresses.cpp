// The integer registers, and the addresses that lie beyond an instruction's reach.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "kernels/jit/arm64/arm64_assembler.hpp"

namespace tfc::jit::arm64 {
namespace {

/// An addition takes 12 bits, which may be shifted by 12.
constexpr Int kLowRange = 4096;

Int index_of(const Address& address) { return address.index ? address.index->number : -1; }

}  // namespace

/// All are registers that a function may overwrite.
Int Arm64Assembler::reg(Ptr pointer) {
  // The generator's own, and then kArguments, kStack, kTemporary and kTable.
  static constexpr std::array<Int, kOwnPtrs + 4> kRegisters = {
      1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 0, kStackPointer, 13, 14};
  return kRegisters[pointer.number];
}

Int Arm64Assembler::changed(Ptr pointer) {
  for (std::optional<Address>& anchor : anchors_) {
    if (anchor && (anchor->base.number == pointer.number || index_of(*anchor) == pointer.number))
      anchor.reset();
  }
  return reg(pointer);
}

/// An anchor is a register that points near an address. It serves the next ones too, if they are
/// near enough.
Arm64Assembler::Place Arm64Assembler::place_of(const Address& address,
                                               std::initializer_list<Form> forms) {
  const auto fits = [&](Int offset) {
    return std::ranges::any_of(forms, [&](Form form) { return form.takes(offset); });
  };
  if (!address.index && fits(address.bytes)) return {reg(address.base), address.bytes};
  for (Int i = 0; i < std::ssize(anchors_); ++i) {
    const std::optional<Address>& anchor = anchors_[i];
    if (anchor && anchor->base.number == address.base.number &&
        index_of(*anchor) == index_of(address) && fits(address.bytes - anchor->bytes))
      return {kFirstAnchor + i, address.bytes - anchor->bytes};
  }
  // Each of these takes fewer instructions to reach than the next.
  const Int low = address.bytes - floor_div(address.bytes, kLowRange) * kLowRange;
  const Int offset = fits(address.bytes)                 ? address.bytes
                     : address.bytes != low && fits(low) ? low
                                                         : 0;
  const Address anchor = address + -offset;
  const Int number = std::exchange(next_anchor_, 1 - next_anchor_);
  const Int to = kFirstAnchor + number;
  Int base = reg(anchor.base);
  if (anchor.bytes != 0 || !anchor.index) add_bytes(to, std::exchange(base, to), anchor.bytes);
  if (anchor.index) add_registers(to, base, reg(*anchor.index));
  anchors_[number] = anchor;
  return {to, offset};
}

void Arm64Assembler::emit_at(Form form, Int d, const Address& address) {
  const auto [base, offset] = place_of(address, {form});
  emit(form, {d, base}, offset);
}

Int Arm64Assembler::base_at(const Address& address) {
  // This form has no offset.
  return place_of(address, {"ld1r.4s"}).base;
}

void Arm64Assembler::set_count(Int to, Int value) {
  static constexpr std::array<Form, 4> kParts = {"movz.0", "movk.16", "movk.32", "movk.48"};
  constexpr std::uint64_t kPartRange = 1U << 16U;
  auto rest = static_cast<std::uint64_t>(value);
  for (const Form part : kParts) {
    if (part == kParts[0] || rest % kPartRange != 0)
      emit(part, {to}, static_cast<Int>(rest % kPartRange));
    rest /= kPartRange;
  }
}

/// The plain addition would take the stack pointer's number for a zero.
void Arm64Assembler::add_registers(Int to, Int base, Int more) {
  emit(base == kStackPointer ? Form("add.to_sp") : Form("add.x"), {to, base, more});
}

void Arm64Assembler::add_bytes(Int to, Int from, Int bytes) {
  const Int size = std::abs(bytes);
  if (size >= kLowRange * kLowRange) {
    const Int distance = to == from ? kCount : to;
    set_count(distance, bytes);
    return add_registers(to, from, distance);
  }
  if (size >= kLowRange)
    emit(bytes < 0 ? Form("sub.high") : Form("add.high"), {to, std::exchange(from, to)},
         size / kLowRange);
  if (size % kLowRange != 0 || to != from)
    emit(bytes < 0 ? Form("sub.low") : Form("add.low"), {to, from}, size % kLowRange);
}

void Arm64Assembler::load_ptr(Ptr to, const Address& from) {
  emit_at("ldr.x", reg(to), from);
  changed(to);
}

void Arm64Assembler::store_ptr(const Address& to, Ptr from) { emit_at("str.x", reg(from), to); }

void Arm64Assembler::clear(Ptr to) { set_count(changed(to), 0); }

void Arm64Assembler::point_at(Ptr to, const Address& address) {
  Int base = reg(address.base);
  if (address.index) add_registers(reg(to), std::exchange(base, reg(to)), reg(*address.index));
  add_bytes(changed(to), base, address.bytes);
}

void Arm64Assembler::advance(Ptr pointer, Int bytes) {
  if (bytes != 0) add_bytes(changed(pointer), reg(pointer), bytes);
}

void Arm64Assembler::advance(const Address& pointer, Int bytes) {
  if (bytes == 0) return;
  // kCount may be needed for the distance.
  const Int value = std::abs(bytes) < kLowRange * kLowRange ? kCount : changed(kTemporary);
  emit_at("ldr.x", value, pointer);
  add_bytes(value, value, bytes);
  emit_at("str.x", value, pointer);
}

void Arm64Assembler::advance(Ptr pointer, Ptr bytes) {
  add_registers(changed(pointer), reg(pointer), reg(bytes));
}

void Arm64Assembler::shift_right(Ptr count, Int bits) {
  emit("lsr.x", {changed(count), reg(count)}, bits);
}

void Arm64Assembler::keep_low_bits(const Address& count, Int bits) {
  emit_at("ldr.x", kCount, count);
  bits > 0 ? emit("ubfx.x", {kCount, kCount}, bits) : set_count(kCount, 0);
  emit_at("str.x", kCount, count);
}

void Arm64Assembler::divide_distance(Ptr end, const Address& start, Int divisor, Ptr /*spare*/) {
  emit_at("ldr.x", kCount, start);
  emit("sub.x", {changed(kTemporary), reg(end), kCount});
  set_count(kCount, divisor);
  emit("udiv.x", {reg(kTemporary), reg(kTemporary), kCount});
}

}  // namespace tfc::jit::arm64
