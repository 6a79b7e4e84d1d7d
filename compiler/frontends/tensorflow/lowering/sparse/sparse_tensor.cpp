#include "compiler/frontends/tensorflow/lowering/sparse/sparse_tensor.hpp"

#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"

namespace tfc::tf {
namespace {

void check_coordinate(Expr coordinate, const Operand& extent) {
  check_all(both(less_equal(0, coordinate), less(coordinate, extent)),
            "an index is outside its sparse tensor's shape");
}

}  // namespace

Expr SparseTensor::coordinate(Int dim) const {
  return matrix && dim == 1 ? columns_of(*matrix) : flattened(channel(indices, dim));
}

Exprs SparseTensor::coordinates() const {
  Exprs all;
  for (const Int dim : iota(rank())) all.push_back(coordinate(dim));
  return all;
}

bool SparseTensor::has_valid_rows() const {
  const std::optional<Dim> width = matrix ? matrix->width : std::nullopt;
  const std::optional<Dim> extent = width ? size_in(shape[1]) : std::nullopt;
  return width && extent && is_at_most(*width, *extent);
}

Expr indices_input(NodeContext& node, Int index, Int rank) {
  const Expr indices = node.indices(index);
  expect_rank(indices, 2, "indices");
  return conformed(indices, {indices.shape()[0], rank}, "its indices do not fit its shape");
}

SparseTensor sparse_input(NodeContext& node, Int indices, Int values, Int shape) {
  SparseTensor x{.shape = elements_of(node.input(shape))};
  x.indices = indices_input(node, indices, x.rank());
  x.values = conformed(node.input(values), {x.entries()}, "it needs a value for each index");
  const std::optional<SparseRows> matrix = sparse_rows_of(node.scope(), x.indices);
  if (matrix && size_in(x.shape[0]) == matrix->partition.rows()) x.matrix = matrix;
  return x;
}

std::optional<Dim> extent_as_size(Expr extent) {
  const std::optional<Dim> size = size_in(extent);
  return size && size->most() <= kMaxElements ? size : std::nullopt;
}

Dims dense_shape_of(Scope& scope, const Exprs& extents) {
  Dims shape;
  for (const Expr extent : extents) shape.push_back(measured_size(scope, extent));
  check_type({DType::Bool, shape});
  return shape;
}

Expr shape_vector(Graph& graph, const Exprs& extents) {
  if (extents.empty()) return integers(graph, {});
  return concat({std::from_range, extents | std::views::transform(flattened)}, 0);
}

Expr index_matrix(Graph& graph, const Exprs& coordinates, Dim entries) {
  if (coordinates.empty()) return broadcast_to(size_scalar(graph, 0), {entries, 0});
  Exprs columns;
  for (const Expr coordinate : coordinates) columns.push_back(reshape(coordinate, {entries, 1}));
  return concat(columns, 1);
}

Expr dense_places(Graph& graph, const Exprs& coordinates, const Dims& shape, Dim entries) {
  Expr places = broadcast_to(size_scalar(graph, 0), {entries});
  for (const auto [coordinate, extent] : std::views::zip(coordinates, shape)) {
    check_coordinate(coordinate, extent);
    places = places * extent + coordinate;
  }
  return places;
}

void check_indices(const SparseTensor& x) {
  if (x.has_valid_rows()) return;
  for (Int dim = x.matrix ? 1 : 0; dim < x.rank(); ++dim)
    check_coordinate(x.coordinate(dim), x.shape[dim]);
}

void check_same_extents(const Exprs& first, const Exprs& second, const std::string& message) {
  require(first.size() == second.size(), "{}", message);
  for (const auto [one, other] : std::views::zip(first, second)) {
    if (one != other) check_all(equal(one, other), message);
  }
}

}  // namespace tfc::tf
