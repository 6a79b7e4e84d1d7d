// The assembler for NEON. Its functions' contracts are in generate/assembler.hpp.
//
// NEON has no operands in memory and only short offsets, so it keeps more registers for itself than
// x86 does: v0 for results on their way, v1 for a constant or an operand from memory, x14 for the
// table of constants, x15 and x16 for bases near far addresses, and x17 for a count.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>

#include "kernels/jit/arm64/encoder.hpp"
#include "kernels/jit/generate/assembler.hpp"

namespace tfc::jit::arm64 {

class Arm64Assembler final : public Assembler {
 public:
  /// A conditional branch reaches 1 MB. With `branches_far`, each goes by way of a plain one.
  Arm64Assembler(const Target& target, Int channels, bool branches_far);

  /// Emits a whole function around `body`, and returns its bytes. They may be copied elsewhere.
  /// Nothing if the function needs `branches_far`.
  std::optional<std::span<const std::byte>> emit_function(const Closure<void(Assembler&)>& body);

  // memory.cpp
  void load(Vec to, const Address& from, Int count, DType dtype) override;
  void broadcast(Vec to, const Address& from, DType dtype) override;
  void store(const Address& to, Vec from, Int count, DType dtype, Vec spare) override;
  void store_bytes(std::span<const Address> to, std::span<const Vec> from, DType dtype,
                   std::array<Vec, 2> spares) override;
  void store_low_words(std::span<const Address> to, std::span<const Vec> from, Int count,
                       DType dtype) override;
  void load_bytes(Vec to, const Address& from, Int count) override;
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
  void end_products(const RegisterTile& tile) override;
  void outer_product(const RegisterTile& tile, Int depth, std::span<const TileInput> inputs,
                     const TileWeights& weights, const Closure<void(Int)>& each_step) override;
  void masked_outer_product(const RegisterTile& tile, Int depth, std::span<const TileInput> inputs,
                            const TileWeights& weights, const Address& mask) override;
  void multiply_add_words(Vec sum, Vec input, Vec weights, Vec spare) override;
  void load_factor(Vec to, const Address& from, Int count, DType dtype) override;
  void narrow_weight(Vec weight) override;
  void multiply_add_factor(Vec sum, Vec factor, Vec weight, Vec spare) override;
  void interleave(Vec to, Vec a, Vec b, Int bytes, Int half) override;
  void multiply_add_quads(Vec sum, Vec pixels, Vec taps) override;

  // addresses.cpp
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

  // arm64_assembler.cpp
  void repeat(Int count, Ptr counter, const Body& body) override;
  void repeat(const Address& count, Ptr counter, const Body& body) override;
  void unless_finite(Vec value, Vec spare, const Body& body) override;
  void store_any_not_finite(const Address& to, Vec value, Vec spare) override;
  void flag_if_any(const Address& flag, Vec value, Int count) override;
  void call_helper(Vec to, std::span<const Vec> vectors, Helper helper, Int number) override;

 private:
  class TileEmitter;

  // Below, an Int that stands for a register is the CPU's own number of it.

  static constexpr Int kVectorBytes = 16;
  static constexpr Int kCpuVectors = 32;
  static constexpr Int kPassing = 0;
  static constexpr Int kOperand = 1;
  static constexpr Ptr kTable{kOwnPtrs + 3};
  static constexpr Int kFirstAnchor = 15;
  static constexpr Int kCount = 17;
  static constexpr Int kLink = 30;
  static constexpr Int kStackPointer = 31;

  using Words = std::array<std::uint32_t, kVectorBytes / sizeof(std::uint32_t)>;
  enum class Way : std::uint8_t { kLoad, kStore };

  /// An address as one instruction takes it.
  struct Place {
    Int base = 0;
    Int offset = 0;
  };

  /// A load or a store of a whole vector, which the next one may join to a pair.
  struct Transfer {
    Way way;
    Int vector = 0;
    Address address;
    /// The position after it.
    Int end = 0;
  };

