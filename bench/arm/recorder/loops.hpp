// Cuts a stream of executed blocks into loops, and counts them.
//
// qemu ends a block at each branch, at the end of a page, and after 512 instructions. None of those
// matters to a core, which overlaps neighbouring blocks. So blocks are joined into a path, and when
// one comes again, the part of the path since its last time is a loop, and is taken out. What stays
// is the way through the enclosing loop, which is taken out in its turn. So each execution of a
// block lies in exactly one loop, and a loop's end really leads to its start.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace tfc::recorder {

struct Block {
  std::uint64_t address = 0;
  std::vector<std::uint32_t> instructions;
  /// Its index in the open path, if it is there.
  std::optional<std::size_t> position;
};

using Path = std::vector<Block*>;
using LoopCounts = std::map<Path, std::int64_t>;

class LoopFinder {
 public:
  void enter(Block& block) {
    if (block.position) take_loop_from(*block.position);
    block.position = path_.size();
    path_.push_back(&block);
  }

  /// The loops so far, of which the path that is still open is one. The finder then starts anew.
  LoopCounts finish() {
    if (!path_.empty()) take_loop_from(0);
    latest_ = nullptr;
    return std::exchange(counts_, {});
  }

 private:
  void take_loop_from(std::size_t start) {
    const std::span loop = std::span(path_).subspan(start);
    if (latest_ == nullptr || !std::ranges::equal(latest_->first, loop))
      latest_ = &*counts_.try_emplace(Path(loop.begin(), loop.end())).first;
    ++latest_->second;
    for (Block* block : loop) block->position.reset();
    path_.resize(start);
  }

  Path path_;
  LoopCounts counts_;
  /// Most loops are the same as the one before.
  LoopCounts::value_type* latest_ = nullptr;
};

}  // namespace tfc::recorder
