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

std::vector<double> doubles_of(const Type& type, const std::byte* data) {
  const DType dtype = real_part_of(type.dtype);
  std::vector<double> values(type.bytes() / size_of(dtype));
  portable::Converter<double>(dtype).load(data, 0, 1, std::ssize(values), values.data());
  return values;
}

/// Sums over the samples, for one output.
class Comparison {
 public:
  explicit Comparison(Type type) : type_(std::move(type)) {}

  void add(const std::byte* actual, const std::byte* expected) {
    const std::vector<double> got = doubles_of(type_, actual);
    const std::vector<double> wanted = doubles_of(type_, expected);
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

  Type type_;
  double noise_ = 0;
  double signal_ = 0;
  double agreeing_ = 0;
  double rows_ = 0;
};

}  // namespace

Trials::Trials(const Graph& graph, const Samples& samples) : samples_(&samples) {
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

std::vector<Bytes> Trials::inputs_of(Int sample) const {
  std::vector<Bytes> inputs;
  for (const auto& all : samples_->inputs) {
    const Int bytes = all->size() / samples_->count;
    inputs.emplace_back(all->bytes().subspan(sample * bytes, bytes));
  }
  return inputs;
}

void Trials::take_reference(const PlanRunner& plan,
                            const std::function<void(std::span<const Bytes>)>& observe,
                            const std::function<void(double)>& progress) {
  const Ints kept = some_fitted(kMostFittedKept);
  for (Int sample = 0; sample < samples_->count; ++sample) {
    progress(static_cast<double>(sample) / static_cast<double>(samples_->count));
    const std::vector<Bytes> outputs = plan.run(inputs_of(sample));
    if (std::ranges::binary_search(fitted_, sample))
      observe(std::span(outputs).subspan(outputs_.size()));
    if (!std::ranges::contains(kept, sample) && !std::ranges::contains(tested_, sample)) continue;
    for (const Bytes output : std::span(outputs).first(outputs_.size()))
      std::ranges::copy(output, reference_[sample].emplace_back(std::ssize(output)).data());
  }
}

std::vector<OutputError> Trials::errors(const PlanRunner& plan, const Ints& samples,
                                        Bytes switches) const {
  std::vector<Comparison> comparisons;
  for (const auto& [name, type] : outputs_) comparisons.emplace_back(type);
  // A plan with state must see all that came before a sample.
  if (plan.reset_state) plan.reset_state();
  for (const Int sample : plan.reset_state ? iota(samples.back() + 1) : samples) {
    std::vector<Bytes> inputs = inputs_of(sample);
    if (!switches.empty()) inputs.push_back(switches);
    const std::vector<Bytes> outputs = plan.run(inputs);
    for (std::size_t i = 0; i < comparisons.size() && std::ranges::contains(samples, sample); ++i)
      comparisons[i].add(outputs[i].data(), reference_.at(sample)[i].data());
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
