#include "compiler/regex/table.hpp"

#include <algorithm>
#include <bitset>
#include <map>

namespace tfc::regex {
namespace {

constexpr std::size_t kMostTransitions = 1U << 17U;
/// Of the visits of instructions while a table is made.
constexpr Int kMostVisits = Int{1} << 23;

/// The threads that have just taken a byte, in the order of their priority.
struct State {
  Side before = Side::kOther;
  std::vector<Address> threads;

  auto operator<=>(const State&) const = default;
};

/// Where a state's threads come to rest.
struct Rest {
  /// The ranges that have priority over any match.
  std::vector<Address> ranges;
  bool matches = false;
};

class TableWriter {
 public:
  explicit TableWriter(const Automaton& automaton)
      : instructions_(automaton.instructions),
        entry_(automaton.entry),
        has_assertions_(
            std::ranges::contains(instructions_, Opcode::kAssert, &Instruction::opcode)),
        visits_(instructions_.size()) {}

  std::vector<std::int32_t> write(Header& header) {
    find_columns(header);
    find_starts(header);
    for (const Side before : kSides)
      header.first_rows[std::to_underlying(before)] = row_of({before, {entry_}});
    std::vector<std::int32_t> table(width());
    // NOLINTNEXTLINE(modernize-loop-convert): each row may add states
    for (std::size_t index = 0; index < states_.size(); ++index) {
      if (states_.size() * width() > kMostTransitions || work_ > kMostVisits) return {};
      add_row(*states_[index], table);
    }
    return table;
  }

 private:
  std::size_t width() const { return first_bytes_.size() + 1; }

  /// Neighbouring bytes that no instruction tells apart share a column.
  void find_columns(Header& header) {
    std::bitset<kByteValues + 1> begins_column(1);
    for (const Instruction& each : instructions_) {
      if (each.opcode == Opcode::kRange || each.opcode == Opcode::kLastRange)
        begins_column.set(each.operand).set(each.last + 1);
    }
    for (int byte = 0; byte < kByteValues; ++byte) {
      if (begins_column[byte] || (has_assertions_ && side_of(byte) != side_of(byte - 1)))
        first_bytes_.push_back(byte);
      header.columns[byte] = first_bytes_.size() - 1;
    }
    header.end_column = first_bytes_.size();
  }

  void find_starts(Header& header) {
    for (const Side before : kSides) {
      const auto rests = rests_of({before, {entry_}});
      for (int byte = 0; byte < kByteValues; ++byte) {
        const Rest& rest = rests[std::to_underlying(side_of(byte))];
        if (rest.matches || !threads_after(rest, byte).empty()) header.may_start[byte] = 1;
      }
    }
  }

  /// Whether this is the first visit since `round_` has changed.
  bool visit(Address address) {
    ++work_;
    return address != kNowhere && std::exchange(visits_[address], round_) != round_;
  }

  Rest rest_of(const State& state, Side after) {
    ++round_;
    Rest rest;
    std::vector<Address> pending(state.threads.rbegin(), state.threads.rend());
    while (!pending.empty() && !rest.matches) {
      const Address address = pending.back();
      pending.pop_back();
      if (!visit(address)) continue;
      const auto [opcode, next, operand, last] = instructions_[address];
      switch (opcode) {
        case Opcode::kRange:
        case Opcode::kLastRange: rest.ranges.push_back(address); break;
        case Opcode::kFork: pending.append_range(std::array{operand, next}); break;
        case Opcode::kSave: pending.push_back(next); break;
        case Opcode::kAssert:
          if (holds(static_cast<Assertion>(operand), state.before, after)) pending.push_back(next);
          break;
        case Opcode::kMatch: rest.matches = true; break;
      }
    }
    return rest;
  }

  /// By the Side that follows.
  std::array<Rest, kSides.size()> rests_of(const State& state) {
    std::array<Rest, kSides.size()> rests;
    for (const Side after : kSides) rests[std::to_underlying(after)] = rest_of(state, after);
    return rests;
  }

  std::vector<Address> threads_after(const Rest& rest, int byte) {
    ++round_;
    std::vector<Address> threads;
    for (const Address address : rest.ranges) {
      const Address next = after_byte(instructions_, address, byte);
      if (visit(next)) threads.push_back(next);
    }
    return threads;
  }

  std::int32_t row_of(State state) {
    if (state.threads.empty()) return 0;
    if (!has_assertions_) state.before = Side::kOther;
    const auto [place, is_new] = rows_.try_emplace(std::move(state), (rows_.size() + 1) * width());
    if (is_new) states_.push_back(&place->first);
    return place->second;
  }

  void add_row(const State& state, std::vector<std::int32_t>& table) {
    const auto rests = rests_of(state);
    for (const int byte : first_bytes_) {
      const Rest& rest = rests[std::to_underlying(side_of(byte))];
      const std::int32_t row = row_of({side_of(byte), threads_after(rest, byte)});
      table.push_back(2 * row + (rest.matches ? 1 : 0));
    }
    table.push_back(rests[std::to_underlying(Side::kEdge)].matches ? 1 : 0);
  }

  std::span<const Instruction> instructions_;
  Address entry_;
  bool has_assertions_;
  /// Of each column.
  std::vector<int> first_bytes_;
  std::map<State, std::int32_t> rows_;
  /// In the order of their rows.
  std::vector<const State*> states_;
  std::vector<Int> visits_;
  Int round_ = 0;
  Int work_ = 0;
};

}  // namespace

std::vector<std::int32_t> table_of(const Automaton& automaton, Header& header) {
  return TableWriter(automaton).write(header);
}

}  // namespace tfc::regex
