// A chain of windows, perhaps after a prologue. Each thread pulls rows through it, and keeps of
// each image in between only the rows that the next window still needs. Volumes go through one
// slice of the result at a time.

#include <ranges>

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/window_prologue.hpp"
#include "kernels/jit/drivers/window_stage.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/few_channels.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

constexpr Int kMostStages = 12;
constexpr Int kMostSlices = 16;

struct DepthFirstPlan {
  /// The step, with the strides of the rings on the tensors between its stages.
  Step step;
  std::optional<WindowProloguePlan> prologue;
  Vector<WindowPlan> windows;
  /// For each window that reads one, the rows of its ring and their place in a thread's scratch.
  Ints ring_rows;
  Ints ring_offsets;
  Int ring_bytes = 0;
  /// The rows that a stage computes in one go, so that small weights come from L1 for most of them.
  Int band = 1;

  static std::optional<DepthFirstPlan> of(const Step& original, const Isa& isa) {
    const Stages chain(original);
    const Int count = std::ssize(chain.stages);
    if (count < (chain.prologue.empty() ? 2 : 1) || count > kMostStages) return std::nullopt;
    DepthFirstPlan plan{.step = original};
    if (!plan.lay_out_rings(chain, isa)) return std::nullopt;
    for (const Stage& stage : chain.stages) {
      std::optional<WindowPlan> window = WindowPlan::of(plan.step, stage, isa);
      if (!window || window->is_transposed || window->has_many_row_taps()) return std::nullopt;
      plan.windows.push_back(std::move(*window));
    }
    if (!chain.prologue.empty()) {
      plan.prologue = WindowProloguePlan::of(plan.step, chain.prologue, isa);
      if (!plan.prologue) return std::nullopt;
    }
    plan.band = plan.fitting_band();
    for (const WindowPlan& reader : plan.ring_readers()) plan.add_ring(reader);
    return plan;
  }

  /// Without a prologue, the first window reads a tensor and not a ring.
  Int first_ring_reader() const { return prologue ? 0 : 1; }
  std::span<const WindowPlan> ring_readers() const {
    return std::span(windows).subspan(first_ring_reader());
  }

  /// False unless each stage reads the one before it, and no slice of a volume is read for two.
  bool lay_out_rings(const Stages& chain, const Isa& isa) {
    Int slices = 1;
    for (Int i = std::ssize(chain.stages) - 1; i >= (chain.prologue.empty() ? 1 : 0); --i) {
      const Operation& reader = *chain.stages[i].anchor;
      const std::optional<Window> window = window_of(reader.op);
      const Int before = i > 0 ? chain.stages[i - 1].result() : chain.prologue.back().outputs[0];
      if (!window || reader.inputs[0] != before) return false;
      const WindowAxis depth = as_3d(*window)[0];
      if (depth.size != depth.stride || depth.reach() != depth.size ||
          depth.size > kMostSlices / slices)
        return false;
      slices *= depth.size;
      Tensor& image = step.tensors[reader.inputs[0]];
      const Int channels = image.shape().back();
      const Int pitch =
          has_few_channels(channels, isa) ? channels : round_up(channels, isa.lanes());
      const Int row = image.shape().end()[-2] * pitch;
      image.layout.strides =
          image.type.rank() == 5 ? Ints{0, row, slices * row, pitch, 1} : Ints{0, row, pitch, 1};
    }
    return true;
  }

  Int row_bytes(const WindowPlan& reader) const {
    return byte_strides(step.tensors[reader.input])[2];
  }

  Int fitting_band() const {
    constexpr Int kBandBytes = 20 << 10;
    constexpr Int kTallestBand = 16;
    Int rows = kTallestBand;
    for (const WindowPlan& reader : ring_readers()) {
      if (reader.axes[1].stride > reader.axes[1].reach()) return 1;
      rows = std::min(rows, kBandBytes / row_bytes(reader));
    }
    return std::max<Int>(rows, 1);
  }

  void add_ring(const WindowPlan& reader) {
    ring_rows.push_back(reader.axes[1].reach() + (band - 1) * reader.axes[1].stride);
    ring_offsets.push_back(ring_bytes);
    ring_bytes += round_up(ring_rows.back() * row_bytes(reader), kAlignment);
  }

  /// The fewest rows that make up for filling the rings anew.
  Int least_rows() const {
    Int rows = 1;
    for (const WindowPlan& reader : ring_readers()) rows += reader.axes[1].reach() - 1;
    return rows;
  }

  /// What a thread goes back to for every row.
  Int resident_bytes() const {
    Int bytes = ring_bytes;
    for (const WindowPlan& window : windows) bytes += window.weight_bytes;
    return bytes;
  }

  Work work(const Step& /*original*/, const Target& target) const {
    constexpr double kSlowdownBeyondL2 = 3;
    // Where two threads' rows meet, both compute the rows that their windows share. A close call
    // goes against the merge, since the plan may run on more threads than it is made for.
    const Int seams = target.threads > 1 ? target.threads : 0;
    double total = activation_cycles(step, target) + weight_cycles(step);
    Int shared_rows = 0;
    for (const WindowPlan& window : std::views::reverse(windows)) {
      const double repeated =
          static_cast<double>(shared_rows * seams) / static_cast<double>(window.row_count());
      total += window.cycles(target) * (1 + repeated);
      const WindowAxis& height = window.axes[1];
      shared_rows = std::max<Int>(0, (shared_rows - 1) * height.stride + height.reach());
    }
    if (prologue) {
      const Shape& image = step.tensors[windows[0].input].shape();
      const Int rows = product(std::span(image).first(image.size() - 2));
      total += static_cast<double>(rows + shared_rows * seams) * prologue->cycles_per_row(target);
    }
    if (resident_bytes() > target.l2_bytes * 3 / 4) total *= kSlowdownBeyondL2;
    return {.cycles = total, .parts = windows.back().row_count()};
  }

