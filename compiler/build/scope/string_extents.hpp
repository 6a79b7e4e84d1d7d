// How many bytes the strings of a graph may have. That bounds their tokens, and sizes the heap.
#pragma once

#include <map>

#include "compiler/build/scope/captures.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// They are doubles, since bounds multiply.
struct StringExtent {
  double longest = 0;
  /// Of all the tensor's strings together.
  double total = 0;
};

class StringExtents {
 public:
  /// `outer` is null for an entry's graph.
  StringExtents(Graph& graph, const Captures& captures, StringExtents* outer)
      : graph_(&graph), captures_(&captures), outer_(outer) {}

  /// No run exceeds it, except with a string that has grown in a loop.
  StringExtent of(Expr strings);
  /// Of an entry: the room that a run needs for the strings which it is given or makes.
  Int heap_bytes();

 private:
  StringExtent of_input(Expr x) const;
  StringExtent of_result(Expr x) const;
  StringExtent of_moved(Expr x) const;
  StringExtent of_mapped(Expr x) const;
  StringExtent of_n_grams(Expr x) const;
  /// Of a value that `of` has passed.
  StringExtent known(Expr x) const { return extents_.at(x.id()); }

  Graph* graph_;
  const Captures* captures_;
  StringExtents* outer_;
  std::map<ValueId, StringExtent> extents_;
  /// The first value that it has not looked at.
  ValueId next_ = 0;
};

}  // namespace tfc
