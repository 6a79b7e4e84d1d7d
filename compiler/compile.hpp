// From graphs to a plan.
#pragma once

#include "compiler/contract/options.hpp"
#include "compiler/contract/precision_report.hpp"
#include "compiler/ir/graph.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

struct NamedGraph {
  std::string name;
  Graph graph;
  /// They matter only to a reduced precision.
  Samples samples;
};

struct CompiledPlan {
  StoredPlan plan;
  Buffer weights;
  /// One for each entry, if the precision is reduced.
  std::vector<PrecisionReport> reports;

  /// Replaces the file whole, or not at all.
  void write(const std::string& path) const;
};

/// Those that `CompileOptions::after_pass` is told, in their order.
std::vector<std::string> pass_names();

/// A plan with an entry for each graph. The same graphs, options and CPU give the same bytes,
/// unless the options ask for tuning.
CompiledPlan compile(std::vector<NamedGraph> graphs, const CompileOptions& options);

}  // namespace tfc
