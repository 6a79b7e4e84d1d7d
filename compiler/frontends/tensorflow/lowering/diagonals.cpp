// Diagonals and bands of matrices. For fixed sizes, their index arithmetic folds.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// The diagonals from `low` to `high`, where 0 is the main one. They are packed as rows of one
/// length, the highest first.
struct Band {
  Int low = 0;
  Int high = 0;
  Dim rows;
  Dim columns;
  std::string alignment = "LEFT_LEFT";

  Band(NodeContext& node, Int input, Version version) {
    if (version == kV1) return;
    const Ints k = node.known_ints(input);
    require((k.size() == 1 || k.size() == 2) && -kMaxElements < k[0] && k[0] <= k.back() &&
                k.back() < kMaxElements,
            "k must be one diagonal or a rising pair");
    low = k[0];
    high = k.back();
    if (version == kV3)
      alignment = node.choice("align", {"RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"});
  }

  void set_matrix(const Dims& shape) {
    require(shape.size() >= 2, "its input is not a matrix");
    rows = shape.end()[-2];
    columns = shape.back();
  }

  void check_inside(Graph& graph) const {
    const std::string outside =
        "its diagonals lie outside a matrix of " + to_string(Dims{rows, columns});
    for (const Int diagonal : {low, high}) {
      if (diagonal != 0)
        check_at_most(graph, 1, least_of(rows + diagonal, columns - diagonal), outside);
    }
  }

  Int count() const { return high - low + 1; }
  Dim longest() const {
    return least_of(rows + std::min<Int>(high, 0), columns - std::max<Int>(low, 0));
  }
  Dims packed_shape() const { return count() == 1 ? Dims{longest()} : Dims{count(), longest()}; }
  Expr length(Expr diagonal) const {
    return minimum(rows + minimum(diagonal, 0), columns - maximum(diagonal, 0));
  }

  /// Where each diagonal starts in its packed row.
  Expr indent(Expr diagonal) const {
    const Expr slack = longest() - length(diagonal);
    return select(less(0, diagonal), slack * (alignment.starts_with("RIGHT") ? 1 : 0),
                  slack * (alignment.ends_with("RIGHT") ? 1 : 0));
  }

  /// `background` with the band replaced by `packed`.
  Expr placed(Expr packed, Expr background) const {
    const Dims batch = dims_of(packed, 0, -std::ssize(packed_shape()));
    packed = conformed(packed, joined(batch, packed_shape()),
                       text("diagonals of shape {} do not fit a matrix of {}",
                            to_string(packed.shape()), to_string(Dims{rows, columns})));
    if (packed.count().is(0)) return broadcast_to(background, joined(batch, {rows, columns}));
    const Expr row = counting(packed.graph(), rows, 1);
    const Expr column = counting(packed.graph(), columns);
    const Expr diagonal = column - row;
    const Expr is_inside = is_within(diagonal, low, high);
    if (low == 0 && high == 0 && longest() == columns)
      return select(is_inside, reshape(packed, joined(batch, {1, columns})), background);
    const Expr source = (high - diagonal) * longest() + minimum(row, column) + indent(diagonal);
    const Dim cells = count() * longest();
    // What lies outside the band reads cell 0, which empty diagonals lack.
    const Expr all = fitted(reshape(packed, joined(batch, {cells})), -1, greatest_of(cells, 1));
    return select(is_inside, gather(all, select(is_inside, source, 0), std::ssize(batch)),
                  background);
  }
};

/// MatrixDiag's rows and columns. An open one is the least that fits, but two make a square.
Dims sides_of_matrix(NodeContext& node, const Dims& least) {
  const Dim square = greatest_of(least[0], least[1]);
  if (!node.may_leave_open(2) && !node.may_leave_open(3)) {
    const Dims given = {node.size(2), node.size(3)};
    if (given.are_all(-1)) return {square, square};
    return {given[0].is(-1) ? least[0] : given[0], given[1].is(-1) ? least[1] : given[1]};
  }
  const Exprs given = {reshape(node.indices(2), {}), reshape(node.indices(3), {})};
  Dims sides;
  for (const Int dim : {0, 1}) {
    const Expr open = select(equal(given[1 - dim], -1), size_scalar(node.graph(), square),
                             size_scalar(node.graph(), least[dim]));
    sides.push_back(measured_size(node.scope(), unless_open(node.scope(), given[dim], open)));
  }
  return sides;
}

