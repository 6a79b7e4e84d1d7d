// What has been learnt in one graph of the sizes that the data decide.
#pragma once

#include <map>
#include <optional>

#include "compiler/build/scope/bounds.hpp"
#include "compiler/ir/expr.hpp"
#include "schema/sizes/range_search.hpp"

namespace tfc {

class SizeFacts {
 public:
  SizeFacts(const Graph& graph, BoundsInUse& bounds, bool takes_any_size)
      : graph_(&graph), bounds_(&bounds), takes_any_size_(takes_any_size) {}

  BoundsInUse& bounds() const { return *bounds_; }
  /// False in a loop that can still be unrolled, which may make its sizes known.
  bool takes_any_size() const { return takes_any_size_; }

  /// The size that has been measured from `x` wherever the graph's origin runs.
  std::optional<Dim> measured(Expr x) const;
  void remember(Expr x, Dim size) { measured_[{x.id(), graph_->origin().guard}] = size; }
  /// The value from which `symbol` has been measured.
  std::optional<ValueId> source_of(Dim symbol) const;
  /// Whether the size has a value only within this graph.
  bool owns(Dim size) const;

  /// What `x` can be, where its ops do not show that, as for a loop's counter.
  std::optional<ValueRange> given_range(Expr x) const;
  void give_range(Expr x, ValueRange range) { ranges_[x.id()] = range; }
  /// A size that the integer `x` never exceeds, if one has been given.
  std::optional<Dim> given_limit(ValueId x) const;
  void give_limit(Expr x, Dim most) { limits_[x.id()] = most; }
  /// A range of `x` that is usual, but not certain.
  std::optional<ValueRange> likely_range(Expr x) const;
  void suggest_range(Expr x, ValueRange range) { likely_ranges_[x.id()] = range; }

  /// Notes that a check under the graph's origin has shown `count` to equal the plainer `before`.
  void note_equal(Dim count, Dim before) {
    equalities_.push_back({count, before, graph_->origin().guard});
  }
  /// A size that equals `size` wherever the graph's origin runs, and is plainer if it can be.
  Dim plainest(Dim size) const;

 private:
  struct Equality {
    Dim size;
    Dim plainer;
    ValueId guard;
  };

  const Graph* graph_;
  BoundsInUse* bounds_;
  bool takes_any_size_;
  /// By a value and the guard under which it was measured.
  std::map<std::pair<ValueId, ValueId>, Dim> measured_;
  std::map<ValueId, ValueRange> ranges_;
  std::map<ValueId, ValueRange> likely_ranges_;
  std::map<ValueId, Dim> limits_;
  std::vector<Equality> equalities_;
};

}  // namespace tfc
