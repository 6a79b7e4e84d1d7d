#include "kernels/contract/cost.hpp"

#include <algorithm>
#include <cmath>

namespace tfc {
namespace {

constexpr double kCallCycles = 150;
constexpr double kTeamCycles = 3800;
/// Each thread takes its turn at the cache lines of the barrier and of the work queue.
constexpr double kTeamCyclesPerThread = 100;
constexpr double kL2BytesPerCycle = 32;
constexpr double kL3BytesPerCycle = 12;
constexpr double kMemoryBytesPerCycle = 5;
/// For all cores together: 120 GB/s at 3 GHz, as from eight channels of DDR4.
constexpr double kSharedMemoryBytesPerCycle = 40;

}  // namespace

double team_cycles(Int threads) {
  return threads > 1 ? kTeamCycles + kTeamCyclesPerThread * static_cast<double>(threads) : 0;
}

double shared_memory_cycles(Int bytes) {
  return static_cast<double>(bytes) / kSharedMemoryBytesPerCycle;
}

double far_cycles(Int bytes) { return static_cast<double>(bytes) / kL3BytesPerCycle; }

/// The bandwidth sets no limit here, since many threads may hold the weights in their caches.
Int Work::most_threads() const {
  // A second thread must pay for the whole barrier, and any further one only for its own turn.
  if (cycles < 3 * team_cycles(2)) return 1;
  const double paying = std::min(
      {cycles / kTeamCycles, std::sqrt(cycles / kTeamCyclesPerThread), double{kMaxThreads}});
  return std::clamp<Int>(parts, 1, static_cast<Int>(paying));
}

double Work::cost(const Target& target) const {
  const Int threads = std::min(most_threads(), target.threads);
  if (threads == 1) return kCallCycles + cycles;
  const double share = static_cast<double>(ceil_div(parts, threads)) / static_cast<double>(parts);
  // A fetch takes longer the more the other threads fetch, long before the bandwidth is used up.
  return kCallCycles + team_cycles(threads) + cycles * share + shared_memory_cycles(memory_bytes);
}

double activation_cycles(Int bytes, const Target& target) {
  return static_cast<double>(bytes) /
         (target.is_beyond_l2(bytes) ? kL3BytesPerCycle : kL2BytesPerCycle);
}

double activation_cycles(const Step& step, const Target& target) {
  double cycles = 0;
  for (const Tensor& tensor : step.tensors) {
    if (tensor.role != Role::kInput && tensor.role != Role::kOutput) continue;
    // A blocked image is many streams in memory where a plain one is a single stream.
    const double streams = tensor.layout.is_blocked() ? 1.25 : 1;
    cycles += streams * activation_cycles(tensor.type.bytes(), target);
  }
  return cycles;
}

double weight_cycles(Int bytes) { return static_cast<double>(bytes) / kMemoryBytesPerCycle; }

double weight_cycles(const Step& step) {
  Int bytes = 0;
  for (const Int index : step.with_role(Role::kConstant)) bytes += step.tensors[index].type.bytes();
  return weight_cycles(bytes);
}

}  // namespace tfc
