#include "compiler/variants.hpp"

#include <algorithm>

#include "kernels/contract/kernel.hpp"
#include "kernels/machine/host.hpp"

namespace tfc {
namespace {

void note_dot_products(const Graph& graph, DotProducts& used) {
  for (const NodeId id : graph.ordered_nodes()) {
    const Node& node = graph.node(id);
    if (node.body) note_dot_products(*node.body, used);
    if (!node.op.is_product()) continue;
    const DType dtype = graph.value(node.inputs[0]).type.dtype;
    used.of_integers |= multiplies_integers(node.op, dtype);
    used.of_bfloat16 |= precision_of(node.op, dtype) == Precision::kBfloat16;
  }
}

void leave_out_onednn(CompileOptions& options) {
  options.onednn = OnednnPolicy::kNever;
  std::erase_if(options.kernels, [](const Kernel* kernel) { return kernel->is_onednn; });
}

}  // namespace

DotProducts dot_products_of(std::span<const NamedGraph> graphs) {
  DotProducts used;
  for (const NamedGraph& entry : graphs) note_dot_products(entry.graph, used);
  return used;
}

std::vector<CompileOptions> variant_options(DotProducts used, const CompileOptions& options) {
  std::vector<Target> targets = options.lesser_targets;
  targets.push_back(options.target);
  // Portable kernels are the same on every CPU of an architecture.
  if (!options.optimizes) {
    const auto repeats = std::ranges::unique(
        targets, {}, [](const Target& target) { return target.isa.architecture; });
    targets.erase(repeats.begin(), repeats.end());
  }

  std::vector<CompileOptions> variants;
  for (Target target : targets) {
    target.isa = useful_isa(target.isa, used);
    const auto has_isa = [&](const CompileOptions& other) {
      return other.target.isa == target.isa;
    };
    if (std::ranges::none_of(variants, has_isa)) variants.push_back(options.for_target(target));
  }
  std::ranges::reverse(variants);
  bool is_tuning_left = options.tunes;
  for (CompileOptions& variant : variants) {
    variant.tunes = is_tuning_left && host_has(variant.target.isa);
    is_tuning_left &= !variant.tunes;
    if (&variant != variants.data()) variant.after_pass = nullptr;
    if (variant.target.isa.architecture != Architecture::kX86) leave_out_onednn(variant);
  }
  return variants;
}

CompileOptions without_needless_pipes(CompileOptions options) {
  if (options.precision != Precision::kFloat32 || !options.allows_winograd)
    options.target.isa.features = options.target.isa.features.without(Feature::kAddPipes);
  return options;
}

bool wants_variants_for_one_thread(const CompileOptions& options, Int most_threads) {
  // Beside larger steps, a barrier is too short to decide anything that matters.
  constexpr Int kMostOfASmallModel = 32;
  return options.takes_physical_cores && options.optimizes && !options.tunes &&
         !options.lesser_targets.empty() && most_threads > 1 && most_threads <= kMostOfASmallModel;
}

CompileOptions trial_options(const CompileOptions& options) {
  // The last bits of a sum may depend on the count of threads that it is cut for.
  constexpr Int kTrialThreads = 8;
  const bool runs_here = options.may_depend_on_host && host_has(options.target.isa);
  CompileOptions trial = options.for_target(
      runs_here ? options.target : usual_target(isas_of(host_architecture()).front(), 1));
  trial.target.threads = options.takes_physical_cores ? kTrialThreads : options.target.threads;
  trial.takes_physical_cores = false;
  trial.progress = CompileOptions().progress;
  trial.after_pass = nullptr;
  trial.tunes = false;
  return trial;
}

CompileOptions precision_options(CompileOptions options) {
  if (options.precision == Precision::kBfloat16 && !options.target.isa.has(Feature::kAvx512Bf16))
    options.target = usual_target(kAvx512Bf16Isa, options.target.threads);
  return options;
}

}  // namespace tfc
