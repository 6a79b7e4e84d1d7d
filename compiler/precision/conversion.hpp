// Builds a graph anew with some of its products and tensors in reduced precision.
#pragma once

#include "compiler/precision/ranges.hpp"
#include "compiler/precision/selection.hpp"

namespace tfc {

/// For int8, of each stored tensor and each input of a layer.
using Calibrations = std::map<ValueId, Calibration>;

struct Conversion {
  Graph graph;
  /// The original's products that had bytes and weights on a grid already. For int8 they run in
  /// integers even if they are not selected.
  std::set<NodeId> exact_layers;
};

Conversion converted(const Graph& graph, const Selection& selection,
                     const Calibrations& calibrations, const CompileOptions& options);

/// The same with one more input, of a bool for each layer and then for each stored tensor. Only
/// those whose bools are true are reduced.
Graph switchable(const Graph& graph, const Selection& selection, const Calibrations& calibrations,
                 const CompileOptions& options);

}  // namespace tfc
