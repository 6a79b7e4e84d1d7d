// Winograd convolution. A thread transforms a chunk of tiles, multiplies them by one panel of
// weights for each of a tile's products, and transforms the results back while they are in cache.

#include <bit>
#include <numeric>

#include "kernels/cost.hpp"
#include "kernels/jit/codegen/winograd_transforms.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/planned_kernel.hpp"
#include "kernels/jit/schedule.hpp"
#include "kernels/jit/window_stage.hpp"
#include "support/buffer.hpp"
#include "support/failure.hpp"

namespace tfc::jit {
namespace {

constexpr Int kSumBytes = 4;
constexpr Int kMostProducts = 144;
/// Tiles that share one pass over the weights, when those come from L2 and from further away.
constexpr Int kTilesPerNearChunk = 12;
constexpr Int kTilesPerFarChunk = 24;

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
  const std::optional<WinogradAxes> axes = tile_for(as_3d(op.window), most);
  if (!axes || is_float32(step, anchor)) return axes;
  const Tensor& image = step.input(anchor, 0);
  const bool has_bytes =
      image.type.dtype == DType::U8 && step.input(anchor, 1).type.dtype == DType::I8;
  if (!has_bytes || image.shape().back() < 2 * isa.lanes()) return std::nullopt;
  return exact_tile_for(*axes, op.sum_bits);
}

struct WinogradPlan {
  std::array<WindowAxis, 3> window;
  WinogradAxes axes;
  std::array<Int, 3> tiles{};
  Epilogue epilogue;
  /// Its pixels are the tiles of the whole batch.
  MultiplyPlan multiply;

  static std::optional<WinogradPlan> of(const Step& step, const Isa& isa, Int most_outputs) {
    const Stages stages(step);
    const Stage* stage = stages.only<Convolution>();
    if (stage == nullptr || !step.allows_winograd) return std::nullopt;
    const Tensor& image = step.input(*stage->anchor, 0);
    const Tensor& filter = step.input(*stage->anchor, 1);
    const auto window = as_3d(stage->anchor->op.as<Convolution>()->window);
    const std::optional<WinogradAxes> axes = tile_for(step, *stage->anchor, isa, most_outputs);
    if (!axes || filter.role != Role::kConstant || filter.shape().end()[-2] != 1 ||
        image.layout.is_blocked() || image.layout.strides.back() != 1)
      return std::nullopt;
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

  Int products() const { return product_count(axes); }
  /// Of one product of one tile.
  Int input_bytes() const { return multiply.input.pixel * multiply.multiplier.input_bytes(); }
  Int output_bytes() const { return multiply.panels.width * kSumBytes; }

  Schedule schedule(const Target& target) const {
    const Tiling tiling = multiply.tiling(target.isa);
    const Schedule::Sizes sizes{.units = tiling.tiles,
                                .unit_bytes = tiling.width * products() * input_bytes(),
                                .panels = multiply.panels.count,
                                .panel_bytes = products() * multiply.panel_bytes()};
    Schedule schedule(sizes, target);
    schedule.chunk = std::min(
        sizes.units, ceil_div(schedule.weights_stay_cached ? kTilesPerNearChunk : kTilesPerFarChunk,
                              tiling.width));
    return schedule;
  }

  double arithmetic(const Target& target) const {
    constexpr double kCyclesPerProductAndAxis = 2.5;
    constexpr double kCyclesPerProductStored = 3;
    const auto dimensions = static_cast<double>(
        std::ranges::count_if(axes, [](const WinogradAxis& axis) { return axis.taps > 1; }));
    const auto vectors = [&](Int channels) {
      return static_cast<double>(ceil_div(channels, target.lanes()));
    };
    const double per_vector = static_cast<double>(products()) *
                              (dimensions * kCyclesPerProductAndAxis + kCyclesPerProductStored);
    const double finish = static_cast<double>(axes[0].outputs * axes[1].outputs * axes[2].outputs) *
                          fma_cycles(epilogue.program.cycles(), target);
    const double per_tile = vectors(multiply.steps()) * per_vector +
                            vectors(multiply.panels.channels) * (per_vector + finish);
    return static_cast<double>(products()) * multiply.cycles(1, target) +
           static_cast<double>(multiply.geometry.pixels) * per_tile;
  }

  Work work(const Step& step, const Target& target) const {
    const Schedule::Sizes sizes = schedule(target).sizes;
    return product_work(arithmetic(target), sizes.panels * sizes.panel_bytes,
                        sizes.units * sizes.panels, step, target);
  }

  Terms terms(const Step& step) const {
    const Int filter = step.ops[0].inputs[1];
    Shape shape = step.tensors[filter].shape();
    const Int last = std::ssize(shape) - 1;
    std::vector<Transform> transforms;
    std::vector<std::string> names;
    for (Int dim = 0; dim < last - 2; ++dim) {
      const WinogradAxis& axis = axes[dim + 5 - last];
      if (axis.taps == 1) continue;
      transforms.push_back(
          {.dim = dim, .rows = shape[dim] = axis.size(), .matrix = axis.filter_matrix()});
      names.push_back(text("F({},{})", axis.outputs, axis.taps));
    }
    Ints order = iota(last + 1);
    std::ranges::rotate(order, order.end() - 1);
    Layout packing = dense_layout(
        shape, order, multiply.multiplier.panel_blocks(last, multiply.panels.width, last - 2));
    packing.transforms = transforms;
    return {.packing = {{filter, packing}},
            .in_place = step.inputs_only_of(std::span(step.ops).subspan(1)),
            .detail = join(names, "x")};
  }

  Routine routine(const Step& step, const Target& target) const;
};

/// Fetches some cells of some tiles a little at a time, while the products keep the core busy.
class TilePrefetcher {
 public:
  TilePrefetcher(const Ints& cells, Int cell_bytes) : cells_(cells), cell_bytes_(cell_bytes) {}

