// What is known of an edge at compile time: whether and when it has a value.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "compiler/build/control/branches.hpp"
#include "compiler/frontends/tensorflow/ops/datum.hpp"
#include "support/failure.hpp"

namespace tfc::tf {

/// Why a node could not be lowered.
class Fault : public Failure {
 public:
  explicit Fault(const Failure& failure, Int random_source = kNone, Int random_reader = kNone)
      : Failure(failure), random_source_(random_source), random_reader_(random_reader) {}

  /// The node that draws random values and the one that needs them, if that is why.
  Int random_source() const { return random_source_; }
  Int random_reader() const { return random_reader_; }

 private:
  Int random_source_;
  Int random_reader_;
};

enum class Fate : std::uint8_t {
  kLive,
  /// In a branch that is never taken.
  kDead,
  /// The value, or something that it needs, could not be lowered. That matters only if an output
  /// needs it.
  kFailed,
};

struct Flow {
  Fate fate = Fate::kLive;
  Conditions conditions;
  Datum value;
  /// Set if it has failed.
  std::shared_ptr<const Fault> fault;

  bool is_live() const { return fate == Fate::kLive; }
  /// Narrows the flow to the runs in which `other` has a value too.
  void meet(const Flow& other);
  /// The same flow with another value.
  Flow carrying(Datum other) const { return {fate, conditions, std::move(other), fault}; }
};

using Flows = std::vector<Flow>;

struct Outcome {
  /// What a control edge from the node carries, and what its results do unless they are listed.
  Flow control;
  Flows results;
};

/// Runs `action`, and gives a failed flow if it fails. Only the limits stop the whole import.
Flow attempt(const std::function<std::string()>& context, const std::function<void()>& action);

/// The scalar in a flow that must be one bool.
Expr predicate_in(const Flow& flow);

}  // namespace tfc::tf
