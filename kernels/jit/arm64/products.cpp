// Outer products. A register takes several steps of depth of one pixel's input. The weights then
// pass through v0 and v1, and each is multiplied by one lane of every pixel's register.

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/jit/arm64/arm64_assembler.hpp"

namespace tfc::jit::arm64 {

/// How a tile multiplies, by its dtypes and its instruction set.
enum class Method : std::uint8_t {
  /// One instruction for each lane of the input: a multiply-add of floats, or a dot product.
  kFloats,
  kDotProducts,
  /// Two for each pair of channels, which are bfloat16, or else words or unsigned bytes.
  kBfloat16,
  kWords,
  /// Signed bytes with no dot product: products in words, and their sums by pairs.
  kBytePairs,
  /// Signed bytes with i8mm: two pixels by two channels, eight deep.
  kMatrices,
};

namespace {

constexpr Int kWordBits = 16;

Method method_of(const Multiplier& multiplier) {
  if (multiplier.input == DType::F32) return Method::kFloats;
  if (multiplier.input == DType::BF16) return Method::kBfloat16;
  if (multiplier.input != DType::I8) return Method::kWords;
  if (multiplier.depth() == 2) return Method::kBytePairs;
  return multiplier.depth() == 4 ? Method::kDotProducts : Method::kMatrices;
}

}  // namespace

/// Emits the steps of one tile. From v2 on it has a register for each pixel's input, and then those
/// that kBytePairs needs, or further ones for weights. `most_tile_pixels` counts the same.
class Arm64Assembler::TileEmitter {
 public:
  TileEmitter(Arm64Assembler& a, const RegisterTile& tile, std::span<const TileInput> inputs,
              const TileWeights& weights)
      : a_(&a),
        tile_(tile),
        multiplier_(tile.multiplier),
        method_(method_of(tile.multiplier)),
        inputs_(inputs),
        weights_(weights) {
    a.constant_.reset();
  }

  /// The channels from `first` on that one load takes for each pixel: a power of two of steps, or
  /// else what is left of a step.
  Interval chunk_from(Int first, Int depth) const {
    const bool lie_apart =
        multiplier_.input == DType::F32 && std::ranges::any_of(inputs_, [](const TileInput& input) {
          return input.channel_bytes != sizeof(float);
        });
    const bool is_widened = multiplier_.input == DType::BF16 || multiplier_.input == DType::U8;
    const Int most =
        lie_apart ? 1 : (is_widened ? kVectorBytes / 2 : kVectorBytes) / multiplier_.input_bytes();
    const Int count = std::min(most, depth - first);
    const auto whole = static_cast<Int>(std::bit_floor(static_cast<std::uint64_t>(count)));
    return {first, first + (count < multiplier_.depth() ? count : whole)};
  }

  void emit_chunk(Interval channels, const Closure<void(Int)>& each_step) const {
    const Interval steps{.begin = channels.begin / multiplier_.depth(),
                         .end = ceil_div(channels.end, multiplier_.depth())};
    if (method_ == Method::kMatrices) {
      load_pairs_of_pixels(channels);
    } else {
      for (Int i = 0; i < std::ssize(inputs_); ++i)
        load_input(kFirstInput + i, inputs_[i], channels);
    }
    for (Int step = steps.begin; step < steps.end; ++step) {
      each_step(step);
      if (weights_.prefetch_distance == 0) continue;
      a_->prefetch(weights_at(step, 0) + weights_.prefetch_distance * weights_.channel_bytes,
                   Cache::kL1);
    }
    if (method_ == Method::kFloats || method_ == Method::kDotProducts)
      return multiply_by_lanes(steps);
    for (Int step = steps.begin; step < steps.end; ++step) {
      const Int lane = step - steps.begin;
      if (method_ == Method::kBytePairs) {
        multiply_byte_pairs(step, lane);
        continue;
      }
      for (Int vector = 0; vector < tile_.vectors; ++vector)
        method_ == Method::kMatrices ? multiply_matrices(step, lane, vector)
                                     : multiply_halves(step, lane, vector);
    }
  }

