// Selects layers, calibrates them, and takes back those that add the most error until little is
// left.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "compiler/precision/blame.hpp"
#include "compiler/precision/conversion.hpp"
#include "compiler/precision/fewest_promotions.hpp"
#include "compiler/precision/kept_products.hpp"
#include "compiler/precision/layer_cost.hpp"
#include "compiler/precision/passes.hpp"
#include "compiler/precision/sample_error.hpp"
#include "compiler/precision/trials.hpp"
#include "kernels/contract/cost.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// What can go back to float32 by itself: a layer or else a stored tensor.
struct Suspect {
  NodeId layer = kNone;
  ValueId tensor = kNone;
  /// The number of the switch that turns this part on.
  Int number = 0;
  double gain = 0;
  ErrorSource report;

  /// The variance that it adds to the outputs.
  double noise = 0;

  double noise_for_gain() const { return noise / gain; }
};

std::string product_name(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  return node.origin.sources.empty() ? node.op.name() : node.origin.sources.front();
}

std::vector<std::string> product_names(const Graph& graph, const std::set<NodeId>& products) {
  std::vector<std::string> names;
  names.reserve(products.size());
  for (const NodeId id : products) {
    if (graph.node(id).op.is_product()) names.push_back(product_name(graph, id));
  }
  return names;
}

class Reducer {
 public:
  Reducer(Graph& graph, Selection selection, const Samples& samples, const CompileOptions& options,
          PlanMaker make_plan)
      : graph_(&graph),
        options_(&options),
        limit_(options.max_error.value_or(kDefaultMaxError)),
        make_plan_(std::move(make_plan)),
        samples_(graph, samples, [&] { return loaded(graph); }),
        trials_(graph, samples_),
        selection_(std::move(selection)) {}

  /// Returns the reduced graph, and adds to `report` what the samples show.
  Graph run(PrecisionReport& report) {
    if (has_limit()) samples_.expect_enough_for_a_limit();
    observe_and_calibrate();
    std::vector<Suspect> suspects = all_suspects();
    Attempt attempt = attempt_without({});
    if (!attempt.holds || options_->traces_error) rank(suspects, attempt);
    if (!attempt.holds) {
      report.first_error = attempt.largest_error();
      attempt = promote(suspects, std::move(attempt));
    }
    expect_limit_met(attempt);

    trials_.describe(report);
    report.outputs = stated_errors(attempt.searched, attempt.tested);
    report.sources.assign_range(suspects | std::views::transform(&Suspect::report));
    report.with_outliers = product_names(*graph_, layers_with_outliers_);
    report.not_finite = product_names(*graph_, layers_not_finite_);
    report.not_finite_samples = samples_not_finite_.value_or(Interval{});
    return std::move(attempt.conversion.graph);
  }

 private:
  struct Attempt {
    Conversion conversion;
    TrialErrors searched;
    /// Empty if the searched samples are over the limit already.
    TrialErrors tested;
    bool holds = true;

    double largest_error() const { return std::max(searched.largest(), tested.largest()); }
  };

  bool is_int8() const { return options_->precision == Precision::kInt8; }
  bool has_limit() const { return std::isfinite(limit_); }
  ValueId input_of(NodeId layer) const { return graph_->node(layer).inputs[0]; }
  PlanRunner loaded(Graph graph) const { return options_->load_plan(make_plan_(std::move(graph))); }

  NodeIds layers_reading(ValueId tensor) const {
    NodeIds readers = graph_->value(tensor).readers;
    std::erase_if(readers, [&](NodeId reader) { return !selection_.layers.contains(reader); });
    return readers;
  }

  /// All that can go back to float32 has done so by now, unless the limit holds.
  void expect_limit_met(const Attempt& attempt) const {
    if (attempt.holds) return;
    const std::set<NodeId>& layers = attempt.conversion.exact_layers;
    fail(
        "the error is {:.2g}, over --max-error {:g}. It comes from the layers that the model has "
        "quantized itself, such as '{}': in integers their sums are not rounded as in float32, "
        "which changes some codes after them. Raise --max-error, or leave such layers in float32 "
        "with --keep",
        attempt.largest_error(), limit_, product_name(*graph_, *layers.begin()));
  }

  /// The plan would fail on such a sample, and so on the inputs that it stands for.
  void expect_finite_samples(const SampleBatch& batch, ValueId tensor) const {
    const NodeIds layers = layers_reading(tensor);
    const NodeId reader = layers.empty() ? graph_->value(tensor).readers.front() : layers.front();
    for (const Int sample : batch.samples) {
      require(samples_.is_finite(sample),
              "sample {} holds NaN or an infinity, which reaches node '{}', and int8 has no code "
              "for it; leave such samples out, or replace those values before the model reads them",
              samples_.given_number(sample), product_name(*graph_, reader));
    }
  }

