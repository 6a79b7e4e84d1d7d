#include "compiler/narrowing/entry_trials.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "compiler/narrowing/random_samples.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// The squares of what one product multiplies, summed for each channel.
struct Activations {
  Int weight = 0;
  std::vector<double> sums;
};

/// Gives `probe` an output for each product that always runs, and whose weights have a channel for
/// each of its input's.
std::vector<Activations> add_probes(Graph& probe, const WeightSet& weights) {
  std::vector<Activations> all;
  probe.set_origin({});
  for (const NodeId id : probe.ordered_nodes()) {
    const Node& node = probe.node(id);
    const std::optional<WeightOperand> operand = WeightOperand::of(probe, node);
    if (!operand || !node.op.is_product() || node.origin.guard != kNone) continue;
    const Expr x(probe, node.inputs[0]);
    const bool has_groups =
        !node.op.is<MatMul>() && !probe.value(operand->value).type.shape.end()[-2].is(1);
    if (has_groups || x.is_empty()) continue;
    const Expr squares = reduce(apply(Function::Square, {x}), Reduction::Sum, iota(x.rank() - 1));
    probe.add_output(text("activations {}", all.size()), squares.id());
    all.push_back({.weight = weights.number_of(probe, *operand),
                   .sums = std::vector<double>(x.shape().back().fixed())});
  }
  return all;
}

/// Each product counts alike, however loud its input is. A filter's taps share their channels'.
void add_to(ModelWeight& weight, const std::vector<double>& sums) {
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  if (!std::isnormal(total)) return;
  weight.activations.resize(weight.shape.depth());
  for (const auto& [channel, mean] : std::views::enumerate(weight.activations))
    mean += sums[channel % sums.size()] / total;
}

}  // namespace

EntryTrials::EntryTrials(const NamedGraph& entry, const Graph* float32, const GraphLoader& load,
                         WeightSet& weights) {
  if (entry.samples.runs > 0) {
    run(entry.graph, entry.samples, float32, load, weights);
    return;
  }
  for (const bool is_cautious : {false, true}) {
    try {
      run(entry.graph, random_.emplace(random_samples(entry.graph, is_cautious)), float32, load,
          weights);
      return;
    } catch (const Failure& failure) {
      if (failure.cause() != Cause::kBadData && failure.cause() != Cause::kOverLimit) throw;
      trials_.reset();
      failure_ = failure.what();
    }
  }
}

void EntryTrials::run(const Graph& graph, const Samples& samples, const Graph* float32,
                      const GraphLoader& load, WeightSet& weights) {
  const auto ignore = [](auto&&... /*all*/) {};
  Trials& trials =
      trials_.emplace(graph, set_.emplace(graph, samples, [&] { return load(graph); }));
  Graph probe = graph;
  std::vector<Activations> all = add_probes(probe, weights);
  const auto observe = [&](const SampleBatch& /*batch*/, bool is_fitted,
                           std::span<const TensorBytes> outputs) {
    if (!is_fitted) return;
    for (const auto& [activations, output] : std::views::zip(all, outputs)) {
      const auto* squares = reinterpret_cast<const float*>(output.bytes.data());
      for (double& sum : activations.sums) sum += *squares++;
    }
  };
  trials.take_reference(load(std::move(probe)), observe, ignore);
  if (float32 != nullptr) trials.take_reference(load(*float32), ignore, ignore);
  for (const auto& [weight, sums] : all) add_to(weights.all()[weight], sums);
}

void EntryTrials::describe(PrecisionReport& report) const {
  report.has_random_samples = !has_own_samples();
  if (can_measure()) {
    trials().describe(report);
  } else {
    report.failure_on_random = failure_;
  }
}

}  // namespace tfc