  /// One channel of floats, with the input cleared in the lanes that the mask leaves out.
  void emit_masked_channel(Int channel, const Address& mask) const {
    const Int value = kFirstInput;
    for (Int vector = 0; vector < tile_.vectors; ++vector) {
      if (method_ == Method::kFloats) {
        load_lanes_of_weights(0, channel, vector);
      } else {
        load_halves_of_weights(channel / 2, vector);
        a_->move(0, channel % 2);
      }
      a_->transfer(Way::kLoad, 1, mask + vector * kVectorBytes, kVectorBytes);
      for (const TileInput& input : inputs_) {
        load_input(value, input, {channel, channel + 1});
        a_->emit("dup.4s", {value, value}, 0);
        a_->emit("and.16b", {value, value, 1});
        for (const TileReader& reader : input.readers)
          a_->emit("fmla.4s", {reg(tile_.sum(reader.pixel, vector)), 0, value});
      }
    }
  }

 private:
  static constexpr Int kFirstInput = 2;

  Address weights_at(Int step, Int vector) const {
    const Int lane_bytes = multiplier_.depth() * multiplier_.weight_bytes();
    return weights_.first + (step * multiplier_.depth() * weights_.channel_bytes +
                             vector * a_->lanes() * lane_bytes);
  }

  /// The rest of a step meets weights of zero, so an integer may hold anything there.
  void load_input(Int to, const TileInput& input, Interval channels) const {
    const Int bytes = channels.size() * multiplier_.input_bytes();
    const bool rounds_up = input.has_slack && bytes > 1 && bytes + 1 == multiplier_.step_bytes;
    a_->transfer_packed(Way::kLoad, to, input.first + channels.begin * input.channel_bytes,
                        rounds_up ? bytes + 1 : bytes);
    if (multiplier_.input == DType::BF16) a_->emit("shll.4s", {to, to});
    if (multiplier_.input == DType::U8) a_->emit("uxtl.8h", {to, to});
  }

  /// Calls `multiply(sum, input)` with their registers, for each pixel that reads an input.
  template <class Multiply>
  void for_each_reader(Int step, Int vector, const Multiply& multiply) const {
    for (Int i = 0; i < std::ssize(inputs_); ++i) {
      for (const TileReader& reader : inputs_[i].readers)
        multiply(reg(tile_.sum(reader.pixel, vector, step % tile_.chains)), kFirstInput + i);
    }
  }

  void load_lanes_of_weights(Int to, Int step, Int vector) const {
    const DType dtype = multiplier_.weights;
    a_->transfer(Way::kLoad, to, weights_at(step, vector),
                 kVectorBytes * multiplier_.weight_bytes() / multiplier_.input_bytes());
    if (dtype == multiplier_.input) return;
    dtype == DType::BF16 ? a_->emit("shll.4s", {to, to}) : a_->widen(to, dtype);
    if (dtype == DType::I8) a_->emit("scvtf.4s", {to, to});
  }

  /// The weights are loaded in twos, which become one instruction, and as far ahead as there are
  /// registers for.
  void multiply_by_lanes(Interval steps) const {
    constexpr Int kMostAhead = 8;
    const Form form = method_ == Method::kFloats ? Form("fmla.lane") : Form("sdot.lane");
    const Int inputs = std::ssize(inputs_);
    const Int together =
        std::min(kMostAhead, (kCpuVectors - tile_.sums() * tile_.chains - inputs) / 2 * 2);
    const auto weights = [&](Int i) {
      return i % together < kFirstInput ? i % together : inputs + i % together;
    };
    const Int count = steps.size() * tile_.vectors;
    for (Int first = 0; first < count; first += together) {
      const Int end = std::min(first + together, count);
      for (Int i = first; i < end; ++i)
        load_lanes_of_weights(weights(i), steps.begin + i / tile_.vectors, i % tile_.vectors);
      for (Int i = first; i < end; ++i) {
        const Int lane = i / tile_.vectors;
        for_each_reader(steps.begin + lane, i % tile_.vectors, [&](Int sum, Int input) {
          a_->emit(form, {sum, weights(i), input}, lane);
        });
      }
    }
  }

