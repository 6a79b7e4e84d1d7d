#include "kernels/jit/plan/multiplier.hpp"

#include <bit>

#include "kernels/jit/x86/x86_assembler.hpp"

namespace tfc::jit {
namespace {

using Xbyak::Ymm;

constexpr auto kWordsOfOne = std::bit_cast<float>(0x00010001U);
constexpr auto kEvenBytes = std::bit_cast<float>(0x00FF00FFU);
constexpr auto kOddBytes = std::bit_cast<float>(0xFF00FF00U);
constexpr auto kOddWords = std::bit_cast<float>(0xFFFF0000U);
constexpr std::uint8_t kWordBits = 16;

/// Register `index`, as wide as `model`.
Ymm like(const Ymm& model, Int index) {
  return Ymm(static_cast<int>(index), model.getKind(), static_cast<int>(model.getBit()));
}

/// Each word of `terms` is the sum of two products, and so must not have saturated.
void add_byte_products(Assembler& a, const Ymm& sum, const Ymm& x, const Ymm& w, Int spare) {
  const Ymm terms = like(sum, spare);
  a.vpmaddubsw(terms, x, w);
  a.vpmaddwd(terms, terms, like(sum, spare + 1));
  a.vpaddd(sum, sum, terms);
}

/// The odd pair comes first, as in vdpbf16ps.
void add_bfloat16_products(Assembler& a, const Ymm& sum, const Ymm& x, const Ymm& w, Int spare) {
  const Ymm left = like(sum, spare);
  const Ymm right = like(sum, spare + 1);
  a.vandps(left, x, a.constant(kOddWords));
  a.vandps(right, w, a.constant(kOddWords));
  a.vfmadd231ps(sum, left, right);
  a.vpslld(left, x, kWordBits);
  a.vpslld(right, w, kWordBits);
  a.vfmadd231ps(sum, left, right);
}

}  // namespace

std::optional<Multiplier> Multiplier::of(const Step& step, const Operation& product) {
  const Multiplier multiplier{.input = step.input(product, 0).type.dtype,
                              .weights = step.input(product, 1).type.dtype,
                              .has_small_pairs = product.op.sums() == Sums::SmallPairs};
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

bool Multiplier::has_instruction(const Isa& isa) const {
  if (input == DType::F32) return true;
  return input == DType::BF16 ? isa.has(Feature::kAvx512Bf16) : isa.has_vnni();
}

Int Multiplier::spare_registers(const Isa& isa) const {
  if (has_instruction(isa)) return 0;
  return input == DType::I16 ? 1 : 2;
}

double Multiplier::cost(const Isa& isa) const {
  if (has_instruction(isa)) return 1;
  // With AVX2, sums have ports to themselves.
  const bool is_avx512 = isa.has(Feature::kAvx512);
  if (input == DType::I16) return is_avx512 ? 2 : 1.4;
  if (has_small_pairs) return is_avx512 ? 3 : 2.05;
  return 6;
}

void Multiplier::emit_setup(Assembler& a, Int spare) const {
  if (input == DType::U8 && !has_instruction(a.target().isa))
    a.set(a.vector(spare + 1), kWordsOfOne);
}

void Multiplier::emit_weights(Assembler& a, const Ymm& to, const Xbyak::RegExp& from) const {
  weight_bytes() < input_bytes() ? a.vpmovsxbw(to, a.ptr[from]) : a.vmovups(to, a.ptr[from]);
}

void Multiplier::emit_input(Assembler& a, const Ymm& to, const Xbyak::RegExp& from,
                            Int channels) const {
  // The rest of a lane meets weights of zero, so an integer may hold anything there.
  const Xbyak::Xmm low(to.getIdx());
  switch (channels * input_bytes()) {
    case 1: return a.vpbroadcastb(to, a.ptr[from]);
    case 2:
      a.vpbroadcastw(to, a.ptr[from]);
      if (sums_floats()) a.vpsrld(to, to, kWordBits);
      return;
    case 3:
      a.movzx(a.eax, a.byte[from + 2]);
      a.shl(a.eax, kWordBits);
      a.mov(a.ax, a.word[from]);
      a.vmovd(low, a.eax);
      return a.vpbroadcastd(to, low);
    default: return a.vbroadcastss(to, a.ptr[from]);
  }
}

void Multiplier::emit(Assembler& a, const Ymm& sum, const Ymm& x, const Ymm& w, Int spare) const {
  if (has_instruction(a.target().isa)) {
    const auto encoding = a.is_avx512() ? Xbyak::EvexEncoding : Xbyak::VexEncoding;
    switch (input) {
      case DType::U8: return a.vpdpbusd(sum, x, w, encoding);
      case DType::I16: return a.vpdpwssd(sum, x, w, encoding);
      case DType::BF16: return a.vdpbf16ps(sum, x, w);
      default: return a.vfmadd231ps(sum, w, x);
    }
  }
  if (input == DType::BF16) return add_bfloat16_products(a, sum, x, w, spare);
  if (has_small_pairs) return add_byte_products(a, sum, x, w, spare);
  const Ymm part = like(sum, spare);
  if (input == DType::I16) {
    a.vpmaddwd(part, x, w);
    return a.vpaddd(sum, sum, part);
  }
  for (const float mask : {kEvenBytes, kOddBytes}) {
    a.vandps(part, w, a.constant(mask));
    add_byte_products(a, sum, x, part, spare);
  }
}

void Multiplier::emit_each(Assembler& a, std::span<const Ymm> sums, const Ymm& x,
                           std::span<const Ymm> w, Int spare) const {
  const auto x_for = [&](Int i) { return like(sums[i], x.getIdx()); };
  const Int count = std::ssize(sums);
  const bool ends_in_pair = input == DType::I16 && !has_instruction(a.target().isa) && count > 1;
  for (Int i = 0; i < (ends_in_pair ? count - 2 : count); ++i)
    emit(a, sums[i], x_for(i), w[i], spare);
  if (!ends_in_pair) return;

  // With two products ahead of their sums, fewer sums take the multipliers' ports.
  const Int first = count - 2;
  const Int last = count - 1;
  const Ymm part = like(sums[first], spare);
  a.vpmaddwd(part, x_for(first), w[first]);
  a.vpmaddwd(x_for(last), x_for(last), w[last]);
  emit_sum(a, sums[first], part);
  emit_sum(a, sums[last], x_for(last));
}

void Multiplier::emit_sum(Assembler& a, const Ymm& sum, const Ymm& term) const {
  sums_floats() ? a.vaddps(sum, sum, term) : a.vpaddd(sum, sum, term);
}

}  // namespace tfc::jit
