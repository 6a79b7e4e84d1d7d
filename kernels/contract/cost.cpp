#include "kernels/contract/cost.hpp"

#include <algorithm>

namespace tfc {
namespace {

constexpr double kCallCycles = 150;
/// Starting and joining a team whose threads are awake, and moving a small step's data to them.
constexpr double kTeamCycles = 4000;
constexpr double kL2BytesPerCycle = 32;
constexpr double kL3BytesPerCycle = 12;
constexpr double kMemoryBytesPerCycle = 5;

}  // namespace

Int Work::most_threads() const {
  const double paying = std::min(1 + cycles / (3 * kTeamCycles), double{kMaxThreads});
  return std::clamp<Int>(parts, 1, static_cast<Int>(std::max(paying, 1.0)));
}

double Work::cost(const Target& target) const {
  const Int threads = std::min(most_threads(), target.threads);
  if (threads == 1) return kCallCycles + cycles;
  const double share = static_cast<double>(ceil_div(parts, threads)) / static_cast<double>(parts);
  return kCallCycles + kTeamCycles + cycles * share;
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
