// The passes that follow the pipeline's: they turn each graph into steps, and those into an entry.
#pragma once

#include "compiler/contract/compiled_plan.hpp"
#include "compiler/emit/weights.hpp"

namespace tfc {

class PlanWriter {
 public:
  /// Lets float32 weights be stored in these dtypes, where that loses nothing.
  void store_narrow(const std::set<DType>& dtypes) { weights_.store_narrow(dtypes); }
  /// The best variant comes first, and has the weights packed as it wants them.
  void begin_variant(const CompileOptions& options);
  /// The same for a run on one thread, after all others. It is kept only if it has other kernels
  /// than the variant for any count.
  void begin_variant_for_one_thread(CompileOptions options);
  /// The most threads that a step of the first variant gains by.
  Int most_threads() const;
  /// Adds an entry to the latest variant.
  Entry& add(const std::string& name, const Graph& graph);
  CompiledPlan finish();

 private:
  struct Variant {
    CompileOptions options;
    StoredPlan plan;
    bool is_for_one_thread = false;
  };

  std::vector<Variant> variants_;
  WeightPool weights_;
};

}  // namespace tfc
