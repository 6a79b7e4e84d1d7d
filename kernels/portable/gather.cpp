// A gather is a copy of the table's first slice, with each element shifted by its index.

#include "kernels/contract/parallel.hpp"
#include "kernels/portable/indices.hpp"
#include "kernels/portable/portable.hpp"

namespace tfc::portable {
namespace {

/// Walks `layout` with its dimension i at `places[i]` among `rank`, and stands still in the others.
Walk spread(const Layout& layout, const Ints& places, Int rank) {
  Layout result{.strides = Ints(rank), .blocks = layout.blocks};
  for (std::size_t dim = 0; dim < places.size(); ++dim)
    result.strides[places[dim]] = layout.strides[dim];
  for (Block& block : result.blocks) block.dim = places[block.dim];
  return {.layout = std::move(result)};
}

Copier copier_for(const Gather& op, Tensors tensors) {
  const Tensor& table = tensors[0];
  const Tensor& indices = tensors[1];
  const Tensor& result = tensors[2];
  // The table's axis becomes a last dimension of extent 1.
  Shape shape = result.shape();
  shape.push_back(1);
  const Int rank = std::ssize(shape);
  Ints table_places = iota(table.type.rank());
  for (Int& place : table_places) {
    if (place == op.axis) {
      place = rank - 1;
    } else if (place > op.axis) {
      place += result.type.rank() - table.type.rank();
    }
  }
  Ints index_places = iota(indices.type.rank());
  for (Int& place : index_places) place += place < op.batch_dims ? 0 : op.axis - op.batch_dims;
  return {shape, size_of(table.type.dtype), spread(result.layout, iota(rank - 1), rank),
          spread(table.layout, table_places, rank),
          spread(plain_layout(indices.shape()), index_places, rank)};
}

}  // namespace

Routine prepare(const Gather& op, Tensors tensors, Int threads) {
  const Layout& layout = tensors[0].layout;
  const Int element = size_of(tensors[0].type.dtype);
  const bool is_even = layout.block_of(op.axis) == 1;
  const Indices indices(tensors[1], tensors[0].shape()[op.axis], threads, false,
                        is_even ? layout.strides[op.axis] * element : 1);
  auto run = [=, copier = copier_for(op, tensors), axis = op.axis,
              count = tensors[1].type.count()](const Call& call) {
    if (!indices.read(call, call.tensors[1])) return;
    Int* shifts = Indices::values(call);
    if (!is_even) {
      for (Int& shift : std::span(shifts, count)) shift = layout.offset(axis, shift) * element;
    }
    parallel(call, threads, [&](Int thread) {
      copier.run(call.tensors[2], call.tensors[0], thread, threads, shifts);
    });
  };
  return {.run = std::move(run), .threads = threads, .scratch_bytes = indices.scratch_bytes()};
}

}  // namespace tfc::portable
