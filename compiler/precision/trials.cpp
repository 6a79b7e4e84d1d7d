#include "compiler/precision/trials.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "kernels/portable/conversion.hpp"

namespace tfc {
namespace {

/// One in so many samples is kept for the test.
constexpr Int kTestPeriod = 5;
constexpr Int kMostTested = 200;
constexpr Int kMostFittedKept = 32;

Ints spread_over(const Ints& all, Int count) {
  Ints some;
  const Int total = std::ssize(all);
  for (Int i = 0; i < std::min(count, total); ++i)
    some.push_back(all[i * total / std::min(count, total)]);
  return some;
}

/// Zeros follow them, up to `bytes`.
std::vector<double> doubles_of(DType dtype, Bytes data, std::size_t bytes) {
  const DType real = real_part_of(dtype);
  std::vector<double> values(bytes / size_of(real));
  portable::Converter<double>(real).load(data.data(), 0, 1, std::ssize(data) / size_of(real),
                                         values.data());
  return values;
}

/// Sums over the samples, for one output.
class Comparison {
 public:
  explicit Comparison(DType dtype) : type_{dtype, {}} {}

  /// The data may have given them different shapes.
  void add(const TensorBytes& actual, const TensorBytes& expected) {
    const std::size_t bytes = std::max(actual.bytes.size(), expected.bytes.size());
    const std::vector<double> got = doubles_of(type_.dtype, actual.bytes, bytes);
    const std::vector<double> wanted = doubles_of(type_.dtype, expected.bytes, bytes);
    type_.shape = expected.shape;
    for (const auto [x, y] : std::views::zip(got, wanted)) {
      const bool is_same = x == y || (std::isnan(x) && std::isnan(y));
      if (!holds_floats()) {
        noise_ += is_same ? 0 : 1;
        signal_ += 1;
        continue;
      }
      if (!is_same) noise_ += std::isfinite(x - y) ? (x - y) * (x - y) : HUGE_VAL;
      if (std::isfinite(y)) signal_ += y * y;
    }
    for (Int first = 0; holds_scores() && first < type_.count(); first += type_.shape.back()) {
      const auto best_of = [&](const std::vector<double>& scores) {
        const std::span row = std::span(scores).subspan(first, type_.shape.back());
        return std::ranges::max_element(row) - row.begin();
      };
      agreeing_ += best_of(got) == best_of(wanted) ? 1 : 0;
      rows_ += 1;
    }
  }

  OutputError result(const std::string& name) const {
    const double share = noise_ == 0 ? 0 : noise_ / signal_;
    return {.name = name,
            .error = holds_floats() ? std::sqrt(share) : share,
            .is_float = holds_floats(),
            .agreement = rows_ > 0 ? std::optional(agreeing_ / rows_) : std::nullopt};
  }

 private:
  bool holds_floats() const { return is_float(real_part_of(type_.dtype)); }
  /// One row of several values for each item of the batch.
  bool holds_scores() const {
    return is_float(type_.dtype) && type_.rank() >= 2 && type_.shape.back() > 1 &&
           type_.count() == type_.shape.front() * type_.shape.back();
  }

  /// With the latest shape.
  Type type_;
  double noise_ = 0;
  double signal_ = 0;
  double agreeing_ = 0;
  double rows_ = 0;
};

}  // namespace

Trials::Trials(const Graph& graph, const Samples& samples) : inputs_(samples.count) {
  Int number = 0;
  for (const NamedValue& input : graph.inputs()) {
    if (input.is_state() || samples.count == 0) continue;
    Type type = graph.value(input.value).type;
    Bytes rest = samples.inputs[number]->bytes();
    for (Int sample = 0; sample < samples.count; ++sample) {
      if (samples.shapes.contains(number)) type.shape = samples.shapes.at(number)[sample];
      inputs_[sample].push_back({type.shape, rest.first(type.bytes())});
      rest = rest.subspan(type.bytes());
    }
    ++number;
  }
  for (const NamedValue& output : graph.outputs()) {
    if (!output.is_state()) outputs_.emplace_back(output.name, graph.value(output.value).type);
  }
  const Int period = std::max(kTestPeriod, ceil_div(samples.count, kMostTested));
  for (Int sample = 0; sample < samples.count; ++sample)
    (sample % period == period - 1 ? tested_ : fitted_).push_back(sample);
  if (tested_.empty()) tested_ = fitted_;
}

Ints Trials::some_fitted(Int count) const {
  return spread_over(spread_over(fitted_, kMostFittedKept), count);
}

void Trials::take_reference(const PlanRunner& plan,
                            const std::function<void(std::span<const TensorBytes>)>& observe,
                            const std::function<void(double)>& progress) {
  const Ints kept = some_fitted(kMostFittedKept);
  for (Int sample = 0; sample < std::ssize(inputs_); ++sample) {
    progress(static_cast<double>(sample) / static_cast<double>(inputs_.size()));
    const std::vector<TensorBytes> outputs = plan.run(inputs_[sample]);
    if (std::ranges::binary_search(fitted_, sample))
      observe(std::span(outputs).subspan(outputs_.size()));
    if (!std::ranges::contains(kept, sample) && !std::ranges::contains(tested_, sample)) continue;
    for (const auto& [shape, bytes] : std::span(outputs).first(outputs_.size()))
      std::ranges::copy(
          bytes, reference_[sample].emplace_back(shape, Buffer(std::ssize(bytes))).second.data());
  }
}

std::vector<OutputError> Trials::errors(const PlanRunner& plan, const Ints& samples,
                                        Bytes switches) const {
  std::vector<Comparison> comparisons;
  for (const auto& [name, type] : outputs_) comparisons.emplace_back(type.dtype);
  // A plan with state must see all that came before a sample.
  if (plan.reset_state) plan.reset_state();
  for (const Int sample : plan.reset_state ? iota(samples.back() + 1) : samples) {
    std::vector<TensorBytes> inputs = inputs_[sample];
    if (!switches.empty()) inputs.push_back({{std::ssize(switches)}, switches});
    const std::vector<TensorBytes> outputs = plan.run(inputs);
    if (comparisons.empty() || !std::ranges::contains(samples, sample)) continue;
    for (const auto& [comparison, output, kept] :
         std::views::zip(comparisons, outputs, reference_.at(sample)))
      comparison.add(output, {kept.first, kept.second.bytes()});
  }
  std::vector<OutputError> errors;
  for (const auto& [comparison, output] : std::views::zip(comparisons, outputs_))
    errors.push_back(comparison.result(output.first));
  return errors;
}

double largest_error(const std::vector<OutputError>& errors) {
  double largest = 0;
  for (const OutputError& output : errors) largest = std::max(largest, output.error);
  return largest;
}

}  // namespace tfc
