#include "runtime/run/state.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"

namespace tfc {

State::State(std::shared_ptr<const LoadedPlan> plan) : plan_(std::move(plan)) {
  Int end = 0;
  for (const auto& port : plan_->contents().plan.state) {
    const Int bytes = type_of(*port).bytes();
    variables_.push_back({.begin = end, .end = end + bytes});
    // Even an empty variable has an address of its own.
    end += round_up(std::max<Int>(bytes, 1), kAlignment);
  }
  memory_ = AnonymousPages(end);
  // Only advice, so its failure changes nothing.
  constexpr Int kHugePageBytes = Int{2} << 20;
  if (end >= kHugePageBytes) madvise(memory_.data(), memory_.size(), MADV_HUGEPAGE);
  reset();
}

void State::reset() {
  const PlanContents& contents = plan_->contents();
  for (const auto& [port, bytes] : std::views::zip(contents.plan.state, variables_)) {
    std::byte* const variable = memory_.data() + bytes.begin;
    if (port->initial == kStartsAsZeros) {
      std::fill_n(variable, bytes.size(), std::byte{0});
    } else {
      std::ranges::copy(contents.weights.subspan(port->initial, bytes.size()), variable);
    }
  }
}

void State::check_plan_of(const State& other) const {
  require(other.plan_ == plan_,
          "the state belongs to another plan; create it from the context's plan");
}

void State::exchange(State& other) {
  check_plan_of(other);
  std::swap(memory_, other.memory_);
}

void State::copy_from(const State& other) {
  check_plan_of(other);
  std::ranges::copy(other.memory_.bytes(), memory_.data());
}

}  // namespace tfc
