// One output row of a window that treats each channel alone: depthwise convolution and pooling.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/plan/row.hpp"

namespace tfc::jit {

struct ChannelPlan {
  /// kMaxOfBytes has four channels in a lane, which its accesses take for one of 32 bits.
  enum class Kind : std::uint8_t { kMultiply, kMax, kMaxOfBytes, kAverage };

  Kind kind = Kind::kMultiply;
  RowGeometry geometry;
  /// Its row stride leads to what the next output row reads.
  Access input;
  DType weights = DType::F32;
  Int channels = 1;
  /// Elements from the weights of one vector of channels to those of the next.
  Int weights_per_vector = 0;
  /// What a maximum of floats starts from.
  float least = 0;
  Epilogue epilogue;

  bool sums_floats() const { return is_float(input.dtype); }
  /// Whether its registers suffice and its code stays small.
  bool is_compact(const Isa& isa) const;
  Tiling tiling(const Isa& isa) const;
  double cycles(double row_taps, const Target& target) const;
};

class ChannelRow {
 public:
  ChannelRow(const ChannelPlan& plan, const Target& target);

  void run(RowArguments& arguments) const {
    arguments.rows = static_cast<float>(arguments.tap_count);
    code_.entry(&arguments);
  }

 private:
  Code code_;
};

}  // namespace tfc::jit