  void add_tile(const std::byte* origin) {
    if (tiles_ < std::ssize(origins_)) origins_[tiles_++] = origin;
  }

  /// Fetches one of `parts` parts.
  void advance(Int parts) {
    for (credit_ += tiles_ * std::ssize(cells_); credit_ >= parts; credit_ -= parts) {
      const std::byte* first = origins_[tile_] + cells_[cell_];
      for (Int offset = 0; offset < cell_bytes_; offset += kAlignment)
        __builtin_prefetch(first + offset, 0, 2);
      if (++cell_ < std::ssize(cells_)) continue;
      cell_ = 0;
      ++tile_;
    }
  }

 private:
  std::span<const Int> cells_;
  Int cell_bytes_;
  std::array<const std::byte*, 2 * kTilesPerFarChunk> origins_{};
  Int tiles_ = 0;
  Int tile_ = 0;
  Int cell_ = 0;
  Int credit_ = 0;
};

class WinogradRoutine {
 public:
  WinogradRoutine(const WinogradPlan& plan, const Step& step, const Target& target)
      : plan_(plan),
        operands_(step, plan.epilogue.tensors),
        schedule_(plan.schedule(target)),
        multiply_(schedule_.row_for(plan.multiply, target)),
        image_(step.ops[0].inputs[0]),
        filter_(step.ops[0].inputs[1]),
        lanes_(target.lanes()),
        image_strides_(byte_strides(step.tensors[image_])),
        padding_(plan.multiply.depth * size_of(step.tensors[image_].type.dtype)),
        // One more line, so that the products of a tile fall into different cache sets.
        input_stride_(chunk_tiles() * plan.input_bytes() | kAlignment),
        output_stride_(round_up(chunk_tiles() * plan.output_bytes(), kAlignment) | kAlignment),
        input_transform_(input_transform(plan.axes, plan.multiply.depth, input_stride_, target)) {
    std::ranges::copy(std::as_bytes(std::span(step.ops[0].op.as<Convolution>()->padding)),
                      padding_.begin());
    for (const Int tensor : plan.epilogue.tensors)
      batch_strides_.push_back(step.tensors[tensor].layout.strides[0]);
    const Tensor& result = step.tensors[step.result()];
    if (is_far(step.tensors[image_], target)) fresh_inputs_ = cells_of(image_strides_, true);
    if (is_far(result, target) && !result.layout.is_blocked())
      outputs_ = cells_of(byte_strides(result), false);
    const Panels& panels = plan.multiply.panels;
    for (Int index = 0; index < product(plan.tiles) * 2; ++index) {
      const Int panel = index % 2 == 0 ? 0 : panels.count - 1;
      const Tile tile = tile_at(index / 2);
      Code& code = output_transforms_[variant(tile, panel)];
      if (code.entry == nullptr)
        code = output_transform(plan.axes, tile.outputs, panels.channels_of(panel), output_stride_,
                                plan.epilogue, target);
    }
  }

