// Where Winograd's tiles lie in the images, and which parts of those are worth fetching ahead.
#pragma once

#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/winograd/winograd_plan.hpp"

namespace tfc::jit {

struct WinogradTile {
  Int image = 0;
  std::array<Int, 3> origin{};
  /// Fewer than a whole tile's at the far edges.
  std::array<Int, 3> outputs{};
};

using CellRoom = std::array<const std::byte*, kMostProducts>;

/// Runs of the images that a tile's products fetch between their multiply-adds, each product a
/// piece of one. A burst of prefetches would stall the core for as long as the loads that it
/// spares.
class ImageRuns {
 public:
  explicit ImageRuns(Int products) : products_(products) {}

  void add(const std::byte* first, Int bytes) {
    if (count_ < std::min(products_, std::ssize(runs_))) runs_[count_++] = {first, bytes};
  }

  bool is_empty() const { return count_ == 0; }

  Prefetch piece_for(Int product) const {
    if (is_empty()) return {};
    const Int pieces = products_ / count_;
    return product < pieces * count_ ? runs_[product / pieces].part(product % pieces, pieces)
                                     : Prefetch();
  }

 private:
  Int products_;
  std::array<Prefetch, 24> runs_;
  Int count_ = 0;
};

class TilePlaces {
 public:
  TilePlaces(const WinogradPlan& plan, const Step& step, const Target& target);

  WinogradTile tile_at(Int number) const;
  /// Points the first of `room` at the tile's cells, and returns those.
  std::span<const std::byte*> find_cells(const Call& call, const WinogradTile& tile,
                                         CellRoom& room) const;
  /// On each axis, the tile's last cell within the image, or the first of its last window if that
  /// lies wholly in the padding.
  std::array<Int, 3> last_cells(const WinogradTile& tile) const;
  /// What a cell in the padding holds.
  std::span<const std::byte> padding() const { return padding_; }
  /// Points at the epilogue's operands, at the tile's first output.
  void find_operands(const Call& call, const WinogradTile& tile, Int panel,
                     Pointers& operands) const {
    for (Int i = 0; i < operands_.count(); ++i) operands[i] = operand_at(call, tile, panel, i);
  }

  bool has_far_images() const { return !fresh_rows_.empty() || !result_rows_.empty(); }
  /// The results of `tiles` before their first panel, and the next tiles' inputs after their last.
  ImageRuns runs_to_fetch(const Call& call, Interval tiles, Int panel) const;

 private:
  /// A row stands for its first cell. Fresh rows are those that the tiles above do not have.
  enum class CellKind : std::uint8_t { kAllInputs, kFreshRows, kResultRows };

  /// The offsets of some of a tile's cells from its origin.
  Ints cells_of(const std::array<Int, 4>& strides, CellKind kind) const;
  Int input_offset(const WinogradTile& tile) const;
  std::byte* operand_at(const Call& call, const WinogradTile& tile, Int panel, Int operand) const;
  bool reads_padding(const WinogradTile& tile) const;

  WinogradPlan plan_;
  Operands operands_;
  Int image_;
  Int vectors_per_panel_;
  /// In bytes, as are the cells.
  std::array<Int, 4> image_strides_;
  Ints batch_strides_;
  Ints all_inputs_;
  /// The rows of a tile that are worth prefetching.
  Ints fresh_rows_;
  Ints result_rows_;
  Vector<std::byte> padding_;
};

}  // namespace tfc::jit
