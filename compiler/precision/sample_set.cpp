#include "compiler/precision/sample_set.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/ir/row_independence.hpp"
#include "compiler/precision/no_data.hpp"
#include "compiler/precision/sample_error.hpp"
#include "compiler/precision/scattering.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// One in so many is set aside.
constexpr Int kSetAsidePeriod = 5;
constexpr Int kMostSetAside = 200;

/// The first extent that all the inputs share, or 0.
Int rows_in(const std::vector<TensorBytes>& inputs) {
  const auto rows_of = [](const TensorBytes& input) {
    return input.shape.empty() ? 0 : input.shape[0];
  };
  const auto [least, most] = std::ranges::minmax(inputs | std::views::transform(rows_of));
  return least == most ? least : 0;
}

std::vector<TensorBytes> inputs_of_row(std::vector<TensorBytes> inputs, Int row) {
  for (auto& [shape, bytes] : inputs) {
    const Int length = std::ssize(bytes) / std::exchange(shape[0], 1);
    bytes = bytes.subspan(row * length, length);
  }
  return inputs;
}

}  // namespace

Bytes SampleBatch::part_of(const TensorBytes& output, DType dtype, Int place) const {
  const Int length = product(output.shape) / std::ssize(samples) * size_of(dtype);
  return output.bytes.subspan(place * length, length);
}

SampleSet::SampleSet(const Graph& graph, const Samples& samples,
                     const std::function<PlanRunner()>& load_float32) {
  for (const NamedValue& input : graph.inputs()) {
    if (!input.is_state()) input_types_.push_back(graph.value(input.value).type);
  }
  for (const NamedValue& output : graph.outputs()) {
    if (!output.is_state()) output_dtypes_.push_back(graph.value(output.value).type.dtype);
    has_state_ |= output.is_state();
  }
  read_runs(samples);
  take_rows_apart(graph, samples.filling_rows, load_float32);
  count_ = std::ssize(samples_);
  split();
  add_copies_with_data();
}

void SampleSet::read_runs(const Samples& samples) {
  samples_.resize(samples.runs);
  for (Int number = 0; number < std::ssize(samples.inputs); ++number) {
    Type type{input_types_[number].dtype, input_types_[number].shape.most()};
    Bytes rest = samples.inputs[number]->bytes();
    for (const auto& [run, sample] : std::views::enumerate(samples_)) {
      if (samples.shapes.contains(number)) type.shape = samples.shapes.at(number)[run];
      sample.inputs.push_back({type.shape, rest.first(type.bytes())});
      sample.starts_sequence = run == 0 || samples.sequence_starts.contains(run);
      rest = rest.subspan(type.bytes());
    }
  }
}

void SampleSet::take_rows_apart(const Graph& graph, Int filling_rows,
                                const std::function<PlanRunner()>& load_float32) {
  // Small batches keep an outlier from spoiling the ranges of many other rows.
  constexpr Int kMostRuns = 2048;
  constexpr std::size_t kRunsToTry = 3;
  has_joined_rows_ = std::ranges::any_of(samples_, [](const Sample& run) {
    return std::ranges::any_of(run.inputs, [](const TensorBytes& input) {
      return input.shape.size() > 1 && input.shape[0] > 1;
    });
  });
  const auto has_rows = [](const Sample& run) { return rows_in(run.inputs) > 0; };
  if (has_state_ || !std::ranges::all_of(samples_, has_rows)) return;

  std::vector<Sample> rows;
  std::vector<SampleBatch> tried;
  for (const Sample& run : samples_) {
    SampleBatch batch;
    for (Int row = 0; row < rows_in(run.inputs); ++row) {
      batch.samples.push_back(std::ssize(rows));
      rows.push_back({.inputs = inputs_of_row(run.inputs, row)});
    }
    if (batch.samples.size() > 1 && tried.size() < kRunsToTry) tried.push_back(batch);
  }
  if (tried.empty()) return;

  std::vector<Sample> runs = std::exchange(samples_, std::move(rows));
  Int most_batch = kMaxElements;
  for (const SymbolicType& type : input_types_) {
    least_batch_ = std::max(least_batch_, type.shape[0].least());
    most_batch = std::min(most_batch, type.shape[0].most());
  }
  if (has_independent_rows(graph) || keeps_rows_apart(load_float32(), tried)) {
    has_joined_rows_ = false;
    samples_.resize(samples_.size() - filling_rows);
    batch_size_ = std::clamp(ceil_div(std::ssize(samples_), kMostRuns), least_batch_, most_batch);
  } else {
    samples_ = std::move(runs);
    least_batch_ = 1;
  }
}

