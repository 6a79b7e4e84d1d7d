#include "compiler/ir/graph.hpp"

#include <algorithm>
#include <ranges>

#include <cstring>
#include "compiler/contract/limits.hpp"
#include "compiler/ir/string_constants.hpp"
#include "kernels/contract/kernel.hpp"
#include "kernels/contract/lone_routine.hpp"
#include "schema/features.hpp"
#include "schema/sizes/size_table.hpp"
#include "support/checksum.hpp"
#include "support/file.hpp"

namespace tfc {
namespace {

constexpr Int kSmallConstantBytes = 64;

bool is_small(const SymbolicType& type) { return type.bytes().most() <= kSmallConstantBytes; }

std::size_t hash_of(const Op& op, const ValueIds& operands) {
  flatbuffers::FlatBufferBuilder attributes(128);
  attributes.Finish(op.with_sizes([](Dim size) { return size.hash(); }).stored().Pack(attributes));
  return checksum(std::as_bytes(std::span(attributes.GetBufferPointer(), attributes.GetSize()))) ^
         checksum(std::as_bytes(std::span(operands)));
}

std::vector<ConstantData> fold_numbers(const Routine& routine,
                                       std::span<const Value* const> operands,
                                       std::span<const Type> results) {
  std::vector<std::byte*> addresses;
  for (const Value* operand : operands)
    addresses.push_back(operand->constant ? operand->constant->data() : nullptr);
  std::vector<ConstantData> data;
  for (const Type& type : results)
    addresses.push_back(data.emplace_back(std::make_shared<Buffer>(type.bytes()))->data());
  LoneRoutine(routine).run(addresses);
  return data;
}

}  // namespace

bool is_uniform(const Type& type, const Buffer& data) {
  const Int element = size_of(type.dtype);
  return type.count() > 0 &&
         std::memcmp(data.data(), data.data() + element, type.bytes() - element) == 0;
}

void Origin::add_sources(const std::vector<std::string>& more) {
  // Sources are only for reports, and a long chain that folds into one node would pile them up.
  constexpr std::size_t kMostSources = 256;
  for (const std::string& source : more) {
    if (sources.size() == kMostSources) return;
    if (!std::ranges::contains(sources, source)) sources.push_back(source);
  }
}

ValueIds values_read_by(const Node& node) {
  ValueIds values = node.inputs;
  if (node.origin.guard != kNone) values.insert(values.begin(), node.origin.guard);
  return values;
}

bool is_gathered(const Graph& graph, ValueId weights) {
  return std::ranges::any_of(graph.value(weights).readers, [&](NodeId reader) {
    return reader != kNone && graph.node(reader).op.is<Gather>();
  });
}

void visit_with_bodies(const Graph& graph, const std::function<void(const Graph&)>& visit) {
  visit(graph);
  for (const NodeId id : graph.ordered_nodes()) {
    if (graph.node(id).body) visit_with_bodies(*graph.node(id).body, visit);
  }
}

void change_with_bodies(Graph& graph, const std::function<void(Graph&)>& change) {
  change(graph);
  for (const NodeId id : graph.ordered_nodes()) {
    if (!graph.node(id).body) continue;
    Graph body = *graph.node(id).body;
    change_with_bodies(body, change);
    graph.replace_body(id, std::move(body), ValueIds(graph.node(id).inputs));
  }
}

Vector<SymbolicType> Graph::types(const ValueIds& ids) const {
  Vector<SymbolicType> result;
  result.reserve(ids.size());
  for (const ValueId id : ids) result.push_back(values_[id].type);
  return result;
}

Graph::Graph()
    : sizes_(std::make_shared<SizeTable>()), string_limits_(std::make_shared<StringLimits>()) {}

Graph Graph::new_body() const {
  Graph body;
  body.sizes_ = sizes_;
  body.string_limits_ = string_limits_;
  body.is_body_ = true;
  body.stored_bytes_ = stored_bytes_;
  body.folded_bytes_ = folded_bytes_;
  return body;
}

Graph Graph::new_sibling() const {
  Graph sibling;
  sibling.sizes_ = sizes_;
  sibling.string_limits_ = string_limits_;
  sibling.is_body_ = is_body_;
  sibling.stored_bytes_ = stored_bytes_;
  return sibling;
}

ValueId Graph::add_value(Value value) {
  check_type(value.type);
  values_.push_back(std::move(value));
  return std::ssize(values_) - 1;
}

ValueId Graph::add_input(std::string name, const SymbolicType& type, ConstantData initial) {
  return inputs_.emplace_back(std::move(name), add_value({.type = type}), std::move(initial)).value;
}

void Graph::add_output(std::string name, ValueId value, ConstantData initial) {
  outputs_.emplace_back(std::move(name), value, std::move(initial));
  values_[value].readers.push_back(kNone);
}

void Graph::remove_inputs(const std::function<bool(ValueId)>& unwanted) {
  std::erase_if(inputs_, [&](const NamedValue& input) {
    return values_[input.value].readers.empty() && unwanted(input.value);
  });
}

void Graph::count_folded(Int bytes) {
  folded_bytes_ += bytes;
  check_limit(folded_bytes_ - kFoldedBytesPerStoredByte * stored_bytes_, kMaxFoldedBytes,
              "bytes of folded constants");
}

ValueId Graph::add_constant(const Type& type, ConstantData data) {
  if (!is_small(type)) return add_value({.type = type, .constant = std::move(data)});
  const std::string content = to_string(type) + ":" + std::string(as_text(content_of(type, *data)));
  const auto [found, is_new] = small_constants_.emplace(content, kNone);
  if (is_new) found->second = add_value({.type = type, .constant = std::move(data)});
  return found->second;
}

ValueIds Graph::fold(const Op& op, const ValueIds& operands, const Vector<Type>& results) {
  if (op.is<Reshape>() && values_[operands[0]].constant)
    return {add_constant(results[0], values_[operands[0]].constant)};
  for (const Type& type : results) count_folded(type.bytes());
  const Routine routine =
      prepare_step(portable_kernel(), single_op_step(op, fixed_types(types(operands))), {}, {},
                   *std::pmr::new_delete_resource());
  std::vector<const Value*> given;
  for (const ValueId operand : operands) given.push_back(&values_[operand]);
  const bool has_strings = op.traits().feature == kStrings ||
                           std::ranges::contains(results, DType::String, &Type::dtype);
  const std::vector<ConstantData> data =
      (has_strings ? fold_strings : fold_numbers)(routine, given, results);
  for (const auto& [type, elements] : std::views::zip(results, data))
    count_folded(elements->size() - type.bytes());

  ValueIds constants;
  for (const auto& [type, elements] : std::views::zip(results, data))
    constants.push_back(add_constant(type, elements));
  return constants;
}

NodeId Graph::find_equal(const Op& op, const ValueIds& operands, std::size_t hash) const {
  NodeId first = kNone;
  for (auto [known, end] = nodes_by_hash_.equal_range(hash); known != end; ++known) {
    const Node& other = nodes_[known->second];
    if (other.is_removed || other.inputs != operands || other.origin.guard != origin_.guard ||
        other.op != op)
      continue;
    first = first == kNone ? known->second : std::min(first, known->second);
  }
  return first;
}

ValueIds Graph::add(const Op& op, const ValueIds& operands) {
  const Vector<SymbolicType> results = result_types(op, types(operands));
  const auto is_fixed = [](const SymbolicType& type) { return !type.shape.varies(); };
  const bool may_fold = !op.sizes().varies() && std::ranges::all_of(types(operands), is_fixed);
  const bool is_known = may_fold && std::ranges::all_of(operands, [&](ValueId id) {
                          return values_[id].constant || values_[id].type.count().is(0);
                        });
  const bool is_empty = may_fold && !results.empty() && results.back().count().is(0);
  const bool is_quick = is_known && flops_of(op, fixed_types(types(operands)),
                                             fixed_types(results)) <= kMaxFoldedFlops;
  try {
    if (is_quick || is_empty) return fold(op, operands, fixed_types(results));
  } catch (const Failure& failure) {
    // Under a guard or in a loop, an op that always fails is an error only if a run reaches it.
    const bool may_not_run = origin_.guard != kNone || is_body_;
    if (failure.cause() != Cause::kBadData || !may_not_run) throw;
  }

  const std::size_t hash = hash_of(op, operands);
  if (const NodeId equal = find_equal(op, operands, hash); equal != kNone) {
    nodes_[equal].origin.add_sources(origin_.sources);
    return nodes_[equal].outputs;
  }
  return nodes_[nodes_by_hash_.emplace(hash, add_node(op, operands, results))->second].outputs;
}

NodeId Graph::add_node(const Op& op, const ValueIds& operands,
                       const Vector<SymbolicType>& results) {
  const NodeId id = std::ssize(nodes_);
  Node& node = nodes_.emplace_back(
      Node{.op = op, .inputs = operands, .origin = origin_, .has_effect = results.empty()});
  Int depth = 0;
  for (const ValueId read : values_read_by(node)) values_[read].readers.push_back(id);
  for (const ValueId operand : operands)
    depth = std::max(depth, values_[operand].depth + (op.is_view() ? 0 : 1));
  for (const SymbolicType& type : results)
    node.outputs.push_back(add_value({.type = type, .producer = id, .depth = depth}));
  return id;
}

ValueIds Graph::add_loop(Graph body, const ValueIds& operands) {
  const Repeat op{.carried = std::ssize(body.outputs_)};
  const NodeId id = add_node(op, operands, result_types(op, types(operands)));
  replace_body(id, std::move(body), operands);
  return nodes_[id].outputs;
}

void Graph::replace_body(NodeId loop, Graph body, const ValueIds& operands) {
  Node& node = nodes_[loop];
  const ValueIds before = std::exchange(node.inputs, {});
  for (const ValueId operand : before) remove_reader(operand, loop);
  std::vector<NamedValue> kept;
  for (const auto& [input, operand] : std::views::zip(body.inputs_, operands)) {
    if (kept.size() >= node.outputs.size() && body.value(input.value).readers.empty()) continue;
    kept.push_back(input);
    node.inputs.push_back(operand);
    values_[operand].readers.push_back(loop);
  }
  body.inputs_ = std::move(kept);
  node.has_effect = std::ranges::any_of(body.nodes_, &Node::has_effect);
  node.body = std::make_shared<const Graph>(std::move(body));
}

void Graph::remove_reader(ValueId value, NodeId reader) {
  NodeIds& readers = values_[value].readers;
  readers.erase(std::ranges::find_last(readers, reader).begin());
}

/// Removes the value's producer if nothing reads it, and so on upwards. Returns the removed nodes.
NodeIds Graph::release(ValueId first) {
  NodeIds removed;
  const auto is_unread = [&](ValueId id) { return values_[id].readers.empty(); };
  for (ValueIds pending = {first}; !pending.empty();) {
    Value& value = values_[pending.back()];
    pending.pop_back();
    if (value.readers.empty() && !is_small(value.type)) value.constant.reset();
    if (value.producer == kNone) continue;
    Node& node = nodes_[value.producer];
    if (node.is_removed || node.has_effect || !std::ranges::all_of(node.outputs, is_unread))
      continue;
    node.is_removed = true;
    removed.push_back(value.producer);
    for (const ValueId read : values_read_by(node)) {
      remove_reader(read, value.producer);
      pending.push_back(read);
    }
  }
  return removed;
}

void Graph::remove_effect(NodeId id) {
  Node& node = nodes_[id];
  node.has_effect = false;
  node.is_removed = true;
  for (const ValueId read : values_read_by(node)) {
    remove_reader(read, id);
    release(read);
  }
}

void Graph::remove_unread(Mark since) {
  for (ValueId id = std::ssize(values_) - 1; id >= since.values; --id) release(id);
}

void Graph::replace(ValueId old, ValueId replacement, Mark since) {
  const Value& given = values_[replacement];
  const bool is_true = given.constant && given.type == SymbolicType{DType::Bool, {}} &&
                       *given.constant->data() != std::byte{0};
  for (const NodeId reader : std::exchange(values_[old].readers, {})) {
    values_[replacement].readers.push_back(reader);
    if (reader == kNone) {
      std::ranges::find(outputs_, old, &NamedValue::value)->value = replacement;
      continue;
    }
    Node& node = nodes_[reader];
    std::ranges::replace(node.inputs, old, replacement);
    if (node.origin.guard == old) {
      // A guard that always holds is none.
      node.origin.guard = is_true ? kNone : replacement;
      if (is_true) remove_reader(replacement, reader);
    }
    // Hashing a very wide node again for each of its operands would take quadratic time.
    constexpr std::size_t kWidestHashed = 64;
    if (node.inputs.size() <= kWidestHashed)
      nodes_by_hash_.emplace(hash_of(node.op, node.inputs), reader);
  }
  remove_unread(since);

  // A view's names stay with views, or a sinking Transpose would gather those of a whole model.
  NodeIds heirs = iota(std::ssize(nodes_) - since.nodes);
  for (NodeId& heir : heirs) heir += since.nodes;
  if (values_[replacement].producer != kNone) heirs.push_back(values_[replacement].producer);
  const NodeIds removed = release(old);
  for (const NodeId id : std::views::reverse(removed)) {
    for (const NodeId heir : heirs) {
      if (nodes_[heir].op.is_view() == nodes_[id].op.is_view())
        nodes_[heir].origin.add_sources(nodes_[id].origin.sources);
    }
  }
}

NodeIds Graph::ordered_nodes() const {
  struct Visit {
    NodeId node;
    bool has_operands;
  };
  std::vector<Visit> pending;
  for (const NamedValue& output : std::views::reverse(outputs_))
    pending.push_back({values_[output.value].producer, false});
  for (NodeId id = std::ssize(nodes_) - 1; id >= 0; --id) {
    if (nodes_[id].has_effect) pending.push_back({id, false});
  }
  NodeIds order;
  std::vector<bool> is_seen(nodes_.size());
  while (!pending.empty()) {
    const auto [id, has_operands] = pending.back();
    pending.pop_back();
    if (has_operands) order.push_back(id);
    if (has_operands || id == kNone || is_seen[id]) continue;
    is_seen[id] = true;
    pending.push_back({id, true});
    ValueIds reads = values_read_by(nodes_[id]);
    for (const ValueId read : std::views::reverse(reads))
      pending.push_back({values_[read].producer, false});
  }
  return order;
}

}  // namespace tfc
