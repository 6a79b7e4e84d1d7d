#include "compiler/build/ragged/padded_sums.hpp"

#include <algorithm>
#include <map>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/ragged/rows.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// A tensor [rows, width, ...], as its real entries [total, ...] and the constant [1, ...] that
/// pads them.
struct Unpadded {
  Expr entries;
  Expr padding;
};

class Unpadder {
 public:
  Unpadder(Scope& scope, Dims leading) : scope_(&scope), leading_(std::move(leading)) {}

  std::optional<Unpadded> of(Expr x, Int depth = 0) {
    constexpr Int kDeepest = 32;
    if (depth == kDeepest || x.producer() == nullptr || dims_of(x, 0, 2) != leading_ ||
        dims_of(x, 2).varies())
      return std::nullopt;
    if (const auto known = known_.find(x.id()); known != known_.end()) return known->second;
    return known_[x.id()] = computed(x, depth + 1);
  }
  /// Set once `of` has given anything.
  const Partition& partition() const { return partition_.value(); }

 private:
  std::optional<Unpadded> computed(Expr x, Int depth) {
    if (x.as<Reshape>() != nullptr && x.operand(0).as<SegmentScatter>() != nullptr)
      return of_source(x);
    if (x.as<Elementwise>() != nullptr) return of_elementwise(x, depth);
    const auto* gather = x.as<Gather>();
    const bool looks_up = gather != nullptr && gather->axis == 0 && x.operand(0).is_constant();
    const std::optional<Unpadded> given = of(x.operand(looks_up ? 1 : 0), depth);
    if (!given) return std::nullopt;
    const auto on_both = [&](const auto& change) {
      return Unpadded{change(given->entries), change(given->padding)};
    };
    const auto shape_for = [&](Expr part) { return joined({part.shape()[0]}, dims_of(x, 2)); };
    if (looks_up) return on_both([&](Expr ids) { return make(*gather, {x.operand(0), ids}); });
    if (x.as<Reshape>() != nullptr)
      return on_both([&](Expr part) { return reshape(part, shape_for(part)); });
    if (x.as<Slice>() != nullptr && x == broadcast_to_own_shape(x))
      return on_both([&](Expr part) { return broadcast_to(part, shape_for(part)); });
    return std::nullopt;
  }

  /// What `x` would be if it were a broadcast of its operand.
  static std::optional<Expr> broadcast_to_own_shape(Expr x) {
    for (Int dim = 0; dim < x.rank(); ++dim) {
      const Dim extent = x.operand(0).shape()[dim];
      if (!extent.is(1) && extent != x.shape()[dim]) return std::nullopt;
    }
    return broadcast_to(x.operand(0), x.shape());
  }

  std::optional<Unpadded> of_source(Expr x) {
    constexpr Int kFill = 3;
    const Expr cells = x.operand(0);
    const auto& paddings = scope_->ragged().paddings;
    const auto known = paddings.find(cells.id());
    if (known == paddings.end() || !cells.operand(kFill).is_constant() ||
        known->second.rows() != leading_[0] || cells.shape()[0] != leading_[0] * leading_[1] ||
        (partition_ && partition_->lengths != known->second.lengths) ||
        (columns_ && *columns_ != columns_in(cells)))
      return std::nullopt;
    partition_ = known->second;
    columns_ = columns_in(cells);
    const Dims entry = dims_of(x, 2);
    return Unpadded{
        reshape(cells.operand(0), joined({partition_->total}, entry)),
        reshape(broadcast_to(cells.operand(kFill), {product(entry)}), joined({1}, entry))};
  }

  /// kNone if the rows are filled from the left.
  static ValueId columns_in(Expr cells) {
    constexpr std::size_t kColumns = 4;
    const ValueIds& operands = cells.producer()->inputs;
    return operands.size() > kColumns ? operands[kColumns] : kNone;
  }

  std::optional<Unpadded> of_elementwise(Expr x, Int depth) {
    Exprs entries;
    Exprs paddings;
    for (const Expr operand : x.operands()) {
      std::optional<Unpadded> own = of(operand, depth);
      if (operand.is_constant() && dims_of(operand, 0, 2).are_all(1))
        own = {without_dims(operand, {0}), without_dims(operand, {0})};
      if (!own) return std::nullopt;
      entries.push_back(own->entries);
      paddings.push_back(own->padding);
    }
    return Unpadded{make(x.producer()->op, entries), make(x.producer()->op, paddings)};
  }

  Scope* scope_;
  Dims leading_;
  std::optional<Partition> partition_;
  std::optional<ValueId> columns_;
  std::map<ValueId, std::optional<Unpadded>> known_;
};

bool is_all_zeros(Expr x) {
  return x.is_constant() &&
         std::ranges::all_of(x.doubles(), [](double value) { return value == 0; });
}

std::optional<Expr> sum_of_entries(Scope& scope, Expr x) {
  Unpadder unpadder(scope, dims_of(x, 0, 2));
  try {
    const std::optional<Unpadded> parts = unpadder.of(x);
    if (!parts || !is_all_zeros(parts->padding)) return std::nullopt;
    const Expr sums =
        reduced_rows(parts->entries, unpadder.partition(), Update::Add, filled(x, {}, 0));
    return reshape(sums, joined({x.shape()[0], 1}, dims_of(x, 2)));
  } catch (const Failure& failure) {
    // An op that fails on the padding must fail only the runs that have any.
    if (failure.cause() != Cause::kBadData) throw;
    return std::nullopt;
  }
}

}  // namespace

Expr sum_without_padding(Scope& scope, Expr x, const Ints& axes) {
  const bool may_be_padded = !scope.ragged().paddings.empty() && std::ranges::contains(axes, 1) &&
                             x.shape()[1].varies() && can_update_rows(x.dtype());
  const std::optional<Expr> sums = may_be_padded ? sum_of_entries(scope, x) : std::nullopt;
  return reduce(sums.value_or(x), Reduction::Sum, axes);
}

}  // namespace tfc
