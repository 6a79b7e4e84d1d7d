// The states of the sequences that are open on one instance.
#pragma once

#include <map>

#include "triton/model.hpp"
#include "triton/poller.hpp"
#include "triton/request.hpp"

namespace tfc::triton {

/// The current sequence has its state in the context. Each other one has it in a handle, which is
/// swapped in for its turn.
class Sequences {
 public:
  /// One request's use of the context. While a turn lives, its sequence is the current one.
  class Turn {
   public:
    Turn(Sequences& sequences, SequencePosition position);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// Copies the state, so that `undo` can restore it.
    void save();
    /// Restores the state that `save` copied. With no copy, the sequence ends instead.
    void undo();
    /// Forgets the state when the turn is over.
    void end_sequence() { position_.is_last = true; }

   private:
    Sequences* sequences_;
    std::scoped_lock<std::mutex> lock_;
    SequencePosition position_;
    bool is_saved_ = false;
  };

  Sequences(const Model& model, Context& context);

 private:
  using Clock = std::chrono::steady_clock;

  struct Sequence {
    /// Empty for the current sequence.
    std::optional<State> state;
    Clock::time_point last_use;
    /// The value of `turns_` when the sequence was first found expired.
    std::optional<std::size_t> expired_at_turn;
  };

  void enter(const SequencePosition& position);
  void end(const std::string& id);
  /// Swaps `state` into the context. The current sequence, if there is one, takes the handle.
  void switch_to(State state);
  bool is_expired(const Sequence& sequence) const;
  void make_room();
  /// Returns whether any sequence is still open.
  bool forget_expired();

  SequenceLimits limits_;
  const Plan* plan_;
  Context* context_;
  /// Guards all that follows. A turn holds it.
  std::mutex mutex_;
  std::map<std::string, Sequence> open_;
  /// The id of the current sequence, or empty.
  std::string current_;
  /// Where turns save their state. The first that needs it makes it.
  std::optional<State> saved_;
  std::size_t turns_ = 0;
  Clock::time_point last_turn_;
  Poller poller_;
};

}  // namespace tfc::triton
