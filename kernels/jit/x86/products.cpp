// Outer products. A step of depth loads a row of the weights into registers, and then broadcasts
// one lane of each pixel's input and multiplies the row by it.

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/jit/plan/isa_traits.hpp"
#include "kernels/jit/x86/x86_assembler.hpp"

namespace tfc::jit::x86 {
namespace {

constexpr auto kWordsOfOne = std::bit_cast<float>(0x00010001U);
constexpr auto kEvenBytes = std::bit_cast<float>(0x00FF00FFU);
constexpr auto kOddBytes = std::bit_cast<float>(0xFF00FF00U);
constexpr auto kOddWords = std::bit_cast<float>(0xFFFF0000U);
constexpr std::uint8_t kWordBits = 16;

/// Register `number`, as wide as `model`.
Ymm like(const Ymm& model, Int number) {
  return Ymm(static_cast<int>(number), model.getKind(), static_cast<int>(model.getBit()));
}

Xbyak::PreferredEncoding vnni_encoding(const Isa& isa) {
  return isa.has(Feature::kAvx512) ? Xbyak::EvexEncoding : Xbyak::VexEncoding;
}

void add_word_products(Xbyak::CodeGenerator& x, const Isa& isa, const Ymm& sum, const Ymm& input,
                       const Ymm& weights, Int spare) {
  if (traits_of(isa, kWordMultiplier).is_native)
    return x.vpdpwssd(sum, input, weights, vnni_encoding(isa));
  x.vpmaddwd(like(sum, spare), input, weights);
  x.vpaddd(sum, sum, like(sum, spare));
}

}  // namespace

/// Emits the steps of one tile. From the last register down, it uses one for the input, a row of
/// weights for each tap, and the multiplier's spare ones. `most_tile_pixels` counts the same.
class X86Assembler::TileEmitter {
 public:
  TileEmitter(X86Assembler& a, const RegisterTile& tile)
      : a_(&a),
        x_(&a.x_),
        tile_(tile),
        traits_(traits_of(a.target().isa, tile.multiplier)),
        input_(a.registers() - 1),
        weights_(input_ - tile.vectors * tile.taps),
        spare_(weights_ - traits_.spare_registers) {}

  void begin() const {
    if (tile_.multiplier.input == DType::U8 && !traits_.is_native)
      a_->set(Vec(spare_ + 1), kWordsOfOne);
  }

  void emit_step(Interval channels, std::span<const TileInput> inputs, const TileWeights& weights,
                 const Closure<void(Int)>& each_step) const {
    const Int step = channels.begin / tile_.multiplier.depth();
    for (const Half half : halves()) {
      const bool is_first = half != Half::kEven;
      for (Int row = 0; row < weights.taps * tile_.vectors; ++row) {
        const Int vector = row % tile_.vectors;
        const Int to_tap = row / tile_.vectors * weights.tap_bytes;
        load_weights(sized(weights_ + row, vector),
                     weights_at(weights, channels.begin, vector) + to_tap, half);
        if (weights.prefetch_distance == 0 || !is_first) continue;
        a_->prefetch(weights_at(weights, channels.begin + weights.prefetch_distance, vector),
                     Cache::kL1);
      }
      if (is_first) each_step(step);
      for (const TileInput& input : inputs) {
        load_input(input, channels, half);
        for (const TileReader& reader : input.readers) {
          multiply_row(tile_.sum(reader.pixel, 0, step % tile_.chains).number, reader.tap,
                       &reader == &input.readers.back());
        }
      }
    }
  }

  void emit_masked_step(Interval channels, std::span<const TileInput> inputs,
                        const TileWeights& weights, const Address& mask) const {
    for (Int vector = 0; vector < tile_.vectors; ++vector) {
      const Ymm row = sized(weights_, vector);
      const Ymm value = sized(input_, vector);
      for (const Half half : halves()) {
        load_weights(row, weights_at(weights, channels.begin, vector), half);
        for (const TileInput& input : inputs) {
          load_input(input, channels, half);
          x_->vandps(value, value, ptr[place(mask + vector * a_->vector_bytes())]);
          for (const TileReader& reader : input.readers)
            multiply(sized(tile_.sum(reader.pixel, vector).number, vector), value, row);
        }
      }
    }
  }