  Int bytes_per_thread() const {
    return plan_.products() * (input_stride_ + output_stride_ + kAlignment);
  }

  void operator()(const Call& call) const {
    schedule_.run(call, [&](const Schedule::Task& task) {
      std::byte* inputs = call.scratch + task.thread * bytes_per_thread();
      std::byte* outputs = inputs + plan_.products() * input_stride_;
      std::byte* workspace = outputs + plan_.products() * output_stride_;
      const Interval chunk = multiply_.tiling().pixels(task.chunk);
      const auto inputs_of = [&](Int tile) {
        return inputs + (tile - chunk.begin) * plan_.input_bytes();
      };
      for (Int tile = chunk.begin; tile < chunk.end && task.starts_chunk; ++tile) {
        transform_input(call, tile_at(tile), inputs_of(tile), workspace);
      }
      const Interval tiles = multiply_.tiling().pixels(task.units);
      multiply(call, task.units, task.panel, task.looks_ahead, inputs_of(tiles.begin), outputs);
      for (Int tile = tiles.begin; tile < tiles.end; ++tile) {
        transform_output(call, tile_at(tile), task.panel,
                         outputs + (tile - tiles.begin) * plan_.output_bytes(), workspace);
      }
    });
  }

 private:
  struct Tile {
    Int image = 0;
    std::array<Int, 3> origin{};
    /// Fewer than a whole tile's at the far edges.
    std::array<Int, 3> outputs{};
  };

  Int chunk_tiles() const { return schedule_.chunk * multiply_.tiling().width; }

  /// The offsets of a tile's outputs, or of the inputs that the tiles before it do not have.
  Ints cells_of(const std::array<Int, 4>& strides, bool of_inputs) const {
    Ints cells = {0};
    for (Int i = 0; i < 3; ++i) {
      const Int first = of_inputs ? plan_.window[i].source(0, plan_.axes[i].taps - 1) : 0;
      Ints extended;
      for (const Int cell : cells) {
        for (Int j = first; j < first + plan_.axes[i].outputs; ++j)
          extended.push_back(cell + j * strides[i + 1]);
      }
      cells = extended;
    }
    return cells;
  }

  Int input_offset(const Tile& tile) const {
    return std::inner_product(tile.origin.begin(), tile.origin.end(), image_strides_.begin() + 1,
                              tile.image * image_strides_[0]);
  }

  std::byte* operand_at(const Call& call, const Tile& tile, Int panel, Int operand) const {
    const Access& access = plan_.epilogue.accesses[operand];
    const Int offset =
        panel * plan_.multiply.panels.width / lanes_ * access.vector +
        std::inner_product(tile.origin.begin(), tile.origin.end(), access.strides.begin(),
                           tile.image * batch_strides_[operand]);
    return operands_.at(call, operand, offset);
  }

  Tile tile_at(Int number) const {
    Tile tile;
    for (Int i = 2; i >= 0; number /= plan_.tiles[i--]) {
      tile.origin[i] = number % plan_.tiles[i] * plan_.axes[i].outputs;
      tile.outputs[i] = std::min(plan_.axes[i].outputs, plan_.window[i].output() - tile.origin[i]);
    }
    tile.image = number;
    return tile;
  }

  Int variant(const Tile& tile, Int panel) const {
    const Panels& panels = plan_.multiply.panels;
    Int bits = panels.channels_of(panel) < panels.width ? 1 : 0;
    for (Int i = 0; i < 3; ++i) bits = 2 * bits + (tile.outputs[i] < plan_.axes[i].outputs ? 1 : 0);
    return bits;
  }

