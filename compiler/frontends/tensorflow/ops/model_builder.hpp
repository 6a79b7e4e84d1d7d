// Adds nodes to a model within the limits, and spells calls of branches and loops as Switch, Merge
// and frames.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tf {

/// What a call gives: its results, and a node that runs once its side effects are done.
struct Inlined {
  std::vector<TensorRef> results;
  Int done = kNone;
};

/// Adds a copy of a call's function number `which`, whose nodes run only after `start`.
using Inliner = std::function<Inlined(Int which, const std::string& name,
                                      const std::vector<TensorRef>& arguments, Int start)>;

class ModelBuilder {
 public:
  Model& model() { return model_; }
  const Model& model() const { return model_; }

  Int add(NodeDef node);
  TensorRef add(std::string name, const char* op, std::vector<TensorRef> inputs,
                Ints controls = {});
  /// For what else takes memory in each copy of a function, as names do.
  void count_name_bytes(Int bytes);

  /// The first input of `node` chooses among `count` functions, and its others are their arguments.
  Inlined add_branches(const NodeDef& node, CallKind kind, Int count, Int start,
                       const Inliner& inliner);
  /// Function 0 is the condition, and function 1 the body. `node` must have an input.
  Inlined add_loop(const NodeDef& node, Int start, const Inliner& inliner);

 private:
  TensorRef integer(std::string name, Int value);

  Model model_;
  Int name_bytes_ = 0;
};

}  // namespace tfc::tf
