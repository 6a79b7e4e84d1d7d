#include "compiler/precision/trials.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/precision/sample_error.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr Int kSearchedRuns = 32;
constexpr Int kMostSearched = 200;

/// Whether each row holds probabilities, or their logarithms.
bool holds_probabilities(const std::vector<double>& values, Int classes) {
  constexpr double kSlack = 0.01;
  return std::ranges::all_of(values | std::views::chunk(classes), [](const auto& row) {
    const bool are_logarithms = std::ranges::min(row) < 0;
    double sum = 0;
    for (const double value : row) sum += are_logarithms ? std::exp(value) : value;
    return std::abs(sum - 1) < kSlack;
  });
}

/// Nothing but a name tells logits from an embedding or a regression.
bool names_logits(const std::string& name) {
  return name.contains("logit") || name.contains("Logit");
}

Ints best_classes(const std::vector<double>& scores, Int classes) {
  Ints best;
  for (const auto& row : scores | std::views::chunk(classes))
    best.push_back(std::ranges::max_element(row) - row.begin());
  return best;
}

/// One output's errors over the samples.
class OutputTally {
 public:
  OutputTally(DType dtype, Int classes) : dtype_(dtype), classes_(classes) {}

  /// `actual` is nothing if the run failed. It returns the sample's error.
  double add(std::optional<Bytes> actual, Bytes expected) {
    if (classes_ > 0) {
      const Ints wanted = best_classes(doubles_of(dtype_, expected), classes_);
      const Ints got = best_classes(doubles_of(dtype_, actual.value_or(Bytes())), classes_);
      for (const auto [a, b] : std::views::zip(got, wanted)) agreeing_ += a == b ? 1 : 0;
      rows_ += static_cast<double>(wanted.size());
    }
    return errors_.emplace_back(actual ? sample_error(dtype_, *actual, expected) : HUGE_VAL);
  }

  OutputError result(const std::string& name) const {
    const bool holds_floats = is_float(real_part_of(dtype_));
    const double bound = error_bound(errors_);
    return {.name = name,
            .error = holds_floats ? bound : std::min(bound, 1.0),
            .worst = std::ranges::max(errors_),
            .is_float = holds_floats,
            .agreement = rows_ > 0 ? std::optional(agreeing_ / rows_) : std::nullopt};
  }

 private:
  DType dtype_;
  Int classes_;
  std::vector<double> errors_;
  double agreeing_ = 0;
  double rows_ = 0;
};

}  // namespace

double TrialErrors::largest() const {
  double largest = 0;
  for (const OutputError& output : outputs) largest = std::max(largest, output.error);
  return largest;
}

std::vector<OutputError> stated_errors(const TrialErrors& searched, const TrialErrors& tested) {
  std::vector<OutputError> outputs = tested.outputs;
  for (const auto& [output, fitted] : std::views::zip(outputs, searched.outputs)) {
    output.error = std::max(output.error, fitted.error);
    output.worst = std::max(output.worst, fitted.worst);
  }
  return outputs;
}

Ints deciding_samples(const Ints& samples, const std::vector<double>& errors) {
  constexpr Int kMostDeciding = 8;
  Ints order = iota(std::ssize(samples));
  std::ranges::stable_sort(order, {}, [&](Int place) { return errors[place]; });
  order.resize(nine_in_ten(std::ssize(order)));
  order.erase(order.begin(), order.end() - std::min(kMostDeciding, std::ssize(order)));
  std::ranges::sort(order);
  return permuted(samples, order);
}

double noise_of(const TrialErrors& errors) {
  // An infinite error would leave nothing to compare.
  constexpr double kMostError = 1e3;
  double noise = 0;
  for (const double error : errors.samples) noise += std::pow(std::min(error, kMostError), 2);
  return noise / static_cast<double>(errors.samples.size());
}

