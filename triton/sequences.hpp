#pragma once

#include <map>

#include "triton/model.hpp"
#include "triton/poller.hpp"
#include "triton/request.hpp"
#include "triton/saved_state.hpp"

namespace tfc::triton {

/// The state of each sequence that is open on an instance. One at a time is in the context, and it
/// is copied out only when another's turn comes.
class Sequences {
 public:
  /// One request's use of the context, which has the state of its sequence meanwhile.
  class Turn {
   public:
    Turn(Sequences& sequences, SequenceStep step);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// Copies the state, for `undo`.
    void save();
    /// Takes back a run. If the state was not saved, the sequence ends instead.
    void undo();
    /// Forgets the state when the turn is over.
    void end_sequence() { step_.is_last = true; }

   private:
    Sequences* sequences_;
    std::scoped_lock<std::mutex> lock_;
    SequenceStep step_;
    bool is_saved_ = false;
  };

  Sequences(const Model& model, Context& context);

 private:
  using Clock = std::chrono::steady_clock;

  struct Sequence {
    std::optional<SavedState> saved;
    Clock::time_point last_use;
    /// The count of turns when it was first found to have been idle too long.
    std::optional<std::size_t> expired_at_turn;
  };

  void enter(const SequenceStep& step);
  void end(const std::string& id);
  void save_current();
  bool is_expired(const Sequence& sequence) const;
  void make_room();
  /// Gives whether any sequence is still open.
  bool forget_expired();

  SequenceLimits limits_;
  std::vector<PortInfo> variables_;
  Context* context_;
  /// Guards all that follows. A turn holds it.
  std::mutex mutex_;
  std::map<std::string, Sequence> open_;
  /// The one that is in the context, if any.
  std::string current_;
  std::size_t turns_ = 0;
  Clock::time_point last_turn_;
  Poller poller_;
};

}  // namespace tfc::triton