/// The graph cannot prove it for a batch of a fixed size, whose dimension is like any other.
bool SampleSet::keeps_rows_apart(const PlanRunner& plan,
                                 std::span<const SampleBatch> batches) const {
  return std::ranges::all_of(batches, [&](const SampleBatch& batch) {
    return gives_the_same_alone(plan, batch, 0) &&
           gives_the_same_alone(plan, batch, std::ssize(batch.samples) - 1);
  });
}

bool SampleSet::gives_the_same_alone(const PlanRunner& plan, const SampleBatch& batch,
                                     Int place) const {
  constexpr double kRoundingError = 1e-3;
  std::vector<std::vector<std::byte>> together;
  for (const auto& [output, dtype] : std::views::zip(run(plan, batch), output_dtypes_)) {
    if (product(output.shape) % std::ssize(batch.samples) != 0) return false;
    together.emplace_back(std::from_range, batch.part_of(output, dtype, place));
  }
  const SampleBatch alone{.samples = Ints(least_batch_, batch.samples[place])};
  std::vector<TensorBytes> outputs;
  try {
    outputs = run(plan, alone);
  } catch (const Failure&) {
    return false;
  }
  for (const auto& [output, dtype, wanted] : std::views::zip(outputs, output_dtypes_, together)) {
    if (sample_error(dtype, alone.part_of(output, dtype, 0), wanted) > kRoundingError) return false;
  }
  return true;
}

/// The logarithm of the product of its inputs' mean squares, so that their units do not matter.
double SampleSet::loudness_of(Int sample) const {
  constexpr double kSilence = 1e-100;
  double loudness = 0;
  for (const auto& [input, type] : std::views::zip(samples_[sample].inputs, input_types_)) {
    const std::vector<double> values = doubles_of(type.dtype, input.bytes);
    double mean_square = kSilence;
    for (const double value : values) {
      if (std::isfinite(value)) mean_square += value * value / static_cast<double>(values.size());
    }
    loudness += std::log(mean_square);
  }
  return loudness;
}

/// By chance alone, a few stray samples could make up more than a tenth of those that are picked,
/// or the quiet ones, whose errors are the largest, could be missed.
Ints SampleSet::cross_section(Ints samples, Int count) const {
  // Runs with state are picked by their time, on which the state depends.
  if (has_state_) return some_of(samples, count);
  std::vector<double> loudness(samples_.size());
  for (const Int sample : samples) loudness[sample] = loudness_of(sample);
  std::ranges::stable_sort(samples, {}, [&](Int sample) { return loudness[sample]; });
  Ints picked = some_of(samples, count);
  std::ranges::sort(picked);
  return picked;
}

void SampleSet::split() {
  const Int wanted = std::max(count_ / kSetAsidePeriod, kLeastSetAside);
  if (count_ < kLeastSamples) {
    set_aside_ = {};
  } else if (!has_state_) {
    set_aside_ = cross_section(iota(count_), std::min(wanted, kMostSetAside));
  } else {
    // A run is much like its neighbours, so they are set aside together.
    set_aside_ = sequences_to_set_aside();
    if (set_aside_.empty()) set_aside_.assign_range(std::views::iota(count_ - wanted, count_));
  }
  std::ranges::set_difference(iota(count_), set_aside_, std::back_inserter(fitted_));
  set_aside_ = some_of(set_aside_, kMostSetAside);
}

/// The samples of one sequence in five, or none if that leaves too few on either side.
Ints SampleSet::sequences_to_set_aside() const {
  std::vector<Ints> sequences;
  for (const auto& [number, sample] : std::views::enumerate(samples_)) {
    if (sample.starts_sequence) sequences.emplace_back();
    sequences.back().push_back(number);
  }
  const Int total = std::ssize(sequences);
  Ints chosen;
  for (const Int place : scattered_places(total, total / kSetAsidePeriod))
    chosen.append_range(sequences[place]);
  const Int size = std::ssize(chosen);
  return std::min(size, count_ - size) >= kLeastSetAside ? chosen : Ints();
}

