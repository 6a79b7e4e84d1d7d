#include "compiler/frontends/tensorflow/ops/model_builder.hpp"

#include <ranges>

#include "compiler/contract/limits.hpp"

namespace tfc::tf {

Int ModelBuilder::add(NodeDef node) {
  count_name_bytes(std::ssize(node.name) + std::ssize(node.op));
  check_limit(std::ssize(model_.nodes) + 1, kMaxNodes, "nodes");
  return model_.add(std::move(node));
}

TensorRef ModelBuilder::add(std::string name, const char* op, std::vector<TensorRef> inputs,
                            Ints controls) {
  return {.node = add({.name = std::move(name),
                       .op = op,
                       .inputs = std::move(inputs),
                       .control_inputs = std::move(controls)})};
}

void ModelBuilder::count_name_bytes(Int bytes) {
  name_bytes_ += bytes;
  check_limit(name_bytes_, kMaxNameBytes, "bytes of names");
}

/// Each branch but the last has a test, which runs if those before it have failed.
Inlined ModelBuilder::add_branches(const NodeDef& node, CallKind kind, Int count, Int start,
                                   const Inliner& inliner) {
  const std::vector<TensorRef> arguments(node.inputs.begin() + 1, node.inputs.end());
  std::vector<std::vector<TensorRef>> merged;
  for (const Int branch : iota(count)) {
    const std::string name = kind == CallKind::kCase
                                 ? text("{}/branch{}", node.name, branch)
                                 : node.name + (branch == 0 ? "/then" : "/else");
    Int taken = start;
    if (branch + 1 < count) {
      const TensorRef test =
          kind == CallKind::kIf ? add(name + "/test", "ToBool", {node.inputs[0]}, {start})
                                : add(name + "/test", "Equal",
                                      {node.inputs[0], integer(name + "/number", branch)}, {start});
      const Int sides = add(name + "/switch", "Switch", {test, test}).node;
      taken = add(name + "/taken", "Identity", {{.node = sides, .index = 1}}).node;
      start = add(name + "/passed", "Identity", {{.node = sides, .index = 0}}).node;
    }
    Inlined inlined = inliner(branch, name, arguments, taken);
    // Only a Merge can wait for one of several nodes, and it needs a value.
    inlined.results.push_back(
        add(name + "/finished", "Identity", {node.inputs[0]}, {inlined.done}));
    require(branch == 0 || merged.size() == inlined.results.size(),
            "its branches differ in their number of results");
    merged.resize(inlined.results.size());
    for (const auto& [choices, result] : std::views::zip(merged, inlined.results))
      choices.push_back(result);
  }
  Inlined inlined;
  for (const std::vector<TensorRef>& choices : merged) {
    inlined.results.push_back(
        add(text("{}/result_{}", node.name, inlined.results.size()), "Merge", choices));
  }
  inlined.done = inlined.results.back().node;
  inlined.results.pop_back();
  return inlined;
}

Inlined ModelBuilder::add_loop(const NodeDef& node, Int start, const Inliner& inliner) {
  const auto frame = std::make_shared<Attributes>(
      Attributes{{"frame_name", {.strings = {text("{} {}", node.name, start)}}}});
  const auto numbered = [&](std::string_view role, const std::vector<TensorRef>& so_far) {
    return text("{}/{}_{}", node.name, role, so_far.size());
  };
  std::vector<TensorRef> current;
  for (const TensorRef input : node.inputs) {
    const Int enter = add({.name = numbered("enter", current),
                           .op = "Enter",
                           .inputs = {input},
                           .control_inputs = {start},
                           .attributes = frame});
    current.push_back(add(numbered("variable", current), "Merge", {{.node = enter}}));
  }
  const Inlined test = inliner(0, node.name + "/cond", current, current[0].node);
  require(test.results.size() == 1, "its condition must have one result");
  const TensorRef goes_on =
      add(node.name, "LoopCond", {add(node.name + "/test", "ToBool", test.results)});

  Inlined inlined;
  std::vector<TensorRef> arguments;
  for (const TensorRef variable : current) {
    const Int sides = add(numbered("switch", arguments), "Switch", {variable, goes_on}).node;
    arguments.push_back({.node = sides, .index = 1});
    inlined.results.push_back(add(numbered("result", inlined.results), "Exit", {{.node = sides}}));
  }
  const Int taken = add(node.name + "/taken", "Identity", {arguments[0]}).node;
  const Inlined body = inliner(1, node.name + "/body", arguments, taken);
  require(body.results.size() == current.size(), "its body must have a result for each input");
  for (const auto& [variable, result] : std::views::zip(current, body.results)) {
    const TensorRef next =
        add(model_.nodes[variable.node].name + "/next", "NextIteration", {result});
    model_.nodes[variable.node].inputs.push_back(next);
  }
  inlined.done = inlined.results[0].node;
  return inlined;
}

TensorRef ModelBuilder::integer(std::string name, Int value) {
  const auto data = std::make_shared<Buffer>(sizeof(std::int32_t));
  data->as<std::int32_t>()[0] = static_cast<std::int32_t>(value);
  return {.node = model_.add_constant(std::move(name), [data] {
    return Constant{.type = {DType::I32, {}}, .data = data};
  })};
}

}  // namespace tfc::tf
