// Times a step's candidates in turns, so that drift in the machine's speed hits them alike.

#include <algorithm>

#include "compiler/layout/assignment.hpp"
#include "kernels/contract/lone_routine.hpp"
#include "kernels/onednn/library.hpp"
#include "kernels/weights/packing.hpp"
#include "support/platform/control_word.hpp"
#include "support/platform/cpu.hpp"

namespace tfc {
namespace {

constexpr Int kLeastTurns = 5;
constexpr Int kMostTurns = 41;
constexpr double kCyclesPerCandidate = 2e7;

/// A candidate with memory of its own to run on.
class Trial {
 public:
  Trial(const Candidate& candidate, const Target& target, ThreadPool pool)
      : step_(candidate.step.fixed()),
        routine_(prepare_step(*candidate.choice.kernel, step_, candidate.choice.offer, target,
                              *std::pmr::new_delete_resource()),
                 nullptr, pool) {
    for (Int index = 0; index < std::ssize(step_.tensors); ++index) {
      const Tensor& tensor = step_.tensors[index];
      const Layout& layout = tensor.role == Role::kConstant
                                 ? candidate.choice.offer.layout_of(step_, index)
                                 : tensor.layout;
      const Buffer& buffer = buffers_.emplace_back(
          tensor.role == Role::kInternal ? 0 : packed_bytes(tensor.type, layout));
      std::ranges::fill(buffer.bytes(), std::byte{0});
      // Winograd's kernels would mend every tile of an image of zeros.
      if (tensor.type.dtype == DType::F32) std::ranges::fill(buffer.as<float>(), 0.125F);
      addresses_.push_back(buffer.data());
    }
  }

  /// Runs twice, so that the activations are in cache as if a neighbour had just touched them.
  void take_turn(bool weights_are_cold) {
    run();
    for (const Int index : weights_are_cold ? step_.with_role(Role::kConstant) : Ints{})
      evict_from_caches(buffers_[index].bytes());
    const std::uint64_t start = cycle_count();
    run();
    cycles_.push_back(static_cast<double>(cycle_count() - start));
  }

  /// A low time, since other work on the machine only adds; but not the one lucky turn.
  double lower_quartile() {
    std::ranges::sort(cycles_);
    return cycles_[cycles_.size() / 4];
  }

 private:
  void run() const { routine_.run(addresses_); }

  Step step_;
  LoneRoutine routine_;
  std::vector<Buffer> buffers_;
  std::vector<std::byte*> addresses_;
  std::vector<double> cycles_;
};

}  // namespace

void measure_costs(std::vector<Candidate>& candidates, const CompileOptions& options,
                   bool weights_are_cold) {
  const auto is_fast = [](const Candidate& candidate) { return candidate.choice.is_fast(); };
  if (std::ranges::count_if(candidates, is_fast) < 2) return;
  const ControlWordScope scope(kKernelControlWord);
  Target target = options.target;
  const bool has_onednn = std::ranges::any_of(
      candidates, [](const Candidate& candidate) { return candidate.choice.kernel->is_onednn; });
  const ThreadPool pool =
      has_onednn ? ThreadPool{OnednnLibrary::load().backend->run_on_openmp, &target.threads}
                 : ThreadPool();
  std::vector<std::pair<Candidate*, Trial>> trials;
  for (Candidate& candidate : candidates) {
    // The portable kernel is never a rival, and may refuse made-up data.
    if (candidate.choice.is_fast()) trials.emplace_back(&candidate, Trial(candidate, target, pool));
  }
  const Int turns =
      std::clamp(static_cast<Int>(kCyclesPerCandidate / trials[0].first->choice.offer.cost),
                 kLeastTurns, kMostTurns);
  for (Int turn = 0; turn < turns; ++turn) {
    for (auto& [candidate, trial] : trials) trial.take_turn(weights_are_cold);
  }
  for (auto& [candidate, trial] : trials)
    candidate->choice.offer.cost =
        trial.lower_quartile() * handicap_of(*candidate->choice.kernel, options);
}

}  // namespace tfc