  /// v0 = the weights of the step's first channel, and v1 = those of its second.
  void load_halves_of_weights(Int step, Int vector) const {
    a_->transfer(Way::kLoad, 0, weights_at(step, vector),
                 2 * a_->lanes() * multiplier_.weight_bytes());
    if (method_ == Method::kBfloat16) {
      a_->emit("ushr.4s", {1, 0}, kWordBits);
      a_->emit("shl.4s", {1, 1}, kWordBits);
      return a_->emit("shl.4s", {0, 0}, kWordBits);
    }
    if (multiplier_.weights == DType::I8) a_->emit("sxtl.8h", {0, 0});
    a_->emit("uzp2.8h", {1, 0, 0});
    a_->emit("uzp1.8h", {0, 0, 0});
  }

  /// The second channel comes first, as in x86's instruction for bfloat16, so the sums round alike.
  void multiply_halves(Int step, Int lane, Int vector) const {
    const Form form = method_ == Method::kBfloat16 ? Form("fmla.lane") : Form("smlal.lane");
    load_halves_of_weights(step, vector);
    for (const Int half : {1, 0})
      for_each_reader(step, vector, [&](Int sum, Int input) {
        a_->emit(form, {sum, half, input}, 2 * lane + half);
      });
  }

  /// One pipe multiplies eight bytes while the other adds up the last eight. A register of weights
  /// serves two vectors of sums.
  void multiply_byte_pairs(Int step, Int lane) const {
    constexpr Int kVectorsAtOnce = 4;
    const Int spread = kFirstInput + std::ssize(inputs_);
    for (Int first = 0; first < tile_.vectors; first += kVectorsAtOnce) {
      const Int count = std::min(kVectorsAtOnce, tile_.vectors - first);
      for (Int i = 0; i < count; i += 2)
        a_->transfer(Way::kLoad, i / 2, weights_at(step, first + i),
                     i + 1 < count ? kVectorBytes : kVectorBytes / 2);
      for (Int input = 0; input < std::ssize(inputs_); ++input) {
        a_->emit("dup.8h", {spread, kFirstInput + input}, lane);
        for (Int i = 0; i < count; ++i) {
          const Int products = spread + 1 + i % 2;
          a_->emit(i % 2 == 0 ? Form("smull.8h") : Form("smull2.8h"), {products, i / 2, spread});
          for (const TileReader& reader : inputs_[input].readers)
            a_->emit("sadalp.4s", {reg(tile_.sum(reader.pixel, first + i)), products});
        }
      }
    }
  }

  /// Null if the pixel reads nothing, or is the one that fills up the last pair.
  const TileInput* input_of(Int pixel) const {
    const auto found = std::ranges::find_if(inputs_, [&](const TileInput& input) {
      return std::ranges::contains(input.readers, pixel, &TileReader::pixel);
    });
    return found != inputs_.end() ? &*found : nullptr;
  }

  /// A pair's first register gets the first step of both pixels, and its second the next step.
  void load_pairs_of_pixels(Interval channels) const {
    for (Int pixel = 0; pixel < tile_.pixels; pixel += 2) {
      for (const Int i : {0, 1}) {
        const TileInput* input = input_of(pixel + i);
        input != nullptr ? load_input(i, *input, channels) : a_->set(i, 0);
      }
      a_->emit("zip1.2d", {kFirstInput + pixel, 0, 1});
      if (channels.size() > multiplier_.depth())
        a_->emit("zip2.2d", {kFirstInput + pixel + 1, 0, 1});
    }
  }

  /// A pair's first sum holds two channels of both pixels, and its second the other two.
  void multiply_matrices(Int step, Int lane, Int vector) const {
    for (const Int half : {0, 1})
      a_->transfer(Way::kLoad, half, weights_at(step, vector) + half * kVectorBytes, kVectorBytes);
    for (const Int half : {0, 1}) {
      for (Int pixel = 0; pixel < tile_.pixels; pixel += 2)
        a_->emit("smmla.4s",
                 {reg(tile_.sum(pixel + half, vector)), kFirstInput + pixel + lane, half});
    }
  }

