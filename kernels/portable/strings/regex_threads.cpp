#include "kernels/portable/strings/regex_threads.hpp"

#include <algorithm>
#include <utility>

namespace tfc::regex {
namespace {

Int slots_for(Int groups) { return 2 * (groups + 1); }

}  // namespace

Int Threads::scratch_bytes(Int instructions, Int groups) {
  const Int thread_bytes = (1 + slots_for(groups)) * Int{sizeof(std::int32_t)};
  return (instructions + 1) * (Int{sizeof(Int) + sizeof(Task)} + 2 * thread_bytes);
}

Threads::Threads(std::span<const Instruction> instructions, Address entry, Int groups,
                 std::byte* scratch)
    : instructions_(instructions),
      entry_(entry),
      slot_count_(slots_for(groups)),
      visits_(reinterpret_cast<Int*>(scratch)),
      tasks_(reinterpret_cast<Task*>(visits_ + instructions.size())),
      lists_(reinterpret_cast<std::int32_t*>(tasks_ + instructions.size() + 1)) {}

void Threads::add(List& list, Address address, std::string_view text, Int place,
                  std::int32_t* slots) {
  // A round visits an instruction once, and that adds at most one task or one thread.
  Task* top = tasks_;
  *top++ = {address};
  while (top != tasks_) {
    const Task task = *--top;
    if (task.slot >= 0) {
      slots[task.slot] = task.value;
      continue;
    }
    for (Address at = task.value; at >= 0 && at < std::ssize(instructions_);) {
      if (std::exchange(visits_[at], round_) == round_) break;
      const auto [opcode, next, operand, last] = instructions_[at];
      if (opcode == Opcode::kFork) {
        *top++ = {operand};
      } else if (opcode == Opcode::kSave) {
        // The search itself keeps the two slots of the whole match.
        if (operand < 2 || operand >= slot_count_) break;
        *top++ = {std::exchange(slots[operand], static_cast<std::int32_t>(place)), operand};
      } else if (opcode == Opcode::kAssert) {
        const Side after = place == std::ssize(text) ? Side::kEdge : side_of(text[place]);
        if (!holds(static_cast<Assertion>(operand), side_before(text, place), after)) break;
      } else {
        std::int32_t* const thread = list.words + list.count++ * (1 + slot_count_);
        thread[0] = at;
        std::copy_n(slots, slot_count_, thread + 1);
        break;
      }
      at = next;
    }
  }
}

bool Threads::search(std::string_view text, Int first, Int last, Slots& match) {
  if (round_++ == 0) std::fill_n(visits_, instructions_.size(), 0);
  const Int thread_words = 1 + slot_count_;
  List current{lists_};
  List next{lists_ + std::ssize(instructions_) * thread_words};
  Slots fresh;
  fresh.fill(-1);
  bool has_match = false;
  for (Int place = first; place <= std::ssize(text); ++place) {
    if (!has_match && place <= last) {
      fresh[0] = static_cast<std::int32_t>(place);
      add(current, entry_, text, place, fresh.data());
    } else if (current.count == 0) {
      break;
    }
    ++round_;
    for (Int index = 0; index < current.count; ++index) {
      std::int32_t* const thread = current.words + index * thread_words;
      if (instructions_[thread[0]].opcode == Opcode::kMatch) {
        std::copy_n(thread + 1, slot_count_, match.begin());
        match[1] = static_cast<std::int32_t>(place);
        has_match = true;
        // The threads of less priority can no longer win.
        break;
      }
      if (place == std::ssize(text)) continue;
      const auto byte = static_cast<unsigned char>(text[place]);
      add(next, after_byte(instructions_, thread[0], byte), text, place + 1, thread + 1);
    }
    current = std::exchange(next, {current.words});
  }
  return has_match;
}

}  // namespace tfc::regex
