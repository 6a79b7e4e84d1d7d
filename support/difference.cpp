#include "support/difference.hpp"

#include <algorithm>
#include <cstdlib>

#include "support/checksum.hpp"

namespace tfc {
namespace {

constexpr int kBitsOfADigit = 7;
constexpr Int kDigits = Int{1} << kBitsOfADigit;
/// Runs of the base are looked up by this many of their first bytes.
constexpr Int kKeyBytes = 16;
constexpr Int kKeyAlignment = 4;

void append_number(Int number, std::vector<std::byte>& bytes) {
  for (; number >= kDigits; number /= kDigits)
    bytes.push_back(static_cast<std::byte>(number % kDigits + kDigits));
  bytes.push_back(static_cast<std::byte>(number));
}

std::optional<Int> take_number(Bytes& bytes) {
  constexpr int kMostBits = 42;
  Int number = 0;
  for (int shift = 0; shift < kMostBits && !bytes.empty(); shift += kBitsOfADigit) {
    const auto digit = std::to_integer<Int>(bytes.front());
    bytes = bytes.subspan(1);
    number += (digit % kDigits) << shift;
    if (digit < kDigits) return number;
  }
  return std::nullopt;
}

/// Finds where the base has the bytes that are wanted next.
class RunFinder {
 public:
  explicit RunFinder(Bytes base) : base_(base) {
    for (Int at = 0; at + kKeyBytes <= std::ssize(base); at += kKeyAlignment)
      keys_.emplace_back(checksum(base.subspan(at, kKeyBytes)), at);
    std::ranges::sort(keys_);
  }

  /// What the base has of the start of `wanted`, from `at` on.
  Interval run_at(Int at, Bytes wanted) const {
    const Bytes rest = rest_from(at);
    return {at, at + (std::ranges::mismatch(rest, wanted).in1 - rest.begin())};
  }

  /// The run at `cursor`, unless one elsewhere is worth the jump.
  Interval best_run(Int cursor, Bytes wanted) const {
    constexpr Int kNeighbours = 16;
    // A jump, and perhaps the one back, take about as many bytes as so many changed ones.
    constexpr Int kCostOfJumping = 3;
    const Interval here = run_at(cursor, wanted);
    if (std::ssize(wanted) < kKeyBytes || here.size() >= kKeyBytes) return here;
    const std::pair key(checksum(wanted.first(kKeyBytes)), cursor);
    const Int nearest = std::ranges::lower_bound(keys_, key) - keys_.begin();
    Interval best = here;
    for (Int i = std::max<Int>(nearest - kNeighbours, 0);
         i < std::min(nearest + kNeighbours, std::ssize(keys_)); ++i) {
      if (keys_[i].first != key.first) continue;
      if (const Interval run = run_at(keys_[i].second, wanted); run.size() > best.size())
        best = run;
    }
    const Bytes rest = rest_from(cursor);
    Int changed = 0;
    for (Int i = 0; i < best.size(); ++i)
      changed += i < std::ssize(rest) && rest[i] == wanted[i] ? 0 : 1;
    return changed >= kCostOfJumping ? best : here;
  }

 private:
  Bytes rest_from(Int at) const { return base_.subspan(std::min(at, std::ssize(base_))); }

  Bytes base_;
  /// The checksum of each key, and its place.
  std::vector<std::pair<std::uint64_t, Int>> keys_;
};

}  // namespace

void append_difference(Bytes base, Bytes wanted, std::vector<std::byte>& differences) {
  constexpr Int kShortestRun = 3;
  const RunFinder finder(base);
  append_number(std::ssize(wanted), differences);
  Int cursor = 0;
  for (Int done = 0; done < std::ssize(wanted);) {
    const Int start = done;
    Interval run;
    for (; done < std::ssize(wanted); ++done, ++cursor) {
      const Bytes rest = wanted.subspan(done);
      run = done % kKeyAlignment == 0 ? finder.best_run(cursor, rest) : finder.run_at(cursor, rest);
      if (run.size() >= kShortestRun) break;
    }
    append_number(done - start, differences);
    differences.append_range(wanted.subspan(start, done - start));
    if (done == std::ssize(wanted)) return;
    const Int jump = run.begin - cursor;
    append_number(2 * run.size() + (jump != 0 ? 1 : 0), differences);
    if (jump != 0) append_number(2 * std::abs(jump) + (jump < 0 ? 1 : 0), differences);
    cursor = run.end;
    done += run.size();
  }
}

std::optional<Buffer> take_difference(Bytes base, Bytes& differences, Int most_bytes) {
  const std::optional<Int> size = take_number(differences);
  if (!size || *size > most_bytes) return std::nullopt;
  Buffer result(*size);
  std::span<std::byte> rest = result.bytes();
  const auto copy = [&](Bytes from, Int first, Int count) {
    if (first < 0 || count > std::ssize(from) - first || count > std::ssize(rest)) return false;
    std::ranges::copy(from.subspan(first, count), rest.begin());
    rest = rest.subspan(count);
    return true;
  };
  for (Int cursor = 0; !rest.empty();) {
    const std::optional<Int> fresh = take_number(differences);
    if (!fresh || !copy(differences, 0, *fresh)) return std::nullopt;
    differences = differences.subspan(*fresh);
    if (rest.empty()) break;
    const std::optional<Int> run = take_number(differences);
    const std::optional<Int> jump = run && *run % 2 != 0 ? take_number(differences) : 0;
    if (!run || !jump) return std::nullopt;
    cursor += *fresh + (*jump % 2 != 0 ? -1 : 1) * (*jump / 2);
    if (!copy(base, cursor, *run / 2)) return std::nullopt;
    cursor += *run / 2;
  }
  return result;
}

}  // namespace tfc
