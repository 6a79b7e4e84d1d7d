// A TensorArray is changed in place, so a flow that has been written through stands for all that
// has been written since.
#pragma once

#include <map>
#include <tuple>

#include "compiler/frontends/tensorflow/ops/datum.hpp"

namespace tfc::tf {

class ArrayWrites {
 public:
  explicit ArrayWrites(const Graph& graph) : graph_(&graph) {}

  /// `array` with all the writes that have followed it, where the graph's origin runs.
  List latest(List array) const;
  void record(const List& before, const List& after);
  void forget(Int array);

 private:
  const Graph* graph_;
  /// By an array, its items before a write, and that write's guard.
  std::map<std::tuple<Int, ValueId, ValueId>, List> writes_;
};

}  // namespace tfc::tf
