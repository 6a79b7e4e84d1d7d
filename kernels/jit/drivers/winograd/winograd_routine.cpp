// Winograd convolution. A thread transforms a chunk of tiles, multiplies them by one panel of
// weights for each of a tile's products, and transforms the results back while they are in cache.
// Or else the whole image is one chunk, and all threads take it through those phases together.

#include <cstring>
#include <memory>

#include "kernels/jit/drivers/winograd/tile_mender.hpp"
#include "kernels/jit/drivers/winograd/tile_places.hpp"
#include "kernels/jit/drivers/winograd/winograd_plan.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

MultiplyRow row_for_all_tiles(MultiplyPlan plan, const Target& target) {
  plan.prefetch_within(plan.tiling(target.isa).tiles);
  return {plan, target};
}

/// Of a turn that fetches both weights and images, the first units, which fetch the weights.
Interval units_that_fetch_weights(Interval units) {
  return {.begin = units.begin, .end = units.end - std::max<Int>(units.size() / 4, 1)};
}

MultiplyRow row_for_chunks(MultiplyPlan plan, const ProductGrid& grid, bool fetches_images,
                           const Target& target) {
  constexpr Int kPrefetchesForImages = 4;
  if (fetches_images && !grid.weights_stay_cached && grid.chunk > 1) {
    plan.prefetches = kPrefetchesForImages;
    plan.prefetch_within(units_that_fetch_weights({.end = grid.chunk}).size());
  }
  return grid.row_for(std::move(plan), target);
}

class WinogradRoutine {
 public:
  WinogradRoutine(const WinogradPlan& plan, const Step& step, const Target& target)
      : plan_(plan),
        places_(plan, step, target),
        grid_(plan.grid(target)),
        has_phases_(plan.runs_in_phases(target)),
        threads_(has_phases_ ? target.threads : grid_.threads),
        multiply_(has_phases_
                      ? row_for_all_tiles(plan.multiply, target)
                      : row_for_chunks(plan.multiply, grid_, places_.has_far_images(), target)),
        filter_(step.ops[0].inputs[1]),
        mask_(mask_of(step.ops[0])),
        // One more line, so that the products of a tile fall into different cache sets.
        input_stride_(chunk_tiles() * plan.input_bytes() | kAlignment),
        output_stride_(round_up(chunk_tiles() * plan.output_bytes(), kAlignment) | kAlignment),
        input_transform_(input_transform(plan.axes, plan.multiply.depth, input_stride_, target)) {
    const Panels& panels = plan.multiply.panels;
    for (Int index = 0; index < product(plan.tiles) * 2; ++index) {
      const Int panel = index % 2 == 0 ? 0 : panels.count - 1;
      const WinogradTile tile = places_.tile_at(index / 2);
      Code& code = output_transforms_[variant(tile, panel)];
      if (code.entry == nullptr)
        code = output_transform(plan.axes, tile.outputs, panels.channels_of(panel), output_stride_,
                                plan.epilogue, target);
    }
    if (!are_exact(plan.axes)) mending_.emplace(plan, output_stride_, target);
    lay_out_scratch();
  }

  Int threads() const { return threads_; }
  Int scratch_bytes() const {
    return threads_ * scratch_.thread_bytes + (has_phases_ ? 1 : threads_) * scratch_.chunk_bytes;
  }

  void operator()(const Call& call) const { has_phases_ ? run_phases(call) : run_chunks(call); }

 private:
  /// What a thread keeps of each tile of its chunk, from the input transform to the output's.
  struct TileNote {
    WinogradTile tile;
    bool is_flawed = false;
    TileFlaws flaws;
  };

  /// What stands in for the output transform of a tile with flaws.
  struct Mending {
    Code to_sums;
    TileMender mender;
    Code full_epilogue;
    Code last_epilogue;

    Mending(const WinogradPlan& plan, Int product_stride, const Target& target)
        : to_sums(sums_transform(plan.axes, plan.multiply.panels.width, product_stride, target)),
          mender(plan.axes, plan.multiply.depth, plan.multiply.panels.width) {
      const Panels& panels = plan.multiply.panels;
      const Int last = panels.channels_of(panels.count - 1);
      full_epilogue = output_epilogue(panels.channels_of(0), plan.epilogue, target);
      last_epilogue = last == panels.channels_of(0) ? full_epilogue
                                                    : output_epilogue(last, plan.epilogue, target);
    }
  };

