// A plan's weights in the layouts that this machine's kernels want.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "schema/plan_file.hpp"

namespace tfc {

/// A weight is used where it lies in the file, unless it must be repacked or widened.
class LoadedWeights {
 public:
  /// `threads` is for the message that refuses repacking.
  LoadedWeights(Bytes stored, bool allows_repacking, Int threads)
      : stored_(stored), allows_repacking_(allows_repacking), threads_(threads) {}

  const std::byte* as_stored(const StoredTensor& weight) const {
    return stored_.data() + weight.offset;
  }
  /// Before it makes a copy, it counts the copy's bytes and calls `check_memory`.
  const std::byte* in_layout(const StoredTensor& weight, const Layout& wanted,
                             const std::function<void()>& check_memory);

  /// Of the copies that the compiler did not foresee.
  Int repacked_count() const;
  /// Of the copies that a plan for this very machine would not need.
  Int repacked_bytes() const { return repacked_bytes_; }
  /// Of the weights that are narrow in the plan, and so need a copy on any machine.
  Int widened_bytes() const { return widened_bytes_; }

 private:
  struct Copy {
    Type stored;
    Layout from;
    Layout to;
    bool is_foreseen;
    const std::byte* data;
  };

  std::span<std::byte> room_for(Int bytes);

  Bytes stored_;
  bool allows_repacking_;
  Int threads_;
  /// By their offsets in the plan.
  std::multimap<Int, Copy> copies_;
  /// Many copies share one, since huge pages are several times cheaper to touch than small ones.
  std::vector<Buffer> slabs_;
  std::span<std::byte> free_;
  Int repacked_bytes_ = 0;
  Int widened_bytes_ = 0;
};

}  // namespace tfc
