// A graph's functions.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "compiler/graph_def.pb.h"

namespace tfc::tf {

struct Call {
  CallKind kind = CallKind::kPlain;
  /// The callee; then and else; the branches; or the condition and the body.
  std::vector<std::string> functions;
  /// For each of them, where the values of its attributes are.
  std::vector<const google::protobuf::RepeatedPtrField<proto::NodeDef::Attribute>*> attributes;
  /// Whether the function is the node's op, as TensorFlow 1 calls a Defun.
  bool is_direct = false;
};

class Library {
 public:
  explicit Library(const proto::FunctionDefLibrary& stored);

  /// Null if there is none of that name.
  const proto::FunctionDef* find(const std::string& name) const;
  /// Nothing if the node runs no function.
  std::optional<Call> call_of(const proto::NodeDef& node) const;
  /// About how many nodes inlining the call adds. It fails on a function that is missing, recursive
  /// or nested too deeply.
  Int expansion_of(const Call& call) { return measure(call, 0).nodes; }
  /// Whether the node reads a variable, a table or a file, or runs functions that do, and has no
  /// effect. It is false for a call that cannot be inlined.
  bool only_reads(const proto::NodeDef& node);

 private:
  struct Expansion {
    Int nodes = 0;
    Int depth = 0;
    bool has_effects = false;
    /// Empty if it can be inlined.
    std::string fault;
  };

  Expansion measure(const Call& call, Int depth);
  Expansion measure(const std::string& name, Int depth);

  std::map<std::string, const proto::FunctionDef*> functions_;
  std::map<std::string, Expansion> expansions_;
};

}  // namespace tfc::tf