  /// The scratch holds each thread's own memory, and then that of each chunk under way.
  struct ScratchOffsets {
    // A thread's memory starts with the transforms' workspace.
    Int mended_sums = 0;
    Int mender_workspace = 0;
    Int thread_bytes = 0;
    // A chunk's starts with the transformed inputs.
    Int outputs = 0;
    Int notes = 0;
    Int chunk_bytes = 0;
  };

  /// The memory of the tiles from `first` on.
  struct Chunk {
    Int first = 0;
    std::byte* inputs = nullptr;
    std::byte* outputs = nullptr;
    TileNote* notes = nullptr;
  };

  void lay_out_scratch() {
    const auto take = [](Int& end, Int bytes) {
      return std::exchange(end, end + round_up(bytes, kAlignment));
    };
    const Int panels = has_phases_ ? plan_.multiply.panels.count : 1;
    take(scratch_.chunk_bytes, plan_.products() * input_stride_);
    scratch_.outputs = take(scratch_.chunk_bytes, panels * plan_.products() * output_stride_);
    scratch_.notes = take(scratch_.chunk_bytes, chunk_tiles() * Int{sizeof(TileNote)});
    take(scratch_.thread_bytes, plan_.products() * kAlignment);
    if (!mending_) return;
    scratch_.mended_sums = take(scratch_.thread_bytes, mending_->mender.sums_bytes());
    scratch_.mender_workspace = take(scratch_.thread_bytes, mending_->mender.workspace_bytes());
  }

  Int chunk_tiles() const {
    return has_phases_ ? plan_.multiply.geometry.pixels : grid_.chunk * multiply_.tiling().width;
  }

  std::byte* scratch_of(const Call& call, Int thread) const {
    return call.scratch + thread * scratch_.thread_bytes;
  }

  Chunk chunk_in(const Call& call, Int place, Int first) const {
    std::byte* memory = scratch_of(call, threads_) + place * scratch_.chunk_bytes;
    return {.first = first,
            .inputs = memory,
            .outputs = memory + scratch_.outputs,
            .notes = reinterpret_cast<TileNote*>(memory + scratch_.notes)};
  }

  void run_chunks(const Call& call) const {
    grid_.run(call, [&](const ProductGrid::Turn& turn) {
      std::byte* scratch = scratch_of(call, turn.thread);
      const Interval all = multiply_.tiling().pixels(turn.chunk);
      const Chunk chunk = chunk_in(call, turn.thread, all.begin);
      if (turn.starts_chunk) transform_inputs(call, chunk, all, scratch);
      const Interval tiles = multiply_.tiling().pixels(turn.units);
      multiply(call, turn.units, turn.panel, turn.is_cold,
               chunk.inputs + (tiles.begin - all.begin) * plan_.input_bytes(), chunk.outputs);
      transform_outputs(call, chunk, tiles, turn.panel, chunk.outputs, scratch);
    });
  }

  void run_phases(const Call& call) const {
    const Chunk image = chunk_in(call, 0, 0);
    const Int tiles = chunk_tiles();
    const Int panels = plan_.multiply.panels.count;
    parallel_for(call, threads_, tiles, [&](Interval share, Int thread) {
      transform_inputs(call, image, share, scratch_of(call, thread));
    });
    const Int units = multiply_.tiling().tiles;
    parallel_for(call, threads_, plan_.products() * panels * units,
                 [&](Interval share, Int /*thread*/) {
                   for_each_row_of(share, units, [&](Int part, Interval own) {
                     multiply_part(call, image, part, own, (part + 1) * units < share.end);
                   });
                 });
    parallel_for(call, threads_, panels * tiles, [&](Interval share, Int thread) {
      for_each_row_of(share, tiles, [&](Int panel, Interval own) {
        transform_outputs(call, image, own, panel,
                          image.outputs + panel * plan_.products() * output_stride_ +
                              own.begin * plan_.output_bytes(),
                          scratch_of(call, thread));
      });
    });
  }

