// Selects layers, calibrates them, and takes back the most harmful until the error is small enough.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "compiler/precision/conversion.hpp"
#include "compiler/precision/passes.hpp"
#include "compiler/precision/trials.hpp"
#include "kernels/cost.hpp"

namespace tfc {
namespace {

/// The samples on which each suspect is tried alone, and those on which a whole plan is.
constexpr Int kSamplesForRanking = 8;
constexpr Int kSamplesForSearch = 32;

/// What can go back to float32 by itself: a layer or else a stored tensor.
struct Suspect {
  NodeId layer = kNone;
  ValueId tensor = kNone;
  /// Its place among the switches.
  Int number = 0;
  double gain = 0;
  ErrorSource report;

  double harm_for_gain() const {
    return report.effect.value_or(0) * report.effect.value_or(0) / gain;
  }
};

class Reducer {
 public:
  Reducer(Graph& graph, const Samples& samples, const CompileOptions& options, PlanMaker make_plan)
      : graph_(&graph),
        options_(&options),
        make_plan_(std::move(make_plan)),
        trials_(graph, samples) {
    if (samples.count > 0 || !is_int8()) selection_ = Selection::of(graph, options);
  }

  PrecisionReport run() {
    if (trials_.fitted().empty()) {
      *graph_ = converted(*graph_, selection_, {}, *options_);
      return {};
    }
    observe_and_calibrate();
    std::vector<Suspect> suspects = all_suspects();
    Attempt attempt = attempt_without({});
    if (!attempt.holds || options_->traces_error) rank(suspects);
    if (!attempt.holds) attempt = promote(suspects);
    *graph_ = std::move(attempt.graph);
    return {.fitted_samples = std::ssize(trials_.fitted()),
            .tested_samples = std::ssize(trials_.tested()),
            .tests_fitted_samples = trials_.tested() == trials_.fitted(),
            .outputs = attempt.errors,
            .sources = {std::from_range, suspects | std::views::transform(&Suspect::report)}};
  }

 private:
  struct Attempt {
    Graph graph;
    std::vector<OutputError> errors;
    bool holds = true;
  };

  bool is_int8() const { return options_->precision == Precision::kInt8; }
  ValueId input_of(NodeId layer) const { return graph_->node(layer).inputs[0]; }
  PlanRunner loaded(Graph graph) const { return options_->load_plan(make_plan_(std::move(graph))); }

  /// The layers that read each tensor which may come to be coded.
  std::map<ValueId, std::vector<Consumer>> consumers() const {
    std::map<ValueId, std::vector<Consumer>> all;
    for (const ValueId tensor : selection_.stored) all[tensor];
    for (const NodeId layer : std::views::keys(selection_.layers)) {
      const Expr weights(*graph_, graph_->node(layer).inputs[1]);
      Consumer consumer{.filter = FilterShape::of(graph_->node(layer).op, weights).value(),
                        .weights = weights.value().constant->as<float>().first(weights.count())};
      all[input_of(layer)].push_back(consumer);
      for (const auto [tensor, first_channel] : sources_of(*graph_, input_of(layer))) {
        consumer.first_channel = first_channel;
        if (tensor != input_of(layer) && selection_.stored.contains(tensor))
          all[tensor].push_back(consumer);
      }
    }
    return all;
  }

  void observe_and_calibrate() {
    const auto readers = is_int8() ? consumers() : std::map<ValueId, std::vector<Consumer>>();
    Graph probe = *graph_;
    probe.set_origin({});
    std::vector<Observation> observations;
    for (const ValueId tensor : std::views::keys(readers))
      observations.emplace_back(Expr(probe, tensor), std::ssize(trials_.fitted()));
    probe.remove_unread({});
    const auto observe = [&](std::span<const TensorBytes> outputs) {
      for (const auto& [index, observation] : std::views::enumerate(observations))
        observation.add_run(outputs.subspan(index * Observation::kOutputs));
    };
    trials_.take_reference(loaded(std::move(probe)), observe,
                           [&](double done) { options_->progress("Calibrating", done); });
    if (!is_int8()) return;

    for (const auto& [entry, observation] : std::views::zip(readers, observations)) {
      options_->progress("Choosing ranges", static_cast<double>(calibrations_.size()) /
                                                static_cast<double>(readers.size()));
      const auto& [tensor, layers] = entry;
      const bool is_shared =
          selection_.stored.contains(tensor) && has_other_readers(*graph_, tensor);
      if (observation.finish()) calibrations_[tensor] = calibrate(observation, layers, is_shared);
    }
    std::erase_if(selection_.layers, [&](const auto& layer) {
      return !calibrations_.contains(input_of(layer.first));
    });
    std::erase_if(selection_.stored,
                  [&](ValueId tensor) { return !calibrations_.contains(tensor); });
    selection_.drop_unreadable(*graph_, options_->precision);
  }

