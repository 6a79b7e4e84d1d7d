// xbyak, with the differences between AVX2 and AVX-512 taken out.
#pragma once

#include <functional>

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/x86/xbyak.hpp"
#include "kernels/machine/target.hpp"
#include "schema/types.hpp"

namespace tfc::jit {

inline constexpr Int kFloatBytes = 4;

/// The body of a routine finds its arguments at rdi. It may use every general register but rdi,
/// rsp and r15, and rax only between the emitted pieces of others.
class Assembler : public Xbyak::CodeGenerator {
 public:
  /// Generates `body` as a function. Partial vectors in it hold `channels` modulo the lanes.
  static Code generate(const Target& target, Int channels, const Closure<void(Assembler&)>& body);

  Assembler(const Target& target, Int channels);

  const Target& target() const { return target_; }
  bool is_avx512() const { return target_.isa.has(Feature::kAvx512); }
  Int lanes() const { return target_.lanes(); }
  Int registers() const { return target_.isa.registers; }
  Xbyak::Ymm vector(Int index) const;

  Xbyak::Address argument(std::size_t offset) const { return qword[rdi + offset]; }
  /// The address `count` elements after `base`. Fails if that is too far for one instruction.
  static Xbyak::RegExp at(const Xbyak::RegExp& base, Int count, Int element_bytes = kFloatBytes);
  /// An arithmetic instruction's last operand, with `value` in every lane.
  Xbyak::Address constant(float value);
  void set(const Xbyak::Ymm& to, float value);

  void zero(const Xbyak::Ymm& to) {
    vxorps(Xbyak::Xmm(to.getIdx()), Xbyak::Xmm(to.getIdx()), Xbyak::Xmm(to.getIdx()));
  }
  /// A partial load touches nothing past its lanes, and zeroes the rest of the register.
  /// In a register, float16 is float32, and a narrower integer is 32 bits wide. Bools and bfloat16
  /// are taken for unsigned integers.
  void load(const Xbyak::Ymm& to, const Xbyak::RegExp& from, bool partial,
            DType dtype = DType::F32);
  void broadcast(const Xbyak::Ymm& to, const Xbyak::RegExp& from, DType dtype);
  /// Stores the first `count` lanes: all, one, or those of a partial vector. `spare` is not `from`.
  void store(const Xbyak::RegExp& to, const Xbyak::Ymm& from, Int count, const Xbyak::Ymm& spare,
             DType dtype = DType::F32);
  Int lanes_of(bool partial) const { return partial ? partial_lanes_ : lanes(); }
  void round_to_float16(const Xbyak::Ymm& to, const Xbyak::Ymm& value);
  /// `to` = `value` in the lanes of a partial vector, and `otherwise` in the rest.
  void keep_partial(const Xbyak::Ymm& to, const Xbyak::Ymm& value, float otherwise);
  /// Sets the zero flag if no bit is set in the lanes that are in use.
  void test_for_zeros(const Xbyak::Ymm& value, bool partial);
  /// Sets the zero flag if no lane in use holds a NaN or an infinity. It overwrites `spare`.
  void test_finite(const Xbyak::Ymm& value, bool partial, const Xbyak::Ymm& spare);
  /// Adds `count` elements to a pointer. It overwrites rax if that is very far.
  void advance(const Xbyak::Operand& pointer, Int count, Int element_bytes = kFloatBytes);

  /// Is given the vectors that the caller has put on top of the stack, and its own number.
  using Helper = void (*)(float* vectors, Int lanes, Int number);
  /// Calls C++, and keeps every register but rax. A routine can have only one helper.
  void call_helper(Helper helper, Int number);

  /// Runs `body` `count` times, using `counter` if that is more than once.
  void repeat(Int count, const Xbyak::Reg64& counter, const Closure<void()>& body);
  /// The same, for a count that is in memory and may be zero.
  void repeat(const Xbyak::Address& count, const Xbyak::Reg64& counter,
              const Closure<void()>& body);

 private:
  /// AVX-512 broadcasts an operand as it loads it; AVX2 needs the whole vector.
  Int lanes_of_constant() const { return is_avx512() ? 1 : lanes(); }
  Xbyak::RegExp address_of(float value);
  Xbyak::Address partial_mask() const { return ptr[r15]; }

  void set_partial_mask();
  /// The part of register `full` that holds its lanes when they are as narrow as `dtype`.
  Xbyak::Xmm narrow(const Xbyak::Ymm& full, DType dtype) const;
  void widen(const Xbyak::Ymm& to, const Xbyak::Operand& from, DType dtype);
  void store_narrow(const Xbyak::RegExp& to, const Xbyak::Ymm& from, Int count,
                    const Xbyak::Ymm& spare, DType dtype);
  void emit_helper_gate();

  Target target_;
  Helper helper_ = nullptr;
  Xbyak::Label helper_gate_;
  Int partial_lanes_;
  Vector<std::uint32_t> constants_;
};

}  // namespace tfc::jit
