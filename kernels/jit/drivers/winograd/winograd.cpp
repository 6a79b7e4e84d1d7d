// Which convolutions Winograd's method takes, with what tiles, and at what cost.

#include <bit>

#include "kernels/contract/cost.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/window_stage.hpp"
#include "kernels/jit/drivers/winograd/winograd_plan.hpp"
#include "kernels/jit/kernels.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

/// Tiles that share one pass over the weights when those come from L2, and about the most that ever
/// do.
constexpr Int kTilesPerNearChunk = 12;
constexpr Int kMostTilesPerChunk = 96;

/// The tile for a window, with at most `most` outputs a side. Rounding errors grow quickly with the
/// tile, so it is smaller the more axes it has.
std::optional<WinogradAxes> tile_for(const std::array<WindowAxis, 3>& window, Int most) {
  const Int dimensions =
      std::ranges::count_if(window, [](const WindowAxis& axis) { return axis.size > 1; });
  WinogradAxes axes;
  for (Int i = 0; i < 3; ++i) {
    const WindowAxis& axis = window[i];
    if (axis.stride != 1 || (axis.size > 1 && axis.dilation != 1) || axis.size % 2 == 0)
      return std::nullopt;
    if (axis.size == 1) continue;
    const Int largest = dimensions == 1 ? 10 : dimensions == 3 && i == 0 ? 4 : 6;
    axes[i] = {.outputs = std::min(most, largest + 1 - axis.size), .taps = axis.size};
    if (axes[i].outputs < 2) return std::nullopt;
  }
  return dimensions > 0 ? std::optional(axes) : std::nullopt;
}

/// Whether bytes stay within words when they are transformed, and sums within 32 bits.
bool stays_exact(const WinogradAxes& axes, Int sum_bits) {
  constexpr double kMostGain = 128;
  double input_gain = 1;
  double filter_gain = 1;
  for (const WinogradAxis& axis : axes) {
    if (axis.size() > 6) return false;
    input_gain *= axis.input_gain();
    filter_gain *= axis.filter_gain();
  }
  return input_gain <= kMostGain && filter_gain < 2 * kMostGain && sum_bits > 0 &&
         sum_bits + std::countr_zero(static_cast<std::uint64_t>(scale_of(axes))) <= 32;
}

/// The tile for integers: `axes`, with as few of them cut to two outputs as will do.
std::optional<WinogradAxes> exact_tile_for(WinogradAxes axes, Int sum_bits) {
  for (WinogradAxis& axis : axes) axis.is_exact = true;
  for (WinogradAxis& axis : axes) {
    if (!stays_exact(axes, sum_bits)) axis.outputs = std::min<Int>(axis.outputs, 2);
  }
  return stays_exact(axes, sum_bits) ? std::optional(axes) : std::nullopt;
}

std::optional<WinogradAxes> tile_for(const Step& step, const Operation& anchor, const Isa& isa,
                                     Int most) {
  const Convolution& op = *anchor.op.as<Convolution>();
  const std::optional<WinogradAxes> axes = tile_for(as_3d(op.window.fixed()), most);
  const Tensor& image = step.input(anchor, 0);
  if (!axes || image.type.dtype == DType::F32) return axes;
  const bool has_bytes =
      image.type.dtype == DType::U8 && step.input(anchor, 1).type.dtype == DType::I8;
  if (!has_bytes || image.shape().back() < 2 * isa.lanes()) return std::nullopt;
  return exact_tile_for(*axes, op.sum_bits);
}

/// The tiles that share one pass over weights which L2 cannot hold. A chunk may outgrow L2 as well
/// if the panels are wide, since each of them then reads it from L3.
Int tiles_per_far_chunk(const WinogradPlan& plan, const Target& target) {
  constexpr Int kFewestTiles = 24;
  constexpr Int kWidePanel = 48;
  const Int room = plan.multiply.panels.width < kWidePanel
                       ? target.l2_bytes / 2
                       : std::max(2 * target.l2_bytes, plan.weight_bytes() / 2);
  const Int tile_bytes = plan.products() * (plan.input_bytes() + plan.output_bytes());
  return std::clamp(room / tile_bytes, kFewestTiles, kMostTilesPerChunk);
}

