// The machine that generators write for. Each architecture has a leaf that implements it, such as
// kernels/jit/x86/, and a build links one.
//
// The machine has vector registers (`Vec`) of 32-bit lanes, and integer registers (`Ptr`).
// Generators allocate both kinds themselves. A leaf keeps any others for its own use.
//
// Each function appends instructions, and its comment says what those do when they run. Unless the
// comment says otherwise:
// - they change no register and no memory but the result;
// - the result may be the same register as an operand;
// - an address needs no alignment.
//
// A function that is not pure is called only where the instruction set's traits say so.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/plan/multiplier.hpp"
#include "kernels/jit/plan/opcode.hpp"
#include "kernels/machine/target.hpp"
#include "support/memory.hpp"

namespace tfc::jit {

/// A vector register. Its number is below `Assembler::registers()`.
struct Vec {
  Int number;

  constexpr explicit Vec(Int index) : number(index) {}
  bool operator==(const Vec&) const = default;
};

/// A register of 64 bits, for an address, an offset or a count.
struct Ptr {
  Int number;

  constexpr explicit Ptr(Int index) : number(index) {}
};

/// The Ptrs with numbers below this are the generator's own. They start with no defined value.
inline constexpr Int kOwnPtrs = 12;
/// Points at the code's arguments, and must not be changed.
inline constexpr Ptr kArguments(kOwnPtrs);
/// The top of the stack, which grows downwards. A generator may advance it by whole vectors, and
/// must put it back.
inline constexpr Ptr kStack(kOwnPtrs + 1);
/// For brief use: the functions whose comments say so overwrite it.
inline constexpr Ptr kTemporary(kOwnPtrs + 2);

/// base + index + bytes. Assembling fails unless `bytes` fits in an int32.
struct Address {
  Ptr base;
  Int bytes = 0;
  /// Any Ptr but kStack.
  std::optional<Ptr> index;

  Address operator+(Int more) const { return {base, bytes + more, index}; }
};

inline Address at(Ptr base, Int bytes = 0) { return {.base = base, .bytes = bytes}; }
inline Address at(Ptr base, Ptr index) { return {.base = base, .index = index}; }
/// The member at `offset` of the code's arguments.
inline Address argument(Int offset) { return at(kArguments, offset); }

/// A register, the same 32 bits in every lane, or a whole vector in memory.
using Source = std::variant<std::monostate, Vec, float, Address>;

/// As many operands as an opcode takes. At most one is not a register, and none of kSelect's.
struct Sources {
  Vec a;
  Source b;
  Source c;
  Int immediate = 0;
};

/// The vectors whose lanes fill one register as bytes.
inline constexpr Int kVectorsPerPack = 4;

/// The nearest cache that a prefetched line should reach.
enum class Cache : std::uint8_t { kL1, kL2 };

/// The sums of some pixels by some output channels, which lie in the first registers.
struct RegisterTile {
  Multiplier multiplier;
  /// At most `most_tile_pixels`.
  Int pixels = 1;
  Int channels = 1;
  /// The vectors that the channels take.
  Int vectors = 1;
  /// Each sum is kept in this many registers, which the steps of depth take in turn.
  Int chains = 1;
  /// The most column taps that are multiplied side by side, so that an input serves several pixels.
  Int taps = 1;
  /// Whether all sums are 0 when the products begin.
  bool starts_at_zero = true;

