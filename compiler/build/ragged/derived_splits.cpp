#include "compiler/build/ragged/derived_splits.hpp"

#include <ranges>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/partitions.hpp"
#include "compiler/build/ragged/recognition.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {
namespace {

/// The vector of which `splits` has the running sums, after a 0.
std::optional<Expr> summed_lengths(Expr splits) {
  const Expr x = under_conversions(splits);
  if (x.as<Concat>() == nullptr || x.rank() != 1 || x.operands().size() != 2 ||
      x.operand(0).scalar() != 0)
    return std::nullopt;
  const Expr ends = under_conversions(x.operand(1));
  if (ends.as<Scan>() == nullptr || ends.as<Scan>()->reduction != Reduction::Sum ||
      ends.shape().back() != ends.count())
    return std::nullopt;
  return ends.operand(0);
}

/// The splits of a dense tensor count in steps of its width.
std::optional<Partition> even_rows(Scope& scope, Expr x) {
  const bool is_scaled = x.is(Function::Mul);
  const std::optional<Dim> length = is_scaled ? size_in(x.operand(1)) : 1;
  if (!length || length->least() < 0 || length->most() > kMaxElements || x.count().least() < 1 ||
      !is_counting(is_scaled ? x.operand(0) : x))
    return std::nullopt;
  return even_partition(scope, x.count() - 1, *length);
}

/// For splits[::k], which makes one row of each k.
std::optional<Partition> merged_rows(Scope& scope, Expr x) {
  const Slice& op = *x.as<Slice>();
  const Dim rows = x.count() - 1;
  const Dim step = op.step[0];
  if (!op.start[0].is(0) || step.least() < 2) return std::nullopt;
  const std::optional<Partition> whole = partition_of_splits(scope, x.operand(0));
  if (!whole || whole->rows() != rows * step) return std::nullopt;
  const Expr lengths = reduce(reshape(whole->lengths, {rows, step}), Reduction::Sum, {1});
  return known_partition(scope, flattened(lengths), whole->total, kInfinity);
}

/// For a sum of sizes and of the last elements of splits.
std::optional<Dim> sum_of_totals(Scope& scope, Expr sum) {
  const Expr x = under_conversions(sum);
  if (!x.count().is(1) || size_in(x)) return size_in(x);
  if (x.is(Function::Add)) {
    const std::optional<Dim> last = sum_of_totals(scope, x.operand(1));
    const std::optional<Dim> rest = last ? sum_of_totals(scope, x.operand(0)) : std::nullopt;
    return last && rest ? std::optional(*rest + *last) : std::nullopt;
  }
  const auto* slice = x.as<Slice>();
  if (slice == nullptr || x.rank() != 1 || slice->start[0] + 1 != x.operand(0).count())
    return std::nullopt;
  return partition_of_splits(scope, x.operand(0)).transform([](const Partition& partition) {
    return partition.total;
  });
}

/// For the splits of one tensor, and then those of others without their 0 and moved up.
std::optional<Partition> stacked_rows(Scope& scope, Expr x) {
  const std::optional<Partition> first = partition_of_splits(scope, x.operand(0));
  if (!first) return std::nullopt;
  Exprs lengths = {first->lengths};
  Dim total = first->total;
  for (const Expr piece : x.operands() | std::views::drop(1)) {
    if (!piece.is(Function::Add) || sum_of_totals(scope, piece.operand(1)) != total)
      return std::nullopt;
    const std::optional<Expr> splits = vector_around(piece.operand(0), 1);
    const std::optional<Partition> next =
        splits ? partition_of_splits(scope, *splits) : std::nullopt;
    if (!next) return std::nullopt;
    lengths.push_back(next->lengths);
    total += next->total;
  }
  return known_partition(scope, concat(lengths, 0), total, kInfinity);
}

}  // namespace

std::optional<Expr> splits_behind(Expr lengths) {
  const Expr x = under_conversions(lengths);
  if (!x.is(Function::Sub)) return std::nullopt;
  const std::optional<Expr> splits = vector_around(x.operand(0), 1);
  return splits == vector_around(x.operand(1), 0) ? splits : std::nullopt;
}

Expr original_lengths(Expr lengths) {
  const std::optional<Expr> before = splits_behind(lengths).and_then(summed_lengths);
  return before ? original_lengths(*before)
                : flattened(cast(under_conversions(lengths), DType::I64));
}

std::optional<Partition> partition_of_derived_splits(Scope& scope, Expr splits) {
  const Expr x = under_conversions(splits);
  if (const std::optional<Expr> lengths = summed_lengths(x))
    return partition_of_lengths(scope, *lengths);
  if (x.rank() != 1 || !is_integer(x.dtype())) return std::nullopt;
  if (x.as<Concat>() != nullptr) return stacked_rows(scope, x);
  return x.as<Slice>() != nullptr ? merged_rows(scope, x) : even_rows(scope, x);
}

}  // namespace tfc
