// Ops on sets, which are the rows of a tensor's last dimension. Sorting both operands together puts
// each value's copies side by side, with those of the first operand in front.

#include <algorithm>
#include <cctype>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/layers/keys.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/lowering/sparse/sparse_tensor.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

enum class SetOperation : std::uint8_t { kFirstOnly, kSecondOnly, kIntersection, kUnion };
enum class SetForm : std::uint8_t { kDense, kSparse };

SetOperation set_operation_of(NodeContext& node) {
  std::string name = node.string("set_operation");
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (name == "a-b") return SetOperation::kFirstOnly;
  if (name == "b-a") return SetOperation::kSecondOnly;
  if (name == "intersection") return SetOperation::kIntersection;
  require(name == "union", "set_operation '{}' is none of a-b, b-a, intersection and union", name);
  return SetOperation::kUnion;
}

Dim most_in_result(SetOperation operation, Dim first, Dim second) {
  if (operation == SetOperation::kUnion) return first + second;
  if (operation == SetOperation::kIntersection) return least_of(first, second);
  return operation == SetOperation::kFirstOnly ? first : second;
}

Expr set_keys_of(Expr values) {
  return reshape(cast(sort_keys_of(flattened(values)), DType::I64), values.shape());
}

/// Flags one copy of each value that the result has. `starts` flags each value's first copy.
Expr chosen_copies(SetOperation operation, Expr starts, Expr is_first_operand) {
  const Expr is_second_operand = negated(is_first_operand);
  if (operation == SetOperation::kUnion) return starts;
  if (operation == SetOperation::kSecondOnly) return both(starts, is_second_operand);
  if (operation == SetOperation::kIntersection)
    return both(both(negated(starts), is_second_operand), delayed(is_first_operand, 1, 0));
  const Ints last = {starts.rank() - 1};
  const Expr ends = reversed(delayed(reversed(starts, last), 1, 1), last);
  return both(ends, is_first_operand);
}

Expr dense_sets(NodeContext& node, Int index) {
  require(node.input(index).rank() >= 2, "its sets must have rank 2 or more");
  return node.input(index);
}

/// Each row is sorted on its own, which keeps the rows of a batch apart.
Exprs lower_dense_set_operation(NodeContext& node) {
  Scope& scope = node.scope();
  const SetOperation operation = set_operation_of(node);
  const Expr first = dense_sets(node, 0);
  const Expr second = dense_sets(node, 1);
  const Expr all = concat({first, second}, first.rank() - 1);
  const Dims leading = dims_of(all, 0, -1);
  const Expr values = reshape(all, {product(leading), all.shape().back()});
  const Expr keys = set_keys_of(values);
  const Expr order = ascending_order(keys);
  const Expr starts = starts_run(node.graph(), {gather_last(keys, order)}, all.shape().back());
  const Expr is_kept = chosen_copies(operation, starts, less(order, first.shape().back()));

  const Expr kept = positions_of(scope, is_kept);
  const Dim most = most_in_result(operation, first.shape().back(), second.shape().back());
  const SparseRows matrix = packed_left(
      scope,
      known_partition(scope, flattened(reduce(cast(is_kept, DType::I64), Reduction::Sum, {1})),
                      kept.count(), static_cast<double>(most.most())));
  const Expr indices = leading.size() == 1
                           ? sparse_indices(scope, matrix)
                           : concat({unravelled(row_ids(scope, matrix.partition), leading),
                                     reshape(columns_of(matrix), {kept.count(), 1})},
                                    1);
  return {indices, gather(flattened(gather_last(values, order)), kept),
          integers(node.graph(), joined(leading, {matrix.width.value()}))};
}

/// The members of sets, whose places within their sets do not matter.
struct SetMembers {
  /// For each dimension but the last: each member's coordinate, and the extent.
  Exprs coordinates;
  Exprs shape;
  Expr values;
  /// The most that one set can have.
  Dim most;
};

SetMembers members_of_dense(Expr sets) {
  const Dims leading = dims_of(sets, 0, -1);
  SetMembers members{.values = flattened(sets), .most = sets.shape().back()};
  for (const auto [dim, extent] : std::views::enumerate(leading)) {
    const Expr own = counting(sets.graph(), extent, sets.rank() - 1 - dim);
    members.coordinates.push_back(flattened(broadcast_to(own, sets.shape())));
    members.shape.push_back(size_scalar(sets.graph(), extent));
  }
  return members;
}

