// The code for one output row of a window that treats each channel alone: depthwise convolution and
// pooling.
#pragma once

#include "kernels/jit/generate/code.hpp"
#include "kernels/jit/generate/row_arguments.hpp"
#include "kernels/jit/plan/channel_plan.hpp"

namespace tfc::jit {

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