char digit(Int number) { return static_cast<char>('0' + number); }

}  // namespace

std::optional<WinogradPlan> WinogradPlan::of(const Step& step, const Isa& isa, Int most_outputs) {
  const Stages stages(step);
  const Stage* stage = stages.only<Convolution>();
  if (stage == nullptr || step.has_narrow_weights()) return std::nullopt;
  const Tensor& image = step.input(*stage->anchor, 0);
  const Tensor& filter = step.input(*stage->anchor, 1);
  const auto window = as_3d(stage->anchor->op.as<Convolution>()->window.fixed());
  const std::optional<WinogradAxes> axes = tile_for(step, *stage->anchor, isa, most_outputs);
  if (!axes || filter.role != Role::kConstant || filter.shape().end()[-2] != 1 ||
      image.layout.is_blocked() || image.layout.strides.back() != 1)
    return std::nullopt;
  const Int mask = mask_of(*stage->anchor);
  if (mask >= 0 && step.tensors[mask].role != Role::kConstant) return std::nullopt;
  const std::optional<Epilogue> epilogue = Epilogue::of(step, *stage, isa);
  if (!epilogue) return std::nullopt;

  WinogradPlan plan{.window = window, .axes = *axes, .epilogue = *epilogue};
  for (std::size_t i = 0; i < epilogue->tensors.size(); ++i) {
    const std::array<Int, 4> strides = image_strides(step.tensors[epilogue->tensors[i]]);
    plan.epilogue.accesses[i].strides = {strides[1], strides[2], strides[3]};
  }
  for (Int i = 0; i < 3; ++i) plan.tiles[i] = ceil_div(window[i].output(), plan.axes[i].outputs);
  const Int count = image.shape()[0] * product(plan.tiles);
  const Panels panels(filter.shape().back(), isa);
  const Multiplier multiplier = are_exact(*axes) ? kWordMultiplier : Multiplier();
  const Int pitch = round_up(image.shape().back(), kAlignment / multiplier.input_bytes());
  plan.multiply = {.multiplier = multiplier,
                   .geometry = RowGeometry::pointwise(count),
                   .input = InputRow::dense(pitch, multiplier.input),
                   .depth = image.shape().back(),
                   .panels = panels,
                   .epilogue = Epilogue::store_only(panels.width, isa)};
  return plan;
}

ProductGrid WinogradPlan::grid(const Target& target) const {
  const Tiling tiling = multiply.tiling(target.isa);
  const Cycles all = cycles(target);
  return {{.units = tiling.tiles,
           .unit_bytes = tiling.width * products() * input_bytes(),
           .panels = multiply.panels.count,
           .panel_bytes = products() * multiply.panel_bytes(),
           .least_chunk = ceil_div(kTilesPerNearChunk, tiling.width),
           .far_chunk = ceil_div(tiles_per_far_chunk(*this, target), tiling.width),
           .cycles = all.products + all.output,
           .input_cycles = all.input},
          target};
}

bool WinogradPlan::runs_in_phases(const Target& target) const {
  const Int threads = target.threads;
  const Int count = multiply.geometry.pixels;
  const Int panels = multiply.panels.count;
  const Int passed_bytes = count * products() * (input_bytes() + panels * output_bytes());
  // That stays in L2, and a ranged step has room for it whatever its probe took.
  if (threads == 1 || passed_bytes > threads * kSpareScratchBytes) return false;
  const auto share = [&](Int parts) {
    return static_cast<double>(ceil_div(parts, threads)) / static_cast<double>(parts);
  };
  const Cycles all = cycles(target);
  const Int own_weight_bytes = ceil_div(products() * panels, threads) * multiply.panel_bytes();
  // One thread writes what passes between two phases, and others read it.
  const Int readers = ceil_div(threads, products());
  return all.input * share(count) +
             all.products * share(products() * panels * multiply.tiling(target.isa).tiles) +
             all.output * share(count * panels) + 2 * team_cycles(threads) +
             far_cycles(own_weight_bytes + (1 + readers) * passed_bytes / threads) <
         grid(target).cycles;
}

