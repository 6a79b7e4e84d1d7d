#include "kernels/jit/plan/multiply_plan.hpp"

#include <numeric>

#include "kernels/contract/cost.hpp"
#include "kernels/jit/plan/isa_traits.hpp"
#include "kernels/jit/plan/pairs.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

constexpr Int kMaxTileWidth = 14;
/// The most spans of a tile that each have their own code.
constexpr Int kMostUnrolled = 16;

Ints pixels_reading(const RowGeometry& geometry, const TileRun& run,
                    std::span<const ColumnTap> taps) {
  Ints pixels = iota(run.width);
  std::erase_if(pixels, [&](Int pixel) {
    return !geometry.reads(run.first_pixel + pixel, taps.front()) ||
           !geometry.reads(run.first_pixel + pixel, taps.back());
  });
  return pixels;
}

Vector<TapSpan> spans_side_by_side(const MultiplyPlan& plan, const TileRun& run, Int most) {
  const std::span<const ColumnTap> all = plan.geometry.taps;
  const Int count = ceil_div(std::ssize(all), most);
  Vector<TapSpan> spans;
  for (Int i = 0; i < count; ++i) {
    const Interval share = share_of(std::ssize(all), count, i);
    const std::span taps = all.subspan(share.begin, share.size());
    spans.push_back(
        {.pixels = pixels_reading(plan.geometry, run, taps), .depth = plan.depth, .taps = taps});
  }
  return spans;
}

Int widest_tile_of(const MultiplyPlan& plan, Int taps, const Isa& isa) {
  const Int vectors = plan.panels.width / isa.lanes();
  const Int spare =
      std::max(plan.epilogue.spare_registers(), plan.is_paired ? registers_for_pairs(vectors) : 0);
  const Int fitting = std::min(most_tile_pixels(isa, plan.multiplier, vectors, taps),
                               (isa.registers - spare) / vectors);
  // Pixels that are a multiple of 4 kB apart compete for the eight ways of one set of L1.
  constexpr Int kWayBytes = 4096;
  constexpr Int kWays = 8;
  const Int pitch = plan.geometry.stride * plan.input.pixel * plan.multiplier.input_bytes();
  return std::min(pitch > 0 && pitch % kWayBytes == 0 ? kWays : kMaxTileWidth, fitting);
}

/// The input pixels that a tile of `width` loads for each of its `taps` side by side.
double inputs_per_tap(const RowGeometry& geometry, double width, Int taps) {
  if (taps == 1) return width;
  const Int dilation = std::abs(geometry.taps[1].source - geometry.taps[0].source);
  const Int common = std::gcd(dilation, geometry.stride);
  // Tap t of pixel p reads what tap t - `fewer_taps` of pixel p + `more_pixels` does.
  const Int fewer_taps = geometry.stride / common;
  const Int more_pixels = dilation / common;
  const double repeats = static_cast<double>(std::max<Int>(taps - fewer_taps, 0)) *
                         std::max(width - static_cast<double>(more_pixels), 0.0);
  return width - repeats / static_cast<double>(taps);
}

/// The time of one step of depth for one tap, in multiply-adds of float32 vectors.
double step_cost_of(const MultiplyPlan& plan, double width, double vectors, Int taps,
                    const Isa& isa) {
  const double cost =
      plan.is_paired ? traits_of(isa).paired_cost : traits_of(isa, plan.multiplier).cost;
  return std::max(width * vectors * cost, (inputs_per_tap(plan.geometry, width, taps) + vectors) *
                                              traits_of(isa).load_cost);
}

}  // namespace

Vector<TapSpan> spans_of(const MultiplyPlan& plan, const TileRun& run, Int side_by_side) {
  if (side_by_side > 1) return spans_side_by_side(plan, run, side_by_side);
  const InputRow& input = plan.input;
  // A tap that is summed in blocks stays a span of its own.
  const bool pixels_adjoin = input.run_stride == input.run * input.channel &&
                             input.pixel == plan.depth * input.channel &&
                             plan.depth == plan.packed_depth() && !sums_in_blocks(plan, plan.depth);
  Vector<TapSpan> spans;
  for (const ColumnTap& tap : plan.geometry.taps) {
    Ints pixels = pixels_reading(plan.geometry, run, {&tap, 1});
    const bool reads_padding = plan.geometry.reads_padding && std::ssize(pixels) < run.width;
    if (pixels.empty() && !reads_padding) continue;
    const auto continues = [&](const TapSpan& span) {
      return span.pixels == pixels && tap.source == span.first().source + span.depth / plan.depth &&
             tap.weights == span.first().weights + span.depth * plan.weight_pitch();
    };
    if (!pixels_adjoin || reads_padding || spans.empty() || !continues(spans.back()))
      spans.push_back({.pixels = std::move(pixels), .taps = {&tap, 1}});
    spans.back().depth += plan.depth;
  }
  return spans;
}