Exprs lower_matrix_diag(NodeContext& node, Version version) {
  const Expr packed = node.input(0);
  require(packed.rank() > 0, "its input must not be a scalar");
  Band band(node, 1, version);
  const Dim length = packed.shape().back();
  const Dims least = {length - std::min<Int>(band.high, 0), length + std::max<Int>(band.low, 0)};
  const Dims shape = version >= kV2 ? sides_of_matrix(node, least) : least;
  check_type({packed.dtype(), shape});
  band.set_matrix(shape);
  return {band.placed(packed, version >= kV2 ? reshape(node.input(4), {}) : filled(packed, {}, 0))};
}

Exprs lower_matrix_set_diag(NodeContext& node, Version version) {
  Band band(node, 2, version);
  band.set_matrix(node.input(0).shape());
  band.check_inside(node.graph());
  const Expr packed =
      conformed(node.input(1), joined(dims_of(node.input(0), 0, -2), band.packed_shape()),
                "its diagonals do not fit its matrices");
  return {band.placed(packed, node.input(0))};
}

Exprs lower_matrix_diag_part(NodeContext& node, Version version) {
  const Expr x = node.input(0);
  Band band(node, 1, version);
  band.set_matrix(x.shape());
  band.check_inside(node.graph());
  const Dims batch = dims_of(x, 0, -2);
  const Expr diagonal = band.high - counting(node.graph(), band.count(), 1);
  const Expr along = counting(node.graph(), band.longest()) - band.indent(diagonal);
  const Expr exists = is_within(along, 0, band.length(diagonal) - 1);
  const Expr source = (along - minimum(diagonal, 0)) * band.columns + along + maximum(diagonal, 0);
  const Expr picked = gather(reshape(x, joined(batch, {band.rows * band.columns})),
                             select(exists, source, 0), std::ssize(batch));
  return {reshape(version >= kV2 ? select(exists, picked, reshape(node.input(2), {})) : picked,
                  joined(batch, band.packed_shape()))};
}

Exprs lower_diag(NodeContext& node) {
  const Expr x = node.input(0);
  const Expr is_diagonal =
      equal(counting(node.graph(), x.count(), 1), counting(node.graph(), x.count()));
  return {reshape(select(is_diagonal, flattened(x), 0), joined(x.shape(), x.shape()))};
}

Exprs lower_diag_part(NodeContext& node) {
  const Dims half = dims_of(node.input(0), 0, node.input(0).rank() / 2);
  const Expr x =
      conformed(node.input(0), joined(half, half), "the two halves of its input's shape differ");
  return {reshape(slice_along(flattened(x), 0, 0, product(half), product(half) + 1), half)};
}

/// A negative width keeps the whole triangle.
Exprs lower_band_part(NodeContext& node) {
  const Expr x = node.input(0);
  require(x.rank() >= 2, "its input is not a matrix");
  const Expr diagonal =
      counting(node.graph(), x.shape().back()) - counting(node.graph(), x.shape().end()[-2], 1);
  const auto reaches = [&](Int input, Expr distance) {
    const Expr width = reshape(cast(node.input(input), DType::I64), {});
    return either(less(width, 0), less_equal(distance, width));
  };
  return {select(both(reaches(1, -diagonal), reaches(2, diagonal)), x, 0)};
}

}  // namespace

OpFamily diagonal_ops() {
  std::vector<OpRow> rows = {
      {{"MatrixDiag"}, with(lower_matrix_diag, kV1)},
      {{"MatrixDiagV2"}, with(lower_matrix_diag, kV2)},
      {{"MatrixDiagV3"}, with(lower_matrix_diag, kV3)},
      {{"MatrixSetDiag"}, with(lower_matrix_set_diag, kV1)},
      {{"MatrixSetDiagV2"}, with(lower_matrix_set_diag, kV2)},
      {{"MatrixSetDiagV3"}, with(lower_matrix_set_diag, kV3)},
      {{"MatrixDiagPart"}, with(lower_matrix_diag_part, kV1)},
      {{"MatrixDiagPartV2"}, with(lower_matrix_diag_part, kV2)},
      {{"MatrixDiagPartV3"}, with(lower_matrix_diag_part, kV3)},
      {{"Diag"}, lower_diag},
      {{"DiagPart"}, lower_diag_part},
      {{"MatrixBandPart"}, lower_band_part, {.ignored = "Tindex"}},
  };
  return {.title = "Diagonals", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
