// The last request of a sequence ends a stream's signal, so its response has the tail too.
#pragma once

#include "triton/request.hpp"

namespace tfc::triton {

/// Widens the time axis of each output that has a tail, as the last response needs it.
std::vector<PortInfo> with_room_for_tails(std::vector<PortInfo> outputs);

/// The results of a sequence's last frame and of the runs that flush it, joined along time.
class LastFrame {
 public:
  /// `results` are those of the frame itself.
  LastFrame(const ServedEntry& entry, std::span<const Result> results);

  /// Takes the results of one more run.
  void add(std::span<const Result> results);
  /// They lie in this object. An output with no time axis has the last run's result.
  std::vector<Result> results() const;

 private:
  struct Output {
    const ServedPort* port;
    Extents shape;
    std::vector<std::byte> bytes;
    /// The items along time that it has so far.
    std::int64_t filled = 0;
    /// In `bytes`; or, with no time axis, where the last run left it.
    const std::byte* data = nullptr;
  };

  std::vector<Output> outputs_;
};

}  // namespace tfc::triton