  void transform_input(const Call& call, const Tile& tile, std::byte* products,
                       std::byte* workspace) const {
    std::array<const std::byte*, kMostProducts> cells;
    const auto& [depth, height, width] = plan_.window;
    const auto is_inside = [](const WindowAxis& axis, Int cell) {
      return cell >= 0 && cell < axis.input;
    };
    const Int first_column = width.source(tile.origin[2], 0);
    Int count = 0;
    for (Int d = depth.source(tile.origin[0], 0), i = 0; i < plan_.axes[0].size(); ++i, ++d) {
      for (Int h = height.source(tile.origin[1], 0), j = 0; j < plan_.axes[1].size(); ++j, ++h) {
        const bool has_row = is_inside(depth, d) && is_inside(height, h);
        const Int row =
            tile.image * image_strides_[0] + d * image_strides_[1] + h * image_strides_[2];
        for (Int w = first_column; w < first_column + plan_.axes[2].size(); ++w) {
          cells[count++] = has_row && is_inside(width, w)
                               ? call.tensors[image_] + row + w * image_strides_[3]
                               : padding_.data();
        }
      }
    }
    TransformArguments arguments{
        .cells = cells.data(), .products = products, .workspace = workspace};
    input_transform_.entry(&arguments);
  }

  void multiply(const Call& call, Interval units, Int panel, bool ahead, const std::byte* inputs,
                std::byte* outputs) const {
    const Int stride = plan_.multiply.panel_bytes();
    const std::byte* weights = call.tensors[filter_] + panel * plan_.products() * stride;
    const Panels& panels = plan_.multiply.panels;
    const Interval tiles = multiply_.tiling().pixels(units);
    TilePrefetcher results(outputs_, panels.channels_of(panel) * operands_.element_bytes(0));
    TilePrefetcher next_inputs(fresh_inputs_, std::ssize(padding_));
    for (Int tile = tiles.begin; tile < tiles.end && !outputs_.empty(); ++tile)
      results.add_tile(operand_at(call, tile_at(tile), panel, 0));
    for (Int tile = tiles.end;
         tile < tiles.end + tiles.size() && panel == panels.count - 1 && !fresh_inputs_.empty();
         ++tile) {
      next_inputs.add_tile(call.tensors[image_] + input_offset(tile_at(tile)));
    }
    for (Int i = 0; i < plan_.products(); ++i, weights += stride) {
      results.advance(plan_.products());
      next_inputs.advance(plan_.products());
      const RowTap tap{.input = inputs + i * input_stride_, .weights = weights};
      RowArguments arguments{
          .operands = {outputs + i * output_stride_}, .taps = &tap, .tap_count = 1};
      multiply_.run(arguments, panel, units,
                    {.address = weights + stride, .bytes = ahead ? stride : 0});
    }
  }

  void transform_output(const Call& call, const Tile& tile, Int panel, std::byte* products,
                        std::byte* workspace) const {
    TransformArguments arguments{.products = products, .workspace = workspace};
    for (Int i = 0; i < operands_.count(); ++i)
      arguments.operands[i] = operand_at(call, tile, panel, i);
    output_transforms_[variant(tile, panel)].entry(&arguments);
  }

  WinogradPlan plan_;
  Operands operands_;
  Schedule schedule_;
  MultiplyRow multiply_;
  Int image_;
  Int filter_;
  Int lanes_;
  /// In bytes, as are the cells and the strides of products.
  std::array<Int, 4> image_strides_;
  Ints batch_strides_;
  /// The cells of a tile that are worth prefetching.
  Ints fresh_inputs_;
  Ints outputs_;
  /// What a cell in the padding holds.
  std::vector<std::byte> padding_;
  Int input_stride_;
  Int output_stride_;
  Code input_transform_;
  std::array<Code, 16> output_transforms_;
};

Routine WinogradPlan::routine(const Step& step, const Target& target) const {
  const WinogradRoutine run(*this, step, target);
  return {.run = run,
          .threads = target.threads,
          .scratch_bytes = target.threads * run.bytes_per_thread()};
}

}  // namespace

const Kernel kWinograd4 = planned_kernel<WinogradPlan, 4>("jit.winograd4");
const Kernel kWinograd2 = planned_kernel<WinogradPlan, 2>("jit.winograd2");

}  // namespace tfc::jit