 private:
  /// What a pass over the tile takes of each lane.
  enum class Half : std::uint8_t { kBoth, kOdd, kEven };

  /// Without vdpbf16ps, a step widens and multiplies one bfloat16 of each pair at a time. The odd
  /// one comes first, as in that instruction, so the sums round alike.
  std::span<const Half> halves() const {
    static constexpr std::array kPasses = {Half::kBoth, Half::kOdd, Half::kEven};
    const bool widens = tile_.multiplier.input == DType::BF16 && !traits_.is_native;
    return widens ? std::span(kPasses).subspan(1) : std::span(kPasses).first(1);
  }

  void widen_half(const Ymm& pairs, Half half) const {
    if (half == Half::kOdd) x_->vandps(pairs, pairs, a_->constant(kOddWords));
    if (half == Half::kEven) x_->vpslld(pairs, pairs, kWordBits);
  }

  /// Half a register is enough for a short last vector, and twice as fast on some CPUs.
  Ymm sized(Int number, Int vector) const {
    const bool is_short = tile_.channels - vector * a_->lanes() <= 8;
    return is_short ? Ymm(static_cast<int>(number)) : a_->reg(Vec(number));
  }

  Address weights_at(const TileWeights& weights, Int channel, Int vector) const {
    const Int lane_bytes = tile_.multiplier.depth() * tile_.multiplier.weight_bytes();
    return weights.first + (channel * weights.channel_bytes + vector * a_->lanes() * lane_bytes);
  }

  void load_weights(const Ymm& to, const Address& from, Half half) const {
    const DType input = tile_.multiplier.input;
    const DType weights = tile_.multiplier.weights;
    if (size_of(weights) == size_of(input)) {
      x_->vmovups(to, ptr[place(from)]);
      return widen_half(to, half);
    }
    if (input == DType::I16) return x_->vpmovsxbw(to, ptr[place(from)]);
    a_->widen(to, ptr[place(from)], weights);
    if (weights == DType::BF16) x_->vpslld(to, to, kWordBits);
    if (weights == DType::I8) x_->vcvtdq2ps(to, to);
  }

  /// The rest of a lane meets weights of zero, so an integer may hold anything there.
  void load_input(const TileInput& input, Interval channels, Half half) const {
    const Ymm to = sized(input_, 0);
    const Xbyak::RegExp from = place(input.first + channels.begin * input.channel_bytes);
    const Int bytes = channels.size() * tile_.multiplier.input_bytes();
    if (bytes == 1) {
      x_->vpbroadcastb(to, ptr[from]);
    } else if (bytes == 2) {
      x_->vpbroadcastw(to, ptr[from]);
      if (tile_.multiplier.sums_floats()) x_->vpsrld(to, to, kWordBits);
    } else if (bytes == 3 && !input.has_slack) {
      const Xmm low(to.getIdx());
      x_->movzx(eax, byte[from + 2]);
      x_->shl(eax, kWordBits);
      x_->mov(ax, word[from]);
      x_->vmovd(low, eax);
      x_->vpbroadcastd(to, low);
    } else {
      x_->vbroadcastss(to, ptr[from]);
    }
    widen_half(to, half);
  }

