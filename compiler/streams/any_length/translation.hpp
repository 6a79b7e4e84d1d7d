// What each value of the whole signal's graph has become in the frame's graph.
#pragma once

#include <variant>

#include "compiler/streams/any_length/signal_sizes.hpp"
#include "compiler/streams/any_length/stream.hpp"

namespace tfc::streams {

/// A value with no time axis.
struct Timeless {
  Expr value;
  /// It is right from the frame on that holds this granule, since it reads the signal's first
  /// items.
  Int ready = 0;
  /// If it depends on all of the signal: the node that made it so. The value is then that of the
  /// signal so far, and is final `flush_granules` after the end.
  const Node* summary = nullptr;
  Int flush_granules = 0;
};

/// Why a value cannot be computed frame by frame. That matters only if something needs it as such.
class Unstreamable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Translation {
 public:
  Translation(const Graph& whole, const std::string& entry, std::span<const StreamedInput> inputs);

  const Graph& whole() const { return *whole_; }
  const SignalSizes& sizes() const { return sizes_; }
  FrameGraph& frame() { return frame_; }
  const Dims& shape_of(ValueId id) const { return whole_->value(id).type.shape; }
  /// Null for an input or a constant.
  const Node* producer_of(ValueId id) const;

  void set(ValueId id, std::variant<Timeless, Stream, Unstreamable> translated);
  bool is_stream(ValueId id) const { return !sizes_.time_axes(shape_of(id)).empty(); }
  /// Whether the value depends on any input, and not only on the signal's length.
  bool has_data(ValueId id) const { return has_data_[id]; }

  // These three throw the value's Unstreamable, if it has one.
  const Stream& stream(ValueId id) const;
  Timeless timeless(ValueId id);
  /// For an op that needs the value at each step of the signal, and so cannot wait for a summary.
  Timeless known_early(ValueId id);

  /// A stream for the result `id`, whose time lies so, with its rate and its excess. It is refused
  /// unless that rate is `rate`, if one is given.
  Stream result(ValueId id, TimeAxis time, std::optional<Int> rate = {}) const;

 private:
  const Graph* whole_;
  SignalSizes sizes_;
  FrameGraph frame_;
  std::map<ValueId, std::variant<Timeless, Stream, Unstreamable>> values_;
  std::vector<bool> has_data_;
};

}  // namespace tfc::streams