WinogradPlan::Cycles WinogradPlan::cycles(const Target& target) const {
  constexpr double kCyclesPerProductAndAxis = 2.5;
  constexpr double kCyclesPerProductStored = 3;
  // Finding a tile's cells and calling its transforms; and for floats, probing the cells for zeros.
  constexpr double kCyclesPerTile = 200;
  constexpr double kCyclesPerProbedCell = 4;
  const double probing =
      are_exact(axes) ? 0 : kCyclesPerProbedCell * static_cast<double>(products());
  const auto dimensions = static_cast<double>(
      std::ranges::count_if(axes, [](const WinogradAxis& axis) { return axis.taps > 1; }));
  const auto vectors = [&](Int channels) {
    return static_cast<double>(ceil_div(channels, target.lanes()));
  };
  const double per_vector = static_cast<double>(products()) *
                            (dimensions * kCyclesPerProductAndAxis + kCyclesPerProductStored);
  const double finish = static_cast<double>(axes[0].outputs * axes[1].outputs * axes[2].outputs) *
                        fma_cycles(epilogue.program.cycles(), target);
  const auto count = static_cast<double>(multiply.geometry.pixels);
  return {.input = count * (kCyclesPerTile + probing + vectors(multiply.steps()) * per_vector),
          .products = static_cast<double>(products()) * multiply.cycles(1, target),
          .output = count * vectors(multiply.panels.channels) * (per_vector + finish)};
}

Work WinogradPlan::work(const Step& step, const Target& target) const {
  const Cycles all = cycles(target);
  const ProductGrid order = grid(target);
  // The transforms touch the images in bursts, which the products hardly hide. And far weights come
  // again for each chunk.
  const double traffic =
      activation_cycles(step, target) +
      (order.weights_stay_cached ? 0 : far_cycles((order.chunks - 1) * weight_bytes()));
  return product_work(all.input + all.products + all.output + traffic, weight_bytes(),
                      order.sizes.units * order.sizes.panels * products(), step, target);
}

Terms WinogradPlan::terms(const Step& step) const {
  const Int filter = step.ops[0].inputs[1];
  Shape shape = step.tensors[filter].shape();
  const Int last = std::ssize(shape) - 1;
  Vector<Transform> transforms;
  String name;
  for (Int dim = 0; dim < last - 2; ++dim) {
    const WinogradAxis& axis = axes[dim + 5 - last];
    if (axis.taps == 1) continue;
    transforms.push_back(
        {.dim = dim, .rows = shape[dim] = axis.size(), .matrix = axis.filter_matrix()});
    // Both numbers have one digit.
    name.append(name.empty() ? "F(" : "xF(");
    name.append({digit(axis.outputs), ',', digit(axis.taps), ')'});
  }
  Ints order = iota(last + 1);
  std::ranges::rotate(order, order.end() - 1);
  Layout packing = dense_layout(
      shape, order, multiply.multiplier.panel_blocks(last, multiply.panels.width, last - 2));
  packing.transforms = transforms;
  Terms terms{.packing = {{filter, packing}},
              .in_place = step.inputs_only_of(std::span(step.ops).subspan(1)),
              .detail = name};
  if (const Int mask = mask_of(step.ops[0]); mask >= 0)
    terms.packing[mask] = mask_packing(step.tensors[mask].shape(), multiply.panels);
  return terms;
}

const Kernel kWinograd4 = planned_kernel<WinogradPlan, 4>("jit.winograd4", /*is_winograd=*/true);
const Kernel kWinograd2 = planned_kernel<WinogradPlan, 2>("jit.winograd2", /*is_winograd=*/true);

}  // namespace tfc::jit
