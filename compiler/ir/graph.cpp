#include "compiler/ir/graph.hpp"

#include <algorithm>
#include <ranges>

#include "kernels/kernel.hpp"

namespace tfc {
namespace {

constexpr Int kSmallConstantBytes = 64;

bool is_small(const Type& type) { return type.bytes() <= kSmallConstantBytes; }

}  // namespace

void Origin::add_sources(const std::vector<std::string>& more) {
  for (const std::string& source : more) {
    if (!std::ranges::contains(sources, source)) sources.push_back(source);
  }
}

std::vector<ValueId> values_read_by(const Node& node) {
  std::vector<ValueId> values = node.inputs;
  if (node.origin.guard != kNone) values.insert(values.begin(), node.origin.guard);
  return values;
}

std::vector<Type> Graph::types(const std::vector<ValueId>& ids) const {
  std::vector<Type> result;
  result.reserve(ids.size());
  for (const ValueId id : ids) result.push_back(values_[id].type);
  return result;
}

ValueId Graph::add_value(Value value) {
  check_type(value.type);
  values_.push_back(std::move(value));
  return std::ssize(values_) - 1;
}

ValueId Graph::add_input(std::string name, const Type& type) {
  return inputs_.emplace_back(std::move(name), add_value({.type = type})).value;
}

void Graph::add_output(std::string name, ValueId value) {
  outputs_.emplace_back(std::move(name), value);
  values_[value].readers.push_back(kNone);
}

ValueId Graph::add_constant(const Type& type, ConstantData data) {
  if (!is_small(type)) return add_value({.type = type, .constant = std::move(data)});
  const std::string content =
      to_string(type) + ":" + std::string(data->as<char>().data(), type.bytes());
  const auto [found, is_new] = small_constants_.emplace(content, kNone);
  if (is_new) found->second = add_value({.type = type, .constant = std::move(data)});
  return found->second;
}

std::vector<ValueId> Graph::fold(const Op& op, const std::vector<ValueId>& operands,
                                 const std::vector<Type>& results) {
  if (op.is<Reshape>() && values_[operands[0]].constant)
    return {add_constant(results[0], values_[operands[0]].constant)};
  std::vector<std::byte*> addresses;
  for (const ValueId operand : operands) {
    const ConstantData& data = values_[operand].constant;
    addresses.push_back(data ? data->data() : nullptr);
  }
  std::vector<ConstantData> data;
  for (const Type& type : results)
    addresses.push_back(data.emplace_back(std::make_shared<Buffer>(type.bytes()))->data());
  const Routine routine =
      prepare_step(portable_kernel(), single_op_step(op, types(operands)), {}, {});
  const Buffer scratch(routine.scratch_bytes);
  routine.run({.tensors = addresses, .scratch = scratch.data()});

  std::vector<ValueId> constants;
  for (const auto& [type, elements] : std::views::zip(results, data))
    constants.push_back(add_constant(type, elements));
  return constants;
}

NodeId Graph::find_equal(const Op& op, const std::vector<ValueId>& operands) const {
  const ValueId rarest = *std::ranges::min_element(
      operands, {}, [&](ValueId id) { return values_[id].readers.size(); });
  for (const NodeId reader : values_[rarest].readers) {
    if (reader == kNone) continue;
    const Node& other = nodes_[reader];
    if (other.inputs == operands && other.origin.guard == origin_.guard && other.op == op)
      return reader;
  }
  return kNone;
}

std::vector<ValueId> Graph::add(const Op& op, const std::vector<ValueId>& operands) {
  const std::vector<Type> results = result_types(op, types(operands));
  const bool is_known = std::ranges::all_of(
      operands, [&](ValueId id) { return values_[id].constant || values_[id].type.count() == 0; });
  const bool is_empty = !results.empty() && results[0].count() == 0;
  // Under a guard, a check that always fails is an error only if its branch is taken.
  const bool must_wait = op.is<Check>() && origin_.guard != kNone;
  if ((is_known || is_empty) && !must_wait) return fold(op, operands, results);

  if (const NodeId equal = find_equal(op, operands); equal != kNone) {
    nodes_[equal].origin.add_sources(origin_.sources);
    return nodes_[equal].outputs;
  }
  const NodeId id = std::ssize(nodes_);
  Node& node = nodes_.emplace_back(Node{.op = op, .inputs = operands, .origin = origin_});
  Int depth = 0;
  for (const ValueId read : values_read_by(node)) values_[read].readers.push_back(id);
  for (const ValueId operand : operands)
    depth = std::max(depth, values_[operand].depth + (op.is_view() ? 0 : 1));
  for (const Type& type : results)
    node.outputs.push_back(add_value({.type = type, .producer = id, .depth = depth}));
  return node.outputs;
}

/// Removes the value's producer if nothing reads it, and so on upwards. Returns the removed nodes.
std::vector<NodeId> Graph::release(ValueId first) {
  std::vector<NodeId> removed;
  const auto is_unread = [&](ValueId id) { return values_[id].readers.empty(); };
  for (std::vector<ValueId> pending = {first}; !pending.empty();) {
    Value& value = values_[pending.back()];
    pending.pop_back();
    if (value.readers.empty() && !is_small(value.type)) value.constant.reset();
    if (value.producer == kNone) continue;
    Node& node = nodes_[value.producer];
    if (node.is_removed || !std::ranges::all_of(node.outputs, is_unread)) continue;
    node.is_removed = true;
    removed.push_back(value.producer);
    for (const ValueId read : values_read_by(node)) {
      std::erase(values_[read].readers, value.producer);
      pending.push_back(read);
    }
  }
  return removed;
}

void Graph::remove_unread(Mark since) {
  for (ValueId id = std::ssize(values_) - 1; id >= since.values; --id) release(id);
}

void Graph::replace(ValueId old, ValueId replacement, Mark since) {
  for (const NodeId reader : std::exchange(values_[old].readers, {})) {
    values_[replacement].readers.push_back(reader);
    if (reader == kNone) continue;
    std::ranges::replace(nodes_[reader].inputs, old, replacement);
    if (nodes_[reader].origin.guard == old) nodes_[reader].origin.guard = replacement;
  }
  for (NamedValue& output : outputs_)
    output.value = output.value == old ? replacement : output.value;
  remove_unread(since);

  // A view's names stay with views, or a sinking Transpose would gather those of a whole model.
  std::vector<NodeId> heirs = iota(std::ssize(nodes_) - since.nodes);
  for (NodeId& heir : heirs) heir += since.nodes;
  if (values_[replacement].producer != kNone) heirs.push_back(values_[replacement].producer);
  const std::vector<NodeId> removed = release(old);
  for (const NodeId id : std::views::reverse(removed)) {
    for (const NodeId heir : heirs) {
      if (nodes_[heir].op.is_view() == nodes_[id].op.is_view())
        nodes_[heir].origin.add_sources(nodes_[id].origin.sources);
    }
  }
}

std::vector<NodeId> Graph::ordered_nodes() const {
  struct Visit {
    NodeId node;
    bool has_operands;
  };
  std::vector<Visit> pending;
  for (const NamedValue& output : std::views::reverse(outputs_))
    pending.push_back({values_[output.value].producer, false});
  for (NodeId id = std::ssize(nodes_) - 1; id >= 0; --id) {
    if (nodes_[id].outputs.empty()) pending.push_back({id, false});
  }
  std::vector<NodeId> order;
  std::vector<bool> is_seen(nodes_.size());
  while (!pending.empty()) {
    const auto [id, has_operands] = pending.back();
    pending.pop_back();
    if (has_operands) order.push_back(id);
    if (has_operands || id == kNone || is_seen[id]) continue;
    is_seen[id] = true;
    pending.push_back({id, true});
    std::vector<ValueId> reads = values_read_by(nodes_[id]);
    for (const ValueId read : std::views::reverse(reads))
      pending.push_back({values_[read].producer, false});
  }
  return order;
}

}  // namespace tfc
