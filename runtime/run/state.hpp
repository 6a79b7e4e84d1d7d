// The variables that a model assigns, which last from one run to the next.
#pragma once

#include "runtime/load/loaded_plan.hpp"

namespace tfc {

class State {
 public:
  /// The variables start with their initial values.
  explicit State(std::shared_ptr<const LoadedPlan> plan);

  const std::shared_ptr<const LoadedPlan>& plan() const { return plan_; }
  std::span<std::byte> variable(Int index) const { return variables_[index].bytes(); }
  void reset();

 private:
  std::shared_ptr<const LoadedPlan> plan_;
  std::vector<Buffer> variables_;
};

}  // namespace tfc