  /// The registers of one chain.
  Int sums() const { return pixels * vectors; }
  Vec sum(Int pixel, Int vector, Int chain = 0) const {
    return Vec(chain * sums() + pixel * vectors + vector);
  }
};

/// A pixel of a tile reads an input through one of the tile's taps.
struct TileReader {
  Int pixel = 0;
  Int tap = 0;
};

/// Where an input pixel lies, and which pixels of a tile read it.
struct TileInput {
  Vector<TileReader> readers;
  Address first;
  /// The distance between input channels. Only float32 channels may lie apart.
  Int channel_bytes = 0;
  /// Whether the byte after the last channel may be read too.
  bool has_slack = false;
};

/// Where a tile has its weights: for each step of depth, a row with a lane for each output channel.
/// A row may be read to the end of its last vector, but not beyond a multiple of eight lanes. The
/// weights that fill up the last step are zeros.
struct TileWeights {
  Address first;
  /// The distance between rows, divided by the channels in a step.
  Int channel_bytes = 0;
  /// If not 0, the row this many input channels ahead is prefetched as each row is read.
  Int prefetch_distance = 0;
  /// How many of the tile's taps are in use, and the distance between their weights.
  Int taps = 1;
  Int tap_bytes = 0;
};

class Assembler {
 public:
  using Body = Closure<void()>;

  virtual ~Assembler() = default;
  Assembler(const Assembler&) = delete;
  Assembler& operator=(const Assembler&) = delete;

  const Target& target() const { return target_; }
  Int registers() const { return target_.isa.registers; }
  Int vector_bytes() const { return target_.isa.vector_bytes; }
  Int lanes() const { return target_.lanes(); }
  /// The lanes in use of a whole vector, or of a partial one. A `count` below is one of these two.
  Int lanes_of(bool partial) const { return partial ? partial_lanes_ : lanes(); }

  // Vectors and memory. In a lane, float16 is float32 and a narrower integer is int32. Bools and
  // bfloat16 are moved as the unsigned integers of their size.

  /// The first `count` lanes of `to` = the elements at `from`, and the others 0. Reads no more.
  virtual void load(Vec to, const Address& from, Int count, DType dtype) = 0;
  /// Every lane of `to` = the one element at `from`.
  virtual void broadcast(Vec to, const Address& from, DType dtype) = 0;
  /// The elements at `to` = the first `count` lanes of `from`. Here `count` may also be 1. A float
  /// is rounded to the dtype, and an integer must fit it, except that uint8 saturates, and so does
  /// int8 where `Isa::wants_signed_bytes`. Overwrites `spare`, which must not be `from`.
  virtual void store(const Address& to, Vec from, Int count, DType dtype, Vec spare) = 0;
  /// The same for bfloat16, which it rounds as kRoundToBfloat16 does. Only where that exists.
  virtual void store_as_bfloat16(const Address& to, Vec from, Int count, Vec spare);
  /// `store` for two to `kVectorsPerPack` whole vectors of a dtype that saturates, which are
  /// narrowed together. The addresses differ only in their bytes. Overwrites `spares`, which must
  /// not be among `from`.
  virtual void store_bytes(std::span<const Address> to, std::span<const Vec> from, DType dtype,
                           std::array<Vec, 2> spares) = 0;
  /// The same for the kLowWord of each lane, and also for one vector of which it stores `count`
  /// lanes. Only where that opcode exists.
  virtual void store_low_words(std::span<const Address> to, std::span<const Vec> from, Int count,
                               DType dtype);
  /// All the bits of a register, from and to memory.
  virtual void load_vector(Vec to, const Address& from) = 0;
  virtual void store_vector(const Address& to, Vec from) = 0;
  /// The words of `to` = the int8 or uint8 at `from`, two for each lane.
  virtual void load_bytes_as_words(Vec to, const Address& from, DType dtype) = 0;
  /// Asks for the line at `address`, which need not exist.
  virtual void prefetch(const Address& address, Cache cache) = 0;

  // Arithmetic.

