// Loads and stores, of every dtype.

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "kernels/jit/arm64/arm64_assembler.hpp"

namespace tfc::jit::arm64 {
namespace {

/// The forms that move so many bytes. The first of each two loads, and the second stores.
struct TransferForms {
  std::array<Form, 2> scaled;
  std::array<Form, 2> unscaled;
  std::array<Form, 2> lane;
};

const TransferForms& forms_for(Int bytes) {
  static constexpr std::array<TransferForms, 5> kBySize = {{
      {{"ldr.b", "str.b"}, {"ldur.b", "stur.b"}, {"ld1.b", "st1.b"}},
      {{"ldr.h", "str.h"}, {"ldur.h", "stur.h"}, {"ld1.h", "st1.h"}},
      {{"ldr.s", "str.s"}, {"ldur.s", "stur.s"}, {"ld1.s", "st1.s"}},
      {{"ldr.d", "str.d"}, {"ldur.d", "stur.d"}, {"ld1.d", "st1.d"}},
      // A whole register is its only lane.
      {{"ldr.q", "str.q"}, {"ldur.q", "stur.q"}, {"ldr.q", "str.q"}},
  }};
  return kBySize[std::countr_zero(static_cast<std::uint64_t>(bytes))];
}

Int power_of_two_within(Int bytes) {
  return static_cast<Int>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
}

}  // namespace

void Arm64Assembler::transfer(Way way, Int vector, const Address& address, Int bytes) {
  if (bytes == kVectorBytes && joins_last_transfer(way, vector, address)) return;
  const Form scaled = forms_for(bytes).scaled[std::to_underlying(way)];
  const Form unscaled = forms_for(bytes).unscaled[std::to_underlying(way)];
  const auto [base, offset] = place_of(address, {scaled, unscaled});
  emit(scaled.takes(offset) ? scaled : unscaled, {vector, base}, offset);
  if (bytes == kVectorBytes)
    last_transfer_ = {.way = way, .vector = vector, .address = address, .end = code_.position()};
}

/// A pair takes fewer of a narrow core's slots than two instructions do.
bool Arm64Assembler::joins_last_transfer(Way way, Int vector, const Address& address) {
  const std::optional<Transfer> last = std::exchange(last_transfer_, std::nullopt);
  if (!last || last->end != code_.position() || last->way != way || last->vector == vector ||
      last->address.base.number != address.base.number || last->address.index || address.index ||
      last->address.bytes + kVectorBytes != address.bytes)
    return false;
  code_.remove_last();
  const Form pair = way == Way::kLoad ? Form("ldp.q") : Form("stp.q");
  const auto [base, offset] = place_of(last->address, {pair});
  emit(pair, {.d = last->vector, .n = base, .m = vector}, offset);
  return true;
}

void Arm64Assembler::transfer_lane(Way way, Int vector, Int first, const Address& address,
                                   Int bytes) {
  if (first == 0 && way == Way::kStore) return transfer(way, vector, address, bytes);
  const Int base = base_at(address);
  emit(forms_for(bytes).lane[std::to_underlying(way)], {vector, base}, first / bytes);
}

void Arm64Assembler::transfer_packed(Way way, Int vector, const Address& address, Int bytes) {
  Int done = power_of_two_within(bytes);
  transfer(way, vector, address, done);
  while (done < bytes) {
    const Int piece = power_of_two_within(bytes - done);
    transfer_lane(way, vector, done, address + done, piece);
    done += piece;
  }
}

void Arm64Assembler::widen(Int vector, DType dtype) {
  const Registers itself{vector, vector};
  const bool is_signed = is_signed_integer(dtype);
  if (dtype == DType::F16) return emit("fcvtl.4s", itself);
  if (size_of(dtype) == 1) emit(is_signed ? Form("sxtl.8h") : Form("uxtl.8h"), itself);
  if (size_of(dtype) <= 2) emit(is_signed ? Form("sxtl.4s") : Form("uxtl.4s"), itself);
}

void Arm64Assembler::load(Vec to, const Address& from, Int count, DType dtype) {
  // A lookup gives 0 for an index that is out of range, and so widens in one instruction.
  constexpr Words kByteOfEachLane = {0xFFFFFF00, 0xFFFFFF01, 0xFFFFFF02, 0xFFFFFF03};
  transfer_packed(Way::kLoad, reg(to), from, count * size_of(dtype));
  if (size_of(dtype) == 1 && dtype != DType::I8)
    return emit("tbl.16b", {reg(to), reg(to), constant(kByteOfEachLane)});
  widen(reg(to), dtype);
}

void Arm64Assembler::broadcast(Vec to, const Address& from, DType dtype) {
  if (size_of(dtype) == sizeof(float)) return emit("ld1r.4s", {reg(to), base_at(from)});
  load(to, from, 1, dtype);
  emit("dup.4s", {reg(to), reg(to)}, 0);
}

void Arm64Assembler::store(const Address& to, Vec from, Int count, DType dtype, Vec /*spare*/) {
  const Int bytes = size_of(dtype);
  const Registers narrowing{kPassing, reg(from)};
  if (dtype == DType::F16) {
    emit("fcvtn.4h", narrowing);
  } else if (bytes == 2) {
    emit("xtn.4h", narrowing);
  } else if (bytes == 1) {
    emit("sqxtn.4h", narrowing);
    emit(dtype == DType::I8 ? Form("sqxtn.8b") : Form("sqxtun.8b"), {kPassing, kPassing});
  }
  transfer_packed(Way::kStore, bytes == sizeof(float) ? reg(from) : kPassing, to, count * bytes);
}

void Arm64Assembler::store_bytes(std::span<const Address> to, std::span<const Vec> from,
                                 DType dtype, std::array<Vec, 2> spares) {
  for (Int i = 0; i < std::ssize(from); ++i)
    emit(i % 2 == 0 ? Form("sqxtn.4h") : Form("sqxtn2.8h"), {reg(spares[i / 2]), reg(from[i])});
  store_words_as_bytes(to, {reg(spares[0]), reg(spares[1])}, lanes(), dtype);
}

void Arm64Assembler::store_low_words(std::span<const Address> to, std::span<const Vec> from,
                                     Int count, DType dtype) {
  const Int last = std::ssize(from) - 1;
  if (last > 1) constant_.reset();
  for (Int i = 0; i <= last; i += 2)
    emit("uzp1.8h", {i == 0 ? kPassing : kOperand, reg(from[i]), reg(from[std::min(i + 1, last)])});
  store_words_as_bytes(to, {kPassing, kOperand}, count, dtype);
}

void Arm64Assembler::store_words_as_bytes(std::span<const Address> to, std::array<Int, 2> words,
                                          Int count, DType dtype) {
  const Int vectors = std::ssize(to);
  const bool is_signed = dtype == DType::I8;
  const Int packed = words[0];
  emit(is_signed ? Form("sqxtn.8b") : Form("sqxtun.8b"), {packed, packed});
  if (vectors == 1) return transfer_packed(Way::kStore, packed, to[0], count);
  if (vectors > 2) emit(is_signed ? Form("sqxtn2.16b") : Form("sqxtun2.16b"), {packed, words[1]});
  for (Int first = 0; first < vectors;) {
    Int adjacent = 1;
    while (first + adjacent < vectors &&
           to[first + adjacent].bytes == to[first].bytes + adjacent * lanes())
      ++adjacent;
    // A lane starts at a multiple of its size.
    adjacent = first % 2 == 0 ? power_of_two_within(adjacent) : 1;
    transfer_lane(Way::kStore, packed, first * lanes(), to[first], adjacent * lanes());
    first += adjacent;
  }
}

void Arm64Assembler::load_bytes(Vec to, const Address& from, Int count) {
  transfer_packed(Way::kLoad, reg(to), from, count);
}

void Arm64Assembler::load_vector(Vec to, const Address& from) {
  transfer(Way::kLoad, reg(to), from, kVectorBytes);
}

void Arm64Assembler::store_vector(const Address& to, Vec from) {
  transfer(Way::kStore, reg(from), to, kVectorBytes);
}

void Arm64Assembler::load_bytes_as_words(Vec to, const Address& from, DType dtype) {
  transfer(Way::kLoad, reg(to), from, kVectorBytes / 2);
  emit(dtype == DType::I8 ? Form("sxtl.8h") : Form("uxtl.8h"), {reg(to), reg(to)});
}

void Arm64Assembler::prefetch(const Address& address, Cache cache) {
  // Any byte of the line will do, and the offset must be a multiple of this.
  constexpr Int kStep = 8;
  emit_at(cache == Cache::kL1 ? Form("prfm.l1") : Form("prfm.l2"), 0,
          address + -(address.bytes % kStep));
}

}  // namespace tfc::jit::arm64