SetMembers members_of_sparse(NodeContext& node, Int first) {
  const SparseTensor x = sparse_input(node, first);
  require(x.rank() >= 2, "its sets must have rank 2 or more");
  check_indices(x);
  SetMembers members{x.coordinates(), x.shape, x.values, x.entries()};
  const std::string message =
      "its indices are repeated or out of order; use tf.sparse.reorder before it";
  if (node.flag("validate_indices", true) && !x.has_ordered_rows())
    check_ascending(members.coordinates, Ties::kRefused, message);
  members.coordinates.pop_back();
  members.shape.pop_back();
  if (x.matrix) {
    members.most = static_cast<Int>(most_in_a_row(node.scope(), x.matrix->partition));
  } else if (!node.flag("validate_indices", true)) {
    // TensorFlow would lose members of a set that is not in one piece.
    check_ascending(members.coordinates, Ties::kAllowed, message);
  }
  return members;
}

/// The order of the members by set and value, and in that order which is its value's first copy.
std::pair<Expr, Expr> sorted_members(Exprs keys, Expr values) {
  keys.push_back(set_keys_of(values));
  const Expr order = ascending_order(values.graph(), keys, values.count());
  return {order, starts_run(values.graph(), each_gathered(keys, order), values.count())};
}

Exprs lower_sparse_set_operation(NodeContext& node, SetForm first_form) {
  Graph& graph = node.graph();
  const SetOperation operation = set_operation_of(node);
  const bool is_dense = first_form == SetForm::kDense;
  const SetMembers first =
      is_dense ? members_of_dense(dense_sets(node, 0)) : members_of_sparse(node, 0);
  const SetMembers second = members_of_sparse(node, is_dense ? 1 : 3);
  check_same_extents(first.shape, second.shape, "its operands do not have the same sets");
  Exprs coordinates;
  for (const auto [one, other] : std::views::zip(first.coordinates, second.coordinates))
    coordinates.push_back(concat({one, other}, 0));
  const Expr values = concat({first.values, second.values}, 0);
  const auto [order, starts] = sorted_members(coordinates, values);
  const Expr is_kept = chosen_copies(operation, starts, less(order, first.values.count()));
  const Expr kept = gather(order, positions_of(node.scope(), is_kept));

  coordinates = each_gathered(coordinates, kept);
  const Expr sets = running_count(starts_run(graph, coordinates, kept.count()));
  const Expr places = counting(graph, kept.count()) - search(sets, sets, false);
  coordinates.push_back(places);
  Exprs shape = first.shape;
  const Int most = most_in_result(operation, first.most, second.most).most();
  shape.push_back(
      size_scalar(graph, measured_extent(node.scope(), greatest_in(places + 1, 0), most)));
  return {index_matrix(graph, coordinates, kept.count()), gather(values, kept),
          shape_vector(graph, shape)};
}

Exprs lower_set_size(NodeContext& node) {
  const SetMembers members = members_of_sparse(node, 0);
  const Dims shape = dense_shape_of(node.scope(), members.shape);
  const Expr sets = dense_places(node.graph(), members.coordinates, shape, members.values.count());
  const auto [order, starts] = sorted_members({sets}, members.values);
  const Expr counts = cast(starts, DType::I32);
  return {scatter(filled(counts, shape, 0), std::ssize(shape), gather(sets, order), counts,
                  {.update = Update::Add})};
}

}  // namespace

OpFamily set_ops() {
  constexpr std::string_view kOutputs = "result_indices result_values result_shape";
  std::vector<OpRow> rows = {
      {{"DenseToDenseSetOperation"},
       lower_dense_set_operation,
       {.outputs = kOutputs, .ignored = "validate_indices"}},
      {{"DenseToSparseSetOperation"},
       with(lower_sparse_set_operation, SetForm::kDense),
       {.outputs = kOutputs}},
      {{"SparseToSparseSetOperation"},
       with(lower_sparse_set_operation, SetForm::kSparse),
       {.outputs = kOutputs}},
      {{"SetSize"}, lower_set_size},
  };
  return {.title = "Sets", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
