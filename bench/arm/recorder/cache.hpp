// A simulated cache, which evicts the line that was used least recently.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tfc::recorder {

constexpr std::size_t kLineBytes = 64;

class Cache {
 public:
  Cache(std::size_t bytes, std::size_t ways) : ways_(ways), lines_(bytes / kLineBytes, kNoLine) {}

  /// Whether the line was there. It is afterwards.
  bool touch(std::uint64_t line) {
    const std::span set = std::span(lines_).subspan(line * ways_ % lines_.size(), ways_);
    const auto found = std::find(set.begin(), set.end() - 1, line);
    const bool was_there = *found == line;
    std::copy_backward(set.begin(), found, found + 1);
    set.front() = line;
    return was_there;
  }

 private:
  static constexpr std::uint64_t kNoLine = ~std::uint64_t{0};

  std::size_t ways_;
  /// Set after set, each with its latest line first.
  std::vector<std::uint64_t> lines_;
};

}  // namespace tfc::recorder
