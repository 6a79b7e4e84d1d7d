#include "compiler/frontends/tensorflow/files/library.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/contract/limits.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tf {
namespace {

Call call_through(const proto::NodeDef& node, CallKind kind, std::string_view attributes) {
  Call call{.kind = kind};
  const auto add = [&](const proto::NameAttrList& function) {
    call.functions.push_back(function.name());
    call.attributes.push_back(&function.attr());
  };
  for (const std::string_view wanted : words_in(attributes)) {
    const auto found = std::ranges::find(node.attr(), wanted, &proto::NodeDef::Attribute::key);
    const proto::AttrValue& value =
        found != node.attr().end() ? found->value() : proto::AttrValue::default_instance();
    for (const auto& function : value.list().func()) add(function);
    if (value.list().func().empty()) add(value.func());
  }
  return call;
}

}  // namespace

Library::Library(const proto::FunctionDefLibrary& stored) {
  for (const proto::FunctionDef& function : stored.function()) {
    require(functions_.emplace(function.signature().name(), &function).second,
            "two functions are named '{}'", function.signature().name());
  }
}

const proto::FunctionDef* Library::find(const std::string& name) const {
  const auto found = functions_.find(name);
  return found != functions_.end() ? found->second : nullptr;
}

std::optional<Call> Library::call_of(const proto::NodeDef& node) const {
  if (functions_.contains(node.op()))
    return Call{.functions = {node.op()}, .attributes = {&node.attr()}, .is_direct = true};
  const OpFacts& facts = facts_of(node.op());
  if (!facts.call) return std::nullopt;
  return call_through(node, *facts.call, facts.functions);
}

bool Library::only_reads(const proto::NodeDef& node) {
  const std::optional<Call> call = call_of(node);
  if (!call) return (facts_of(node.op()).roles & kOnlyReads) != 0;
  // A Defun does not list its effects.
  return !call->is_direct && std::ranges::all_of(call->functions, [&](const std::string& name) {
    const Expansion expansion = measure(name, 0);
    return expansion.fault.empty() && !expansion.has_effects;
  });
}

Library::Expansion Library::measure(const Call& call, Int depth) {
  Expansion total;
  for (const std::string& name : call.functions) {
    const Expansion expansion = measure(name, depth);
    require(expansion.fault.empty(), "{}", expansion.fault);
    total.nodes = std::min(total.nodes + expansion.nodes, kMaxNodes + 1);
    total.depth = std::max(total.depth, expansion.depth);
  }
  return total;
}

Library::Expansion Library::measure(const std::string& name, Int depth) {
  // A function that is met again while it is being measured keeps this fault.
  const auto [known, is_new] = expansions_.emplace(
      name, Expansion{.fault = text("function '{}' calls itself; write it as a loop", name)});
  if (!is_new) return known->second;
  try {
    require(functions_.contains(name), "the file lacks function '{}'; save the model again", name);
    check_limit(depth + 1, kMaxCallDepth, "nested calls");
    const proto::FunctionDef& stored = *find(name);
    Expansion expansion{.nodes = Int{stored.node_def_size()} + stored.signature().input_arg_size() +
                                 stored.ret_size() + 1};
    std::set<std::string_view> awaited;
    for (const auto& binding : stored.control_ret()) awaited.insert(binding.value());
    for (const proto::NodeDef& node : stored.node_def()) {
      const Expansion inner = measure(call_of(node).value_or(Call{}), depth + 1);
      expansion.has_effects |= awaited.contains(node.name()) && !only_reads(node);
      expansion.nodes += inner.nodes;
      expansion.depth = std::max(expansion.depth, inner.depth);
    }
    check_limit(++expansion.depth, kMaxCallDepth, "nested calls");
    return known->second = expansion;
  } catch (const Failure& failure) {
    return known->second = {.fault = failure.what()};
  }
}

}  // namespace tfc::tf
