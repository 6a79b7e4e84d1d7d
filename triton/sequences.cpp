// Triton ends a sequence that is idle or cancelled without telling the back end. Time alone does
// not show that it has: the next request may have reached Triton in time, and be waiting in its
// queue. So a sequence that has been idle too long is only "expired" here, and its state is
// forgotten once no request for it can be waiting.

#include "triton/sequences.hpp"

#include <algorithm>
#include <utility>

#include "support/failure.hpp"

namespace tfc::triton {
namespace {

constexpr std::chrono::milliseconds kExpiryPeriod{250};
/// A generous bound on the time that Triton takes to pass a ready request to an idle instance.
constexpr std::chrono::seconds kHandoverTime{1};

}  // namespace

Sequences::Turn::Turn(Sequences& sequences, SequencePosition position)
    : sequences_(&sequences), lock_(sequences.mutex_), position_(std::move(position)) {
  sequences.poller_.start();
  sequences.enter(position_);
}

Sequences::Turn::~Turn() {
  ++sequences_->turns_;
  sequences_->last_turn_ = Clock::now();
  if (position_.is_last) {
    sequences_->end(position_.id);
    return;
  }
  Sequence& sequence = sequences_->open_.find(position_.id)->second;
  sequence.last_use = sequences_->last_turn_;
  sequence.expired_at_turn.reset();
}

void Sequences::Turn::save() {
  std::optional<State>& saved = sequences_->saved_;
  if (!saved) saved.emplace(*sequences_->plan_);
  sequences_->context_->save_state(*saved);
  is_saved_ = true;
}

void Sequences::Turn::undo() {
  if (std::exchange(is_saved_, false)) {
    sequences_->context_->swap_state(*sequences_->saved_);
  } else {
    end_sequence();
  }
}

Sequences::Sequences(const Model& model, Context& context)
    : limits_(model.sequences.value()),
      plan_(&model.plan),
      context_(&context),
      poller_(kExpiryPeriod, [this] { return forget_expired(); }) {}

void Sequences::enter(const SequencePosition& position) {
  require(position.is_first || open_.contains(position.id),
          "the state of sequence {} is gone, because it was idle too long, or a request was "
          "cancelled or lost its answer; start it again",
          position.id);
  if (position.is_first) end(position.id);
  if (position.id == current_) return;
  if (position.is_first) {
    make_room();
    if (current_.empty()) {
      context_->reset_state();
    } else {
      switch_to(State(*plan_));
    }
    open_.try_emplace(position.id);
  } else {
    switch_to(*std::exchange(open_.at(position.id).state, std::nullopt));
  }
  current_ = position.id;
}

void Sequences::end(const std::string& id) {
  if (id == current_) current_.clear();
  open_.erase(id);
}

void Sequences::switch_to(State state) {
  context_->swap_state(state);
  if (!current_.empty()) open_.at(current_).state = std::move(state);
  current_.clear();
}

bool Sequences::is_expired(const Sequence& sequence) const {
  return Clock::now() - sequence.last_use > limits_.idle_time;
}

/// Triton starts a sequence only in a free slot. So if every slot is taken here, Triton has already
/// ended the sequence that was idle longest.
void Sequences::make_room() {
  const auto last_use = [](const auto& each) { return each.second.last_use; };
  while (open_.size() >= limits_.count) {
    const auto oldest = std::ranges::min_element(open_, {}, last_use);
    if (!is_expired(oldest->second)) return;
    end(std::string(oldest->first));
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
