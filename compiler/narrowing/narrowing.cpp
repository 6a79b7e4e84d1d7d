#include "compiler/narrowing/narrowing.hpp"

#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>
#include <ranges>

#include "compiler/narrowing/narrow_weight.hpp"
#include "compiler/precision/blame.hpp"
#include "compiler/precision/fewest_promotions.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

/// For each weight of a set, the form to read it in, or null to leave it in float32.
using NarrowForms = std::vector<const NarrowWeight*>;

Graph with_forms(Graph entry, const WeightSet& weights, const NarrowForms& forms) {
  change_with_bodies(entry, [&](Graph& graph) {
    for (const NodeId id : graph.ordered_nodes()) {
      const Node& node = graph.node(id);
      const std::optional<WeightOperand> operand = WeightOperand::of(graph, node);
      const NarrowWeight* form = operand ? forms[weights.number_of(graph, *operand)] : nullptr;
      if (form == nullptr) continue;
      const Graph::Mark mark = graph.mark();
      graph.set_origin({.guard = node.origin.guard});
      graph.replace(node.outputs[0], form->read({graph, node.outputs[0]}, operand->use).id(), mark);
    }
  });
  return entry;
}

/// The narrow form in which the model had this weight, if it had one.
std::optional<NarrowWeight> stored_form_of(const ModelWeight& weight, QuantizedParts quantized,
                                           const std::set<DType>& halves, bool fits_caches) {
  // Of float32's own rounding; and less than the model's runtime adds by rounding rows to 8 bits.
  constexpr double kNoError = 1e-6;
  constexpr double kErrorOfRows = 6e-3;
  std::optional<NarrowWeight> nibbles =
      quantized.rows ? NarrowWeight::kept_in_int4(weight) : std::nullopt;
  // From the caches, bytes are read in less time than nibbles take to unpack.
  if (nibbles && nibbles->error() < kNoError && !fits_caches) return nibbles;
  if (quantized.weights) {
    if (auto bytes = NarrowWeight::exact_in_int8(weight, quantized.rows)) return bytes;
  }
  if (nibbles && nibbles->error() < kErrorOfRows) return nibbles;
  for (const DType dtype : weight.is_widened_at_load ? std::set<DType>() : halves) {
    std::optional<NarrowWeight> narrow = NarrowWeight::of(
        weight, dtype == DType::F16 ? WeightFormat::kFloat16 : WeightFormat::kBfloat16);
    if (narrow && narrow->error() == 0) return narrow;
  }
  return std::nullopt;
}

/// Rounds all weights, and widens those that add most error for their size until the limit holds.
class Narrower {
 public:
  Narrower(std::span<NamedGraph> entries, const CompileOptions& options,
           const NarrowingTrials& trials)
      : entries_(entries), options_(&options), setup_(&trials) {
    for (const NamedGraph& entry : entries) weights_.add(entry.graph, options);
    for (const ModelWeight& weight : weights_.all()) {
      elements_ += weight.shape.count();
      formats_.push_back(asked_format(weight));
    }
    for (const auto& [weight, format] : std::views::zip(weights_.all(), formats_))
      format = fitting_format(weight, format);
  }

  WeightsReport run(std::vector<PrecisionReport>& reports) {
    const auto is_narrow = [](WeightFormat format) { return format != WeightFormat::kFloat32; };
    if (std::ranges::none_of(formats_, is_narrow)) return std::move(report_);
    observe();
    round_all();
    Attempt attempt = attempt_with(formats_);
    if (!attempt.holds) {
      report_.first_error = attempt.largest_error;
      attempt = promote(attempt);
    }
    reports.resize(entries_.size());
    for (const auto& [trials, report, outputs] :
         std::views::zip(trials_, reports, attempt.outputs)) {
      trials.describe(report);
      report.outputs = outputs;
    }
    count(attempt.formats);
    for (NamedGraph& entry : entries_)
      entry.graph = with_forms(std::move(entry.graph), weights_, forms_of(attempt.formats));
    return std::move(report_);
  }

