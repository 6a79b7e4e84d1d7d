// The instructions are written from the last to the first, so each part knows where it goes on.

#include "compiler/regex/instructions.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/regex/analysis.hpp"
#include "support/failure.hpp"

namespace tfc::regex {
namespace {

/// A run needs room for a thread at each.
constexpr std::size_t kMostInstructions = 1U << 18U;

/// The characters of one length in UTF-8.
struct EncodedLength {
  int first_lead = 0;
  int last_lead = 0;
  /// What the lead has apart from its bits of the code point.
  int mark = 0;
  CodePointRange points;
};

constexpr std::array<EncodedLength, 4> kEncodedLengths = {{
    {0x00, 0x7F, 0x00, {0, kLastAscii}},
    {0xC2, 0xDF, 0xC0, {0x80, 0x7FF}},
    {0xE0, 0xEF, 0xE0, {0x800, 0xFFFF}},
    {0xF0, 0xF4, 0xF0, {0x10000, kLastCodePoint}},
}};

struct ByteRange {
  int first = 0;
  int last = 0;
  Address next = kNowhere;

  auto operator<=>(const ByteRange&) const = default;
};

void add_byte(std::vector<ByteRange>& ranges, int byte, Address next) {
  if (next == kNowhere) return;
  if (ranges.empty() || ranges.back().last + 1 != byte || ranges.back().next != next)
    ranges.emplace_back(byte, byte, next);
  ranges.back().last = byte;
}

CharacterClass clipped(const CharacterClass& characters, CodePointRange bounds) {
  CharacterClass inside;
  for (const auto [first, last] : characters) {
    if (last >= bounds.first && first <= bounds.last)
      inside.emplace_back(std::max(first, bounds.first), std::min(last, bounds.last));
  }
  return inside;
}

class InstructionWriter {
 public:
  explicit InstructionWriter(int groups) : groups_(groups) {}

  Automaton write_all(const Pattern& pattern) {
    const Address entry = write(pattern, add({.opcode = Opcode::kMatch}));
    return {std::move(instructions_), entry};
  }

 private:
  using Parts = std::span<const Pattern>;

  Address add(const Instruction& instruction) {
    require(instructions_.size() < kMostInstructions,
            "its pattern needs more than {} instructions; split it, or lower its counts",
            kMostInstructions);
    instructions_.push_back(instruction);
    return static_cast<Address>(instructions_.size() - 1);
  }

  static Instruction fork(Address taken, Address skipped, bool is_greedy) {
    return {Opcode::kFork, is_greedy ? taken : skipped, is_greedy ? skipped : taken};
  }

  Address write(const Pattern& pattern, Address next) {
    return std::visit([&](const auto& kind) { return write(kind, pattern.parts, next); },
                      pattern.kind);
  }

  Address write(Sequence /*kind*/, Parts parts, Address next) {
    for (const Pattern& part : std::views::reverse(parts)) next = write(part, next);
    return next;
  }

  Address write(Choice /*kind*/, Parts parts, Address next) {
    Address entry = write(parts.back(), next);
    for (const Pattern& part : std::views::reverse(parts) | std::views::drop(1))
      entry = add({Opcode::kFork, write(part, next), entry});
    return entry;
  }

  Address write(Group group, Parts parts, Address next) {
    if (group.number > groups_) return write(parts[0], next);
    const Address end = add({Opcode::kSave, next, 2 * group.number + 1});
    return add({Opcode::kSave, write(parts[0], end), 2 * group.number});
  }

  Address write(const Repetition& count, Parts parts, Address next) {
    Address entry = next;
    int copies = count.least;
    if (count.most) {
      for (int optional = count.least; optional < *count.most; ++optional)
        entry = add(fork(write(parts[0], entry), next, count.is_greedy));
    } else {
      const Address again = add({});
      const Address body = write(parts[0], again);
      instructions_[again] = fork(body, next, count.is_greedy);
      // A body that takes no byte would come back to a visited fork, and so lose its priority.
      entry = copies-- > 0                   ? body
              : shortest_match(parts[0]) > 0 ? again
                                             : add(fork(body, next, count.is_greedy));
    }
    for (; copies > 0; --copies) entry = write(parts[0], entry);
    return entry;
  }

  Address write(Assertion assertion, Parts /*parts*/, Address next) {
    return add({Opcode::kAssert, next, std::to_underlying(assertion)});
  }

  Address write(AnyByte /*kind*/, Parts /*parts*/, Address next) {
    return write_ranges({{0, kByteValues - 1, next}});
  }

  Address write(const CharacterClass& characters, Parts /*parts*/, Address next) {
    // Where a class has all that is beyond ASCII, RE2 also takes encodings that are too long or too
    // high.
    const bool is_lax = !characters.empty() && characters.back().first <= kLastAscii + 1 &&
                        characters.back().last == kLastCodePoint;
    std::vector<ByteRange> leads;
    for (int bits = 0; const EncodedLength& length : kEncodedLengths) {
      const CharacterClass own = is_lax && bits > 0 ? CharacterClass{{0, 2 * kLastCodePoint}}
                                                    : clipped(characters, length.points);
      for (int lead = length.first_lead; lead <= length.last_lead; ++lead)
        add_byte(leads, lead, write_rest(own, (lead - length.mark) << bits, bits, next));
      bits += kContinuationBits;
    }
    return write_ranges(leads);
  }

  /// Takes the last `bits` of those characters whose other bits are as in `first`.
  Address write_rest(const CharacterClass& characters, CodePoint first, int bits, Address next) {
    constexpr int kFirstContinuation = 0x80;
    constexpr int kContinuations = 1 << kContinuationBits;
    const CodePoint last = first + (1 << bits) - 1;
    const auto range = std::ranges::lower_bound(characters, first, {}, &CodePointRange::last);
    if (range == characters.end() || range->first > last) return kNowhere;
    if (bits == 0) return next;
    const int lower = bits - kContinuationBits;
    if (range->first <= first && range->last >= last) {
      return write_ranges({{kFirstContinuation, kFirstContinuation + kContinuations - 1,
                            write_rest(characters, first, lower, next)}});
    }
    std::vector<ByteRange> ranges;
    for (int value = 0; value < kContinuations; ++value) {
      add_byte(ranges, kFirstContinuation + value,
               write_rest(characters, first + (value << lower), lower, next));
    }
    return write_ranges(ranges);
  }

  Address write_ranges(const std::vector<ByteRange>& ranges) {
    if (ranges.empty()) return kNowhere;
    const auto [place, is_new] = written_.try_emplace(ranges, instructions_.size());
    if (is_new) {
      for (const auto [first, last, next] : ranges) add({Opcode::kRange, next, first, last});
      instructions_.back().opcode = Opcode::kLastRange;
    }
    return place->second;
  }

  int groups_;
  std::vector<Instruction> instructions_;
  /// Many characters of a class end alike.
  std::map<std::vector<ByteRange>, Address> written_;
};

}  // namespace

Automaton automaton_of(const Pattern& pattern, int groups) {
  return InstructionWriter(groups).write_all(pattern);
}

}  // namespace tfc::regex
