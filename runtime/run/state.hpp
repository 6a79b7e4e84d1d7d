// The variables that a model assigns, which last from one run to the next.
#pragma once

#include "runtime/load/loaded_plan.hpp"
#include "support/platform/anonymous_pages.hpp"

namespace tfc {

class State {
 public:
  /// The variables start with their initial values.
  explicit State(std::shared_ptr<const LoadedPlan> plan);

  const std::shared_ptr<const LoadedPlan>& plan() const { return plan_; }
  /// Where all variables lie. Only `exchange` changes it.
  const std::byte* address() const { return memory_.data(); }
  std::span<std::byte> variable(Int index) const {
    return memory_.bytes().subspan(variables_[index].begin, variables_[index].size());
  }

  void reset();
  /// These two fail for a state of another plan. The first takes constant time.
  void exchange(State& other);
  void copy_from(const State& other);

 private:
  void check_plan_of(const State& other) const;

  std::shared_ptr<const LoadedPlan> plan_;
  /// The bytes of each variable within the memory.
  std::vector<Interval> variables_;
  /// A server ends many states, and their memory must go back to the system.
  AnonymousPages memory_;
};

}  // namespace tfc
