// Triton ends a sequence that is idle or cancelled without telling the back end. Time alone does
// not show that it has: the next request may have reached Triton in time, and be waiting in its
// queue. So a sequence that has been idle too long is only "expired" here, and its state is
// forgotten once no request for it can be waiting.

#include "triton/sequences.hpp"

#include <algorithm>
#include <ranges>

#include "support/failure.hpp"

namespace tfc::triton {
namespace {

constexpr std::chrono::milliseconds kExpiryPeriod{250};
/// Far more than Triton takes to hand a request that is due to an instance that is free.
constexpr std::chrono::seconds kHandoverTime{1};

}  // namespace

Sequences::Turn::Turn(Sequences& sequences, SequenceStep step)
    : sequences_(&sequences), lock_(sequences.mutex_), step_(std::move(step)) {
  sequences.poller_.start();
  sequences.enter(step_);
}

Sequences::Turn::~Turn() {
  ++sequences_->turns_;
  sequences_->last_turn_ = Clock::now();
  if (step_.is_last) {
    sequences_->end(step_.id);
    return;
  }
  Sequence& sequence = sequences_->open_.find(step_.id)->second;
  sequence.last_use = sequences_->last_turn_;
  sequence.expired_at_turn.reset();
}

void Sequences::Turn::save() {
  sequences_->save_current();
  is_saved_ = true;
}

void Sequences::Turn::undo() {
  if (!is_saved_) return end_sequence();
  sequences_->open_.at(step_.id).saved->copy_to(*sequences_->context_);
}

Sequences::Sequences(const Model& model, Context& context)
    : limits_(model.sequences.value()),
      variables_(model.plan.state()),
      context_(&context),
      poller_(kExpiryPeriod, [this] { return forget_expired(); }) {}

void Sequences::enter(const SequenceStep& step) {
  require(step.is_first || open_.contains(step.id),
          "the state of sequence {} is gone, because it was idle too long, or a request was "
          "cancelled or lost its answer; start it again",
          step.id);
  if (step.is_first) end(step.id);
  if (step.id == current_) return;
  save_current();
  current_.clear();
  if (step.is_first) {
    make_room();
    context_->reset_state();
    open_.try_emplace(step.id);
  } else {
    open_.at(step.id).saved->copy_to(*context_);
  }
  current_ = step.id;
}

void Sequences::end(const std::string& id) {
  if (id == current_) current_.clear();
  open_.erase(id);
}

void Sequences::save_current() {
  if (current_.empty()) return;
  std::optional<SavedState>& saved = open_.at(current_).saved;
  if (!saved) saved.emplace(variables_);
  saved->copy_from(*context_);
}

bool Sequences::is_expired(const Sequence& sequence) const {
  return Clock::now() - sequence.last_use > limits_.idle_time;
}

/// Triton starts a sequence only in a free slot, so if all seem taken, it has ended the oldest.
void Sequences::make_room() {
  const auto last_use = [](const auto& each) { return each.second.last_use; };
  while (open_.size() >= limits_.count) {
    const auto oldest = std::ranges::min_element(open_, {}, last_use);
    if (!is_expired(oldest->second)) return;
    open_.erase(oldest);
  }
}

bool Sequences::forget_expired() {
  const std::scoped_lock lock(mutex_);
  const auto now = Clock::now();
  for (auto each = open_.begin(); each != open_.end();) {
    auto& [id, sequence] = *each++;
    if (!is_expired(sequence)) continue;
    if (!sequence.expired_at_turn) sequence.expired_at_turn = turns_;
    // The slots take turns, so a waiting request lets at most two rounds of the others go first.
    const bool has_missed_its_turn = turns_ - *sequence.expired_at_turn > 2 * limits_.count;
    // An instance that is free gets a waiting request as soon as the batcher's delay is over.
    const auto free_since = std::max(last_turn_, sequence.last_use + limits_.idle_time);
    const bool is_queue_empty = now - free_since > limits_.queue_delay + kHandoverTime;
    if (has_missed_its_turn || is_queue_empty) end(std::string(id));
  }
  return !open_.empty();
}

}  // namespace tfc::triton
