#include "runtime/run/state.hpp"

#include <algorithm>
#include <ranges>

namespace tfc {

State::State(std::shared_ptr<const LoadedPlan> plan) : plan_(std::move(plan)) {
  for (const auto& port : plan_->contents().plan.state)
    variables_.emplace_back(type_of(*port).bytes());
  reset();
}

void State::reset() {
  const PlanContents& contents = plan_->contents();
  for (const auto& [port, variable] : std::views::zip(contents.plan.state, variables_)) {
    std::ranges::copy(contents.weights.subspan(port->initial, variable.size()), variable.data());
  }
}

}  // namespace tfc
