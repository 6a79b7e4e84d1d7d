// The ops that turn strings into buckets, or into their places in a table or in an order.

#include <algorithm>
#include <charconv>
#include <numeric>

#include "kernels/contract/string_table.hpp"
#include "kernels/portable/arrays.hpp"
#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

struct Hasher {
  StringHash hash;
  std::array<std::uint64_t, 2> key{};

  Hasher(StringHash kind, std::span<const std::uint64_t> words) : hash(kind) {
    std::ranges::copy(words, key.begin());
  }
  std::uint64_t operator()(std::string_view text) const {
    if (hash == StringHash::Farm) return farm_hash(text);
    return hash == StringHash::Sip ? sip_hash(text, key) : murmur_hash(text);
  }
};

}  // namespace

Routine prepare(const HashDigits& op, Tensors tensors, Int threads) {
  const Rows<Int> numbers(tensors, 0);
  const Rows<std::uint64_t> hashes(tensors, 1);
  const Hasher hasher(op.key.empty() ? StringHash::Farm : StringHash::Sip, op.key);
  const auto run = [=](const Call& call, Int row, const auto& buffers) {
    const Int* given = numbers.read(call, row, reinterpret_cast<Int*>(buffers[0]));
    for (Int i = 0; i < numbers.length(); ++i) {
      std::array<char, 20> digits{};
      buffers[1][i] =
          hasher({digits.data(), std::to_chars(digits.begin(), digits.end(), given[i]).ptr});
    }
    hashes.write(call, row, buffers[1]);
  };
  return routine_of_items<std::uint64_t>(threads, numbers.count(),
                                         std::array{numbers.length(), numbers.length()}, run);
}

Routine prepare(const HashStrings& op, Tensors tensors, Int /*threads*/) {
  const auto body = [hasher = Hasher(op.hash, op.key),
                     buckets = static_cast<std::uint64_t>(op.buckets)](const Arrays& arrays) {
    std::ranges::transform(arrays.at<StringRef>(0), arrays.at<std::uint64_t>(1).begin(),
                           [&](StringRef string) {
                             const std::uint64_t hash = hasher(arrays.strings()[string]);
                             return buckets > 0 ? hash % buckets : hash;
                           });
  };
  return routine_on_arrays(tensors, 1, body);
}

Routine prepare(const LookUpStrings& /*op*/, Tensors tensors, Int /*threads*/) {
  return routine_on_arrays(tensors, 3, [](const Arrays& arrays) {
    const StringTable table{arrays.at<StringRef>(1), arrays.at<std::int32_t>(2), &arrays.strings()};
    std::ranges::transform(arrays.at<StringRef>(0), arrays.at<Int>(3).begin(),
                           [&](StringRef string) { return table.find(arrays.strings()[string]); });
  });
}

Routine prepare(const RankStrings& /*op*/, Tensors tensors, Int /*threads*/) {
  const auto body = [](const Arrays& arrays) {
    const std::span<Int> ranks = arrays.at<Int>(1);
    const std::span order(reinterpret_cast<Int*>(arrays.scratch()), ranks.size());
    const auto string_at = [&](Int place) { return arrays.string(0, place); };
    std::ranges::iota(order, 0);
    std::ranges::sort(order, {}, string_at);
    for (Int i = 0, rank = 0; i < std::ssize(order); ++i) {
      if (i > 0 && string_at(order[i]) != string_at(order[i - 1])) ++rank;
      ranks[order[i]] = rank;
    }
  };
  return routine_on_arrays(tensors, 1, body, tensors[1].type.bytes());
}

}  // namespace tfc::portable