  /// Every lane of `to` = the bits of `value`.
  virtual void set(Vec to, float value) = 0;
  virtual void move(Vec to, Vec from) = 0;
  /// `to` = `from` in the lanes of a partial vector, and `filler` in the rest. They must differ.
  virtual void fill_unused_lanes(Vec to, Vec from, float filler) = 0;
  /// Lane i of `vector` = its lane i modulo `period`. Overwrites `spare`.
  virtual void repeat_lanes(Vec vector, Int period, Vec spare) = 0;
  /// `to` = `opcode` of the sources, lane by lane. opcode.hpp defines each.
  virtual void apply(Opcode opcode, Vec to, const Sources& sources) = 0;
  /// `total` = the fold `opcode` of `total` and `value`, lane by lane. Overwrites `spare`, which
  /// may be `value` but not `total`.
  virtual void fold(Opcode opcode, Vec total, Vec value, Vec spare) = 0;
  /// Each of the first `used` lanes of `total` = the fold of them all. Any further lanes must hold
  /// the fold's identity. Overwrites `spare`.
  virtual void fold_lanes(Opcode opcode, Vec total, Int used, Vec spare) = 0;

  // Dense products. These are coarse, because CPUs differ most here: one broadcasts each input
  // value, where another loads several steps of depth at once and multiplies by a lane.

  /// Must precede a tile's outer products, with no register above its sums changed in between.
  /// Overwrites those registers. Sums of integers may be in another order until `end_products`.
  virtual void begin_products(const RegisterTile& tile) = 0;
  /// Must follow a tile's last outer product. Overwrites the registers above the sums.
  virtual void end_products(const RegisterTile& tile) = 0;
  /// For each reader of each of `inputs`, each output channel c and each d below `depth`:
  ///
  ///     sum[pixel][c] += input[d] * weight[tap][d][c]
  ///
  /// Step s of depth adds to chain s modulo `tile.chains`. Lanes beyond the tile's channels become
  /// undefined. `each_step(s)` is called once for each step, and may emit whatever changes no Vec
  /// and none of these addresses. Overwrites kTemporary and the registers above the sums.
  virtual void outer_product(const RegisterTile& tile, Int depth, std::span<const TileInput> inputs,
                             const TileWeights& weights, const Closure<void(Int)>& each_step) = 0;
  /// The same for one tap, but only into chain 0, and with an input of 0 for each output channel
  /// whose lane at `mask` is 0. The other lanes there have all bits set. It is seldom run, and
  /// should be short.
  virtual void masked_outer_product(const RegisterTile& tile, Int depth,
                                    std::span<const TileInput> inputs, const TileWeights& weights,
                                    const Address& mask) = 0;
  /// `sum` += the dot product of each lane's two signed words in `input` and in `weights`.
  /// Overwrites `spare` if the traits of kWordMultiplier ask for a spare register.
  virtual void multiply_add_words(Vec sum, Vec input, Vec weights, Vec spare) = 0;

  // Products of integers lane by lane, for depthwise convolutions.

  /// Like `load` of bytes or int16, but into whatever form `multiply_add_factor` takes.
  virtual void load_factor(Vec to, const Address& from, Int count, DType dtype) = 0;
  /// Brings lanes of int32, which must fit an int16, into the form that it takes for a weight.
  virtual void narrow_weight(Vec weight) = 0;
  /// `sum` += `factor` * `weight`, in int32. Overwrites `spare` if
  /// the traits of kWordMultiplier ask for a spare register.
  virtual void multiply_add_factor(Vec sum, Vec factor, Vec weight, Vec spare) = 0;

  // Quads, whose lanes each hold one channel of four pixels or of four taps, as bytes. The first
  // three functions are for `Quads::kInserted`, the next two for `Quads::kInterleaved`.

  /// Must precede `insert_bytes`, with `control` unchanged and no program in between.
  virtual void begin_quads(Vec control);
  /// Byte `position` of the first `count` lanes of `quad` = the bytes at `from`. The other lanes'
  /// become undefined. Overwrites `spare`.
  virtual void insert_bytes(Vec quad, Int position, const Address& from, Int count, Vec control,
                            Vec spare);
  /// In each lane, byte i + `positions` of `to`, modulo 4, = byte i of `from`.
  virtual void rotate_bytes(Vec to, Vec from, Int positions);
  /// The first `count` bytes of `to` = those at `from`. Reads no more.
  virtual void load_bytes(Vec to, const Address& from, Int count);
  /// `to` = the elements of `bytes`, 1 or 2, in half number `half` of `a` and `b`, in turns.
  virtual void interleave(Vec to, Vec a, Vec b, Int bytes, Int half);
  /// `sum` += the dot product of each lane's bytes in `pixels` and signed ones in `taps`. The
  /// pixels are signed where `Isa::wants_signed_bytes`.
  virtual void multiply_add_quads(Vec sum, Vec pixels, Vec taps) = 0;

