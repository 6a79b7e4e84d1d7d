// The assembler for AVX2 and AVX-512. Its functions' contracts are in generate/assembler.hpp.
//
// It keeps some registers for itself: r15 points at the table of constants, k1 is AVX-512's mask of
// a partial vector, k2 holds the result of a comparison, and k4 to k7 pick the bytes of a quad.
#pragma once

#include "kernels/jit/generate/assembler.hpp"
#include "kernels/jit/x86/xbyak.hpp"

namespace tfc::jit::x86 {

using namespace Xbyak::util;  // NOLINT(google-build-using-namespace): the registers' names
using Xbyak::Xmm;
using Xbyak::Ymm;

class X86Assembler final : public Assembler {
 public:
  X86Assembler(const Target& target, Int channels);

  /// Emits a whole function around `body`, and returns its bytes. They may be copied elsewhere.
  std::span<const std::byte> emit_function(const Closure<void(Assembler&)>& body);

  // memory.cpp
  void load(Vec to, const Address& from, Int count, DType dtype) override;
  void broadcast(Vec to, const Address& from, DType dtype) override;
  void store(const Address& to, Vec from, Int count, DType dtype, Vec spare) override;
  void store_as_bfloat16(const Address& to, Vec from, Int count, Vec spare) override;
  void store_bytes(std::span<const Address> to, std::span<const Vec> from, DType dtype,
                   std::array<Vec, 2> spares) override;
  void load_vector(Vec to, const Address& from) override;
  void store_vector(const Address& to, Vec from) override;
  void load_bytes_as_words(Vec to, const Address& from, DType dtype) override;
  void prefetch(const Address& address, Cache cache) override;

  // arithmetic.cpp
  void set(Vec to, float value) override;
  void move(Vec to, Vec from) override;
  void fill_unused_lanes(Vec to, Vec from, float filler) override;
  void repeat_lanes(Vec vector, Int period, Vec spare) override;
  void apply(Opcode opcode, Vec to, const Sources& sources) override;
  void fold(Opcode opcode, Vec total, Vec value, Vec spare) override;
  void fold_lanes(Opcode opcode, Vec total, Int used, Vec spare) override;

  // products.cpp
  void begin_products(const RegisterTile& tile) override;
  void end_products(const RegisterTile& /*tile*/) override {}
  void outer_product(const RegisterTile& tile, Int depth, std::span<const TileInput> inputs,
                     const TileWeights& weights, const Closure<void(Int)>& each_step) override;
  void masked_outer_product(const RegisterTile& tile, Int depth, std::span<const TileInput> inputs,
                            const TileWeights& weights, const Address& mask) override;
  void multiply_add_words(Vec sum, Vec input, Vec weights, Vec spare) override;
  void load_factor(Vec to, const Address& from, Int count, DType dtype) override;
  void narrow_weight(Vec /*weight*/) override {}
  void multiply_add_factor(Vec sum, Vec factor, Vec weight, Vec spare) override;

  // quads.cpp
  void begin_quads(Vec control) override;
  void insert_bytes(Vec quad, Int position, const Address& from, Int count, Vec control,
                    Vec spare) override;
  void rotate_bytes(Vec to, Vec from, Int positions) override;
  void multiply_add_quads(Vec sum, Vec pixels, Vec taps) override;

  // x86_assembler.cpp
  void load_ptr(Ptr to, const Address& from) override;
  void store_ptr(const Address& to, Ptr from) override;
  void clear(Ptr to) override;
  void point_at(Ptr to, const Address& address) override;
  void advance(Ptr pointer, Int bytes) override;
  void advance(const Address& pointer, Int bytes) override;
  void advance(Ptr pointer, Ptr bytes) override;
  void shift_right(Ptr count, Int bits) override;
  void keep_low_bits(const Address& count, Int bits) override;
  void divide_distance(Ptr end, const Address& start, Int divisor, Ptr spare) override;
  void repeat(Int count, Ptr counter, const Body& body) override;
  void repeat(const Address& count, Ptr counter, const Body& body) override;
  void unless_finite(Vec value, Vec spare, const Body& body) override;
  void store_any_not_finite(const Address& to, Vec value, Vec spare) override;
  void flag_if_any(const Address& flag, Vec value, Int count) override;
  void call_helper(Vec to, std::span<const Vec> vectors, Helper helper, Int number) override;

 private:
  class TileEmitter;

  bool is_avx512() const { return target().isa.has(Feature::kAvx512); }
  /// The whole register: a zmm with AVX-512.
  Ymm reg(Vec vec) const;
  static Xbyak::Reg64 reg(Ptr pointer);
  static Xbyak::RegExp place(const Address& address);

  /// AVX-512 broadcasts an operand as it loads it; AVX2 needs the whole vector.
  Int lanes_of_constant() const { return is_avx512() ? 1 : lanes(); }
  Xbyak::RegExp place_of_constant(float value);
  /// Where the table of constants has these words, aligned to their size.
  Xbyak::RegExp place_in_table(std::span<const std::uint32_t> words);
  /// An arithmetic instruction's last operand, with `value` in every lane.
  Xbyak::Address constant(float value);
  /// AVX2's mask of a partial vector, which starts the table.
  static Xbyak::Address partial_mask() { return ptr[r15]; }
  void set_partial_mask();

  /// The part of a register that holds its lanes when they are as narrow as `dtype`.
  Xmm narrow(Vec vec, DType dtype) const;
  void widen(const Ymm& to, const Xbyak::Operand& from, DType dtype);
  /// The first `count` of the elements that lie side by side in `packed`, which have `bytes` each.
  void store_packed(const Address& to, const Xmm& packed, Int count, Int bytes);
  void store_narrow(const Address& to, Vec from, Int count, DType dtype, Vec spare);

  /// Calls `emit` with the register or the memory that `source` is.
  template <class Emit>
  void with_operand(const Source& source, const Emit& emit);
  void apply_binary(Opcode opcode, const Ymm& to, const Ymm& a, const Xbyak::Operand& b,
                    Int immediate);
  void multiply_add(Vec to, const Sources& sources);

  void add_bytes(const Xbyak::Operand& pointer, Int bytes);
  /// Runs `body` until `counter`, which is not 0, has counted down to that.
  void count_down(Ptr counter, const Body& body);
  /// Sets the zero flag if no lane holds a NaN or an infinity.
  void test_finite(Vec value, Vec spare);
  void emit_helper_gate();

  Xbyak::CodeGenerator x_;
  Helper helper_ = nullptr;
  Xbyak::Label helper_gate_;
  Vector<std::uint32_t> table_;
};

/// The immediate of a conversion to float16.
inline constexpr std::uint8_t kToNearestEven = 0;

}  // namespace tfc::jit::x86
