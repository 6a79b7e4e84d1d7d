#pragma once

#include <map>

#include "triton/model.hpp"
#include "triton/request.hpp"

namespace tfc::triton {

/// The state of each sequence that is open on an instance. One at a time is in the context, and it
/// is copied out only when another's turn comes.
class Sequences {
 public:
  Sequences(const Model& model, Context& context)
      : limits_(model.sequences.value()), variables_(model.plan.state()), context_(&context) {}

  /// Gives the context the state of the step's sequence.
  void enter(const SequenceStep& step);
  void end(const std::string& id);

 private:
  using Clock = std::chrono::steady_clock;

  struct Sequence {
    /// For each variable.
    std::vector<std::vector<std::byte>> saved;
    Clock::time_point last_use;
  };

  void save_current();
  void restore(const Sequence& sequence);
  void forget_abandoned();

  SequenceLimits limits_;
  std::vector<PortInfo> variables_;
  Context* context_;
  std::map<std::string, Sequence> open_;
  /// The one that is in the context, if any.
  std::string current_;
};

}  // namespace tfc::triton