Trials::Trials(const Graph& graph, const SampleSet& samples)
    : samples_(&samples),
      searched_(samples.cross_section(
          samples.fitted(), std::min(kSearchedRuns * samples.batch_size(), kMostSearched))),
      tested_(samples.set_aside().empty() ? searched_ : samples.set_aside()) {
  for (const NamedValue& output : graph.outputs()) {
    if (output.is_state()) continue;
    const auto& [dtype, shape] = graph.value(output.value).type;
    const Int length = shape.empty() ? 0 : shape.back().as_fixed().value_or(0);
    outputs_.push_back({.name = output.name,
                        .dtype = dtype,
                        .classes = is_float(dtype) && length > 1 ? length : 0});
  }
}

void Trials::describe(PrecisionReport& report) const {
  report.tests_fitted_samples = samples_->set_aside().empty();
  report.fitted_samples = std::ranges::count_if(
      samples_->fitted(), [&](Int sample) { return sample < samples_->count(); });
  report.tested_samples = report.tests_fitted_samples ? report.fitted_samples : std::ssize(tested_);
}

void Trials::take_reference(const PlanRunner& plan, const Observer& observe,
                            const std::function<void(double)>& progress) {
  std::vector<SampleBatch> batches = samples_->batches_of(samples_->fitted());
  const Int fitted = std::ssize(batches);
  batches.append_range(samples_->batches_of(samples_->set_aside()));
  for (const auto& [number, batch] : std::views::enumerate(batches)) {
    progress(static_cast<double>(number) / static_cast<double>(batches.size()));
    const std::vector<TensorBytes> results = samples_->run(plan, batch);
    observe(batch, number < fitted, std::span(results).subspan(outputs_.size()));
    keep_reference(batch, results);
  }
}

void Trials::keep_reference(const SampleBatch& batch, std::span<const TensorBytes> results) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  for (const auto [place, sample] :
       std::views::enumerate(std::span(batch.samples).first(batch.wanted))) {
    if (!std::ranges::contains(searched_, sample) && !std::ranges::contains(tested_, sample))
      continue;
    for (const auto& [output, result] : std::views::zip(outputs_, results)) {
      const Bytes part = batch.part_of(result, output.dtype, place);
      output.expected[sample].assign_range(part);
      const std::vector<double> values = doubles_of(output.dtype, part);
      require(
          values.empty() || std::ranges::any_of(values, is_finite) || samples_->is_finite(sample),
          "sample {} holds NaN or an infinity, which leaves nothing of output '{}' to judge "
          "the error by; leave such samples out",
          samples_->given_number(sample), output.name);
      if (output.classes > 0 && !names_logits(output.name) &&
          !holds_probabilities(values, output.classes))
        output.classes = 0;
    }
  }
}

TrialErrors Trials::errors(const PlanRunner& plan, const Ints& samples, Bytes switches) const {
  std::vector<OutputTally> tallies;
  tallies.reserve(outputs_.size());
  for (const Output& output : outputs_) tallies.emplace_back(output.dtype, output.classes);
  TrialErrors errors;
  for (const SampleBatch& batch : samples_->batches_of(samples)) {
    std::vector<TensorBytes> results;
    try {
      results = samples_->run(plan, batch, switches);
    } catch (const Failure& failure) {
      // Float32 ran on these, so the reduced precision has led to a NaN, an index or a size.
      if (failure.cause() != Cause::kBadData && failure.cause() != Cause::kOverLimit) throw;
    }
    for (Int place = 0; place < batch.wanted; ++place) {
      double& largest = errors.samples.emplace_back();
      for (const auto& [number, output] : std::views::enumerate(outputs_)) {
        std::optional<Bytes> actual;
        if (!results.empty()) actual = batch.part_of(results[number], output.dtype, place);
        const Bytes expected = output.expected.at(batch.samples[place]);
        largest = std::max(largest, tallies[number].add(actual, expected));
      }
    }
  }
  for (const auto& [tally, output] : std::views::zip(tallies, outputs_))
    errors.outputs.push_back(tally.result(output.name));
  return errors;
}

}  // namespace tfc