  /// Adds the input times a tap's row of weights to the registers from `first_sum` on.
  void multiply_row(Int first_sum, Int tap, bool may_overwrite_input) const {
    const auto sum = [&](Int vector) { return sized(first_sum + vector, vector); };
    const auto value = [&](Int vector) { return sized(input_, vector); };
    const auto row = [&](Int vector) {
      return sized(weights_ + tap * tile_.vectors + vector, vector);
    };
    const Int count = tile_.vectors;
    const bool ends_in_pair = tile_.multiplier.input == DType::I16 && !traits_.is_native &&
                              count > 1 && may_overwrite_input;
    for (Int i = 0; i < (ends_in_pair ? count - 2 : count); ++i) multiply(sum(i), value(i), row(i));
    if (!ends_in_pair) return;

    // With two products ahead of their additions, fewer additions take the multipliers' ports.
    const Int first = count - 2;
    const Int last = count - 1;
    x_->vpmaddwd(sized(spare_, first), value(first), row(first));
    x_->vpmaddwd(value(last), value(last), row(last));
    x_->vpaddd(sum(first), sum(first), sized(spare_, first));
    x_->vpaddd(sum(last), sum(last), value(last));
  }

  void multiply(const Ymm& sum, const Ymm& input, const Ymm& weights) const {
    const Isa& isa = a_->target().isa;
    switch (tile_.multiplier.input) {
      case DType::I16: return add_word_products(*x_, isa, sum, input, weights, spare_);
      case DType::U8:
        return traits_.is_native ? x_->vpdpbusd(sum, input, weights, vnni_encoding(isa))
                                 : add_byte_products(sum, input, weights);
      case DType::BF16:
        return traits_.is_native ? x_->vdpbf16ps(sum, input, weights)
                                 : x_->vfmadd231ps(sum, weights, input);
      default: return x_->vfmadd231ps(sum, weights, input);
    }
  }

  /// vpmaddubsw saturates the sum of two products, so large weights take turns.
  void add_byte_products(const Ymm& sum, const Ymm& input, const Ymm& weights) const {
    const Ymm spare = like(sum, spare_);
    const auto add_pairs = [&](const Ymm& factors) {
      x_->vpmaddubsw(spare, input, factors);
      x_->vpmaddwd(spare, spare, like(sum, spare_ + 1));
      x_->vpaddd(sum, sum, spare);
    };
    if (tile_.multiplier.has_small_pairs) return add_pairs(weights);
    for (const float mask : {kEvenBytes, kOddBytes}) {
      x_->vandps(spare, weights, a_->constant(mask));
      add_pairs(spare);
    }
  }

  X86Assembler* a_;
  Xbyak::CodeGenerator* x_;
  RegisterTile tile_;
  MultiplyTraits traits_;
  /// The first register of each kind.
  Int input_;
  Int weights_;
  Int spare_;
};

void X86Assembler::begin_products(const RegisterTile& tile) { TileEmitter(*this, tile).begin(); }

void X86Assembler::outer_product(const RegisterTile& tile, Int depth,
                                 std::span<const TileInput> inputs, const TileWeights& weights,
                                 const Closure<void(Int)>& each_step) {
  const TileEmitter emitter(*this, tile);
  const Int step = tile.multiplier.depth();
  for (Int first = 0; first < depth; first += step)
    emitter.emit_step({first, std::min(first + step, depth)}, inputs, weights, each_step);
}

void X86Assembler::masked_outer_product(const RegisterTile& tile, Int depth,
                                        std::span<const TileInput> inputs,
                                        const TileWeights& weights, const Address& mask) {
  const TileEmitter emitter(*this, tile);
  const Int step = tile.multiplier.depth();
  for (Int first = 0; first < depth; first += step)
    emitter.emit_masked_step({first, std::min(first + step, depth)}, inputs, weights, mask);
}

void X86Assembler::multiply_add_words(Vec sum, Vec input, Vec weights, Vec spare) {
  add_word_products(x_, target().isa, reg(sum), reg(input), reg(weights), spare.number);
}

/// A factor is the lower word of its lane. The upper one is zero, and so adds no second product.
void X86Assembler::load_factor(Vec to, const Address& from, Int count, DType dtype) {
  load(to, from, count, dtype == DType::I16 ? DType::U16 : dtype);
}

void X86Assembler::multiply_add_factor(Vec sum, Vec factor, Vec weight, Vec spare) {
  multiply_add_words(sum, factor, weight, spare);
}

}  // namespace tfc::jit::x86
