// The generator of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".

#include <bit>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

using PhiloxWord = std::uint32_t;
using PhiloxBlock = std::array<PhiloxWord, 4>;

PhiloxBlock scrambled(PhiloxBlock block, std::array<PhiloxWord, 2> key) {
  constexpr int kRounds = 10;
  for (int round = 0; round < kRounds; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * block[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * block[2];
    block = {
        static_cast<PhiloxWord>(second >> 32U) ^ block[1] ^ key[0], static_cast<PhiloxWord>(second),
        static_cast<PhiloxWord>(first >> 32U) ^ block[3] ^ key[1], static_cast<PhiloxWord>(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return block;
}

}  // namespace

Routine prepare(const Philox& /*op*/, Tensors tensors, Int /*threads*/) {
  const Rows<Int> state(tensors, 0);
  const Rows<Int> distances(tensors, 1);
  const Rows<Int> result(tensors, 2);
  const auto run = [=](const Call& call, Int /*item*/, const auto& buffers) {
    std::array<PhiloxWord, 6> words{};
    std::copy_n(state.read(call, 0, buffers[0]), words.size(), words.begin());
    const auto counter =
        std::bit_cast<unsigned __int128>(PhiloxBlock{words[2], words[3], words[4], words[5]});
    const Int* distance = distances.read(call, 0, buffers[1]);
    for (Int i = 0; i < distances.length(); ++i) {
      const auto place =
          std::bit_cast<PhiloxBlock>(counter + static_cast<std::uint64_t>(distance[i]));
      std::ranges::copy(scrambled(place, {words[0], words[1]}), buffers[2] + 4 * i);
    }
    result.write(call, 0, buffers[2]);
  };
  return routine_of_items<Int>(
      1, 1, std::array{state.length(), distances.length(), result.length()}, run);
}

}  // namespace tfc::portable