/// A no-data value that the model does not mask outweighs the rest of its sample, in the ranges and
/// in the error. Only samples without any show what becomes of the data.
void SampleSet::add_copies_with_data() {
  std::map<Int, NoData> by_input;
  for (const auto& [number, type] : std::views::enumerate(input_types_)) {
    std::vector<Bytes> values;
    for (const Int sample : fitted_) values.push_back(samples_[sample].inputs[number].bytes);
    const std::optional<NoData> no_data = NoData::of(type.dtype, values);
    if (!no_data) continue;
    const Int marked = std::ranges::count_if(values, [&](Bytes x) { return no_data->is_in(x); });
    if (2 * marked > std::ssize(values)) by_input.emplace(number, *no_data);
  }
  if (by_input.empty()) return;
  for (const Int original : Ints(fitted_)) {
    Sample copy = samples_[original];
    for (const auto& [number, no_data] : by_input) {
      Bytes& bytes = copy.inputs[number].bytes;
      bytes = copies_.emplace_back(no_data.filled(bytes)).bytes();
    }
    fitted_.push_back(std::ssize(samples_));
    samples_.push_back(std::move(copy));
  }
}

void SampleSet::expect_enough_for_a_limit() const {
  require(!set_aside_.empty(),
          "too few samples to judge the error by: {} of the {} that are needed{}; give "
          "--calibrate more, or accept any error with --max-error inf",
          count_, kLeastSamples,
          has_joined_rows_
              ? ". The model does not keep the rows of its inputs apart, so a sample is a whole "
                "input; stack those along a new first dimension"
              : "");
}

bool SampleSet::is_finite(Int sample) const {
  for (const auto& [input, type] : std::views::zip(samples_[sample].inputs, input_types_)) {
    const std::vector<double> values = doubles_of(type.dtype, input.bytes);
    if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) return false;
  }
  return true;
}

Interval SampleSet::given_numbers(const SampleBatch& batch) const {
  const auto [least, most] = std::ranges::minmax(
      batch.samples | std::views::transform([&](Int sample) { return given_number(sample); }));
  return {least, most + 1};
}

std::vector<SampleBatch> SampleSet::batches_of(const Ints& samples) const {
  const auto have_equal_shapes = [&](Int a, Int b) {
    return std::ranges::equal(samples_[a].inputs, samples_[b].inputs, {}, &TensorBytes::shape,
                              &TensorBytes::shape);
  };
  std::vector<SampleBatch> batches;
  Int next = 0;
  for (const Int sample : samples) {
    // A plan with state must see all that came before in the sample's sequence.
    Int first = sample;
    while (has_state_ && first > next && !samples_[first].starts_sequence) --first;
    for (; first < sample; ++first) batches.push_back({.samples = {first}});
    next = sample + 1;

    const bool fits_in = !has_state_ && !batches.empty() && batches.back().wanted < batch_size_ &&
                         have_equal_shapes(batches.back().samples[0], sample);
    SampleBatch& batch = fits_in ? batches.back() : batches.emplace_back();
    batch.samples.push_back(sample);
    ++batch.wanted;
  }
  for (SampleBatch& batch : batches) {
    for (Int i = 0; std::ssize(batch.samples) < least_batch_; ++i)
      batch.samples.push_back(batch.samples[i]);
  }
  return batches;
}

std::vector<TensorBytes> SampleSet::run(const PlanRunner& plan, const SampleBatch& batch,
                                        Bytes switches) const {
  const Sample& first = samples_[batch.samples[0]];
  if (first.starts_sequence && plan.reset_state) plan.reset_state();
  std::vector<TensorBytes> inputs = first.inputs;
  std::vector<std::vector<std::byte>> joined(batch.samples.size() > 1 ? inputs.size() : 0);
  for (const auto& [number, bytes] : std::views::enumerate(joined)) {
    for (const Int sample : batch.samples)
      bytes.append_range(samples_[sample].inputs[number].bytes);
    inputs[number].shape[0] = std::ssize(batch.samples);
    inputs[number].bytes = bytes;
  }
  if (!switches.empty()) inputs.push_back({{std::ssize(switches)}, switches});
  return plan.run(inputs);
}

}  // namespace tfc
