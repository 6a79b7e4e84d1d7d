#include "compiler/build/ragged/recognition.hpp"

#include <algorithm>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/derived_splits.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/ir/sizes.hpp"
#include "schema/sizes/size_table.hpp"

namespace tfc {
namespace {

template <class Fact>
std::optional<Fact> fact_about(const std::map<ValueId, Fact>& facts, Expr x) {
  const auto found = facts.find(x.id());
  return found != facts.end() ? std::optional(found->second) : std::nullopt;
}

/// The flags of which `x` is the result of `positions_of`.
std::optional<Expr> flags_behind(Expr x) {
  const Expr positions = under_conversions(x);
  if (x.rank() != 1 || positions.as<Slice>() == nullptr ||
      positions.operand(0).as<Find>() == nullptr)
    return std::nullopt;
  return positions.operand(0).operand(0);
}

/// The rows with only their flagged entries, of which there are `count`.
Partition kept_entries(Scope& scope, const Partition& partition, Expr flags, Dim count) {
  const Expr lengths =
      reduced_rows(cast(flags, DType::I64), partition, Update::Add, size_scalar(scope.graph(), 0));
  return known_partition(scope, lengths, count, most_in_a_row(scope, partition));
}

/// Whether `width` has been measured as the greatest of the lengths.
bool is_widest(Scope& scope, Dim width, Expr lengths) {
  const Dims symbols = SizeTable::symbols_of(width);
  if (symbols.size() != 1 || !is_at_most(symbols[0], width)) return false;
  const std::optional<ValueId> source = scope.sizes().source_of(symbols[0]);
  if (!source) return false;
  Expr x = under_conversions({scope.graph(), *source});
  if (x.is(Function::Maximum)) x = under_conversions(x.operand(x.operand(0).is_constant() ? 1 : 0));
  if (x.as<Reduce>() != nullptr && x.as<Reduce>()->reduction == Reduction::Max) x = x.operand(0);
  if (under_conversions(x) == under_conversions(lengths)) return true;
  const std::optional<Partition> measured = partition_of_lengths(scope, x);
  const std::optional<Partition> own = partition_of_lengths(scope, lengths);
  return measured && own && measured->lengths == own->lengths;
}

/// For counts that may be negative, and of which there are at most `most` in all.
Partition partition_of_repeats(Scope& scope, Expr counts, Dim most) {
  // Equal counts then give one size, which spares later ops from comparing two.
  const Expr repeats = original_lengths(counts);
  if (const std::optional<Partition> known = partition_of_lengths(scope, repeats)) return *known;
  const std::optional<Expr> splits = splits_behind(repeats);
  const double last = splits ? std::max(most_of(scope, *splits), 0.0) : kInfinity;
  const double first = splits ? std::min(range_of(scope, *splits).least, 0.0) : 0;
  // Splits start at 0, unless the model shows that these may start lower.
  const double span = first < -kLargestBound ? last : last - first;
  return measured_partition(scope, maximum(repeats, 0),
                            {std::max(range_of(scope, repeats).most, 0.0),
                             std::min(span, static_cast<double>(most.most()))});
}

/// TensorFlow broadcasts a ragged tensor's rows by indices that are zeros if there is one row, and
/// else count the rows.
bool counts_in_every_branch(Expr indices) {
  const Expr x = under_conversions(indices);
  if (!x.is(Function::Select)) return is_counting(x);
  const Expr first = x.operand(1);
  const bool is_one_zero = first.as<Slice>() != nullptr && first.operand(0).scalar() == 0 &&
                           size_in(x.operand(0)) == 1 - is_positive(distance(x.count(), 1));
  return first.shape() == x.shape() && x.operand(2).shape() == x.shape() &&
         x.operand(0).count().is(1) && (is_one_zero || counts_in_every_branch(first)) &&
         counts_in_every_branch(x.operand(2));
}

/// An operand of an elementwise op, before it was broadcast to sizes that vary.
Expr unbroadcast(Expr x) {
  const auto* slice = x.as<Slice>();
  if (slice == nullptr || !slice->start.are_all(0)) return x;
  for (Int dim = 0; dim < x.rank(); ++dim) {
    const Dim extent = x.operand(0).shape()[dim];
    if (!extent.is(1) && (extent != x.shape()[dim] || !slice->step[dim].is(1))) return x;
  }
  return x.operand(0);
}

/// tf.repeat tiles each row as often as the longest needs, and then keeps those under a sequence
/// mask.
std::optional<Expr> as_repetition(Scope& scope, Expr table, Expr flags, Dim count) {
  const Expr mask = under_conversions(flags);
  const Expr tiled = under_conversions(table);
  const auto* broadcast = tiled.as<Slice>();
  if (!mask.is(Function::Less) || mask.rank() != 2 || broadcast == nullptr || tiled.rank() < 2 ||
      tiled.dtype() != table.dtype())
    return std::nullopt;
  const Dim width = mask.shape()[1];
  const Expr places = unbroadcast(mask.operand(0));
  const Expr lengths = unbroadcast(mask.operand(1));
  if (sizes_in(lengths) || lengths.shape() != Dims{mask.shape()[0], 1} || !is_counting(places) ||
      places.shape() != Dims{1, width} || !is_widest(scope, width, lengths))
    return std::nullopt;
  const Expr once = tiled.operand(0);
  Dims shape = tiled.shape();
  shape[1] = 1;
  if (dims_of(tiled, 0, 2) != mask.shape() || table.shape()[0] != mask.count() ||
      once.shape() != shape || unbroadcast(tiled) != once)
    return std::nullopt;
  const Partition partition = partition_of_repeats(scope, lengths, count);
  const Expr values = reshape(once, joined({partition.rows()}, dims_of(table, 1)));
  if (values.rank() == 1 && is_integer(values.dtype()) && is_counting(values))
    return cast(row_ids(scope, partition), table.dtype());
  return repeated_in_rows(values, partition);
}

/// Whether `x` is the flattened matrix [rows, width] whose elements are their places along `axis`.
bool numbers_cells(Expr x, const Dims& matrix, Int axis) {
  const Expr tiled = under_conversions(x);
  const Expr once = unbroadcast(tiled);
  if (!is_counting(once) || once.count() != matrix[axis] || tiled.count() != product(matrix))
    return false;
  return matrix[1].is(1) || (tiled.shape() == matrix && once.shape()[axis] == matrix[axis]);
}

/// A bucketized column stacks the row and the column of each cell of a dense matrix.
std::optional<SparseRows> all_cells(Scope& scope, Expr indices) {
  const Expr transposed = under_conversions(indices);
  if (indices.rank() != 2 || transposed.as<Transpose>() == nullptr ||
      transposed.shape() != indices.shape())
    return std::nullopt;
  const Expr stack = transposed.operand(0);
  if (stack.as<Concat>() == nullptr || stack.as<Concat>()->axis != 0 ||
      stack.operands().size() != 2 || !stack.shape()[0].is(2))
    return std::nullopt;
  const Dims matrix = {unbroadcast(under_conversions(stack.operand(0))).count(),
                       unbroadcast(under_conversions(stack.operand(1))).count()};
  if (!numbers_cells(stack.operand(0), matrix, 0) || !numbers_cells(stack.operand(1), matrix, 1))
    return std::nullopt;
  return SparseRows{.partition = even_partition(scope, matrix[0], matrix[1]), .width = matrix[1]};
}

/// For indices that are the positions of `flags`.
std::optional<Expr> selected_entries(Scope& scope, Expr table, Expr indices, Expr flags) {
  if (table.shape()[0] != flags.count()) return std::nullopt;
  // An embedding bag drops negative ids, even where there can be none.
  if (range_of(scope, flags).least >= 1) return table;
  if (const std::optional<SparseRows> matrix = sparse_rows_of(scope, table)) {
    return sparse_indices(scope, {kept_entries(scope, matrix->partition, flags, indices.count()),
                                  gather(columns_of(*matrix), indices), matrix->width});
  }
  if (const auto partition = table.rank() == 1 ? partition_of_row_ids(scope, table) : std::nullopt)
    return cast(row_ids(scope, kept_entries(scope, *partition, flags, indices.count())),
                table.dtype());
  return as_repetition(scope, table, flags, indices.count());
}

/// An embedding lookup gathers the rows of the distinct ids, and then gathers from those.
std::optional<Expr> without_deduplication(Scope& scope, Expr table, Expr indices) {
  const auto known = fact_about(scope.ragged().deduplications, under_conversions(indices));
  if (!known || indices.rank() != 1) return std::nullopt;
  if (table == known->distinct) return known->all;
  const auto* inner = table.as<Gather>();
  if (inner == nullptr || inner->axis != 0 || table.operand(1) != known->distinct)
    return std::nullopt;
  return gather(table.operand(0), known->all);
}

/// For indices that pick, within each row, from the numbers of the table's own entries.
std::optional<Expr> picked_in_rows(Scope& scope, Expr table, Expr indices) {
  const Expr picked = under_conversions(indices);
  if (indices.rank() != 1 || picked.as<SegmentGather>() == nullptr ||
      !is_counting(picked.operand(0)) || picked.operand(0).shape() != Dims{table.shape()[0], 1})
    return std::nullopt;
  const std::optional<Partition> rows = partition_of_lengths(scope, picked.operand(1));
  const std::optional<Partition> picks = partition_of_lengths(scope, picked.operand(3));
  if (!rows || !picks) return std::nullopt;
  return gathered_in_rows(table, *rows, picked.operand(2), *picks);
}

}  // namespace

Expr under_conversions(Expr x) {
  const auto is_index = [](Expr value) {
    return value.dtype() == DType::I32 || value.dtype() == DType::I64;
  };
  while (x.as<Reshape>() != nullptr ||
         (x.is(Function::Cast) && is_index(x) && is_index(x.operand(0))))
    x = x.operand(0);
  return x;
}

std::optional<Expr> vector_around(Expr x, Int start) {
  const Expr part = under_conversions(x);
  const auto* slice = part.as<Slice>();
  if (slice == nullptr || part.rank() != 1 || !slice->step[0].is(1) ||
      part.count() + 1 != part.operand(0).count())
    return std::nullopt;
  // Where there may be no rows, x[1:] starts at 1 only if there is one.
  const Dim first = slice->start[0];
  const bool starts_there = first.is(start) || first == least_of(start, part.count());
  return starts_there ? std::optional(part.operand(0)) : std::nullopt;
}

std::optional<Partition> partition_of_lengths(Scope& scope, Expr lengths) {
  const Expr x = under_conversions(lengths);
  for (const auto& [id, partition] : scope.ragged().of_lengths) {
    if (under_conversions(partition.lengths) == x) return partition;
  }
  return splits_behind(x).and_then([&](Expr splits) { return partition_of_splits(scope, splits); });
}

std::optional<Partition> partition_of_splits(Scope& scope, Expr splits) {
  const Expr x = under_conversions(splits);
  if (const auto known = fact_about(scope.ragged().of_splits, x)) return known;
  const std::optional<Partition> derived = partition_of_derived_splits(scope, x);
  // What a branch has made of splits from outside it has no value there.
  if (derived && x.producer() != nullptr &&
      x.producer()->origin.guard == scope.graph().origin().guard)
    scope.ragged().of_splits[x.id()] = *derived;
  return derived;
}

std::optional<Partition> partition_of_row_ids(Scope& scope, Expr ids) {
  const Expr x = under_conversions(ids);
  if (const auto known = fact_about(scope.ragged().of_row_ids, x)) return known;
  const auto* slice = x.as<Slice>();
  if (slice == nullptr || x.rank() != 2 || !slice->start.are_all(0) || !slice->step.are_all(1))
    return std::nullopt;
  const std::optional<SparseRows> matrix = sparse_rows_of(scope, x.operand(0));
  if (!matrix || x.shape() != Dims{matrix->partition.total, 1}) return std::nullopt;
  return matrix->partition;
}

std::optional<SparseRows> sparse_rows_of(Scope& scope, Expr indices) {
  if (const auto known = fact_about(scope.ragged().of_indices, indices)) return known;
  const auto selection = fact_about(scope.ragged().selections, indices);
  if (!selection) return all_cells(scope, indices);
  const auto& [flags, positions] = *selection;
  const Dim width = flags.shape()[1];
  const Expr lengths = flattened(reduce(cast(flags, DType::I64), Reduction::Sum, {1}));
  const Expr columns = flattened(broadcast_to(counting(scope.graph(), width), flags.shape()));
  return SparseRows{
      known_partition(scope, lengths, positions.count(), static_cast<double>(width.most())),
      gather(columns, positions), width};
}

std::optional<SparseRows> rows_within(Scope& scope, Expr indices, const Dims& shape) {
  const std::optional<SparseRows> matrix = sparse_rows_of(scope, indices);
  const bool fits = matrix && shape.size() == 2 && shape[0] == matrix->partition.rows() &&
                    matrix->width && is_at_most(*matrix->width, shape[1]);
  return fits ? matrix : std::nullopt;
}

Expr gather_entries(Scope& scope, Expr table, Expr indices) {
  if (table.rank() == 0 || !is_integer(indices.dtype())) return gather(table, indices);
  if (indices.shape() == dims_of(table, 0, 1) && counts_in_every_branch(indices)) return table;
  if (indices.is_constant()) return gather(table, indices);
  if (const auto direct = without_deduplication(scope, table, indices)) return *direct;
  if (const auto picked = picked_in_rows(scope, table, indices)) return *picked;
  if (const std::optional<Expr> flags = flags_behind(indices)) {
    if (const auto selected = selected_entries(scope, table, indices, *flags)) return *selected;
  }
  const std::optional<Partition> partition = partition_of_row_ids(scope, indices);
  if (partition && indices.rank() == 1 && table.shape()[0] == partition->rows())
    return repeated_in_rows(table, *partition);
  return gather(table, indices);
}

}  // namespace tfc
