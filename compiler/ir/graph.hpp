// The compiler's graph: core ops on values whose ranks are fixed and whose extents have bounds.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include <functional>
#include <unordered_map>
#include "schema/ops.hpp"
#include "support/buffer.hpp"

namespace tfc {

using ValueId = Int;
using NodeId = Int;
using ValueIds = Vector<ValueId>;
using NodeIds = Vector<NodeId>;
inline constexpr Int kNone = -1;

/// A constant's elements, in row-major order. For strings, see string_constants.hpp.
using ConstantData = std::shared_ptr<const Buffer>;

/// The bytes of `data` that make up a constant of this type.
inline std::span<const std::byte> content_of(const Type& type, const Buffer& data) {
  return type.dtype == DType::String ? data.bytes() : data.bytes().first(type.bytes());
}

/// How large an entry's strings may be.
struct StringLimits {
  /// The most bytes in one string of each input, by its name.
  std::map<std::string, Int> of_inputs;
  /// The same for any other input.
  Int usual = 4096;
  /// See `heap_bytes` in schema/plan.fbs.
  Int heap_bytes = 0;

  /// What is taken where nothing else tells, as for a string that a loop carries.
  Int greatest() const {
    Int most = usual;
    for (const auto& [name, bytes] : of_inputs) most = std::max(most, bytes);
    return most;
  }
};

/// Whether there are elements, and all have the same bits.
bool is_uniform(const Type& type, const Buffer& data);

struct Value {
  SymbolicType type;
  NodeId producer = kNone;
  ConstantData constant;
  /// One for each operand or guard that is this value, and kNone for each graph output.
  NodeIds readers;
  /// The most ops, views aside, on a path from an input to here.
  Int depth = 0;

  /// Of a constant whose dtype is stored as `T`.
  template <class T>
  std::span<const T> elements() const {
    return constant->as<T>().first(type.count().fixed());
  }
  /// Of a constant.
  std::span<const std::byte> bytes() const { return content_of(type.fixed(), *constant); }
};

/// What a node takes from the place where it is made.
struct Origin {
  /// A bool scalar. The node runs only if it is true; otherwise its results hold anything.
  ValueId guard = kNone;
  /// The model's nodes that it stands for.
  std::vector<std::string> sources;

  void add_sources(const std::vector<std::string>& more);
};

class Graph;

struct Node {
  Op op;
  ValueIds inputs;
  ValueIds outputs;
  Origin origin;
  /// Of a Repeat. Its inputs are the node's operands, and its outputs the next carried values.
  std::shared_ptr<const Graph> body;
  /// Whether the node must run even if nothing reads it, because it checks or measures something.
  bool has_effect = false;
  bool is_removed = false;
};

struct NamedValue {
  std::string name;
  ValueId value = kNone;
  /// Set for a state variable, which is an input and, if the graph assigns it, an output.
  ConstantData initial;

  bool is_state() const { return initial != nullptr; }
};

/// Ids stay valid, and references too.
class Graph {
 public:
  /// How far the graph had grown at some moment.
  struct Mark {
    Int values = 0;
    Int nodes = 0;
  };

  Graph();

  /// An empty graph for the body of one of this graph's loops.
  Graph new_body() const;
  /// An empty graph to build this one anew in.
  Graph new_sibling() const;
  bool is_body() const { return is_body_; }
  /// The formulas of its sizes. Its bodies, siblings and copies share them.
  SizeTable& sizes() const { return *sizes_; }
  /// They share these too.
  StringLimits& string_limits() const { return *string_limits_; }

  const Value& value(ValueId id) const { return values_[id]; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  Mark mark() const { return {.values = std::ssize(values_), .nodes = std::ssize(nodes_)}; }
  const std::vector<NamedValue>& inputs() const { return inputs_; }
  const std::vector<NamedValue>& outputs() const { return outputs_; }
  Vector<SymbolicType> types(const ValueIds& ids) const;

  /// The origin of the nodes that are added from now on.
  void set_origin(Origin origin) { origin_ = std::move(origin); }
  const Origin& origin() const { return origin_; }

  ValueId add_input(std::string name, const SymbolicType& type, ConstantData initial = {});
  void add_output(std::string name, ValueId value, ConstantData initial = {});
  /// Removes those of the inputs that nothing reads and that are `unwanted`.
  void remove_inputs(const std::function<bool(ValueId)>& unwanted);
  ValueId add_constant(const Type& type, ConstantData data);
  /// Counts bytes towards the limit on folded constants.
  void count_folded(Int bytes);
  /// Counts bytes that the model's files hold, which raise that limit.
  void count_stored(Int bytes) { stored_bytes_ += bytes; }
  /// The results of `op`: constants if its operands are, and those of an equal node if there is
  /// one.
  ValueIds add(const Op& op, const ValueIds& operands);

  /// The results of a loop. The first of its operands are carried, one for each output of `body`.
  ValueIds add_loop(Graph body, const ValueIds& operands);
  /// Gives a loop a body that computes the same.
  void replace_body(NodeId loop, Graph body, const ValueIds& operands);

  /// Lets the readers of `old` read `replacement`, and removes what that leaves unread. Nodes made
  /// since `since` inherit the sources of the removed ones.
  void replace(ValueId old, ValueId replacement, Mark since);
  /// Removes what was made since `since` and is not read.
  void remove_unread(Mark since);
  void remove_if_unread(ValueId value) { release(value); }
  /// Removes a node that has no results, and what that leaves unread.
  void remove_effect(NodeId id);

  /// The nodes in an order in which they can run. It is depth-first, so that values die early.
  /// Each node with an effect comes before all that were made after it, which may rely on it.
  NodeIds ordered_nodes() const;

 private:
  ValueId add_value(Value value);

  NodeId add_node(const Op& op, const ValueIds& operands, const Vector<SymbolicType>& results);
  void remove_reader(ValueId value, NodeId reader);
  ValueIds fold(const Op& op, const ValueIds& operands, const Vector<Type>& results);
  NodeId find_equal(const Op& op, const ValueIds& operands, std::size_t hash) const;
  NodeIds release(ValueId first);

  std::shared_ptr<SizeTable> sizes_;
  std::shared_ptr<StringLimits> string_limits_;
  std::deque<Value> values_;
  std::deque<Node> nodes_;
  std::vector<NamedValue> inputs_;
  std::vector<NamedValue> outputs_;
  Origin origin_;
  /// Small constants by their content, so that equal nodes have equal operands.
  std::map<std::string, ValueId> small_constants_;
  /// By a hash of their op and operands. An entry may be out of date.
  std::unordered_multimap<std::size_t, NodeId> nodes_by_hash_;
  Int stored_bytes_ = 0;
  Int folded_bytes_ = 0;
  bool is_body_ = false;
};

/// A node's operands, and its guard if it has one.
ValueIds values_read_by(const Node& node);

/// Whether a Gather reads the constant, which must then stay as it is to be stored once.
bool is_gathered(const Graph& graph, ValueId weights);

/// Calls `visit` for the graph, and for the body of each loop within it at any depth.
void visit_with_bodies(const Graph& graph, const std::function<void(const Graph&)>& visit);
/// The same for a function that changes graphs, but not what they compute.
void change_with_bodies(Graph& graph, const std::function<void(Graph&)>& change);

}  // namespace tfc