  /// A part is one product of the tiles, by one panel. Those with the same input are neighbours.
  void multiply_part(const Call& call, const Chunk& image, Int part, Interval units,
                     bool ahead) const {
    const Int panels = plan_.multiply.panels.count;
    const Int bytes = plan_.multiply.panel_bytes();
    const Int first = multiply_.tiling().first_pixel(units.begin);
    const auto place_of = [&](Int number) {
      return number % panels * plan_.products() + number / panels;
    };
    const std::byte* weights = call.tensors[filter_];
    const RowTap tap{
        .input = image.inputs + part / panels * input_stride_ + first * plan_.input_bytes(),
        .weights = weights + place_of(part) * bytes};
    RowArguments arguments{.operands = {image.outputs + place_of(part) * output_stride_ +
                                        first * plan_.output_bytes()},
                           .taps = &tap,
                           .tap_count = 1};
    multiply_.run(arguments, part % panels, units,
                  {.address = weights + place_of(part + 1) * bytes, .bytes = ahead ? bytes : 0});
  }

  void transform_inputs(const Call& call, const Chunk& chunk, Interval tiles,
                        std::byte* scratch) const {
    for (Int number = tiles.begin; number < tiles.end; ++number) {
      const Int place = number - chunk.first;
      TileNote& note = *std::construct_at(chunk.notes + place, places_.tile_at(number));
      transform_input(call, note, chunk.inputs + place * plan_.input_bytes(), scratch);
    }
  }

  /// `products` are those of the first of `tiles`.
  void transform_outputs(const Call& call, const Chunk& chunk, Interval tiles, Int panel,
                         std::byte* products, std::byte* scratch) const {
    const TileNote* last_mended = nullptr;
    for (Int number = tiles.begin; number < tiles.end; ++number, products += plan_.output_bytes()) {
      const TileNote& note = chunk.notes[number - chunk.first];
      if (note.is_flawed) [[unlikely]] {
        if (last_mended == nullptr || !repeats_outliers(call, note, *last_mended))
          mend_sums(call, note, panel, products, scratch);
        last_mended = &note;
        run_epilogue(call, note.tile, panel, scratch + scratch_.mended_sums);
      } else {
        transform_output(call, note.tile, panel, products, scratch);
      }
    }
  }

  Int variant(const WinogradTile& tile, Int panel) const {
    const Panels& panels = plan_.multiply.panels;
    Int bits = panels.channels_of(panel) < panels.width ? 1 : 0;
    for (Int i = 0; i < 3; ++i) bits = 2 * bits + (tile.outputs[i] < plan_.axes[i].outputs ? 1 : 0);
    return bits;
  }

  void transform_input(const Call& call, TileNote& note, std::byte* products,
                       std::byte* scratch) const {
    CellRoom room;
    const std::span cells = places_.find_cells(call, note.tile, room);
    // The rest is left unset, since clearing it takes a share of a small tile's time.
    TransformArguments arguments;
    arguments.cells = cells.data();
    arguments.products = products;
    arguments.workspace = scratch;
    input_transform_.entry(&arguments);
    if (!mending_) return;
    const TileMender& mender = mending_->mender;
    if (arguments.may_have_outliers) [[unlikely]] {
      mender.set_aside(cells, places_.padding().data(), note.flaws);
      input_transform_.entry(&arguments);
    } else if (!mender.may_have_zero_window(cells, places_.last_cells(note.tile))) {
      return;
    }
    note.flaws.zero_outputs = mender.zero_outputs(cells);
    note.is_flawed = note.flaws.any();
  }

  void multiply(const Call& call, Interval units, Int panel, bool ahead, const std::byte* inputs,
                std::byte* outputs) const {
    const Int stride = plan_.multiply.panel_bytes();
    const std::byte* weights = call.tensors[filter_] + panel * plan_.products() * stride;
    const Interval tiles = multiply_.tiling().pixels(units);
    // Weights that stay in L2 are fetched only once, and then have the turn to themselves.
    const bool fetches_images = !ahead || (!grid_.weights_stay_cached && units.size() > 1);
    const ImageRuns images =
        fetches_images ? places_.runs_to_fetch(call, tiles, panel) : ImageRuns(0);
    const Int middle = !ahead              ? units.begin
                       : images.is_empty() ? units.end
                                           : units_that_fetch_weights(units).end;
    const Int tiles_before = multiply_.tiling().pixels({units.begin, middle}).size();
    RowTap tap{};
    RowArguments arguments{.taps = &tap, .tap_count = 1};
    for (Int i = 0; i < plan_.products(); ++i, weights += stride) {
      tap = {.input = inputs + i * input_stride_, .weights = weights};
      arguments.operands[0] = outputs + i * output_stride_;
      if (middle > units.begin)
        multiply_.run(arguments, panel, {units.begin, middle}, {weights + stride, stride});
      // The code has moved its operand on, past the tiles that it did.
      if (middle < units.end)
        multiply_.run(arguments, panel, {middle, units.end}, images.piece_for(i),
                      tiles_before * plan_.multiply.input.pixel);
    }
  }

