#include "kernels/contract/string_hashes.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace tfc {
namespace {

using Word = std::uint64_t;
using WordPair = std::array<Word, 2>;

constexpr std::array<Word, 3> kFarmPrimes = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273,
                                             0x9ae16a3b2f90404f};
constexpr std::size_t kFarmBlock = 64;

/// Little-endian, from `count` of the bytes at `first`.
Word word_at(std::string_view text, std::size_t first, std::size_t count = sizeof(Word)) {
  Word word = 0;
  if (count > 0) std::memcpy(&word, text.data() + first, count);
  return word;
}

Word folded(Word x) { return x ^ (x >> 47U); }

Word mixed(Word u, Word v, Word factor) {
  return folded((v ^ folded((u ^ v) * factor)) * factor) * factor;
}

Word farm_hash_of_16(std::string_view text, Word factor) {
  const Word length = text.size();
  if (length == 0) return kFarmPrimes[2];
  if (length < 4) {
    const Word front = word_at(text, 0, 1) + (word_at(text, length / 2, 1) << 8U);
    const Word back = length + 4 * word_at(text, length - 1, 1);
    return folded((front * kFarmPrimes[2]) ^ (back * kFarmPrimes[0])) * kFarmPrimes[2];
  }
  if (length < 8)
    return mixed(length + 8 * word_at(text, 0, 4), word_at(text, length - 4, 4), factor);
  const Word first = word_at(text, 0) + kFarmPrimes[2];
  const Word last = word_at(text, length - 8);
  return mixed(std::rotr(last, 37) * factor + first, (std::rotr(first, 25) + last) * factor,
               factor);
}

/// Four words as the two that `mixed` takes.
WordPair halved(const std::array<Word, 4>& words, Word salt) {
  return {std::rotr(words[0] + words[1], 43) + std::rotr(words[2], 30) + words[3],
          words[0] + std::rotr(words[1] + salt, 18) + words[2]};
}

Word farm_hash_of_64(std::string_view text, Word factor) {
  const auto from_end = [&](std::size_t distance) { return word_at(text, text.size() - distance); };
  const bool is_short = text.size() <= kFarmBlock / 2;
  const Word first = word_at(text, 0) * kFarmPrimes[is_short ? 1 : 2];
  const WordPair outer =
      halved({first, word_at(text, 8), from_end(8) * factor, from_end(16) * kFarmPrimes[2]},
             kFarmPrimes[2]);
  const Word of_ends = mixed(outer[0], outer[1], factor);
  if (is_short) return of_ends;
  const WordPair inner =
      halved({word_at(text, 16) * factor, word_at(text, 24), (outer[0] + from_end(32)) * factor,
              (of_ends + from_end(24)) * factor},
             first);
  return mixed(inner[0], inner[1], factor);
}

/// What FarmHash carries from one block of a long string to the next.
struct FarmState {
  Word x = 0;
  Word y = 0;
  Word z = 0;
  /// Of each half of the last block.
  WordPair low{};
  WordPair high{};

  static WordPair of_half(std::string_view half, Word seed, Word other_seed) {
    const Word start = seed + word_at(half, 0);
    const Word sum = start + word_at(half, 8) + word_at(half, 16);
    const Word last = word_at(half, 24);
    return {sum + last, std::rotr(other_seed + start + last, 21) + std::rotr(sum, 44) + start};
  }

  void absorb(std::string_view block, Word factor, Word weight) {
    const Word next_z =
        (std::rotr(x + y + low[0] + word_at(block, 8), 37) * factor) ^ (high[1] * weight);
    y = std::rotr(y + low[1] + word_at(block, 48), 42) * factor + low[0] * weight +
        word_at(block, 40);
    x = std::rotr(z + high[0], 33) * factor;
    z = next_z;
    low = of_half(block, low[1] * factor, z + high[0]);
    high = of_half(block.substr(kFarmBlock / 2), x + high[1], y + word_at(block, 16));
  }
};

Word farm_hash_of_blocks(std::string_view text) {
  constexpr Word kSeed = 81;
  FarmState state{.x = kSeed * kFarmPrimes[2] + word_at(text, 0),
                  .y = kSeed * kFarmPrimes[1] + 113};
  state.z = folded(state.y * kFarmPrimes[2] + 113) * kFarmPrimes[2];
  for (std::size_t first = 0; first + kFarmBlock < text.size(); first += kFarmBlock)
    state.absorb(text.substr(first), kFarmPrimes[1], 1);

  // The last block overlaps the one before it.
  const Word factor = kFarmPrimes[1] + 2 * (state.z % 256);
  state.high[0] += (text.size() - 1) % kFarmBlock;
  state.low[0] += state.high[0];
  state.high[0] += state.low[0];
  state.absorb(text.substr(text.size() - kFarmBlock), factor, 9);
  return mixed(
      mixed(state.low[0], state.high[0], factor) + folded(state.y) * kFarmPrimes[0] + state.z,
      mixed(state.low[1], state.high[1], factor) + state.x, factor);
}

}  // namespace

std::uint64_t farm_hash(std::string_view text) {
  const Word factor = kFarmPrimes[2] + 2 * text.size();
  if (text.size() <= 16) return farm_hash_of_16(text, factor);
  return text.size() <= kFarmBlock ? farm_hash_of_64(text, factor) : farm_hash_of_blocks(text);
}

std::uint64_t sip_hash(std::string_view text, std::span<const std::uint64_t, 2> key) {
  std::array<Word, 4> v = {key[0] ^ 0x736f6d6570736575U, key[1] ^ 0x646f72616e646f6dU,
                           key[0] ^ 0x6c7967656e657261U, key[1] ^ 0x7465646279746573U};
  const auto stir = [&](int half_rounds) {
    for (int half = 0; half < half_rounds; ++half) {
      const bool is_first = half % 2 == 0;
      const Word left = v[0] + v[1];
      const Word right = v[2] + v[3];
      v = {right, std::rotl(v[1], is_first ? 13 : 17) ^ left, std::rotl(left, 32),
           std::rotl(v[3], is_first ? 16 : 21) ^ right};
    }
  };
  const auto absorb = [&](Word word) {
    v[3] ^= word;
    stir(4);
    v[0] ^= word;
  };
  const std::size_t rest = text.size() % sizeof(Word);
  for (std::size_t first = 0; first < text.size() - rest; first += sizeof(Word))
    absorb(word_at(text, first));
  absorb(word_at(text, text.size() - rest, rest) | (Word{text.size()} << 56U));
  v[2] ^= 0xffU;
  stir(8);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

std::uint64_t murmur_hash(std::string_view text) {
  constexpr Word kFactor = 0xc6a4a7935bd1e995;
  constexpr Word kSeed = 0xdecafcaffe;
  const std::size_t rest = text.size() % sizeof(Word);
  Word hash = kSeed ^ (text.size() * kFactor);
  for (std::size_t first = 0; first < text.size() - rest; first += sizeof(Word))
    hash = (hash ^ (folded(word_at(text, first) * kFactor) * kFactor)) * kFactor;
  if (rest > 0) hash = (hash ^ word_at(text, text.size() - rest, rest)) * kFactor;
  return folded(folded(hash) * kFactor);
}

}  // namespace tfc
