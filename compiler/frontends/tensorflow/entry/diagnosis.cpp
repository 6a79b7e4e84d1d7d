#include "compiler/frontends/tensorflow/entry/diagnosis.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/tensorflow/entry/cut_advice.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

using NamesByOp = std::map<std::string, std::vector<std::string>>;

/// The nodes that lead from the outputs to a fault.
Ints failed_nodes(const Lowerer& lowerer, const Dependencies& dependencies,
                  const std::vector<Port>& outputs) {
  const Model& model = dependencies.model();
  std::vector<TensorRef> roots;
  for (const Port& port : outputs) roots.push_back(model.resolved(port.tensor));
  // A loop's own nodes may be live although its body has failed.
  const Ints failed = dependencies.needed(roots, [&](Int number) {
    return lowerer.has_failed(number) ||
           has_role(model.nodes[number], kMerge | kSwitch | kLoopCondition);
  });
  // The model is cut at its placeholders, so those are not needed.
  std::set<Int> placeholders;
  for (const Int number : failed) {
    for (const TensorRef input : dependencies.data_inputs(number)) {
      const NodeDef& source = model.nodes[input.node];
      if (has_role(source, kRequiredInput) && is_foreign(source)) placeholders.insert(input.node);
    }
  }
  Ints all(std::from_range, placeholders);
  all.append_range(failed);
  return all;
}

/// How a refusal names a foreign node's op. Nothing if tfc has the op and lacks only the dtype.
std::optional<std::string> name_if_lacking(const NodeDef& node) {
  return row_of(node) == nullptr ? std::optional(node.op) : std::nullopt;
}

std::string listed(const NamesByOp& unsupported) {
  constexpr std::size_t kNamesPerOp = 5;
  std::string lines;
  for (const auto& [op, names] : unsupported) {
    lines +=
        text("  {}: {}", op, join(std::span(names).first(std::min(names.size(), kNamesPerOp))));
    lines += names.size() > kNamesPerOp ? text(" and {} more\n", names.size() - kNamesPerOp) : "\n";
  }
  return lines;
}

/// For ops that stand for a whole other way of saving the model.
std::optional<std::string> advice_to_save_again(const NamesByOp& unsupported) {
  if (std::ranges::any_of(std::views::keys(unsupported),
                          [](const std::string& op) { return op.starts_with("Xla"); })) {
    return "These are XLA's ops, as JAX writes them. Save a Keras model as a .keras file, load "
           "that "
           "with KERAS_BACKEND=tensorflow, and export it again. Convert other JAX code in JAX "
           "0.4.30, with jax2tf.convert(f, native_serialization=False, enable_xla=False); today's "
           "JAX ignores these arguments.";
  }
  if (std::ranges::any_of(std::views::keys(unsupported),
                          [](const std::string& op) { return op.starts_with("_Mkl"); }))
    return "This graph was dumped after TensorFlow's own oneDNN pass. Compile the original graph.";
  return std::nullopt;
}

/// The flags that leave no random values. It tries each switch alone, and then all together.
std::optional<std::string> flags_against_randomness(const Dependencies& dependencies, Int reader,
                                                    const Switches& switches) {
  constexpr std::size_t kMostTried = 8;
  std::set<Int> nodes;
  for (const Int number : dependencies.needed({{.node = reader}})) {
    for (const TensorRef input : dependencies.data_inputs(number)) {
      if (switches.pins.contains(input.node) && nodes.size() < kMostTried) nodes.insert(input.node);
    }
  }
  std::vector<std::vector<InputRequest>> trials;
  std::vector<InputRequest> together;
  for (const Int node : nodes) {
    for (const InputRequest& pin : switches.pins.at(node)) trials.push_back({pin});
    together.push_back(switches.pins.at(node).front());
  }
  if (together.size() > 1) trials.push_back(together);
  const auto found = std::ranges::find_if_not(trials, switches.leave_randomness);
  if (found == trials.end()) return std::nullopt;
  std::vector<std::string> flags;
  for (const InputRequest& pin : *found)
    flags.push_back(text("--set {}={}", pin.name, std::get<std::string>(pin.pinned.value())));
  return join(flags, " ");
}

std::string remedy_for_randomness(const Dependencies& dependencies, const Fault& fault,
                                  const Switches& switches) {
  if (const auto flags = flags_against_randomness(dependencies, fault.random_reader(), switches))
    return text("if this is for training, switch it off with {}", *flags);
  const TensorRef values{.node = fault.random_source()};
  std::vector<std::string> ways;
  if (!has_role(dependencies.model().nodes[values.node], kSeeded))
    ways.emplace_back("with a stateless op and a seed");
  if (!is_enclosed(dependencies, values)) {
    ways.push_back("in your program, and pass them in with " +
                   input_flag(dependencies.model(), values));
  }
  return ways.empty() ? std::string(kAugmentationAdvice)
                      : text("{}; else draw them {}", kAugmentationAdvice, join(ways, ", or "));
}

}  // namespace

void report(const Fault& fault, const Lowerer& lowerer, const Dependencies& dependencies,
            const Ports& ports, const Switches& switches) {
  if (fault.random_reader() != kNone)
    fail("{}; {}", fault.what(), remedy_for_randomness(dependencies, fault, switches));
  const Ints failed = failed_nodes(lowerer, dependencies, ports.outputs);
  NamesByOp unsupported;
  bool has_foreign = false;
  for (const Int number : foreign_among(dependencies, failed)) {
    const NodeDef& node = dependencies.model().nodes[number];
    if (has_role(node, kDrawsUnbounded)) continue;
    has_foreign |= is_foreign(node);
    if (const auto name = name_if_lacking(node))
      unsupported[*name].push_back(text("'{}'", node.name));
  }
  if (!has_foreign) fail(fault.cause(), "{}", fault.what());
  const std::string advice =
      advice_to_save_again(unsupported)
          .or_else([&] { return std::optional(cut_advice(lowerer, dependencies, failed, ports)); })
          .value();
  if (unsupported.empty()) fail("{}. {}", fault.what(), advice);
  fail("the outputs need ops that are not supported:\n{}{}", listed(unsupported), advice);
}

}  // namespace tfc::tf
