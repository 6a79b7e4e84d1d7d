// The assembler's loads and stores, of every dtype.

#include "kernels/jit/x86/x86_assembler.hpp"

namespace tfc::jit {
namespace {

using Xbyak::Xmm;
using Xbyak::Ymm;

constexpr std::uint8_t kToNearestEven = 0;

}  // namespace

Xmm Assembler::narrow(const Ymm& full, DType dtype) const {
  const bool is_wide = is_avx512() && size_of(dtype) == 2;
  return is_wide ? Xmm(Xbyak::Operand::YMM, full.getIdx()) : Xmm(full.getIdx());
}

void Assembler::widen(const Ymm& to, const Xbyak::Operand& from, DType dtype) {
  if (dtype == DType::F16) return vcvtph2ps(to, from);
  if (size_of(dtype) == 1) return dtype == DType::I8 ? vpmovsxbd(to, from) : vpmovzxbd(to, from);
  return dtype == DType::I16 ? vpmovsxwd(to, from) : vpmovzxwd(to, from);
}

void Assembler::load(const Ymm& to, const Xbyak::RegExp& from, bool partial, DType dtype) {
  const Int bytes = size_of(dtype);
  if (!partial || is_avx512()) {
    const Ymm masked = partial ? to | k1 | T_z : to;
    return bytes == kFloatBytes ? vmovups(masked, ptr[from]) : widen(masked, ptr[from], dtype);
  }
  if (bytes == kFloatBytes) {
    vmovups(to, partial_mask());
    return vmaskmovps(to, to, ptr[from]);
  }
  // AVX2 has no masks for narrow elements.
  const Xmm packed = narrow(to, dtype);
  zero(to);
  for (Int lane = 0; lane < partial_lanes_; ++lane) {
    const Xbyak::Address element = ptr[at(from, lane, bytes)];
    bytes == 1 ? vpinsrb(packed, packed, element, lane) : vpinsrw(packed, packed, element, lane);
  }
  widen(to, packed, dtype);
}

void Assembler::broadcast(const Ymm& to, const Xbyak::RegExp& from, DType dtype) {
  if (size_of(dtype) == kFloatBytes) return vbroadcastss(to, ptr[from]);
  const Xmm packed = narrow(to, dtype);
  size_of(dtype) == 1 ? vpbroadcastb(packed, ptr[from]) : vpbroadcastw(packed, ptr[from]);
  widen(to, packed, dtype);
}

void Assembler::store(const Xbyak::RegExp& to, const Ymm& from, Int count, const Ymm& spare,
                      DType dtype) {
  if (size_of(dtype) < kFloatBytes) {
    store_narrow(to, from, count, spare, dtype);
  } else if (count == lanes()) {
    vmovups(ptr[to], from);
  } else if (count == 1) {
    vmovss(ptr[to], Xmm(from.getIdx()));
  } else if (count == 4) {
    vmovups(ptr[to], Xmm(from.getIdx()));
  } else if (count == 8) {
    vmovups(ptr[to], Ymm(from.getIdx()));
  } else if (is_avx512()) {
    vmovups(ptr[to] | k1, from);
  } else {
    vmovups(spare, partial_mask());
    vmaskmovps(ptr[to], spare, from);
  }
}

void Assembler::store_narrow(const Xbyak::RegExp& to, const Ymm& from, Int count, const Ymm& spare,
                             DType dtype) {
  const Int bytes = size_of(dtype);
  const Xmm packed = narrow(spare, dtype);
  if (dtype == DType::F16) {
    vcvtps2ph(packed, from, kToNearestEven);
  } else if (is_avx512()) {
    bytes == 1 ? vpmovdb(packed, from) : vpmovdw(packed, from);
  } else {
    // These saturate, which changes no lane that holds a value of the dtype.
    const Xmm low(from.getIdx());
    vextracti128(packed, from, 1);
    const bool is_signed = is_signed_integer(dtype);
    bytes == 1 || is_signed ? vpackssdw(packed, low, packed) : vpackusdw(packed, low, packed);
    if (bytes == 1)
      is_signed ? vpacksswb(packed, packed, packed) : vpackuswb(packed, packed, packed);
  }

  if (count == lanes())
    return count * bytes == 8 ? vmovq(ptr[to], packed) : vmovups(ptr[to], packed);
  if (is_avx512() && count > 1)
    return bytes == 1 ? vmovdqu8(ptr[to] | k1, packed) : vmovdqu16(ptr[to] | k1, packed);
  for (Int lane = 0; lane < count; ++lane) {
    const Xbyak::Address element = ptr[at(to, lane, bytes)];
    const Xmm low(packed.getIdx());
    bytes == 1 ? vpextrb(element, low, lane) : vpextrw(element, low, lane);
  }
}

void Assembler::round_to_float16(const Ymm& to, const Ymm& value) {
  vcvtps2ph(narrow(to, DType::F16), value, kToNearestEven);
  vcvtph2ps(to, narrow(to, DType::F16));
}

}  // namespace tfc::jit