bool share_their_code(const MultiplyPlan& plan, const TileRun& run,
                      std::span<const TapSpan> spans) {
  const auto is_whole = [&](const TapSpan& span) { return std::ssize(span.pixels) == run.width; };
  return std::ssize(spans) > kMostUnrolled && spans.size() == plan.geometry.taps.size() &&
         std::ranges::all_of(spans, is_whole) && !plan.has_mask &&
         !sums_in_blocks(plan, spans[0].depth);
}

bool sums_in_blocks(const MultiplyPlan& plan, Int depth) {
  return plan.multiplier.sums_floats() && depth > 4 * kTermsPerBlock;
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

Int MultiplyPlan::taps_side_by_side(const Isa& isa) const {
  constexpr Int kMostSideBySide = 7;
  constexpr Int kLeastWidth = 7;
  // Loads that take nearly as long as the multiply-adds already get in their way.
  constexpr double kSlackOfLoads = 1.25;
  const Int taps = std::ssize(geometry.taps);
  // Taps side by side are neither summed in blocks nor looped over.
  if (taps < 2 || taps > kMostUnrolled || taps * depth > 4 * kTermsPerBlock ||
      most_tile_pixels(isa, multiplier, 1, 2) == 0)
    return 1;
  const auto vectors = static_cast<double>(ceil_div(panels.width, isa.lanes()));
  const auto cost_of_pixel = [&](Int together) {
    const auto width =
        static_cast<double>(Tiling(geometry.pixels, widest_tile_of(*this, together, isa)).width);
    const double loads = inputs_per_tap(geometry, width, together) + vectors;
    return std::max(vectors * traits_of(isa, multiplier).cost,
                    kSlackOfLoads * traits_of(isa).load_cost * loads / width);
  };
  Int best = 1;
  for (Int spans = ceil_div(taps, kMostSideBySide); spans < taps; ++spans) {
    const Int together = ceil_div(taps, spans);
    if (widest_tile_of(*this, together, isa) >= kLeastWidth &&
        cost_of_pixel(together) < cost_of_pixel(best))
      best = together;
  }
  return best;
}

Tiling MultiplyPlan::tiling(const Isa& isa) const {
  return {geometry.pixels,
          widest_tile.value_or(widest_tile_of(*this, taps_side_by_side(isa), isa))};
}

Int MultiplyPlan::chains(Int pixels, Int vectors, Int side_by_side, const Isa& isa) const {
  // With steps that are not a lane, the assembler has more work between two terms of one sum.
  if (is_paired || multiplier.step_bytes != kFloatBytes) return 1;
  const Int sums = pixels * vectors;
  const Int wanted = sums <= 2 ? 4 : sums <= 5 ? 2 : 1;
  return wanted * pixels <= most_tile_pixels(isa, multiplier, vectors, side_by_side) ? wanted : 1;
}

void MultiplyPlan::fit_to(const Isa& isa) {
  prefetches = traits_of(isa).prefetches;
  if (multiplier.step_bytes > kFloatBytes)
    input.run = input.run_stride = kPrefetchPeriod * multiplier.depth();
}

void MultiplyPlan::prefetch_within(Int tiles) {
  constexpr Int kMostPrefetches = 8;
  const Int lines = ceil_div(kPrefetchPeriod * panel_bytes() / steps(), kAlignment);
  prefetches = std::clamp(ceil_div(lines, tiles), prefetches, kMostPrefetches);
}

bool MultiplyPlan::is_compact(const Isa& isa) const {
  const Int side_by_side = taps_side_by_side(isa);
  Int loops = 0;
  for (const TileRun& run : tile_runs(geometry, tiling(isa))) {
    const Vector<TapSpan> spans = spans_of(*this, run, side_by_side);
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
  const Int side_by_side = taps_side_by_side(target.isa);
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
    const double latency =
        kFmaLatency / static_cast<double>(chains(static_cast<Int>(width), static_cast<Int>(vectors),
                                                 side_by_side, target.isa));
    const double issuing = step_cost_of(*this, width, vectors, side_by_side, target.isa);
    const double step =
        std::max({latency, fma_cycles(issuing, target), vectors * cycles_per_weight_vector});
    return kCyclesPerTile + step * row_taps * cells * static_cast<double>(steps()) / kShareOfPeak +
           fma_cycles(width * vectors * epilogue.program.cycles(), target);
  };
  return tiles *
         (static_cast<double>(panels.count - 1) * tile_cycles(0) + tile_cycles(panels.count - 1));
}

}  // namespace tfc::jit
