// The passes that follow the pipeline's: they turn each graph into steps, and those into an entry.
#pragma once

#include "compiler/contract/compiled_plan.hpp"
#include "compiler/emit/weights.hpp"

namespace tfc {

class PlanWriter {
 public:
  explicit PlanWriter(const CompileOptions& options) : options_(&options) {
    compiled_.plan.compiler_version = TFC_VERSION;
  }

  /// Lets weights be stored in the 16-bit dtypes that the model itself has.
  void note_dtypes(const Graph& model);
  Entry& add(const std::string& name, const Graph& graph);
  CompiledPlan finish();

 private:
  const CompileOptions* options_;
  CompiledPlan compiled_;
  WeightPool weights_;
};

}  // namespace tfc
