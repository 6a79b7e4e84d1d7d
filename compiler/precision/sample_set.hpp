// An entry's samples one by one: which are fitted and which set aside, and how they make up runs.
//
// A sample is one row of a batch where the model keeps rows apart, and else the inputs of one run.
#pragma once

#include <deque>

#include "compiler/contract/samples.hpp"
#include "compiler/ir/graph.hpp"

namespace tfc {

/// The samples of one run.
struct SampleBatch {
  Ints samples;
  /// So many of the first were asked for. Others fill the batch, or lead up to a state.
  Int wanted = 0;

  /// The share of an output that belongs to the sample at `place`.
  Bytes part_of(const TensorBytes& output, DType dtype, Int place) const;
};

class SampleSet {
 public:
  /// To tell nine in ten, ten must be set aside. As many are needed to fit ranges to.
  static constexpr Int kLeastSetAside = 10;
  static constexpr Int kLeastSamples = 2 * kLeastSetAside;

  /// `load_float32` gives the graph's own plan. It is called only to try whether rows are apart.
  SampleSet(const Graph& graph, const Samples& samples,
            const std::function<PlanRunner()>& load_float32);

  /// How many samples were given.
  Int count() const { return count_; }
  /// The samples that ranges and layers are chosen on. Where most hold no-data values, copies
  /// without those are among them.
  const Ints& fitted() const { return fitted_; }
  /// None if there are too few.
  const Ints& set_aside() const { return set_aside_; }
  /// Up to `count` of `samples`, in rising order, with their share of the loud and of the quiet.
  Ints cross_section(Ints samples, Int count) const;
  /// The samples in a full batch.
  Int batch_size() const { return batch_size_; }
  /// Fails unless some are set aside.
  void expect_enough_for_a_limit() const;
  bool is_finite(Int sample) const;
  /// The place among those given of the sample, or of the one that it is a copy of.
  Int given_number(Int sample) const { return sample < count_ ? sample : fitted_[sample - count_]; }
  /// From the least to the greatest of those in the batch.
  Interval given_numbers(const SampleBatch& batch) const;

  /// The runs that give the results of `samples`, which are in rising order.
  std::vector<SampleBatch> batches_of(const Ints& samples) const;
  /// `switches` is one more input, unless it is empty.
  std::vector<TensorBytes> run(const PlanRunner& plan, const SampleBatch& batch,
                               Bytes switches = {}) const;

 private:
  struct Sample {
    std::vector<TensorBytes> inputs;
    bool starts_sequence = false;
  };

  void read_runs(const Samples& samples);
  void take_rows_apart(const Graph& graph, Int filling_rows,
                       const std::function<PlanRunner()>& load_float32);
  bool keeps_rows_apart(const PlanRunner& plan, std::span<const SampleBatch> batches) const;
  bool gives_the_same_alone(const PlanRunner& plan, const SampleBatch& batch, Int place) const;
  double loudness_of(Int sample) const;
  void split();
  Ints sequences_to_set_aside() const;
  void add_copies_with_data();

  Vector<SymbolicType> input_types_;
  std::vector<DType> output_dtypes_;
  bool has_state_ = false;
  /// Whether there are runs of several rows that cannot be taken apart.
  bool has_joined_rows_ = false;
  Int least_batch_ = 1;
  Int batch_size_ = 1;
  std::vector<Sample> samples_;
  std::deque<Buffer> copies_;
  Int count_ = 0;
  Ints fitted_;
  Ints set_aside_;
};

}  // namespace tfc
