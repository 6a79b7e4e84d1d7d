#include "compiler/build/layers/segments.hpp"

#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc {

Expr start_of(Expr data, Update update, Expr (*limit)(Expr, bool)) {
  return update == Update::Max || update == Update::Min
             ? limit(data, update == Update::Min)
             : filled(data, {}, update == Update::Multiply ? 1 : 0);
}

Expr combine_segments(Expr data, Expr ids, Dim count, Update update, Expr (*limit)(Expr, bool)) {
  const Dims row = dims_of(data, ids.rank());
  return scatter(broadcast_to(start_of(data, update, limit), joined({count}, row)), 1, ids,
                 conformed(data, joined(ids.shape(), row), "its data do not fit its segment ids"),
                 {.update = update, .skips_negative = true});
}

}  // namespace tfc