  Terms terms(const Step& /*original*/) const {
    Terms terms{.in_place = step.inputs_only_of(Stages(step).stages.back().epilogue)};
    for (const WindowPlan& window : windows) {
      terms.detail.append(terms.detail.empty() ? "" : ">").append(window.name());
      window.add_packings(step, terms);
    }
    return terms;
  }

  Routine routine(const Step& original, const Target& target) const;
};

/// One thread's way down one image, or one slice of a volume.
class Descent {
 public:
  Descent(const DepthFirstPlan& plan, const std::optional<WindowPrologue>& prologue,
          std::span<const WindowStage> stages, const Call& call, std::byte* rings, Int slice)
      : prologue_(prologue ? &*prologue : nullptr),
        stages_(stages),
        call_(&call),
        image_(slice / plan.windows.back().rows[1]),
        band_(plan.band) {
    slice %= plan.windows.back().rows[1];
    slices_[stages.size()] = {.begin = slice, .end = slice + 1};
    for (Int i = std::ssize(stages) - 1; i >= plan.first_ring_reader(); --i) {
      const WindowAxis& depth = plan.windows[i].axes[0];
      slices_[i] = {.begin = std::max<Int>(depth.source(slices_[i + 1].begin, 0), 0),
                    .end = std::min(depth.source(slices_[i + 1].end, 0), depth.input)};
      const Int ring = i - plan.first_ring_reader();
      rings_[i] = {.data = rings + plan.ring_offsets[ring],
                   .rows = plan.ring_rows[ring],
                   .first_slice = slices_[i].begin};
    }
  }

  void compute(Int stage, Interval rows) {
    const Int panels = stages_[stage].plan().panel_count();
    const Interval slices = slices_[stage + 1];
    Ring& output = rings_[stage + 1];
    for (Int first = rows.begin; first < rows.end; first += band_) {
      const Int end = std::min(first + band_, rows.end);
      if (stage > 0 || prologue_ != nullptr) compute_input(stage, {.begin = first, .end = end});
      output.make_room_for(first);
      for (Int panel = 0; panel < panels; ++panel) {
        for (Int slice = slices.begin; slice < slices.end; ++slice) {
          stages_[stage].run(*call_,
                             {.first = {image_, slice, first}, .rows = end - first, .panel = panel},
                             rings_[stage], output);
        }
      }
      for (Int row = first + 1; row < end; ++row) output.make_room_for(row);
    }
  }

 private:
  void compute_input(Int stage, Interval rows) {
    // With dilation, later windows need rows that these pass over.
    const WindowAxis& height = stages_[stage].plan().axes[1];
    const Int begin = std::max(next_row_[stage], height.source(rows.begin, 0));
    const Int end = std::min(height.source(rows.end - 1, 0) + height.reach(), height.input);
    stage > 0 ? compute(stage - 1, {begin, end}) : compute_prologue({begin, end});
    next_row_[stage] = std::max(begin, end);
  }

  void compute_prologue(Interval rows) {
    for (Int row = rows.begin; row < rows.end; ++row) {
      rings_[0].make_room_for(row);
      for (Int slice = slices_[0].begin; slice < slices_[0].end; ++slice)
        prologue_->run(*call_, {image_, slice, row}, rings_[0]);
    }
  }

  const WindowPrologue* prologue_;
  std::span<const WindowStage> stages_;
  const Call* call_;
  Int image_;
  Int band_;
  /// For each stage's input, and for the result. One with no data stands for a whole tensor.
  std::array<Ring, kMostStages + 1> rings_{};
  std::array<Int, kMostStages> next_row_{};
  /// What is computed of each of those, if they are volumes.
  std::array<Interval, kMostStages + 1> slices_{};
};

Routine DepthFirstPlan::routine(const Step& /*original*/, const Target& target) const {
  Vector<WindowStage> stages;
  for (const WindowPlan& window : windows) stages.emplace_back(step, window, target);
  const Int threads = target.threads;
  std::optional<WindowPrologue> first;
  if (prologue) first.emplace(step, *prologue, target);
  auto run = [threads, first, stages, plan = *this](const Call& call) {
    const Int height = plan.windows.back().rows[2];
    const Int bands = std::min(round_up(ceil_div(height, plan.band), threads), height);
    const auto descend = [&](WorkQueue& queue, Int thread) {
      std::byte* rings = call.scratch + thread * plan.ring_bytes;
      std::optional<Descent> descent;
      Int previous = -1;
      while (const std::optional<Int> band = queue.next(thread)) {
        // The rings serve only the next rows of the same image.
        if (*band != previous + 1 || *band % bands == 0)
          descent.emplace(plan, first, stages, call, rings, *band / bands);
        descent->compute(std::ssize(stages) - 1, share_of(height, bands, *band % bands));
        previous = *band;
      }
    };
    parallel_queue(call, threads, plan.windows.back().row_count() / height * bands,
                   ceil_div(plan.least_rows(), plan.band), descend);
  };
  return {.run = std::move(run), .threads = threads, .scratch_bytes = threads * ring_bytes};
}

}  // namespace

const Kernel kDepthFirst = planned_kernel<DepthFirstPlan>("jit.depth_first");

}  // namespace tfc::jit