  /// Generators' registers count down, since a product of words takes its lanes from v0 to v15.
  static Int reg(Vec vec) { return kCpuVectors - 1 - vec.number; }
  static Int reg(Ptr pointer);
  void emit(Form form, Registers registers = {}, Int immediate = 0) {
    code_.emit(form, registers, immediate);
  }
  /// Drops all that is known of the leaf's registers, as where two paths meet.
  void forget();

  // addresses.cpp
  /// A place whose offset one of the forms takes. It may have to emit the computation of a base.
  Place place_of(const Address& address, std::initializer_list<Form> forms);
  /// Emits `form`, whose operands are register `d` and an address.
  void emit_at(Form form, Int d, const Address& address);
  /// A register that holds `address` itself.
  Int base_at(const Address& address);
  /// The register of `pointer`, for an instruction that changes it.
  Int changed(Ptr pointer);
  void set_count(Int to, Int value);
  void add_registers(Int to, Int base, Int more);
  /// Overwrites kCount if `to` is `from`.
  void add_bytes(Int to, Int from, Int bytes);

  // memory.cpp
  /// Moves the first 1, 2, 4, 8 or 16 bytes of a register. A load clears the rest.
  void transfer(Way way, Int vector, const Address& address, Int bytes);
  bool joins_last_transfer(Way way, Int vector, const Address& address);
  /// Moves the `bytes` from byte `first` on, which is a multiple of them, and leaves the rest.
  void transfer_lane(Way way, Int vector, Int first, const Address& address, Int bytes);
  /// `transfer` of any count of bytes.
  void transfer_packed(Way way, Int vector, const Address& address, Int bytes);
  /// Saturates the words in `words`, as many as `to` has vectors, to bytes, and stores `count` of
  /// each vector's.
  void store_words_as_bytes(std::span<const Address> to, std::array<Int, 2> words, Int count,
                            DType dtype);
  /// Makes lanes of the elements of `dtype` that lie side by side in the register.
  void widen(Int vector, DType dtype);

  // arithmetic.cpp
  Address place_in_table(const Words& words);
  void set(Int to, float value);
  void move(Int to, Int from);
  /// The register that holds `source`. Unless that is a Vec, it is kOperand.
  Int operand(const Source& source);
  Int constant(const Words& words);
  Int partial_mask();
  void apply_binary(Opcode opcode, Int to, Int a, Int b, Int immediate);
  void shift(Form form, Int to, Int from, Int bits);
  void multiply_add(Vec to, const Sources& sources);
  void compare(Predicate predicate, Int to, Int a, Int b);
  void take_extreme(bool is_maximum, Known known, Int to, Int a, Int b);
  /// `to` = `if_set` where `mask` is set, else `otherwise`. It may overwrite kPassing.
  void choose(Int to, Int mask, Int if_set, Int otherwise);
  void truncate(Int to, Int from);

  // products.cpp
  void transpose_sums(const RegisterTile& tile);

  // arm64_assembler.cpp
  /// Runs `body` unless the register `count` is 0.
  void unless_zero(Int count, const Body& body);
  /// Runs `body` until `counter`, which is not 0, has counted down to that.
  void count_down(Ptr counter, const Body& body);
  /// kCount = a number that is 0 only if no bit of `vector` is set.
  void test_bits(Int vector);
  void keep_callers_registers(Way way);
  void emit_helper_gate();

  Encoder code_;
  bool branches_far_;
  bool needs_far_branches_ = false;
  Vector<Words> table_;
  /// What kOperand holds, and x15 and x16.
  std::optional<Words> constant_;
  std::array<std::optional<Address>, 2> anchors_;
  Int next_anchor_ = 0;
  std::optional<Transfer> last_transfer_;
  Helper helper_ = nullptr;
  /// The positions of the calls of its gate.
  Ints gate_calls_;
};

}  // namespace tfc::jit::arm64
