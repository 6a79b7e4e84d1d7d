// Lowers a model's nodes in order, and keeps what has become of each.
#pragma once

#include <map>

#include "compiler/frontends/tensorflow/analysis/frames.hpp"
#include "compiler/frontends/tensorflow/control/flow.hpp"
#include "compiler/frontends/tensorflow/ops/datum_scope.hpp"

namespace tfc::tf {

class Lowerer {
 public:
  /// `given` has the flows of the tensors at which the graph is cut.
  Lowerer(const Dependencies& dependencies, const Frames& frames, DatumScope& scope,
          std::map<TensorRef, Flow> given);

  const Model& model() const { return dependencies_->model(); }
  DatumScope& scope() const { return *scope_; }

  void lower(const std::vector<FrameMember>& members);
  void lower_node(Int number);
  /// Runs `action` with a loop's body as the scope.
  void inside(DatumScope& body, const std::function<void()>& action);
  /// Gives a node a result without lowering it.
  void set(Int node, const Flow& flow);

  /// The tensor's flow, as the current scope sees it.
  Flow flow_of(TensorRef tensor) const;
  /// Whether the node has failed, or was not reached because of a failure.
  bool has_failed(Int node) const { return records_[node].outcome.control.fate == Fate::kFailed; }
  /// Null for a node that is live, or was never lowered.
  std::shared_ptr<const Fault> fault_of(Int node) const {
    return records_[node].outcome.control.fault;
  }
  /// The first result of a live node outside all loops, if it is a tensor that every run has.
  std::optional<Expr> unconditional_result(Int node) const;
  /// The fault of `reader`, which needs the random values that `source` draws.
  Fault random_fault(Int source, Int reader) const;

 private:
  struct Record {
    Outcome outcome{.control = {.fate = Fate::kFailed}};
    /// How many loops lie around the scope in which the node was lowered.
    Int depth = -1;
  };

  Flow seen_here(Flow flow, Int depth) const;
  Outcome outcome_of(Int number);
  Data results_of(Int number, Data inputs);

  const Dependencies* dependencies_;
  const Frames* frames_;
  DatumScope* scope_;
  std::map<TensorRef, Flow> given_;
  std::vector<Record> records_;
  Int depth_ = 0;
  Int lowered_ = 0;
};

}  // namespace tfc::tf
