// The ops that only move elements.

#include "kernels/contract/parallel.hpp"
#include "kernels/copy/copier.hpp"
#include "kernels/portable/portable.hpp"

namespace tfc::portable {
namespace {

/// A copy into the op's result from its tensor number `source`.
struct Move {
  Copier copier;
  Int source = 0;
};

Move make_move(Tensors tensors, Int source, const Shape& shape, const Walk& to, const Walk& from) {
  return {.copier = Copier(shape, size_of(tensors.back().type.dtype), to, from), .source = source};
}

Routine routine_of(Vector<Move> moves, Int threads) {
  auto run = [threads, moves = std::move(moves)](const Call& call) {
    parallel(call, threads, [&](Int thread) {
      for (const auto& [copier, source] : moves) {
        copier.run(call.tensors.back(), call.tensors[source], thread, threads);
      }
    });
  };
  return {.run = std::move(run), .threads = threads};
}

Routine copy_from(const Walk& from, Tensors tensors, Int threads) {
  const Tensor& result = tensors.back();
  return routine_of({make_move(tensors, 0, result.shape(), {.layout = result.layout}, from)},
                    threads);
}

Walk from_origin(const Layout& layout) {
  const std::size_t rank = layout.strides.size();
  return {.layout = layout, .start = Ints(rank), .step = Ints(rank, 1)};
}

/// Gives the result the operand's bytes in row-major order. They pass through scratch only if
/// neither layout can be read in the other's shape.
Routine copy_bytes(Tensors tensors, Int threads) {
  const Tensor& from = tensors[0];
  const Tensor& to = tensors[1];
  const auto copier = [](const Type& type, const Layout& written, const Layout& read) {
    return Copier(type.shape, size_of(type.dtype), {.layout = written}, {.layout = read});
  };
  const Copier in = copier(from.type, plain_layout(from.shape()), from.layout);
  if (to.is_plain()) return routine_of({{.copier = in}}, threads);
  const Copier out = copier(to.type, to.layout, plain_layout(to.shape()));
  if (from.is_plain()) return routine_of({{.copier = out}}, threads);
  if (from.type.count() == to.type.count() && !from.layout.is_blocked()) {
    if (const auto view = reshaped_layout(from.layout, from.shape(), to.shape()))
      return routine_of({{.copier = copier(to.type, to.layout, *view)}}, threads);
  }
  if (from.type.count() == to.type.count() && !to.layout.is_blocked()) {
    if (const auto view = reshaped_layout(to.layout, to.shape(), from.shape()))
      return routine_of({{.copier = copier(from.type, *view, from.layout)}}, threads);
  }
  const auto run = [in, out, threads](const Call& call) {
    parallel(call, threads,
             [&](Int thread) { in.run(call.scratch, call.tensors[0], thread, threads); });
    parallel(call, threads,
             [&](Int thread) { out.run(call.tensors[1], call.scratch, thread, threads); });
  };
  return {.run = run, .threads = threads, .scratch_bytes = to.type.bytes()};
}

/// The operand and its mirror images: three choices in each dimension from `dim` on.
void add_mirrors(const Pad& op, Tensors tensors, Int dim, Shape shape, Walk to, Walk from,
                 Vector<Move>& moves) {
  if (dim == std::ssize(shape)) {
    moves.push_back(make_move(tensors, 0, shape, to, from));
    return;
  }
  const Int extent = shape[dim];
  const Int edge = op.mode == PadMode::Reflect ? 1 : 0;
  const auto add = [&](Int count, Int first_to, Int first_from, Int step) {
    if (count == 0) return;
    shape[dim] = count;
    to.start[dim] = first_to;
    from.start[dim] = first_from;
    from.step[dim] = step;
    add_mirrors(op, tensors, dim + 1, shape, to, from, moves);
  };
  add(op.before[dim].fixed(), 0, op.before[dim].fixed() - 1 + edge, -1);
  add(extent, op.before[dim].fixed(), 0, 1);
  add(op.after[dim].fixed(), op.before[dim].fixed() + extent, extent - 1 - edge, -1);
}

}  // namespace

Routine prepare(const Reshape& /*op*/, Tensors tensors, Int threads) {
  return copy_bytes(tensors, threads);
}
Routine prepare(const Bitcast& /*op*/, Tensors tensors, Int threads) {
  if (tensors[0].shape() != tensors[1].shape()) return copy_bytes(tensors, threads);
  return copy_from({.layout = tensors[0].layout}, tensors, threads);
}

Routine prepare(const Transpose& op, Tensors tensors, Int threads) {
  return copy_from({.layout = transposed_layout(tensors[0].layout, op.order)}, tensors, threads);
}

Routine prepare(const Copy& /*op*/, Tensors tensors, Int threads) {
  return copy_from({.layout = tensors[0].layout}, tensors, threads);
}

Routine prepare(const Slice& op, Tensors tensors, Int threads) {
  return copy_from(
      {.layout = tensors[0].layout, .start = op.start.fixed(), .step = op.step.fixed()}, tensors,
      threads);
}

Routine prepare(const Concat& op, Tensors tensors, Int threads) {
  Vector<Move> moves;
  Walk to = from_origin(tensors.back().layout);
  for (Int part = 0; part < std::ssize(tensors) - 1; ++part) {
    const Shape& shape = tensors[part].shape();
    moves.push_back(make_move(tensors, part, shape, to, {.layout = tensors[part].layout}));
    to.start[op.axis] += shape[op.axis];
  }
  return routine_of(std::move(moves), threads);
}

Routine prepare(const Pad& op, Tensors tensors, Int threads) {
  const Shape& inner = tensors[0].shape();
  const Walk from = from_origin(tensors[0].layout);
  Walk to = from_origin(tensors.back().layout);
  Vector<Move> moves;
  if (op.mode != PadMode::Constant) {
    add_mirrors(op, tensors, 0, inner, to, from, moves);
    return routine_of(std::move(moves), threads);
  }
  // Peel off one dimension's padding at a time, so that each cell is written once.
  const Walk fill{.layout = Layout{.strides = Ints(inner.size())}};
  Shape shape = tensors.back().shape();
  for (Int dim = 0; dim < std::ssize(shape); ++dim) {
    const Int end = shape[dim] - op.after[dim].fixed();
    const auto add_fill = [&](Int first, Int count) {
      to.start[dim] = first;
      shape[dim] = count;
      moves.push_back(make_move(tensors, 1, shape, to, fill));
    };
    add_fill(0, op.before[dim].fixed());
    add_fill(end, op.after[dim].fixed());
    // The gaps are filled one after another or all at once, whichever takes fewer moves.
    const Int pitch = op.interior[dim] + 1;
    const bool has_wide_gaps = pitch > inner[dim];
    for (Int gap = 0; has_wide_gaps && gap < inner[dim] - 1; ++gap) {
      add_fill(op.before[dim].fixed() + gap * pitch + 1, pitch - 1);
    }
    to.step[dim] = pitch;
    for (Int cell = 1; !has_wide_gaps && cell < pitch; ++cell) {
      add_fill(op.before[dim].fixed() + cell, inner[dim] - 1);
    }
    to.start[dim] = op.before[dim].fixed();
    shape[dim] = inner[dim];
  }
  moves.push_back(make_move(tensors, 0, inner, to, from));
  return routine_of(std::move(moves), threads);
}

}  // namespace tfc::portable
