// The two hashes by which TensorFlow puts strings in buckets, for the 1 to 20 characters of an
// integer: Pike's FarmHash, and Aumasson and Bernstein's SipHash.

#include <bit>
#include <charconv>
#include <cstring>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

using Word = std::uint64_t;

/// Little-endian, from `count` of the bytes at `first`.
Word word_at(std::string_view text, std::size_t first, std::size_t count = sizeof(Word)) {
  Word word = 0;
  std::memcpy(&word, text.data() + first, count);
  return word;
}

Word folded(Word x) { return x ^ (x >> 47U); }

Word farm_hash(std::string_view text) {
  constexpr std::array<Word, 3> kPrimes = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273,
                                           0x9ae16a3b2f90404f};
  const Word length = text.size();
  const Word factor = kPrimes[2] + 2 * length;
  const auto mixed = [&](Word u, Word v) {
    return folded((v ^ folded((u ^ v) * factor)) * factor) * factor;
  };
  if (length < 4) {
    const Word front = word_at(text, 0, 1) + (word_at(text, length / 2, 1) << 8U);
    const Word back = length + 4 * word_at(text, length - 1, 1);
    return folded((front * kPrimes[2]) ^ (back * kPrimes[0])) * kPrimes[2];
  }
  if (length < 8) return mixed(length + 8 * word_at(text, 0, 4), word_at(text, length - 4, 4));
  const Word last = word_at(text, length - 8);
  if (length <= 16) {
    const Word first = word_at(text, 0) + kPrimes[2];
    return mixed(std::rotr(last, 37) * factor + first, (std::rotr(first, 25) + last) * factor);
  }
  const Word first = word_at(text, 0) * kPrimes[1];
  const Word second = word_at(text, 8);
  return mixed(std::rotr(first + second, 43) + std::rotr(last * factor, 30) +
                   word_at(text, length - 16) * kPrimes[2],
               first + std::rotr(second + kPrimes[2], 18) + last * factor);
}

Word sip_hash(std::string_view text, std::span<const Word> key) {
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

}  // namespace

Routine prepare(const HashDigits& op, Tensors tensors, Int threads) {
  const Rows<Int> numbers(tensors, 0);
  const Rows<Word> hashes(tensors, 1);
  const auto run = [=, key = Vector<Word>(std::from_range, op.key)](const Call& call, Int row,
                                                                    const auto& buffers) {
    const Int* given = numbers.read(call, row, reinterpret_cast<Int*>(buffers[0]));
    for (Int i = 0; i < numbers.length(); ++i) {
      std::array<char, 20> digits{};
      const std::string_view text(digits.data(),
                                  std::to_chars(digits.begin(), digits.end(), given[i]).ptr);
      buffers[1][i] = key.empty() ? farm_hash(text) : sip_hash(text, key);
    }
    hashes.write(call, row, buffers[1]);
  };
  return routine_of_items<Word>(threads, numbers.count(),
                                std::array{numbers.length(), numbers.length()}, run);
}

}  // namespace tfc::portable