 private:
  using Formats = std::vector<WeightFormat>;

  struct Attempt {
    Formats formats;
    /// These two are for each entry.
    std::vector<std::vector<OutputError>> outputs;
    std::vector<Ints> deciding;
    /// Of the entries that have samples of their own.
    double largest_error = 0;
    bool holds = true;
  };

  /// One weight goes to the next wider format.
  struct Promotion {
    Int weight = 0;
    WeightFormat to = WeightFormat::kFloat32;
    double noise_per_byte = 0;
  };

  static WeightFormat wider_than(WeightFormat format) {
    return format == WeightFormat::kInt4 ? WeightFormat::kInt8 : WeightFormat::kFloat32;
  }

  double limit() const { return options_->max_error.value_or(kDefaultMaxError); }

  WeightFormat asked_format(const ModelWeight& weight) {
    const WeightFormat format =
        weight.is_table() ? options_->format_of_tables() : options_->weights;
    if (format == WeightFormat::kFloat32 || (!weight.is_kept && !weight.is_singular)) return format;
    (weight.is_kept ? report_.kept : report_.singular).push_back(weight.node);
    return WeightFormat::kFloat32;
  }

  /// A small table is often one of positions, and a run reads little of it, so it keeps 8 bits.
  WeightFormat fitting_format(const ModelWeight& weight, WeightFormat format) const {
    constexpr Int kSmallShare = 50;
    const bool is_small_table = weight.is_table() && kSmallShare * weight.shape.count() < elements_;
    const bool takes_int8 =
        format == WeightFormat::kInt4 && (is_small_table || !NarrowWeight::suits_int4(weight));
    return takes_int8 ? WeightFormat::kInt8 : format;
  }

  void observe() {
    for (Int number = 0; setup_->load && number < std::ssize(entries_); ++number) {
      options_->progress("Observing activations",
                         static_cast<double>(number) / static_cast<double>(entries_.size()));
      const std::optional<Graph> float32 =
          setup_->float32 ? std::optional(setup_->float32(number)) : std::nullopt;
      const EntryTrials& added = trials_.emplace_back(
          entries_[number], float32 ? &*float32 : nullptr, setup_->load, weights_);
      if (added.has_own_samples() && std::isfinite(limit()))
        added.samples().expect_enough_for_a_limit();
    }
  }

  void round_all() {
    Int done = 0;
    for (const auto& [number, weight] : std::views::enumerate(weights_.all())) {
      options_->progress("Rounding weights",
                         static_cast<double>(done) / static_cast<double>(elements_));
      done += weight.shape.count();
      if (formats_[number] == WeightFormat::kFloat32 ||
          form_of(number, formats_[number]) != nullptr)
        continue;
      formats_[number] = WeightFormat::kFloat32;
      report_.out_of_range.push_back(weight.node);
    }
  }

  const NarrowWeight* form_of(Int weight, WeightFormat format) {
    if (format == WeightFormat::kFloat32) return nullptr;
    const auto [found, is_new] = forms_.try_emplace({weight, format});
    if (is_new) found->second = NarrowWeight::of(weights_.all()[weight], format);
    return found->second ? &*found->second : nullptr;
  }

  NarrowForms forms_of(const Formats& formats) {
    NarrowForms forms;
    for (const auto [weight, format] : std::views::enumerate(formats))
      forms.push_back(form_of(weight, format));
    return forms;
  }

  Int bytes_of(Int weight, WeightFormat format) {
    const NarrowWeight* form = form_of(weight, format);
    return form != nullptr ? form->bytes()
                           : weights_.all()[weight].shape.count() * Int{sizeof(float)};
  }

  double variance_of(Int weight, WeightFormat format) {
    const NarrowWeight* form = form_of(weight, format);
    return form != nullptr ? form->error() * form->error() : 0;
  }

