#include "compiler/build/ragged/rows.hpp"

#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

Expr as_entries(Expr values, Dim count) {
  require(values.rank() > 0, "its values must not be a scalar");
  const Dims entry = dims_of(values, 1);
  return reshape(conformed(values, joined({count}, entry), "its values do not fit its rows"),
                 {count, product(entry)});
}

/// Kernels update integers as int64.
Expr for_update(Expr x, Update update) {
  return update != Update::Replace && is_integer(x.dtype()) ? cast(x, DType::I64) : x;
}

/// A matrix of entries with the dtype of `model`, and its entries' shape after `leading`.
Expr shaped_like(Expr entries, const Dims& leading, Expr model) {
  return reshape(cast(entries, model.dtype()), joined(leading, dims_of(model, 1)));
}

Expr scattered_in_rows(Expr values, const SparseRows& matrix, Expr widths, const SegmentScatter& op,
                       Expr fill) {
  const Expr whole_fill = fill.count().is(1) ? fill : broadcast_to(fill, dims_of(values, 1));
  Exprs operands = {for_update(as_entries(values, matrix.partition.total), op.update),
                    matrix.partition.lengths, widths, for_update(flattened(whole_fill), op.update)};
  if (matrix.columns) operands.push_back(*matrix.columns);
  return make(op, operands);
}

}  // namespace

Expr repeated_in_rows(Expr values, const Partition& partition) {
  const Expr entries = make(SegmentRepeat{.count = partition.total},
                            {as_entries(values, partition.rows()), partition.lengths});
  return shaped_like(entries, {partition.total}, values);
}

Expr gathered_in_rows(Expr values, const Partition& partition, Expr places,
                      const Partition& picks) {
  const Expr entries = make(SegmentGather{}, {as_entries(values, partition.total),
                                              partition.lengths, places, picks.lengths});
  return shaped_like(entries, {picks.total}, values);
}

bool can_update_rows(DType dtype) {
  return dtype == DType::F32 || dtype == DType::F64 || (is_integer(dtype) && dtype != DType::U64);
}

Expr reduced_rows(Expr values, const Partition& partition, Update update, Expr start) {
  const Expr totals = make(SegmentReduce{.update = update},
                           {for_update(as_entries(values, partition.total), update),
                            partition.lengths, for_update(flattened(start), update)});
  return shaped_like(totals, {partition.rows()}, values);
}

Expr dense_rows(Expr values, const SparseRows& matrix, Dim width, Expr fill, Update update) {
  const Dim rows = matrix.partition.rows();
  const Expr cells = scattered_in_rows(values, matrix, integers(values.graph(), {width}),
                                       {.update = update, .count = rows * width}, fill);
  return shaped_like(cells, {rows, width}, values);
}

Expr refitted_rows(Expr values, const Partition& partition, const Partition& wanted, Expr fill) {
  const Expr entries = scattered_in_rows(values, {partition}, wanted.lengths,
                                         {.update = Update::Replace, .count = wanted.total}, fill);
  return shaped_like(entries, {wanted.total}, values);
}

}  // namespace tfc
