#include "compiler/import/diagnosis.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/import/lowering/random.hpp"
#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

void report_unsupported_ops(const Lowerer& lowerer, const Dependencies& dependencies,
                            const std::vector<TensorRef>& outputs) {
  constexpr std::size_t kNamesPerOp = 5;
  const Model& model = dependencies.model();
  // A loop's own nodes may be live although its body has failed.
  const auto leads_to_fault = [&](Int number) {
    return lowerer.has_failed(number) ||
           std::ranges::contains(std::array{"Merge", "Switch", "LoopCond"}, model.nodes[number].op);
  };
  std::map<std::string, std::vector<std::string>> unsupported;
  for (const Int number : dependencies.needed(outputs, leads_to_fault)) {
    const Node& node = model.nodes[number];
    if (find_op(node.op) == nullptr && !node.stand_ins && node.fault.empty() &&
        !draws_unbounded_values(node.op))
      unsupported[node.op].push_back(text("'{}'", node.name));
  }
  if (unsupported.empty()) return;
  std::string lines;
  for (const auto& [op, names] : unsupported) {
    lines +=
        text("  {}: {}", op, join(std::span(names).first(std::min(names.size(), kNamesPerOp))));
    lines += names.size() > kNamesPerOp ? text(" and {} more\n", names.size() - kNamesPerOp) : "\n";
  }
  fail("the outputs need ops that are not supported:\n{}{}", lines,
       remedy_for(std::views::keys(unsupported) | std::ranges::to<std::vector>()));
}

std::string remedy_for_randomness(const Dependencies& dependencies, Int reader,
                                  const Switches& switches) {
  std::set<std::string> flags;
  for (const Int number : dependencies.needed({{.node = reader}})) {
    for (const TensorRef input : dependencies.data_inputs(number)) {
      if (switches.contains(input.node)) flags.insert(switches.at(input.node));
    }
  }
  if (flags.empty())
    return "export the model for inference, or draw the values in your program and pass them in "
           "with --input";
  return text("if this is for training, switch it off with {}", join(flags, " or "));
}

}  // namespace

void report(const Fault& fault, const Lowerer& lowerer, const Dependencies& dependencies,
            const std::vector<TensorRef>& outputs, const Switches& switches) {
  if (fault.random_reader() != kNone)
    fail("{}; {}", fault.what(),
         remedy_for_randomness(dependencies, fault.random_reader(), switches));
  report_unsupported_ops(lowerer, dependencies, outputs);
  fail(fault.cause(), "{}", fault.what());
}

}  // namespace tfc::tf