  Arm64Assembler* a_;
  RegisterTile tile_;
  Multiplier multiplier_;
  Method method_;
  std::span<const TileInput> inputs_;
  TileWeights weights_;
};

/// Turns each pair of pixels' sums into the order of matrix products, or back.
void Arm64Assembler::transpose_sums(const RegisterTile& tile) {
  for (Int pixel = 0; pixel < tile.pixels; pixel += 2) {
    for (Int vector = 0; vector < tile.vectors; ++vector) {
      const Int first = reg(tile.sum(pixel, vector));
      const Int second = reg(tile.sum(pixel + 1, vector));
      emit("zip1.2d", {kPassing, first, second});
      emit("zip2.2d", {second, first, second});
      move(first, kPassing);
    }
  }
}

void Arm64Assembler::begin_products(const RegisterTile& tile) {
  if (method_of(tile.multiplier) != Method::kMatrices) return;
  if (!tile.starts_at_zero) return transpose_sums(tile);
  for (Int vector = 0; tile.pixels % 2 == 1 && vector < tile.vectors; ++vector)
    set(tile.sum(tile.pixels, vector), 0);
}

void Arm64Assembler::end_products(const RegisterTile& tile) {
  if (method_of(tile.multiplier) == Method::kMatrices) transpose_sums(tile);
}

void Arm64Assembler::outer_product(const RegisterTile& tile, Int depth,
                                   std::span<const TileInput> inputs, const TileWeights& weights,
                                   const Closure<void(Int)>& each_step) {
  const TileEmitter emitter(*this, tile, inputs, weights);
  for (Interval chunk; chunk.end < depth;) {
    chunk = emitter.chunk_from(chunk.end, depth);
    emitter.emit_chunk(chunk, each_step);
  }
}

void Arm64Assembler::masked_outer_product(const RegisterTile& tile, Int depth,
                                          std::span<const TileInput> inputs,
                                          const TileWeights& weights, const Address& mask) {
  const TileEmitter emitter(*this, tile, inputs, weights);
  for (Int channel = 0; channel < depth; ++channel) emitter.emit_masked_channel(channel, mask);
}

void Arm64Assembler::multiply_add_words(Vec sum, Vec input, Vec weights, Vec /*spare*/) {
  constant_.reset();
  emit("smull.4s", {kPassing, reg(input), reg(weights)});
  emit("smull2.4s", {kOperand, reg(input), reg(weights)});
  emit("addp.4s", {kPassing, kPassing, kOperand});
  emit("add.4s", {reg(sum), reg(sum), kPassing});
}

/// Factors and their weights are words, in the lower half of a register.
void Arm64Assembler::load_factor(Vec to, const Address& from, Int count, DType dtype) {
  transfer_packed(Way::kLoad, reg(to), from, count * size_of(dtype));
  if (size_of(dtype) == 1)
    emit(dtype == DType::I8 ? Form("sxtl.8h") : Form("uxtl.8h"), {reg(to), reg(to)});
}

void Arm64Assembler::narrow_weight(Vec weight) { emit("xtn.4h", {reg(weight), reg(weight)}); }

void Arm64Assembler::multiply_add_factor(Vec sum, Vec factor, Vec weight, Vec /*spare*/) {
  emit("smlal.4s", {reg(sum), reg(factor), reg(weight)});
}

void Arm64Assembler::interleave(Vec to, Vec a, Vec b, Int bytes, Int half) {
  static constexpr std::array<std::array<Form, 2>, 2> kZips = {
      {{"zip1.16b", "zip2.16b"}, {"zip1.8h", "zip2.8h"}}};
  emit(kZips[bytes - 1][half], {reg(to), reg(a), reg(b)});
}

void Arm64Assembler::multiply_add_quads(Vec sum, Vec pixels, Vec taps) {
  emit("sdot.4s", {reg(sum), reg(pixels), reg(taps)});
}

}  // namespace tfc::jit::arm64