  PlanRunner loaded(const NamedGraph& entry, const Formats& formats) {
    return setup_->load(with_forms(entry.graph, weights_, forms_of(formats)));
  }

  Attempt attempt_with(Formats formats) {
    Attempt attempt{.formats = std::move(formats)};
    for (const auto& [entry, each] : std::views::zip(entries_, trials_)) {
      std::vector<OutputError>& outputs = attempt.outputs.emplace_back();
      Ints& deciding = attempt.deciding.emplace_back();
      if (!each.can_measure()) continue;
      const Trials& trials = each.trials();
      const PlanRunner plan = loaded(entry, attempt.formats);
      const TrialErrors searched = trials.errors(plan, trials.searched());
      outputs = stated_errors(searched, trials.errors(plan, trials.tested()));
      if (!each.has_own_samples()) continue;
      deciding = deciding_samples(trials.searched(), searched.samples);
      attempt.largest_error = std::max(attempt.largest_error, TrialErrors{outputs}.largest());
    }
    attempt.holds = attempt.largest_error <= limit();
    return attempt;
  }

  /// Those that take away most noise for the bytes that they add come first.
  std::vector<Promotion> ranked_promotions(const Attempt& with_all) {
    // Outputs that are integers often show no noise at all, and then the weights' own decides.
    constexpr double kWeightOfEstimate = 1e-6;
    Ints narrow = iota(std::ssize(formats_));
    std::erase_if(narrow, [&](Int weight) { return variance_of(weight, formats_[weight]) == 0; });
    std::vector<double> estimates;
    for (const Int weight : narrow) estimates.push_back(variance_of(weight, formats_[weight]));
    Int done = 0;
    const auto noise_with = [&](Interval part) {
      options_->progress("Tracing the error",
                         static_cast<double>(done++) /
                             static_cast<double>(1 + most_noise_trials(std::ssize(narrow))));
      Formats formats(formats_.size());
      for (const Int weight : std::span(narrow).subspan(part.begin, part.size()))
        formats[weight] = formats_[weight];
      double noise = 0;
      for (const auto& [entry, each, samples] :
           std::views::zip(entries_, trials_, with_all.deciding))
        noise +=
            samples.empty() ? 0 : noise_of(each.trials().errors(loaded(entry, formats), samples));
      return noise;
    };
    // A reduced precision has noise of its own.
    const double floor = setup_->float32 ? noise_with({}) : 0;
    const std::vector<double> noises = noise_of_each(
        estimates, [&](Interval part) { return std::max(noise_with(part) - floor, 0.0); });

    std::vector<Promotion> promotions;
    for (const auto [weight, noise, estimate] : std::views::zip(narrow, noises, estimates)) {
      const double sensitivity = noise / estimate + kWeightOfEstimate;
      double earlier = HUGE_VAL;
      for (WeightFormat from = formats_[weight]; from != WeightFormat::kFloat32;
           from = wider_than(from)) {
        const WeightFormat to = wider_than(from);
        const double gain = sensitivity * (variance_of(weight, from) - variance_of(weight, to));
        earlier = std::min(
            earlier, gain / static_cast<double>(bytes_of(weight, to) - bytes_of(weight, from)));
        promotions.push_back({.weight = weight, .to = to, .noise_per_byte = earlier});
      }
    }
    std::ranges::stable_sort(promotions, std::greater(), &Promotion::noise_per_byte);
    return promotions;
  }

  /// Bisects for the fewest promotions that make the limit hold. All of them leave no error but
  /// that of the precision, which has met the limit by itself.
  Attempt promote(const Attempt& with_all) {
    const std::vector<Promotion> promotions = ranked_promotions(with_all);
    const auto attempt_after = [&](Int count) {
      Formats formats = formats_;
      for (const Promotion& promotion : std::span(promotions).first(count))
        formats[promotion.weight] = promotion.to;
      return attempt_with(std::move(formats));
    };
    return fewest_promotions(std::ssize(promotions), *options_, attempt_after).second;
  }

