// Which matrix products and 1x1 convolutions Winograd's inner product takes. Their weights are
// packed as for jit.matmul, so a step runs as that would where it has too few rows for its threads.

#include "kernels/jit/drivers/matmul_plan.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/kernels.hpp"

namespace tfc::jit {
namespace {

struct WinogradMatMulPlan {
  MatMulPlan plain;
  MatMulPlan paired;

  /// Where wide panels are in question, another variant might have to pack the weights anew.
  static Vector<Ints> candidates(const Step& step, const Target& target) {
    if (!target.isa.has(Feature::kAddPipes) || target.sums_in_order) return {};
    const Vector<Ints> all = MatMulPlan::candidates(step, target);
    return all.size() == 1 ? all : Vector<Ints>();
  }

  static std::optional<WinogradMatMulPlan> of(const Step& step, const Isa& isa,
                                              const Ints& settings) {
    const std::optional<MatMulPlan> plain =
        settings.empty() ? MatMulPlan::of(step, isa, settings) : std::nullopt;
    if (!plain || !plain->can_be_paired(step)) return std::nullopt;
    return WinogradMatMulPlan{.plain = *plain, .paired = plain->with_pairs()};
  }

  const MatMulPlan& faster(const Target& target) const {
    // A smaller gain is not worth the rounding. Many threads also wait for rows that others have
    // made, which a plain product fetches while it multiplies.
    const double least_gain = target.threads > 2 ? 1.15 : 1.05;
    // Pairs are not summed in blocks of depth, so L2 must hold a panel, the next, and some rows.
    const bool fits = paired.multiply.panel_bytes() <= target.l2_bytes * 3 / 8;
    return fits && least_gain * paired.cycles(target) < plain.cycles(target) ? paired : plain;
  }

  Terms terms(const Step& step) const { return plain.terms(step); }
  Work work(const Step& step, const Target& target) const {
    return faster(target).work(step, target);
  }
  Routine routine(const Step& step, const Target& target) const {
    return faster(target).routine(step, target);
  }
};

}  // namespace

const Kernel kWinogradMatMul =
    planned_kernel<WinogradMatMulPlan>("jit.winograd_matmul", /*is_winograd=*/true);

}  // namespace tfc::jit