  void transform_output(const Call& call, const WinogradTile& tile, Int panel, std::byte* products,
                        std::byte* workspace) const {
    TransformArguments arguments;
    arguments.products = products;
    arguments.workspace = workspace;
    places_.find_operands(call, tile, panel, arguments.operands);
    output_transforms_[variant(tile, panel)].entry(&arguments);
  }

  /// Outliers are slow to mend, but the tiles within a region of missing data are all alike.
  bool repeats_outliers(const Call& call, const TileNote& note, const TileNote& earlier) const {
    if (note.flaws.outlier_cells.none()) return false;
    std::array<CellRoom, 2> rooms;
    return std::ranges::equal(places_.find_cells(call, note.tile, rooms[0]),
                              places_.find_cells(call, earlier.tile, rooms[1]),
                              [&](const std::byte* left, const std::byte* right) {
                                return std::memcmp(left, right, places_.padding().size()) == 0;
                              });
  }

  /// Writes the right sums of a tile with flaws to the scratch memory.
  void mend_sums(const Call& call, const TileNote& note, Int panel, std::byte* products,
                 std::byte* scratch) const {
    std::byte* sums = scratch + scratch_.mended_sums;
    TransformArguments arguments{.operands = {sums}, .products = products, .workspace = scratch};
    mending_->to_sums.entry(&arguments);

    const auto& [depth, height, width] = plan_.axes;
    const Panels& panels = plan_.multiply.panels;
    const Int panel_rows = plan_.products() * plan_.multiply.depth;
    TileMender::Panel filter{.weights = call.floats(filter_) + panel * panel_rows * panels.width};
    if (mask_ >= 0) {
      filter.mask = reinterpret_cast<const std::int32_t*>(call.tensors[mask_]) +
                    panel * depth.taps * height.taps * width.taps * panels.width;
    }
    CellRoom room;
    mending_->mender.mend(note.flaws, places_.find_cells(call, note.tile, room), filter,
                          reinterpret_cast<float*>(sums),
                          reinterpret_cast<float*>(scratch + scratch_.mender_workspace));
  }

  /// Runs the epilogue on `sums`, which have a row for each output of a whole tile.
  void run_epilogue(const Call& call, const WinogradTile& tile, Int panel, std::byte* sums) const {
    const bool is_last = panel == plan_.multiply.panels.count - 1;
    const Code& epilogue = is_last ? mending_->last_epilogue : mending_->full_epilogue;
    for (Int d = 0; d < tile.outputs[0]; ++d) {
      for (Int h = 0; h < tile.outputs[1]; ++h) {
        for (Int w = 0; w < tile.outputs[2]; ++w) {
          const WinogradTile pixel{
              .image = tile.image,
              .origin = {tile.origin[0] + d, tile.origin[1] + h, tile.origin[2] + w}};
          const Int output = (d * plan_.axes[1].outputs + h) * plan_.axes[2].outputs + w;
          TransformArguments arguments{.products = sums + output * plan_.output_bytes()};
          places_.find_operands(call, pixel, panel, arguments.operands);
          epilogue.entry(&arguments);
        }
      }
    }
  }

  WinogradPlan plan_;
  TilePlaces places_;
  ProductGrid grid_;
  bool has_phases_;
  Int threads_;
  MultiplyRow multiply_;
  Int filter_;
  Int mask_;
  Int input_stride_;
  Int output_stride_;
  Code input_transform_;
  std::array<Code, 16> output_transforms_;
  /// Only floats need mending.
  std::optional<Mending> mending_;
  ScratchOffsets scratch_;
};

}  // namespace

Routine WinogradPlan::routine(const Step& step, const Target& target) const {
  const WinogradRoutine run(*this, step, target);
  return {.run = run, .threads = run.threads(), .scratch_bytes = run.scratch_bytes()};
}

}  // namespace tfc::jit
