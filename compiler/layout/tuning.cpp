// Times a step's candidates in turns, so that drift in the machine's speed hits them alike.

#include <x86intrin.h>

#include <algorithm>

#include "compiler/layout/assignment.hpp"
#include "kernels/threads/parallel.hpp"

namespace tfc {
namespace {

constexpr Int kLeastTurns = 5;
constexpr Int kMostTurns = 41;
constexpr double kCyclesPerCandidate = 2e7;

/// A candidate with memory of its own to run on.
class Trial {
 public:
  Trial(const Candidate& candidate, const Target& target)
      : step_(&candidate.step),
        routine_(
            prepare_step(*candidate.choice.kernel, candidate.step, candidate.choice.offer, target)),
        scratch_(routine_.scratch_bytes),
        local_(routine_.make_local ? routine_.make_local() : nullptr) {
    for (Int index = 0; index < std::ssize(step_->tensors); ++index) {
      const Tensor& tensor = step_->tensors[index];
      const Layout& layout = tensor.role == Role::kConstant
                                 ? candidate.choice.offer.layout_of(*step_, index)
                                 : tensor.layout;
      const Buffer& buffer =
          buffers_.emplace_back(tensor.role == Role::kInternal
                                    ? 0
                                    : span_of(tensor.shape(), layout) * size_of(tensor.type.dtype));
      std::ranges::fill(buffer.bytes(), std::byte{0});
      addresses_.push_back(buffer.data());
    }
  }

  /// Runs twice, so that the activations are in cache as if a neighbour had just touched them.
  void take_turn(bool weights_are_cold) {
    run();
    for (const Int index : weights_are_cold ? step_->with_role(Role::kConstant) : Ints{}) {
      for (Int offset = 0; offset < buffers_[index].size(); offset += kAlignment)
        _mm_clflush(buffers_[index].data() + offset);
    }
    _mm_mfence();
    const std::uint64_t start = __rdtsc();
    run();
    cycles_.push_back(static_cast<double>(__rdtsc() - start));
  }

  double median() {
    std::ranges::sort(cycles_);
    return cycles_[cycles_.size() / 2];
  }

 private:
  void run() const {
    routine_.run({.tensors = addresses_, .scratch = scratch_.data(), .local = local_.get()});
  }

  const Step* step_;
  Routine routine_;
  Buffer scratch_;
  std::shared_ptr<void> local_;
  std::vector<Buffer> buffers_;
  std::vector<std::byte*> addresses_;
  std::vector<double> cycles_;
};

}  // namespace

void measure_costs(std::vector<Candidate>& candidates, const Target& target,
                   bool weights_are_cold) {
  const ThreadCountScope threads(target.threads);
  const FlushDenormalsScope flush(target.threads);
  std::vector<std::pair<Candidate*, Trial>> trials;
  for (Candidate& candidate : candidates) {
    // The portable kernel is never a rival, and may refuse made-up data.
    if (candidate.choice.is_fast()) trials.emplace_back(&candidate, Trial(candidate, target));
  }
  if (trials.size() < 2) return;
  const Int turns =
      std::clamp(static_cast<Int>(kCyclesPerCandidate / trials[0].first->choice.offer.cost),
                 kLeastTurns, kMostTurns);
  for (Int turn = 0; turn < turns; ++turn) {
    for (auto& [candidate, trial] : trials) trial.take_turn(weights_are_cold);
  }
  for (auto& [candidate, trial] : trials) candidate->choice.offer.cost = trial.median();
}

}  // namespace tfc