  ErrorSource report_on(NodeId node, ValueId tensor, bool is_product) const {
    // Of rounding both operands to 8 bits of mantissa.
    constexpr double kErrorOfBfloat16 = 0.0023;
    const std::vector<std::string>& names = graph_->node(node).origin.sources;
    return {.node = names.empty() ? graph_->node(node).op.name()
                    : is_product  ? names.front()
                                  : names.back(),
            .is_product = is_product,
            .own_error = is_int8() ? calibrations_.at(tensor).error : kErrorOfBfloat16};
  }

  std::vector<Suspect> all_suspects() const {
    std::vector<Suspect> suspects;
    Int number = 0;
    for (const auto& [id, layer] : selection_.layers) {
      suspects.push_back({.layer = id,
                          .number = number++,
                          .gain = layer.gain,
                          .report = report_on(id, input_of(id), true)});
    }
    for (const ValueId tensor : selection_.stored) {
      const Value& value = graph_->value(tensor);
      const Suspect suspect{
          .tensor = tensor,
          .number = number++,
          .gain =
              step_cost(2 * activation_cycles(Size(value.type.bytes()).typical(), options_->target),
                        options_->target),
          .report = report_on(value.producer, tensor, false)};
      if (has_other_readers(*graph_, tensor)) suspects.push_back(suspect);
    }
    return suspects;
  }

  Attempt attempt_without(std::span<const Suspect> promoted) const {
    Selection rest = selection_;
    for (const Suspect& suspect : promoted) {
      rest.layers.erase(suspect.layer);
      rest.stored.erase(suspect.tensor);
    }
    rest.drop_unreadable(*graph_, options_->precision);
    Attempt attempt{.graph = converted(*graph_, rest, calibrations_, *options_)};
    const PlanRunner plan = loaded(attempt.graph);
    attempt.errors = trials_.errors(plan, trials_.tested());
    if (const std::optional<double> limit = options_->max_error) {
      attempt.holds =
          largest_error(attempt.errors) <= *limit &&
          largest_error(trials_.errors(plan, trials_.some_fitted(kSamplesForSearch))) <= *limit;
    }
    return attempt;
  }

  /// Measures each one's effect, and puts first those that do most harm for the time they save.
  void rank(std::vector<Suspect>& suspects) const {
    if (suspects.empty()) return;
    const PlanRunner plan = loaded(switchable(*graph_, selection_, calibrations_, *options_));
    for (const auto& [done, suspect] : std::views::enumerate(suspects)) {
      options_->progress("Tracing the error",
                         static_cast<double>(done) / static_cast<double>(suspects.size()));
      std::vector<std::byte> switches(selection_.layers.size() + selection_.stored.size());
      switches[suspect.number] = std::byte{1};
      suspect.report.effect =
          largest_error(trials_.errors(plan, trials_.some_fitted(kSamplesForRanking), switches));
    }
    std::ranges::stable_sort(suspects, std::greater(), &Suspect::harm_for_gain);
  }

  /// Bisects for the fewest of the first suspects whose promotion makes the limit hold.
  Attempt promote(std::vector<Suspect>& suspects) const {
    Int too_few = 0;
    Int enough = std::ssize(suspects);
    std::optional<Attempt> best;
    while (enough - too_few > 1) {
      options_->progress("Meeting the error", 1 - static_cast<double>(enough - too_few) /
                                                      static_cast<double>(suspects.size()));
      const Int count = std::midpoint(too_few, enough);
      Attempt attempt = attempt_without(std::span(suspects).first(count));
      (attempt.holds ? enough : too_few) = count;
      if (attempt.holds) best = std::move(attempt);
    }
    for (Suspect& suspect : std::span(suspects).first(enough)) suspect.report.is_promoted = true;
    return best ? std::move(*best) : attempt_without(suspects);
  }

  Graph* graph_;
  const CompileOptions* options_;
  PlanMaker make_plan_;
  Trials trials_;
  Selection selection_;
  Calibrations calibrations_;
};

}  // namespace

PrecisionReport reduce_precision(Graph& graph, const Samples& samples,
                                 const CompileOptions& options, const PlanMaker& make_plan) {
  return Reducer(graph, samples, options, make_plan).run();
}

}  // namespace tfc
