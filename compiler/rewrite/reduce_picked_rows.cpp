// SegmentReduce(Gather(table, ids))  →  SegmentReduce(table, ids)
//
// An embedding bag then stores no row for each id, for which the arena would need room at the
// greatest number of ids.

#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> reduce_picked_rows(Expr x) {
  const auto* reduce = x.as<SegmentReduce>();
  if (reduce == nullptr || x.operands().size() != 3) return std::nullopt;
  const Expr rows = x.operand(0);
  const auto* gather = rows.as<Gather>();
  if (gather == nullptr || gather->axis != 0 || rows.operand(1).rank() != 1 ||
      !rows.has_one_reader())
    return std::nullopt;
  return make(*reduce,
              {rows.operand(0), x.operand(1), x.operand(2), cast(rows.operand(1), DType::I64)});
}

}  // namespace tfc
