#include "kernels/jit/plan/multiply_plan.hpp"

#include "kernels/contract/cost.hpp"
#include "kernels/jit/plan/isa_traits.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

constexpr Int kMaxTileWidth = 14;

}  // namespace

Vector<TapSpan> spans_of(const MultiplyPlan& plan, const TileRun& run) {
  const InputRow& input = plan.input;
  const bool pixels_adjoin = input.run_stride == input.run * input.channel &&
                             input.pixel == plan.depth * input.channel &&
                             plan.depth == plan.packed_depth();
  Vector<TapSpan> spans;
  for (const ColumnTap& tap : plan.geometry.taps) {
    Ints pixels = iota(run.width);
    std::erase_if(pixels,
                  [&](Int pixel) { return !plan.geometry.reads(run.first_pixel + pixel, tap); });
    const bool reads_padding = plan.geometry.reads_padding && std::ssize(pixels) < run.width;
    if (pixels.empty() && !reads_padding) continue;
    const auto continues = [&](const TapSpan& span) {
      return span.pixels == pixels && tap.source == span.first.source + span.depth / plan.depth &&
             tap.weights == span.first.weights + span.depth * plan.weight_pitch();
    };
    if (!pixels_adjoin || reads_padding || spans.empty() || !continues(spans.back()))
      spans.push_back({.first = tap, .pixels = std::move(pixels)});
    spans.back().depth += plan.depth;
  }
  return spans;
}

bool share_their_code(const MultiplyPlan& plan, const TileRun& run,
                      std::span<const TapSpan> spans) {
  constexpr std::size_t kMostUnrolled = 16;
  const auto is_whole = [&](const TapSpan& span) { return std::ssize(span.pixels) == run.width; };
  return spans.size() > kMostUnrolled && spans.size() == plan.geometry.taps.size() &&
         std::ranges::all_of(spans, is_whole) && !plan.has_mask && !sums_in_blocks(plan, spans[0]);
}

bool sums_in_blocks(const MultiplyPlan& plan, const TapSpan& span) {
  return plan.multiplier.sums_floats() && span.depth > 4 * kTermsPerBlock;
}

Panels::Panels(Int total, const Isa& isa, bool is_wide)
    : Panels(total, traits_of(isa).panel_vectors + (is_wide ? 1 : 0), isa) {}

Panels::Panels(Int total, Int most_vectors, const Isa& isa) : channels(total) {
  const Int vectors = ceil_div(total, isa.lanes());
  width = ceil_div(vectors, ceil_div(vectors, most_vectors)) * isa.lanes();
  count = ceil_div(total, width);
}

Layout mask_packing(const Shape& mask, const Panels& panels) {
  const Int last = std::ssize(mask) - 1;
  Ints order = {last};
  order.append_range(iota(last));
  return dense_layout(mask, order, {{.dim = last, .size = panels.width}});
}

std::optional<InputRow> InputRow::of(const Tensor& tensor) {
  constexpr Int kLongestRun = 16;
  const Layout& layout = tensor.layout;
  if (tensor.type.dtype != DType::F32) {
    if (layout.is_blocked() || layout.strides.back() > 1) return std::nullopt;
    return dense(0, tensor.type.dtype);
  }
  InputRow row{.channel = layout.strides.back()};
  row.run_stride = row.run * row.channel;
  if (!layout.is_blocked()) return row;
  const Block& block = layout.blocks[0];
  if (layout.blocks.size() > 1 || block.dim != tensor.type.rank() - 1 || block.size > kLongestRun)
    return std::nullopt;
  return InputRow{.channel = 1, .run = block.size, .run_stride = layout.strides.back()};
}

InputRow InputRow::dense(Int pixel, DType dtype) {
  const Int run = kPrefetchPeriod * kFloatBytes / size_of(dtype);
  return {.pixel = pixel, .run = run, .run_stride = run};
}

Tiling MultiplyPlan::tiling(const Isa& isa) const {
  const Int vectors = panels.width / isa.lanes();
  const Int fitting = std::min(most_tile_pixels(isa, multiplier, vectors),
                               (isa.registers - epilogue.spare_registers()) / vectors);
  // Pixels that are a multiple of 4 kB apart compete for the eight ways of one set of L1.
  constexpr Int kWayBytes = 4096;
  constexpr Int kWays = 8;
  const Int pitch = geometry.stride * input.pixel * multiplier.input_bytes();
  const Int widest = pitch > 0 && pitch % kWayBytes == 0 ? kWays : kMaxTileWidth;
  return {geometry.pixels, std::min(widest, fitting)};
}

void MultiplyPlan::prefetch_within(Int tiles) {
  constexpr Int kMostPrefetches = 8;
  const Int lines = ceil_div(kPrefetchPeriod * panel_bytes() / steps(), kAlignment);
  prefetches = std::clamp(ceil_div(lines, tiles), prefetches, kMostPrefetches);
}

bool MultiplyPlan::is_compact(const Isa& isa) const {
  Int loops = 0;
  for (const TileRun& run : tile_runs(geometry, tiling(isa))) {
    const Vector<TapSpan> spans = spans_of(*this, run);
    loops += spans.empty() || share_their_code(*this, run, spans) ? 1 : std::ssize(spans);
    if (loops > kMostLoops) return false;
  }
  return true;
}

double MultiplyPlan::cycles(double row_taps, const Target& target) const {
  constexpr double kFmaLatency = 4;
  constexpr double kCyclesPerTile = 25;
  constexpr double kShareOfPeak = 0.95;
  const auto tiles = static_cast<double>(tiling(target.isa).tiles);
  const double width = static_cast<double>(geometry.pixels) / tiles;
  auto cells = static_cast<double>(geometry.taps.size());
  if (cells > 1 && !geometry.reads_padding) {
    Int total = 0;
    for (Int pixel = 0; pixel < geometry.pixels; ++pixel) total += geometry.cells(pixel);
    cells = static_cast<double>(total) / static_cast<double>(geometry.pixels);
  }
  // Each tile reads the whole panel, from L2 if it is large.
  constexpr double kL2BytesPerCycleOfWeights = 32;
  const bool leaves_l1 =
      row_taps * cells * static_cast<double>(panel_bytes()) > static_cast<double>(target.l1_bytes);
  const double cycles_per_weight_vector =
      leaves_l1 ? static_cast<double>(target.isa.vector_bytes * multiplier.weight_bytes()) /
                      static_cast<double>(multiplier.input_bytes()) / kL2BytesPerCycleOfWeights
                : 0;
  const auto tile_cycles = [&](Int panel) {
    const auto vectors = static_cast<double>(ceil_div(panels.channels_of(panel), target.lanes()));
    const auto chains = static_cast<double>(chains_of(static_cast<Int>(width * vectors)));
    const double multiplying = width * vectors * traits_of(target.isa, multiplier).cost;
    const double step =
        std::max({kFmaLatency / chains, fma_cycles(std::max(multiplying, width + vectors), target),
                  vectors * cycles_per_weight_vector});
    return kCyclesPerTile + step * row_taps * cells * static_cast<double>(steps()) / kShareOfPeak +
           fma_cycles(width * vectors * epilogue.program.cycles(), target);
  };
  return tiles *
         (static_cast<double>(panels.count - 1) * tile_cycles(0) + tile_cycles(panels.count - 1));
}

}  // namespace tfc::jit
