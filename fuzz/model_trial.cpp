#include "fuzz/model_trial.hpp"

#include <ranges>

#include <algorithm>
#include "compiler/compile.hpp"
#include "compiler/frontends/frontend.hpp"
#include "fuzz/guarded_run.hpp"
#include "fuzz/target.hpp"
#include "kernels/machine/host.hpp"
#include "support/failure.hpp"

namespace tfc::fuzz {
namespace {

constexpr Int kBound = 12;

/// Each placeholder's unknown dimensions get a range, which those at one place share.
std::vector<InputRequest> ranged_inputs(const ModelDescription& description) {
  std::vector<InputRequest> inputs;
  for (const auto& [name, dtype, declared, quantization] : description.likely_ports.inputs) {
    if (!declared || !std::ranges::contains(*declared, -1)) continue;
    std::vector<Dimension> shape;
    for (const Int extent : *declared) {
      shape.push_back(
          extent < 0 ? Dimension{.least = 1, .most = kBound, .name = std::to_string(shape.size())}
                     : Dimension{.least = extent, .most = extent});
    }
    inputs.push_back({.name = name, .shape = shape});
  }
  return inputs;
}

CompiledPlan compiled_from(const std::string& path, std::size_t variant,
                           const ModelChoice& choice) {
  const std::unique_ptr<SourceModel> model = open_model(path, choice);
  const ModelDescription description = model->describe();
  std::vector<ImportRequest> requests;
  for (const std::string& key : std::views::keys(description.signatures)) {
    requests.push_back({.signature = key});
  }
  if (requests.empty() || variant % 7 == 0) requests = {{}};
  for (ImportRequest& request : requests) {
    request.bounds.general = kBound;
    if (description.signatures.empty()) request.inputs = ranged_inputs(description);
  }

  std::vector<NamedGraph> graphs;
  for (Imported& imported : model->import(requests)) {
    graphs.push_back({.name = std::to_string(graphs.size()), .graph = std::move(imported.graph)});
  }
  const QuantizedParts quantized = model->quantized_parts();
  return compile(std::move(graphs),
                 {.target = host_target(host_isa(), variant % 3 == 0 ? 2 : 1),
                  .kernels = kernel_table(OnednnPolicy::kAuto),
                  .layout = variant % 4 == 0 ? LayoutPolicy::kBlocked : LayoutPolicy::kAuto,
                  .optimizes = variant % 11 != 0,
                  .precision = quantized.activations ? Precision::kInt8 : Precision::kFloat32,
                  .comes_quantized = quantized.activations,
                  .quantized_parts = quantized});
}

}  // namespace

void try_model(const std::string& path, std::size_t variant, const ModelChoice& choice) {
  succeeds([&] {
    try {
      CompiledPlan compiled = compiled_from(path, variant, choice);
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
