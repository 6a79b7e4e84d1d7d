// Pool(x),  Lrn(x)  →  the first result of the same op that also makes a gradient's workspace
//
// The importer gives each gradient a forward op of its own, so one without a forward op works too.

#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> share_workspace(Expr value) {
  std::optional<Op> with_workspace;
  if (const auto* pool = value.as<Pool>()) {
    Pool op = *pool;
    op.positions = true;
    with_workspace = op;
  }
  if (const auto* lrn = value.as<Lrn>()) {
    Lrn op = *lrn;
    op.norms = true;
    with_workspace = op;
  }
  if (!with_workspace) return std::nullopt;
  for (const NodeId reader : value.operand(0).value().readers) {
    if (reader == kNone) continue;
    const Node& other = value.graph().node(reader);
    if (other.op == *with_workspace && other.origin.guard == value.producer()->origin.guard)
      return Expr(value.graph(), other.outputs[0]);
  }
  return std::nullopt;
}

}  // namespace tfc
