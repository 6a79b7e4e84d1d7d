// One convolution or pooling with its epilogue. Threads share its rows and panels as a ProductGrid.

#include "kernels/contract/cost.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/product_grid.hpp"
#include "kernels/jit/drivers/window_stage.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/isa_traits.hpp"

namespace tfc::jit {
namespace {

/// A panel of one vector needs a load for each multiply-add.
constexpr Int kLeastVectors = 2;

struct SingleWindowPlan {
  WindowPlan window;

  /// The one setting, if any, is the most vectors of a narrow panel. Those are worth a look where
  /// the usual panel does not stay in L1.
  static Vector<Ints> candidates(const Step& step, const Target& target) {
    Vector<Ints> all(1);
    const std::optional<SingleWindowPlan> usual =
        suits_jit(step) ? of(step, target.isa, {}) : std::nullopt;
    if (!usual || usual->window.dense.empty() || usual->window.panel_bytes() <= target.l1_bytes)
      return all;
    const Panels& panels = usual->window.dense[0].panels;
    for (Int vectors = panels.width / target.lanes() - 1; vectors >= kLeastVectors; --vectors) {
      if (panels.channels % (vectors * target.lanes()) == 0) all.push_back({vectors});
    }
    return all;
  }

  static std::optional<SingleWindowPlan> of(const Step& step, const Isa& isa,
                                            const Ints& settings) {
    const Stages stages(step);
    if (!stages.prologue.empty() || stages.stages.size() != 1 || settings.size() > 1)
      return std::nullopt;
    const std::optional<Int> vectors = settings.empty() ? std::nullopt : std::optional(settings[0]);
    if (vectors && (*vectors < kLeastVectors || *vectors >= traits_of(isa).panel_vectors))
      return std::nullopt;
    return WindowPlan::of(step, stages.stages[0], isa, vectors).transform([](WindowPlan plan) {
      return SingleWindowPlan{std::move(plan)};
    });
  }

  /// A signal is one long row, which threads and caches must share in pieces.
  Int pieces_of_a_row() const {
    constexpr Int kEnoughRows = 16;
    if (window.dense.empty() || window.row_count() >= kEnoughRows) return 1;
    return std::max<Int>(1, window.dense[0].geometry.pixels / kPixelsPerChunk);
  }
  Int units() const { return window.row_count() * pieces_of_a_row(); }

  /// Unlike dense panels, these each read their own part of the input.
  Int channel_panels() const { return window.dense.empty() ? window.groups : 1; }

  Int least_chunk() const {
    if (channel_panels() > 1) return units();
    return ceil_div(kPixelsPerChunk * pieces_of_a_row(), window.axes[2].input);
  }

  Terms terms(const Step& step) const {
    Terms terms{.in_place = step.inputs_only_of(std::span(step.ops).subspan(1)),
                .detail = String(window.name())};
    window.add_packings(step, terms);
    return terms;
  }

  Work work(const Step& step, const Target& target) const {
    // L2 holds a panel and the next one, which is prefetched. What does not fit is fetched again
    // for every row.
    const double excess =
        2 * static_cast<double>(window.panel_bytes()) / static_cast<double>(target.l2_bytes) - 1;
    const double refetching = std::clamp(excess, 0.0, 1.0) *
                              static_cast<double>(window.row_count() - 1) *
                              activation_cycles(window.weight_bytes, target);
    return product_work(window.cycles(target) + refetching, window.weight_bytes,
                        units() * window.panel_count(), step, target);
  }

  Routine routine(const Step& step, const Target& target) const {
    const ProductGrid grid({.units = units(),
                            .unit_bytes = ceil_div(step.tensors[window.input].type.bytes(),
                                                   units() * channel_panels()),
                            .panels = window.panel_count(),
                            .panel_bytes = window.panel_bytes(),
                            .least_chunk = least_chunk(),
                            .cycles = window.cycles(target)},
                           target);
    const Int taps = window.has_many_row_taps() ? window.row_taps() : 0;
    auto run = [grid, taps, pieces = pieces_of_a_row(),
                stage = WindowStage(step, window, target)](const Call& call) {
      grid.run(call, [&](const ProductGrid::Turn& turn) {
        const Interval units = turn.units;
        const Prefetch next = grid.after(stage.weights(call, turn.panel), turn.looks_ahead);
        const Int height = stage.plan().rows[2];
        for (Int unit = units.begin; unit < units.end;) {
          const RowPosition first = stage.plan().position_of(unit / pieces);
          const Int rows = pieces > 1 ? 1 : std::min(units.end - unit, height - first[2]);
          Prefetch ahead = next.part(unit - units.begin, units.size());
          ahead.bytes *= rows;
          stage.run(call, {.first = first,
                           .rows = rows,
                           .panel = turn.panel,
                           .prefetch = ahead,
                           .piece = unit % pieces,
                           .pieces = pieces,
                           .taps = {reinterpret_cast<RowTap*>(call.scratch) + turn.thread * taps,
                                    static_cast<std::size_t>(taps)}});
          unit += rows;
        }
      });
    };
    return {.run = std::move(run),
            .threads = grid.threads,
            .scratch_bytes = grid.threads * taps * Int{sizeof(RowTap)}};
  }
};

}  // namespace

const Kernel kWindow = planned_kernel<SingleWindowPlan>("jit.window");

}  // namespace tfc::jit
