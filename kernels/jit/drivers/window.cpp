// One convolution or pooling with its epilogue. Threads share its rows and panels as a ProductGrid.

#include "kernels/contract/cost.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/product_grid.hpp"
#include "kernels/jit/drivers/window_stage.hpp"
#include "kernels/jit/kernels.hpp"

namespace tfc::jit {
namespace {

struct SingleWindowPlan {
  WindowPlan window;

  static std::optional<SingleWindowPlan> of(const Step& step, const Isa& isa) {
    const Stages stages(step);
    if (!stages.prologue.empty() || stages.stages.size() != 1) return std::nullopt;
    return WindowPlan::of(step, stages.stages[0], isa).transform([](WindowPlan plan) {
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

  Terms terms(const Step& step) const {
    Terms terms{.in_place = step.inputs_only_of(std::span(step.ops).subspan(1)),
                .detail = String(window.name())};
    window.add_packings(step, terms);
    return terms;
  }

  Work work(const Step& step, const Target& target) const {
    // A panel that outgrows L2 is fetched again for every row.
    const bool spills = window.weight_bytes / window.panel_count() > target.l2_bytes;
    const double refetching = spills ? static_cast<double>(window.row_count()) *
                                           activation_cycles(window.weight_bytes, target)
                                     : 0;
    return product_work(window.cycles(target) + refetching, window.weight_bytes,
                        units() * window.panel_count(), step, target);
  }

  Routine routine(const Step& step, const Target& target) const {
    const ProductGrid grid(
        {.units = units(),
         .unit_bytes = ceil_div(step.tensors[window.input].type.bytes(), units()),
         .panels = window.panel_count(),
         .panel_bytes = window.weight_bytes / window.panel_count(),
         .least_chunk = ceil_div(kPixelsPerChunk * pieces_of_a_row(), window.axes[2].input)},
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