  /// The layers that read each tensor which may come to be quantized.
  std::map<ValueId, std::vector<Consumer>> consumers() const {
    std::map<ValueId, std::vector<Consumer>> all;
    for (const ValueId tensor : selection_.stored) all[tensor];
    for (const NodeId layer : std::views::keys(selection_.layers)) {
      const Expr weights(*graph_, graph_->node(layer).inputs[1]);
      Consumer consumer{.filter = FilterShape::of(graph_->node(layer).op, weights).value(),
                        .weights = weights.value().elements<float>()};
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
    const Int runs = std::ssize(samples_.batches_of(samples_.fitted()));
    std::vector<Observation> observations;
    for (const ValueId tensor : std::views::keys(readers))
      observations.emplace_back(Expr(probe, tensor), runs, samples_.batch_size());
    probe.remove_unread({});
    const auto observe = [&](const SampleBatch& batch, bool is_fitted,
                             std::span<const TensorBytes> outputs) {
      for (const auto& [entry, observation] : std::views::zip(readers, observations)) {
        const bool was_finite = observation.is_finite();
        observation.add_run(outputs.first(Observation::kOutputs), is_fitted);
        outputs = outputs.subspan(Observation::kOutputs);
        if (!was_finite || observation.is_finite()) continue;
        expect_finite_samples(batch, entry.first);
        if (!samples_not_finite_) samples_not_finite_ = samples_.given_numbers(batch);
      }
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
      if (!observation.is_finite()) layers_not_finite_.insert_range(layers_reading(tensor));
      if (!observation.finish()) continue;
      calibrations_[tensor] = calibrate(observation, layers, is_shared);
      if (observation.has_outliers()) layers_with_outliers_.insert_range(layers_reading(tensor));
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
          .gain = step_cost(2 * activation_cycles(value.type.bytes().typical(), options_->target),
                            options_->target),
          .report = report_on(value.producer, tensor, false)};
      if (has_other_readers(*graph_, tensor)) suspects.push_back(suspect);
    }
    return suspects;
  }

  /// The samples that are set aside see only plans that the searched ones have passed, so they take
  /// no part in choosing layers. They can only ask for more of them in float32.
  Attempt attempt_without(std::span<const Suspect> promoted) const {
    Selection rest = selection_;
    for (const Suspect& suspect : promoted) {
      rest.layers.erase(suspect.layer);
      rest.stored.erase(suspect.tensor);
    }
    if (rest.layers.empty()) rest.stored.clear();
    rest.drop_unreadable(*graph_, options_->precision);
    Attempt attempt{.conversion = converted(*graph_, rest, calibrations_, *options_)};
    const PlanRunner plan = loaded(attempt.conversion.graph);
    // Such a plan differs from the reference only as any two plans in float32 do.
    const bool is_float32 = rest.layers.empty() && attempt.conversion.exact_layers.empty();
    attempt.searched = trials_.errors(plan, trials_.searched());
    if (is_float32 || attempt.largest_error() <= limit_)
      attempt.tested = trials_.errors(plan, trials_.tested());
    attempt.holds = is_float32 || attempt.largest_error() <= limit_;
    return attempt;
  }

  /// Puts first those that add most noise for the time that they save.
  void rank(std::vector<Suspect>& suspects, const Attempt& with_all) const {
    // Outputs that are integers often show no noise at all, and then the estimates decide.
    constexpr double kWeightOfEstimate = 1e-6;
    if (suspects.empty()) return;
    const PlanRunner plan = loaded(switchable(*graph_, selection_, calibrations_, *options_));
    const Ints samples = deciding_samples(trials_.searched(), with_all.searched.samples);
    const Int count = std::ssize(suspects);
    const bool tries_each = most_noise_trials(count) == count;
    const Int trials =
        most_noise_trials(count) + (options_->traces_error && !tries_each ? count : 0);
    Int done = 0;
    const NoiseTrial measure = [&](Interval parts) {
      options_->progress("Tracing the error",
                         static_cast<double>(done++) / static_cast<double>(trials));
      std::vector<std::byte> switches(selection_.layers.size() + selection_.stored.size());
      for (const Suspect& suspect : std::span(suspects).subspan(parts.begin, parts.size()))
        switches[suspect.number] = std::byte{1};
      return noise_of(trials_.errors(plan, samples, switches));
    };

    Reals estimates;
    for (const Suspect& suspect : suspects)
      estimates.push_back(std::pow(suspect.report.own_error, 2));
    const Reals noises = noise_of_each(estimates, measure);
    for (const auto& [place, suspect] : std::views::enumerate(suspects)) {
      suspect.noise = noises[place] + kWeightOfEstimate * estimates[place];
      if (options_->traces_error)
        suspect.report.effect = std::sqrt(tries_each ? noises[place] : measure({place, place + 1}));
    }
    std::ranges::stable_sort(suspects, std::greater(), &Suspect::noise_for_gain);
  }

  /// Bisects for the fewest of the first suspects whose promotion makes the limit hold.
  Attempt promote(std::vector<Suspect>& suspects, Attempt with_all) const {
    if (suspects.empty()) return with_all;
    auto [enough, best] = fewest_promotions(std::ssize(suspects), *options_, [&](Int count) {
      return attempt_without(std::span(suspects).first(count));
    });
    for (Suspect& suspect : std::span(suspects).first(enough))
      suspect.report.is_promoted = !best.conversion.exact_layers.contains(suspect.layer);
    return std::move(best);
  }

  Graph* graph_;
  const CompileOptions* options_;
  double limit_;
  PlanMaker make_plan_;
  SampleSet samples_;
  Trials trials_;
  Selection selection_;
  Calibrations calibrations_;
  std::set<NodeId> layers_with_outliers_;
  std::set<NodeId> layers_not_finite_;
  std::optional<Interval> samples_not_finite_;
};

}  // namespace

PrecisionReport reduce_precision(Graph& graph, const Samples& samples,
                                 const CompileOptions& options, const PlanMaker& make_plan) {
  // With no samples, int8 takes only the layers that the model has quantized itself.
  const Selection selection = samples.runs > 0 || options.precision != Precision::kInt8
                                  ? Selection::of(graph, options)
                                  : Selection{.kept = kept_products(graph, options.kept_nodes)};
  PrecisionReport report{.kept = product_names(graph, selection.kept),
                         .singular = product_names(graph, selection.singular)};
  graph = samples.runs > 0 ? Reducer(graph, selection, samples, options, make_plan).run(report)
                           : converted(graph, selection, {}, options).graph;
  report.reduced_work = reduced_share_of_work(graph);
  return report;
}

}  // namespace tfc
