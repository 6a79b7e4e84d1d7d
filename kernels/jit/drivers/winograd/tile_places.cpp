#include "kernels/jit/drivers/winograd/tile_places.hpp"

#include <numeric>

#include "kernels/jit/drivers/window_plan.hpp"

namespace tfc::jit {
namespace {

/// Rows are fetched whole, with whatever lies between their pixels.
bool is_worth_fetching(const Tensor& image, const Target& target) {
  return is_far(image, target) && !image.layout.is_blocked() &&
         image_strides(image)[3] <= 2 * image.shape().back();
}

}  // namespace

TilePlaces::TilePlaces(const WinogradPlan& plan, const Step& step, const Target& target)
    : plan_(plan),
      operands_(step, plan.epilogue.tensors),
      image_(step.ops[0].inputs[0]),
      vectors_per_panel_(plan.multiply.panels.width / target.lanes()),
      image_strides_(byte_strides(step.tensors[image_])),
      all_inputs_(cells_of(image_strides_, CellKind::kAllInputs)),
      padding_(plan.multiply.depth * size_of(step.tensors[image_].type.dtype)) {
  std::ranges::copy(std::as_bytes(std::span(step.ops[0].op.as<Convolution>()->padding)),
                    padding_.begin());
  for (const Int tensor : plan.epilogue.tensors)
    batch_strides_.push_back(step.tensors[tensor].layout.strides[0]);
  const Tensor& result = step.tensors[step.result()];
  if (is_worth_fetching(step.tensors[image_], target))
    fresh_rows_ = cells_of(image_strides_, CellKind::kFreshRows);
  if (is_worth_fetching(result, target))
    result_rows_ = cells_of(byte_strides(result), CellKind::kResultRows);
}

Ints TilePlaces::cells_of(const std::array<Int, 4>& strides, CellKind kind) const {
  Ints cells = {0};
  for (Int i = 0; i < (kind == CellKind::kAllInputs ? 3 : 2); ++i) {
    const Int start = kind == CellKind::kResultRows ? 0 : plan_.window[i].source(0, 0);
    const Int end =
        start + (kind == CellKind::kResultRows ? plan_.axes[i].outputs : plan_.axes[i].size());
    const Int first = kind == CellKind::kFreshRows ? end - plan_.axes[i].outputs : start;
    Ints extended;
    for (const Int cell : cells) {
      for (Int j = first; j < end; ++j) extended.push_back(cell + j * strides[i + 1]);
    }
    cells = extended;
  }
  return cells;
}

Int TilePlaces::input_offset(const WinogradTile& tile) const {
  return std::inner_product(tile.origin.begin(), tile.origin.end(), image_strides_.begin() + 1,
                            tile.image * image_strides_[0]);
}

std::byte* TilePlaces::operand_at(const Call& call, const WinogradTile& tile, Int panel,
                                  Int operand) const {
  const Access& access = plan_.epilogue.accesses[operand];
  const Int offset =
      panel * vectors_per_panel_ * access.vector +
      std::inner_product(tile.origin.begin(), tile.origin.end(), access.strides.begin(),
                         tile.image * batch_strides_[operand]);
  return operands_.at(call, operand, offset);
}

WinogradTile TilePlaces::tile_at(Int number) const {
  WinogradTile tile;
  for (Int i = 2; i >= 0; number /= plan_.tiles[i--]) {
    tile.origin[i] = number % plan_.tiles[i] * plan_.axes[i].outputs;
    tile.outputs[i] = std::min(plan_.axes[i].outputs, plan_.window[i].output() - tile.origin[i]);
  }
  tile.image = number;
  return tile;
}

bool TilePlaces::reads_padding(const WinogradTile& tile) const {
  for (Int i = 0; i < 3; ++i) {
    const Int first = plan_.window[i].source(tile.origin[i], 0);
    if (first < 0 || first + plan_.axes[i].size() > plan_.window[i].input) return true;
  }
  return false;
}

std::span<const std::byte*> TilePlaces::find_cells(const Call& call, const WinogradTile& tile,
                                                   CellRoom& room) const {
  if (!reads_padding(tile)) {
    const std::byte* origin = call.tensors[image_] + input_offset(tile);
    std::ranges::transform(all_inputs_, room.begin(), [=](Int cell) { return origin + cell; });
    return std::span(room).first(all_inputs_.size());
  }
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
        room[count++] = has_row && is_inside(width, w)
                            ? call.tensors[image_] + row + w * image_strides_[3]
                            : padding_.data();
      }
    }
  }
  return std::span(room).first(count);
}

std::array<Int, 3> TilePlaces::last_cells(const WinogradTile& tile) const {
  std::array<Int, 3> last{};
  for (Int i = 0; i < 3; ++i) {
    const WindowAxis& axis = plan_.window[i];
    last[i] = std::max(axis.input - axis.source(tile.origin[i], 0), tile.outputs[i]) - 1;
  }
  return last;
}

ImageRuns TilePlaces::runs_to_fetch(const Call& call, Interval tiles, Int panel) const {
  const Interval next{.begin = tiles.end,
                      .end = std::min(tiles.end + tiles.size(), plan_.multiply.geometry.pixels)};
  const Int across = plan_.tiles[2];
  const Int width = plan_.axes[2].outputs;
  ImageRuns runs(plan_.products());
  if (panel == 0 && !result_rows_.empty()) {
    const Int pixel_bytes = plan_.epilogue.accesses[0].strides[2] * operands_.element_bytes(0);
    for_each_row_of(tiles, across, [&](Int row, Interval own) {
      const std::byte* origin = operand_at(call, tile_at(row * across + own.begin), 0, 0);
      for (const Int offset : result_rows_)
        runs.add(origin + offset, own.size() * width * pixel_bytes);
    });
  }
  if (panel == plan_.multiply.panels.count - 1 && !fresh_rows_.empty()) {
    for_each_row_of(next, across, [&](Int row, Interval own) {
      const std::byte* origin =
          call.tensors[image_] + input_offset(tile_at(row * across + own.begin));
      for (const Int offset : fresh_rows_)
        runs.add(origin + offset, own.size() * width * image_strides_[3]);
    });
  }
  return runs;
}

}  // namespace tfc::jit