  void count(const Formats& formats) {
    double variance = 0;
    for (const auto& [number, weight] : std::views::enumerate(weights_.all())) {
      const WeightFormat format = formats[number];
      if (format != formats_[number]) report_.promoted.push_back(weight.node);
      const NarrowWeight* form = form_of(number, format);
      if (form == nullptr) continue;
      ++report_.tensors[format];
      report_.float32_bytes += bytes_of(number, WeightFormat::kFloat32);
      report_.bytes += form->bytes();
      variance += variance_of(number, format) *
                  static_cast<double>(bytes_of(number, WeightFormat::kFloat32));
      if (!weight.is_widened_at_load) continue;
      ++report_.widened_at_load;
      report_.widened_dtypes.insert(form->dtype());
    }
    report_.own_error =
        std::sqrt(variance / static_cast<double>(std::max<Int>(report_.float32_bytes, 1)));
  }

  std::span<NamedGraph> entries_;
  const CompileOptions* options_;
  const NarrowingTrials* setup_;
  WeightSet weights_;
  Int elements_ = 0;
  /// What each weight is to have, unless the error forbids it.
  Formats formats_;
  std::list<EntryTrials> trials_;
  std::map<std::pair<Int, WeightFormat>, std::optional<NarrowWeight>> forms_;
  WeightsReport report_;
};

}  // namespace

bool may_round_weights(std::span<const NamedGraph> entries, const CompileOptions& options) {
  bool has_table = false;
  for (const NamedGraph& entry : entries) {
    visit_with_bodies(entry.graph, [&](const Graph& graph) {
      for (const NodeId id : graph.ordered_nodes()) {
        const Node& node = graph.node(id);
        has_table |= node.op.is<Gather>() && graph.value(node.inputs[0]).constant;
      }
    });
  }
  return options.weights != WeightFormat::kFloat32 || (options.rounds_weights() && has_table);
}

WeightsReport round_weights(std::span<NamedGraph> entries, const CompileOptions& options,
                            const NarrowingTrials& trials, std::vector<PrecisionReport>& reports) {
  if (!may_round_weights(entries, options)) return {};
  for (NamedGraph& entry : entries) {
    change_with_bodies(entry.graph, [&](Graph& graph) {
      if (options.weights != WeightFormat::kFloat32) apply_rules(graph, {put_weights_right});
      if (options.format_of_tables() >= WeightFormat::kInt8)
        apply_rules(graph, {gather_in_float32});
    });
  }
  return Narrower(entries, options, trials).run(reports);
}

std::set<DType> keep_weights_narrow(std::span<NamedGraph> entries, const CompileOptions& options,
                                    const std::set<DType>& halves) {
  std::set<DType> widened = halves;
  if ((halves.empty() && !options.quantized_parts.weights) || !options.optimizes) return widened;
  WeightSet weights;
  for (const NamedGraph& entry : entries) weights.add(entry.graph, options);
  constexpr Int kBytesInCaches = Int{16} << 20;
  Int elements = 0;
  for (const ModelWeight& weight : weights.all()) elements += weight.shape.count();
  std::deque<NarrowWeight> exact;
  NarrowForms forms;
  for (const ModelWeight& weight : weights.all()) {
    std::optional<NarrowWeight> narrow =
        stored_form_of(weight, options.quantized_parts, halves, elements <= kBytesInCaches);
    if (narrow && weight.is_widened_at_load) widened.insert(narrow->dtype());
    forms.push_back(narrow ? &exact.emplace_back(std::move(*narrow)) : nullptr);
  }
  for (NamedGraph& entry : entries)
    entry.graph = with_forms(std::move(entry.graph), weights, forms);
  return widened;
}

}  // namespace tfc