  // Addresses and counts. In memory they have 64 bits.

  virtual void load_ptr(Ptr to, const Address& from) = 0;
  virtual void store_ptr(const Address& to, Ptr from) = 0;
  /// `to` = 0.
  virtual void clear(Ptr to) = 0;
  /// `to` = `address` itself.
  virtual void point_at(Ptr to, const Address& address) = 0;
  /// `ptr` += `bytes`. Overwrites kTemporary, which `ptr` must not be.
  virtual void advance(Ptr ptr, Int bytes) = 0;
  /// The same for a pointer that lies in memory.
  virtual void advance(const Address& pointer, Int bytes) = 0;
  /// `ptr` += `bytes`.
  virtual void advance(Ptr ptr, Ptr bytes) = 0;
  /// `count` = `count` / 2^bits.
  virtual void shift_right(Ptr count, Int bits) = 0;
  /// The count in memory = itself modulo 2^bits, for `bits` below 32.
  virtual void keep_low_bits(const Address& count, Int bits) = 0;
  /// kTemporary = (`end` - the pointer that lies at `start`) / `divisor`, none of which is
  /// negative. Overwrites `spare`, which must be the last of the generator's own Ptrs.
  virtual void divide_distance(Ptr end, const Address& start, Int divisor, Ptr spare) = 0;

  // Control. A body is called at most once, to emit its instructions.

  /// Runs `body` `count` times. Overwrites `counter`, which the body must leave alone.
  virtual void repeat(Int count, Ptr counter, const Body& body) = 0;
  /// The same for a count that lies in memory, and may be 0. It is read once.
  virtual void repeat(const Address& count, Ptr counter, const Body& body) = 0;
  /// Runs `body` if a lane of `value` is a NaN or an infinity. Overwrites `spare` in any case.
  virtual void unless_finite(Vec value, Vec spare, const Body& body) = 0;
  /// The bool at `to` = whether a lane of `value` is a NaN or an infinity. Overwrites `spare`.
  virtual void store_any_not_finite(const Address& to, Vec value, Vec spare) = 0;
  /// If any of the first `count` lanes of `value` has a bit set, writes the int32 1 to where the
  /// pointer at `flag` points. Overwrites kTemporary.
  virtual void flag_if_any(const Address& flag, Vec value, Int count) = 0;

  /// Is given copies of some vectors, one after another, and may change the second.
  using Helper = void (*)(float* vectors, Int lanes, Int number);
  /// `to` = `vectors[1]`. But if a lane of `vectors[0]` has its sign bit set, `helper` is first
  /// called with `number`, and `to` = what it leaves. Only that case may be slow. One piece of code
  /// has at most one helper. Overwrites kTemporary.
  virtual void call_helper(Vec to, std::span<const Vec> vectors, Helper helper, Int number) = 0;

 protected:
  Assembler(const Target& target, Int channels)
      : target_(target), partial_lanes_(channels % target.lanes()) {}

 private:
  Target target_;
  Int partial_lanes_;
};

/// Makes a function of what `body` emits, which it may call twice. The function's partial vectors
/// have `channels` modulo the lanes. The leaf defines this, for its own architecture.
Code assemble_natively(const Target& target, Int channels, const Closure<void(Assembler&)>& body);

/// The same for any target. A step of another architecture is only inspected, and gets no code.
Code assemble(const Target& target, Int channels, const Closure<void(Assembler&)>& body);

}  // namespace tfc::jit
