// Runs the instructions of a regular expression, with all their threads in step. So a search looks
// at each byte once.
#pragma once

#include "kernels/contract/regex_program.hpp"

namespace tfc::regex {

/// Where each group starts and ends, or -1.
using Slots = std::array<std::int32_t, 2 * std::size_t{kMostGroups + 1}>;

inline Side side_before(std::string_view text, Int place) {
  return place == 0 ? Side::kEdge : side_of(text[place - 1]);
}

class Threads {
 public:
  static Int scratch_bytes(Int instructions, Int groups);
  Threads(std::span<const Instruction> instructions, Address entry, Int groups, std::byte* scratch);

  /// Finds the first match that starts from `first` to `last`.
  bool search(std::string_view text, Int first, Int last, Slots& match);

 private:
  /// What is left to do at a place: to go on at an address, or to give a slot its old value.
  struct Task {
    std::int32_t value = 0;
    std::int32_t slot = -1;
  };
  /// Each thread is its address and then its slots. They are in the order of their priority.
  struct List {
    std::int32_t* words = nullptr;
    Int count = 0;
  };

  /// Adds the threads that `address` leads to without taking a byte. It leaves `slots` as they
  /// were.
  void add(List& list, Address address, std::string_view text, Int place, std::int32_t* slots);

  std::span<const Instruction> instructions_;
  Address entry_;
  Int slot_count_;
  /// For each instruction, the last round in which a thread came by. A round fills one list.
  Int* visits_;
  Int round_ = 0;
  Task* tasks_;
  std::int32_t* lists_;
};

}  // namespace tfc::regex
