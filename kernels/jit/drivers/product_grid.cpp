#include "kernels/jit/drivers/product_grid.hpp"

#include <numeric>

namespace tfc::jit {

ProductGrid::ProductGrid(const Sizes& product, const Target& target, Int share_count)
    : sizes(product), shares(share_count) {
  const Int bands = std::min(target.threads / shares, sizes.units);
  threads = shares * bands;
  turns_per_chunk = ceil_div(sizes.panels + shares - std::gcd(sizes.panels, shares), shares);
  const Int weight_bytes = turns_per_chunk * sizes.panel_bytes;
  weights_stay_cached = weight_bytes <= target.l2_bytes / 2;
  const Int far_chunk =
      sizes.far_chunk > 0 ? sizes.far_chunk : target.l2_bytes / 2 / sizes.unit_bytes;
  chunk = std::max(sizes.least_chunk, weights_stay_cached ? 0 : far_chunk);
  chunks = round_up(ceil_div(sizes.units, chunk), bands);
  chunk = ceil_div(sizes.units, chunks);

  const Int units = ceil_div(sizes.units, bands);
  const Int passes = chunks / bands;
  // Each chunk may round the same share up.
  const Int cells = std::min(
      passes * ceil_div(chunk * sizes.panels, shares),
      ceil_div(units * sizes.panels, shares) + (sizes.panels % shares == 0 ? 0 : passes - 1));
  cycles = (sizes.cycles * static_cast<double>(cells) / static_cast<double>(sizes.panels) +
            sizes.input_cycles * static_cast<double>(units)) /
               static_cast<double>(sizes.units) +
           far_cycles(weight_bytes * (weights_stay_cached ? 1 : passes) +
                      std::min(units, cells) * sizes.unit_bytes);
}

ProductGrid::ProductGrid(const Sizes& product, const Target& target)
    : ProductGrid(product, target, 1) {
  const Int most_shares = std::min(target.threads, sizes.units * sizes.panels);
  for (Int count = 2; count <= most_shares; ++count) {
    if (const ProductGrid other(product, target, count); other.cycles < cycles) *this = other;
  }
}

ProductGrid::Turn ProductGrid::turn_at(Int number) const {
  const Int round = number / turns_per_chunk;
  const Interval all = share_of(sizes.units, chunks, round % chunks);
  if (shares == 1)
    return {.chunk = all, .units = all, .panel = number % turns_per_chunk, .looks_ahead = true};
  // The chunk's cells, each a unit by a panel, are numbered panel by panel.
  const Int share = round / chunks;
  const Interval cells = share_of(all.size() * sizes.panels, shares, share);
  const Int panel = sizes.panels * share / shares + number % turns_per_chunk;
  const Int first = panel * all.size();
  // The next step's first panel follows the last one. Of many threads, few will need that.
  const bool fetches_next_step = panel == sizes.panels - 1 && threads <= 2;
  return {.chunk = all,
          .units = {.begin = all.begin + std::max<Int>(cells.begin - first, 0),
                    .end = all.begin + std::min(cells.end - first, all.size())},
          .panel = panel,
          .looks_ahead = cells.end > first + all.size() || fetches_next_step};
}

MultiplyRow ProductGrid::row_for(MultiplyPlan plan, const Target& target) const {
  plan.prefetch_within(std::max<Int>(sizes.units / chunks, 1));
  return {plan, target};
}

Work product_work(double arithmetic, Int weight_bytes, Int parts, const Step& step,
                  const Target& target) {
  // Fetching weights and computing overlap, though never fully.
  constexpr double kNotOverlapped = 0.25;
  const double fetch = weight_cycles(weight_bytes);
  const double cycles = std::max(arithmetic, fetch) + kNotOverlapped * std::min(arithmetic, fetch);
  return {.cycles = cycles + activation_cycles(step, target),
          .parts = parts,
          .memory_bytes = weight_bytes};
}

}  // namespace tfc::jit
