// Loads and stores, of every dtype.

#include "kernels/jit/x86/x86_assembler.hpp"

namespace tfc::jit::x86 {
namespace {

bool fills_a_lane(DType dtype) { return size_of(dtype) == sizeof(float); }

}  // namespace

Xmm X86Assembler::narrow(Vec vec, DType dtype) const {
  const auto number = static_cast<int>(vec.number);
  return is_avx512() && size_of(dtype) == 2 ? Xmm(Xbyak::Operand::YMM, number) : Xmm(number);
}

void X86Assembler::widen(const Ymm& to, const Xbyak::Operand& from, DType dtype) {
  if (dtype == DType::F16) return x_.vcvtph2ps(to, from);
  if (size_of(dtype) == 1)
    return dtype == DType::I8 ? x_.vpmovsxbd(to, from) : x_.vpmovzxbd(to, from);
  return dtype == DType::I16 ? x_.vpmovsxwd(to, from) : x_.vpmovzxwd(to, from);
}

void X86Assembler::load(Vec to, const Address& from, Int count, DType dtype) {
  const bool partial = count < lanes();
  if (!partial || is_avx512()) {
    const Ymm masked = partial ? reg(to) | k1 | T_z : reg(to);
    return fills_a_lane(dtype) ? x_.vmovups(masked, ptr[place(from)])
                               : widen(masked, ptr[place(from)], dtype);
  }
  if (fills_a_lane(dtype)) {
    x_.vmovups(reg(to), partial_mask());
    return x_.vmaskmovps(reg(to), reg(to), ptr[place(from)]);
  }
  // AVX2 has no masks for narrow elements.
  const Int bytes = size_of(dtype);
  const Xmm packed = narrow(to, dtype);
  set(to, 0);
  for (Int lane = 0; lane < count; ++lane) {
    const Xbyak::Address element = ptr[place(from + lane * bytes)];
    bytes == 1 ? x_.vpinsrb(packed, packed, element, lane)
               : x_.vpinsrw(packed, packed, element, lane);
  }
  widen(reg(to), packed, dtype);
}

void X86Assembler::broadcast(Vec to, const Address& from, DType dtype) {
  const Xbyak::Address element = ptr[place(from)];
  if (fills_a_lane(dtype)) return x_.vbroadcastss(reg(to), element);
  const Xmm packed = narrow(to, dtype);
  size_of(dtype) == 1 ? x_.vpbroadcastb(packed, element) : x_.vpbroadcastw(packed, element);
  widen(reg(to), packed, dtype);
}

void X86Assembler::store(const Address& to, Vec from, Int count, DType dtype, Vec spare) {
  const Xbyak::Address elements = ptr[place(to)];
  const int number = reg(from).getIdx();
  if (!fills_a_lane(dtype)) {
    store_narrow(to, from, count, dtype, spare);
  } else if (count == lanes()) {
    store_vector(to, from);
  } else if (count == 1) {
    x_.vmovss(elements, Xmm(number));
  } else if (count == 4) {
    x_.vmovups(elements, Xmm(number));
  } else if (count == 8) {
    x_.vmovups(elements, Ymm(number));
  } else if (is_avx512()) {
    x_.vmovups(elements | k1, reg(from));
  } else {
    x_.vmovups(reg(spare), partial_mask());
    x_.vmaskmovps(elements, reg(spare), reg(from));
  }
}

void X86Assembler::store_narrow(const Address& to, Vec from, Int count, DType dtype, Vec spare) {
  const Int bytes = size_of(dtype);
  const Ymm wide = reg(from);
  const Xmm packed = narrow(spare, dtype);
  if (dtype == DType::F16) {
    x_.vcvtps2ph(packed, wide, kToNearestEven);
  } else if (is_avx512() && dtype == DType::U8) {
    x_.vpmaxsd(reg(spare), wide, constant(0));
    x_.vpmovusdb(packed, reg(spare));
  } else if (is_avx512()) {
    bytes == 1 ? x_.vpmovdb(packed, wide) : x_.vpmovdw(packed, wide);
  } else {
    const Xmm low(wide.getIdx());
    x_.vextracti128(packed, wide, 1);
    const bool is_signed = is_signed_integer(dtype);
    bytes == 1 || is_signed ? x_.vpackssdw(packed, low, packed) : x_.vpackusdw(packed, low, packed);
    if (bytes == 1)
      is_signed ? x_.vpacksswb(packed, packed, packed) : x_.vpackuswb(packed, packed, packed);
  }
  store_packed(to, packed, count, bytes);
}

void X86Assembler::store_as_bfloat16(const Address& to, Vec from, Int count, Vec spare) {
  const Xmm packed = narrow(spare, DType::BF16);
  x_.vcvtneps2bf16(packed, reg(from), Xbyak::EvexEncoding);
  store_packed(to, packed, count, size_of(DType::BF16));
}

void X86Assembler::store_packed(const Address& to, const Xmm& packed, Int count, Int bytes) {
  const Xbyak::Address elements = ptr[place(to)];
  if (count == lanes())
    return count * bytes == 8 ? x_.vmovq(elements, packed) : x_.vmovups(elements, packed);
  if (is_avx512() && count > 1)
    return bytes == 1 ? x_.vmovdqu8(elements | k1, packed) : x_.vmovdqu16(elements | k1, packed);
  for (Int lane = 0; lane < count; ++lane) {
    const Xbyak::Address element = ptr[place(to + lane * bytes)];
    const Xmm low(packed.getIdx());
    bytes == 1 ? x_.vpextrb(element, low, lane) : x_.vpextrw(element, low, lane);
  }
}

/// x86 packs within each 16 bytes of a register, so a permutation must bring each vector's bytes
/// together again.
void X86Assembler::store_bytes(std::span<const Address> to, std::span<const Vec> from,
                               DType /*dtype*/, std::array<Vec, 2> spares) {
  const Int count = std::ssize(from);
  const Ymm packed = reg(spares[0]);
  const Ymm other = reg(spares[1]);
  x_.vpackssdw(packed, reg(from[0]), reg(from[1]));
  if (count > 2) x_.vpackssdw(other, reg(from[2]), reg(from.back()));
  x_.vpackuswb(packed, packed, count > 2 ? other : packed);
  const Int quarters = lanes() / kVectorsPerPack;
  Vector<std::uint32_t> order;
  for (Int lane = 0; lane < lanes(); ++lane)
    order.push_back(lane % quarters * kVectorsPerPack + lane / quarters);
  x_.vmovups(other, ptr[place_in_table(order)]);
  x_.vpermd(packed, other, packed);

  Int adjacent = 1;
  while (adjacent < count && to[adjacent].bytes == to[0].bytes + adjacent * lanes()) ++adjacent;
  if (adjacent == kVectorsPerPack) return store_vector(to[0], spares[0]);
  for (Int i = 0; i < count; ++i) {
    const Xbyak::Address elements = ptr[place(to[i])];
    const Xmm half(i < 2 ? packed.getIdx() : other.getIdx());
    if (is_avx512()) {
      i == 0 ? x_.vmovups(elements, half) : x_.vextracti32x4(elements, packed, i);
      continue;
    }
    if (i == 2) x_.vextracti128(half, packed, 1);
    i % 2 == 0 ? x_.vmovq(elements, half) : x_.vmovhps(elements, half);
  }
}

void X86Assembler::load_vector(Vec to, const Address& from) {
  x_.vmovups(reg(to), ptr[place(from)]);
}

void X86Assembler::store_vector(const Address& to, Vec from) {
  x_.vmovups(ptr[place(to)], reg(from));
}

void X86Assembler::load_bytes_as_words(Vec to, const Address& from, DType dtype) {
  const Xbyak::Address bytes = ptr[place(from)];
  dtype == DType::I8 ? x_.vpmovsxbw(reg(to), bytes) : x_.vpmovzxbw(reg(to), bytes);
}

void X86Assembler::prefetch(const Address& address, Cache cache) {
  cache == Cache::kL1 ? x_.prefetcht0(ptr[place(address)]) : x_.prefetcht1(ptr[place(address)]);
}

}  // namespace tfc::jit::x86
