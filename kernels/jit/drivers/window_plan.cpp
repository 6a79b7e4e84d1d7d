#include "kernels/jit/drivers/window_plan.hpp"

#include "kernels/contract/max_pool.hpp"
#include "kernels/jit/plan/few_channels.hpp"
#include "kernels/jit/plan/isa_traits.hpp"
#include "kernels/weights/packing.hpp"
#include "schema/integer_weights.hpp"

namespace tfc::jit {
namespace {

constexpr Int kMostRowTaps = 8192;
constexpr Int kMostColumnTaps = 8192;
constexpr Int kMostPhases = 32;

Vector<RowGeometry> phases_of(const WindowPlan& plan) {
  const WindowAxis& width = plan.axes[2];
  if (!plan.is_transposed) {
    RowGeometry row{.pixels = width.output(),
                    .input_pixels = width.input,
                    .stride = width.stride,
                    .reads_padding = !plan.padding.empty()};
    for (Int tap = 0; tap < width.size; ++tap)
      row.taps.push_back({.source = width.source(0, tap), .weights = tap * plan.weights_per_tap});
    return {row};
  }
  Vector<RowGeometry> phases;
  for (Int phase = 0; phase < std::min(width.stride, width.input); ++phase) {
    RowGeometry row{.pixels = ceil_div(width.input - phase, width.stride),
                    .input_pixels = width.output(),
                    .taps = {}};
    for (Int tap = 0; tap < width.size; ++tap) {
      const Int distance = phase - width.source(0, tap);
      if (distance % width.stride == 0)
        row.taps.push_back(
            {.source = distance / width.stride, .weights = tap * plan.weights_per_tap});
    }
    phases.push_back(row);
  }
  return phases;
}

/// A maximum of bytes that is only stored need not widen them.
void take_four_bytes_a_lane(ChannelPlan& row) {
  Access& result = row.epilogue.accesses[0];
  const Int all = row.channels | row.input.strides[1] | row.input.strides[2] | result.strides[2];
  if (all % 4 != 0) return;
  row.kind = ChannelPlan::Kind::kMaxOfBytes;
  row.channels /= 4;
  for (Access* access : {&row.input, &result}) {
    access->dtype = DType::I32;
    for (Int& stride : access->strides) stride /= 4;
  }
}

bool reads_channelwise(const Op& op, const Tensor& image, const Isa& isa) {
  const DType dtype = image.type.dtype;
  if (dtype == DType::F32) return true;
  if (image.layout.is_blocked()) return false;
  if (op.sums() != Sums::Alike)
    return dtype == DType::I8 ? isa.wants_signed_bytes() : is_integer(dtype);
  const bool is_max = op.is<Pool>() && op.as<Pool>()->kind == PoolKind::Max;
  return is_max && (dtype == DType::U8 || dtype == DType::BF16);
}

/// The panels of a channelwise window, which are equally wide. A small image of many channels has
/// several: each keeps the rows under the window in L1, and threads can share them evenly.
Int channel_panels_of(const WindowPlan& plan, const ChannelPlan& row, const Isa& isa) {
  constexpr Int kFewRows = 16;
  constexpr Int kWindowBytes = 24 << 10;
  constexpr Int kLeastChannels = 64;
  if (plan.row_count() >= kFewRows || row.kind == ChannelPlan::Kind::kMaxOfBytes) return 1;
  const Int all_bytes =
      plan.row_taps() * plan.axes[2].input * row.channels * row.input.element_bytes();
  Int best = 1;
  for (Int panels = 2; row.channels >= panels * kLeastChannels; panels += 2) {
    if (row.channels % (panels * row.tile_channels(isa)) != 0) continue;
    best = panels;
    if (all_bytes <= panels * kWindowBytes) break;
  }
  return best;
}

bool plan_channelwise(WindowPlan& plan, const Step& step, const Operation& anchor,
                      const Epilogue& epilogue, const Isa& isa) {
  const Tensor& image = step.input(anchor, 0);
  const std::optional<Access> input = access_along(image, image.type.rank() - 1, isa);
  const bool has_bytes = image.type.dtype == DType::U8;
  if (!input || !reads_channelwise(anchor.op, image, isa)) return false;
  ChannelPlan row{.input = *input, .channels = image.shape().back(), .epilogue = epilogue};
  row.input.strides = {0,
                       image_strides(image)[2] * std::min(plan.axes[1].stride, plan.axes[1].input),
                       image_strides(image)[3]};
  if (const auto* pool = anchor.op.as<Pool>()) {
    row.kind = pool->kind == PoolKind::Max ? ChannelPlan::Kind::kMax : ChannelPlan::Kind::kAverage;
    row.least = start_of_maximum<float>(*pool);
    // Beyond these, a float no longer holds each sum of bytes.
    constexpr Int kMostCells = Int{1} << 16;
    if (has_bytes && plan.axes[0].size * plan.axes[1].size * plan.axes[2].size > kMostCells)
      return false;
    if (has_bytes && pool->kind == PoolKind::Max && epilogue.tensors == anchor.outputs &&
        !step.output(anchor).layout.is_blocked())
      take_four_bytes_a_lane(row);
  } else {
    row.weights = step.input(anchor, 1).type.dtype;
    if (is_narrower(row.weights, image.type.dtype)) return false;
    const Shape& filter = step.input(anchor, 1).shape();
    const Int groups = std::ssize(filter) - 2;
    Ints order = iota(std::ssize(filter));
    std::ranges::rotate(order, order.begin() + groups);
    if (!plan.is_transposed) row.kind = row.kind_of_product(plan.axes[2].size, isa);
    // The taps of interleaved quads are packed as quads.
    Vector<Block> blocks = {{.dim = groups, .size = row.tile_channels(isa)}};
    const Int taps_together =
        row.kind == ChannelPlan::Kind::kMultiplyInterleaved ? kTapsPerQuad : 1;
    if (taps_together > 1) blocks.push_back({.dim = groups - 2, .size = taps_together});
    plan.packing = dense_layout(filter, order, blocks);
    plan.weights_per_tap = row.tile_channels(isa);
    plan.weights_per_row_tap = round_up(plan.axes[2].size, taps_together) * plan.weights_per_tap;
    row.weights_per_tile = plan.row_taps() * plan.weights_per_row_tap;
  }
  plan.groups = channel_panels_of(plan, row, isa);
  row.channels /= plan.groups;
  for (const RowGeometry& phase : phases_of(plan)) {
    row.geometry = phase;
    if (!row.is_compact(isa)) return false;
    plan.channelwise.push_back(row);
    ++row.first_column;
  }
  if (plan.is_transposed) return true;
  const Vector<ChannelPlan> pieces = with_full_vectors(plan.channelwise[0], isa);
  if (std::ranges::all_of(pieces, [&](const ChannelPlan& piece) { return piece.is_compact(isa); }))
    plan.channelwise = pieces;
  return true;
}

bool plan_dense(WindowPlan& plan, const Step& step, const Operation& anchor,
                const Epilogue& epilogue, Int panel_vectors, const Isa& isa) {
  const Tensor& image = step.input(anchor, 0);
  const Shape& filter = step.input(anchor, 1).shape();
  const Int groups = std::ssize(filter) - 2;
  const Int summed = plan.is_transposed ? groups + 1 : groups - 1;
  const Int made = plan.is_transposed ? groups - 1 : groups + 1;
  const std::optional<InputRow> input = InputRow::of(image);
  const std::optional<Multiplier> multiplier = Multiplier::of(step, anchor, isa);
  const auto is_blocked = [&](Int tensor) { return step.tensors[tensor].layout.is_blocked(); };
  // A group must start at the start of a block.
  const bool splits_input = image.layout.is_blocked() && input && filter[summed] % input->run != 0;
  const bool splits_result =
      std::ranges::any_of(epilogue.tensors, is_blocked) && filter[made] % isa.lanes() != 0;
  if (!input || !multiplier || (filter[groups] > 1 && (splits_input || splits_result)))
    return false;

  MultiplyPlan row{.multiplier = *multiplier,
                   .input = *input,
                   .depth = filter[summed],
                   .panels = {filter[made], panel_vectors, isa},
                   .epilogue = epilogue,
                   .has_mask = plan.mask >= 0};
  row.fit_to(isa);
  row.input.pixel = image_strides(image)[3];
  // A single channel has no stride. With its pixel's, the taps adjoin.
  if (image.shape().back() == 1 && multiplier->depth() == 1)
    row.input = {.pixel = row.input.pixel,
                 .channel = row.input.pixel,
                 .run_stride = InputRow().run * row.input.pixel};
  Ints order = {groups, made};
  order.append_range(iota(groups - 1));
  order.push_back(summed);
  plan.packing =
      dense_layout(filter, order, multiplier->panel_blocks(made, row.panels.width, summed));
  plan.groups = filter[groups];
  plan.weights_per_tap = row.packed_depth() * row.panels.width;
  plan.weights_per_row_tap = plan.axes[2].size * plan.weights_per_tap;
  for (const RowGeometry& phase : phases_of(plan)) {
    row.geometry = phase;
    if (!row.is_compact(isa)) return false;
    plan.dense.push_back(row);
  }
  return true;
}

}  // namespace

std::optional<Window> window_of(const Op& op) {
  if (const auto* convolution = op.as<Convolution>()) return convolution->window.fixed();
  if (const auto* gradient = op.as<ConvolutionInputGradient>()) return gradient->window.fixed();
  if (const auto* pool = op.as<Pool>()) return pool->window.fixed();
  return std::nullopt;
}

std::array<Int, 4> image_strides(const Tensor& image) {
  const Ints& strides = image.layout.strides;
  return {strides[0], strides.size() == 5 ? strides[1] : 0, strides.end()[-3], strides.end()[-2]};
}

std::array<Int, 4> byte_strides(const Tensor& image) {
  std::array<Int, 4> strides = image_strides(image);
  for (Int& stride : strides) stride *= size_of(image.type.dtype);
  return strides;
}

std::optional<WindowPlan> WindowPlan::of(const Step& step, const Stage& stage, const Isa& isa,
                                         std::optional<Int> panel_vectors) {
  const Operation& anchor = *stage.anchor;
  const std::optional<Window> window = window_of(anchor.op);
  if (!window) return std::nullopt;
  WindowPlan plan{.axes = as_3d(*window),
                  .is_transposed = anchor.op.is<ConvolutionInputGradient>(),
                  .input = anchor.inputs[0]};
  if (const auto* convolution = anchor.op.as<Convolution>()) plan.padding = convolution->padding;
  const auto& [depth, height, width] = plan.axes;
  std::optional<Epilogue> epilogue = Epilogue::of(step, stage, isa);
  const bool pads_widely =
      std::max(width.pad_before, width.pad_after) > 4 * width.input + kMostColumnTaps;
  if (!epilogue || plan.row_taps() > kMostRowTaps || width.size > kMostColumnTaps ||
      (plan.is_transposed && width.stride > kMostPhases) || width.stride > kMostColumnTaps ||
      pads_widely)
    return std::nullopt;
  for (std::size_t i = 0; i < epilogue->tensors.size(); ++i) {
    epilogue->accesses[i].strides[2] = image_strides(step.tensors[epilogue->tensors[i]])[3] *
                                       (plan.is_transposed ? width.stride : 1);
  }
  const Shape& result = step.output(anchor).shape();
  plan.rows = {result[0], result.size() == 5 ? result[1] : 1, result.end()[-3]};

  bool is_channelwise = true;
  if (!anchor.op.is<Pool>()) {
    plan.filter = anchor.inputs[1];
    const Tensor& filter = step.tensors[plan.filter];
    plan.mask = mask_of(anchor);
    if (filter.role == Role::kInternal ||
        (plan.mask >= 0 && step.tensors[plan.mask].role != Role::kConstant))
      return std::nullopt;
    is_channelwise =
        plan.mask < 0 && filter.shape().end()[-1] == 1 && filter.shape().end()[-3] == 1;
  }
  const Int vectors = panel_vectors.value_or(traits_of(isa).panel_vectors);
  const bool is_planned = is_channelwise ? plan_channelwise(plan, step, anchor, *epilogue, isa)
                                         : plan_dense(plan, step, anchor, *epilogue, vectors, isa);
  if (!is_planned) return std::nullopt;
  if (plan.filter >= 0)
    plan.weight_bytes = packed_bytes(step.tensors[plan.filter].type, plan.packing);
  return plan;
}

std::pair<Int, Int> WindowPlan::first_channels_of(Int panel) const {
  if (dense.empty()) return {panel * channelwise[0].channels, panel * channelwise[0].channels};
  const Panels& panels = dense[0].panels;
  const Int group = panel / panels.count;
  return {group * dense[0].depth, group * panels.channels + panel % panels.count * panels.width};
}

void WindowPlan::add_packings(const Step& step, Terms& terms) const {
  if (filter >= 0) terms.packing[filter] = packing;
  if (mask >= 0) terms.packing[mask] = mask_packing(step.tensors[mask].shape(), dense[0].panels);
}

double WindowPlan::cycles(const Target& target) const {
  constexpr double kCyclesPerCall = 60;
  const auto mean_taps = [&](const WindowAxis& axis, Int extent) {
    if (!padding.empty()) return static_cast<double>(axis.size);
    // A very long axis is sampled.
    constexpr Int kSamples = 1 << 16;
    const Int step = std::max<Int>(axis.output() / kSamples, 1);
    Int taps = 0;
    for (Int position = 0; position < axis.output(); position += step)
      taps += axis.taps(position).size() * step;
    return static_cast<double>(taps) / static_cast<double>(extent);
  };
  const double row_taps = mean_taps(axes[0], rows[1]) * mean_taps(axes[1], rows[2]);
  double per_row = kCyclesPerCall * static_cast<double>(panel_count());
  for (const MultiplyPlan& phase : dense)
    per_row += static_cast<double>(groups) * phase.cycles(row_taps, target);
  for (const ChannelPlan& phase : channelwise)
    per_row += static_cast<double>(groups) * phase.cycles(row_taps, target);
  // Each tile looks up each row tap, which counts where those are nearly all the taps.
  constexpr double kCyclesPerRowTap = 3;
  if (has_many_row_taps())
    per_row += kCyclesPerRowTap * row_taps * static_cast<double>(panel_count());
  return per_row * static_cast<double>(row_count());
}

std::string_view WindowPlan::name() const {
  if (is_transposed) return "transposed";
  if (!dense.empty()) return "direct";
  return filter >= 0 ? "depthwise" : "pool";
}

}  // namespace tfc::jit
