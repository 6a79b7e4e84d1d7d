// A channelwise window on so few channels that a vector has room for several pixels.
#pragma once

#include "kernels/jit/plan/channel_plan.hpp"

namespace tfc::jit {

inline bool has_few_channels(Int channels, const Isa& isa) { return 2 * channels <= isa.lanes(); }

/// The pieces of `row`: its inside with several pixels in each vector, and its ends with one. Only
/// the row itself if its pixels do not adjoin, or if it is strided or short.
Vector<ChannelPlan> with_full_vectors(const ChannelPlan& row, const Isa& isa);

}  // namespace tfc::jit
