// The compiler's graph: core ops on values of static types.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "schema/ops.hpp"
#include "support/buffer.hpp"

namespace tfc {

using ValueId = Int;
using NodeId = Int;
inline constexpr Int kNone = -1;

/// A constant's elements, in row-major order.
using ConstantData = std::shared_ptr<const Buffer>;

struct Value {
  Type type;
  NodeId producer = kNone;
  ConstantData constant;
  /// One for each operand or guard that is this value, and kNone for each graph output.
  std::vector<NodeId> readers;
  /// The most ops, views aside, on a path from an input to here.
  Int depth = 0;
};

/// What a node takes from the place where it is made.
struct Origin {
  /// A bool scalar. The node runs only if it is true; otherwise its results hold anything.
  ValueId guard = kNone;
  /// The model's nodes that it stands for.
  std::vector<std::string> sources;

  void add_sources(const std::vector<std::string>& more);
};

struct Node {
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Origin origin;
  bool is_removed = false;
};

struct NamedValue {
  std::string name;
  ValueId value = kNone;
};

/// Ids stay valid, and references too. A node without results is kept for its effect.
class Graph {
 public:
  /// How far the graph had grown at some moment.
  struct Mark {
    Int values = 0;
    Int nodes = 0;
  };

  const Value& value(ValueId id) const { return values_[id]; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  Mark mark() const { return {.values = std::ssize(values_), .nodes = std::ssize(nodes_)}; }
  const std::vector<NamedValue>& inputs() const { return inputs_; }
  const std::vector<NamedValue>& outputs() const { return outputs_; }
  std::vector<Type> types(const std::vector<ValueId>& ids) const;

  /// The origin of the nodes that are added from now on.
  void set_origin(Origin origin) { origin_ = std::move(origin); }

  ValueId add_input(std::string name, const Type& type);
  void add_output(std::string name, ValueId value);
  ValueId add_constant(const Type& type, ConstantData data);
  /// The results of `op`: constants if its operands are, and those of an equal node if there is
  /// one.
  std::vector<ValueId> add(const Op& op, const std::vector<ValueId>& operands);

  /// Lets the readers of `old` read `replacement`, and removes what that leaves unread. Nodes made
  /// since `since` inherit the sources of the removed ones.
  void replace(ValueId old, ValueId replacement, Mark since);
  /// Removes what was made since `since` and is not read.
  void remove_unread(Mark since);

  /// The nodes in an order in which they can run. It is depth-first, so that values die early.
  std::vector<NodeId> ordered_nodes() const;

 private:
  ValueId add_value(Value value);
  std::vector<ValueId> fold(const Op& op, const std::vector<ValueId>& operands,
                            const std::vector<Type>& results);
  NodeId find_equal(const Op& op, const std::vector<ValueId>& operands) const;
  std::vector<NodeId> release(ValueId first);

  std::deque<Value> values_;
  std::deque<Node> nodes_;
  std::vector<NamedValue> inputs_;
  std::vector<NamedValue> outputs_;
  Origin origin_;
  /// Small constants by their content, so that equal nodes have equal operands.
  std::map<std::string, ValueId> small_constants_;
};

/// A node's operands, and its guard if it has one.
std::vector<ValueId> values_read_by(const Node& node);

}  // namespace tfc
