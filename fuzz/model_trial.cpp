#include "fuzz/model_trial.hpp"

#include <ranges>

#include <algorithm>
#include "compiler/compile.hpp"
#include "compiler/frontends/tensorflow/analysis/declarations.hpp"
#include "compiler/frontends/tensorflow/entry/importer.hpp"
#include "fuzz/guarded_run.hpp"
#include "fuzz/target.hpp"
#include "kernels/machine/host.hpp"
#include "support/failure.hpp"

namespace tfc::fuzz {
namespace {

constexpr Int kBound = 12;

/// Each placeholder's unknown dimensions get a range, which those at one place share.
std::vector<tf::InputRequest> ranged_inputs(const tf::Model& model) {
  std::vector<tf::InputRequest> inputs;
  for (const auto& [number, node] : std::views::enumerate(model.nodes)) {
    const tf::PartialShape declared = tf::declared_shape(model, {.node = number});
    if (node.op != "Placeholder" || !declared || !std::ranges::contains(*declared, -1)) continue;
    std::vector<tf::Dimension> shape;
    for (const Int extent : *declared) {
      shape.push_back(
          extent < 0
              ? tf::Dimension{.least = 1, .most = kBound, .name = std::to_string(shape.size())}
              : tf::Dimension{.least = extent, .most = extent});
    }
    inputs.push_back({.name = node.name, .shape = shape});
  }
  return inputs;
}

CompiledPlan compiled_from(const std::string& path, std::size_t variant) {
  const tf::Model model = tf::read_model(path);
  std::vector<tf::ImportRequest> requests;
  for (const std::string& key : std::views::keys(model.signatures)) {
    requests.push_back({.signature = key});
  }
  if (requests.empty() || variant % 7 == 0) requests = {{}};
  for (tf::ImportRequest& request : requests) {
    request.bounds.general = kBound;
    if (model.signatures.empty()) request.inputs = ranged_inputs(model);
  }

  std::vector<NamedGraph> graphs;
  for (tf::Imported& imported : tf::import_graphs(model, requests)) {
    graphs.push_back({.name = std::to_string(graphs.size()), .graph = std::move(imported.graph)});
  }
  return compile(std::move(graphs),
                 {.target = host_target(host_isa(), variant % 3 == 0 ? 2 : 1),
                  .kernels = kernel_table(OnednnPolicy::kAuto),
                  .layout = variant % 4 == 0 ? LayoutPolicy::kBlocked : LayoutPolicy::kAuto,
                  .optimizes = variant % 11 != 0});
}

}  // namespace

void try_model(const std::string& path, std::size_t variant) {
  succeeds([&] {
    try {
      CompiledPlan compiled = compiled_from(path, variant);
      PlanContents contents{.plan = std::move(compiled.plan), .weights = compiled.weights.bytes()};
      run_guarded(std::make_shared<const LoadedPlan>(std::move(contents), nullptr,
                                                     LoadOptions{.max_bytes = kMaxPlanBytes}));
    } catch (const Failure& failure) {
      const std::string_view message = failure.what();
      expect(failure.cause() != Cause::kCorrupt && !message.starts_with("a fault in tfc"),
             text("a model is refused or gives a sound plan, but: {}", message));
    }
  });
}

}  // namespace tfc::fuzz
