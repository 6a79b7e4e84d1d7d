#include "triton/sequences.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"

namespace tfc::triton {

void Sequences::enter(const SequenceStep& step) {
  require(step.is_first || open_.contains(step.id),
          "sequence {} has been idle too long, and its state is gone; start it again", step.id);
  if (step.is_first) end(step.id);
  if (step.id != current_) save_current();
  if (step.is_first) {
    forget_abandoned();
    context_->reset_state();
  } else if (step.id != current_) {
    restore(open_.at(step.id));
  }
  current_ = step.id;
  open_[step.id].last_use = Clock::now();
}

void Sequences::end(const std::string& id) {
  open_.erase(id);
  if (id == current_) current_.clear();
}

void Sequences::save_current() {
  if (current_.empty()) return;
  auto& saved = open_.at(current_).saved;
  saved.resize(variables_.size());
  for (const auto& [variable, bytes] : std::views::zip(variables_, saved)) {
    bytes.resize(variable.count * element_bytes(variable.dtype));
    context_->read_state(variable.name, bytes.data(), variable.count, variable.dtype);
  }
}

void Sequences::restore(const Sequence& sequence) {
  for (const auto& [variable, bytes] : std::views::zip(variables_, sequence.saved))
    context_->write_state(variable.name, bytes.data(), variable.count, variable.dtype);
}

/// Triton does not say when a sequence times out or is cancelled. But if more are here than it
/// keeps open, some have, and those that have been idle beyond its limit are they.
void Sequences::forget_abandoned() {
  const auto last_use = [](const auto& each) { return each.second.last_use; };
  while (open_.size() >= limits_.count) {
    const auto oldest = std::ranges::min_element(open_, {}, last_use);
    if (Clock::now() - last_use(*oldest) <= limits_.idle_time) return;
    open_.erase(oldest);
  }
}

}  // namespace tfc::triton
