#include "kernels/jit/drivers/product_grid.hpp"

namespace tfc::jit {

ProductGrid::ProductGrid(const Sizes& product, const Target& target)
    : sizes(product), threads(target.threads) {
  const Int weight_bytes = sizes.panels * sizes.panel_bytes;
  const bool units_divide_badly = sizes.units < 4 * threads && sizes.units % threads != 0;
  shares_panels =
      threads > 1 && (weight_bytes > sizes.units * sizes.unit_bytes || units_divide_badly);
  weights_stay_cached = weight_bytes / (shares_panels ? threads : 1) <= target.l2_bytes / 2;
  chunk = weights_stay_cached ? sizes.least_chunk
                              : std::max(sizes.least_chunk, target.l2_bytes / 2 / sizes.unit_bytes);
}

MultiplyRow ProductGrid::row_for(MultiplyPlan plan, const Target& target) const {
  const Int chunks = round_up(ceil_div(sizes.units, chunk), shares_panels ? 1 : threads);
  plan.prefetch_within(std::max<Int>(sizes.units / chunks, 1));
  return {plan, target};
}

Work product_work(double arithmetic, Int weight_bytes, Int parts, const Step& step,
                  const Target& target) {
  // Fetching weights and computing overlap, though never fully.
  constexpr double kNotOverlapped = 0.25;
  const double fetch = weight_cycles(weight_bytes);
  const double cycles = std::max(arithmetic, fetch) + kNotOverlapped * std::min(arithmetic, fetch);
  return {.cycles = cycles + activation_cycles(step, target), .parts = parts};
}

}  // namespace tfc::jit
