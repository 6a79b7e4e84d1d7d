// Runs plans on the samples, and compares their outputs with those of float32.
#pragma once

#include <map>

#include "compiler/compile.hpp"

namespace tfc {

class Trials {
 public:
  Trials(const Graph& graph, const Samples& samples);

  /// Those that ranges are fitted to, and the rest. With very few, both are all.
  const Ints& fitted() const { return fitted_; }
  const Ints& tested() const { return tested_; }
  /// Up to `count` of the fitted, spread evenly, whose float32 outputs are kept.
  Ints some_fitted(Int count) const;

  /// Runs a float32 plan on the samples. `observe` is shown the outputs beyond the graph's own for
  /// each that is fitted; `progress` is told the share that is done.
  void take_reference(const PlanRunner& plan,
                      const std::function<void(std::span<const TensorBytes>)>& observe,
                      const std::function<void(double)>& progress);

  /// `switches` is one more input, unless it is empty.
  std::vector<OutputError> errors(const PlanRunner& plan, const Ints& samples,
                                  Bytes switches = {}) const;

 private:
  /// By sample and input.
  std::vector<std::vector<TensorBytes>> inputs_;
  std::vector<std::pair<std::string, Type>> outputs_;
  Ints fitted_;
  Ints tested_;
  /// By sample and output.
  std::map<Int, std::vector<std::pair<Shape, Buffer>>> reference_;
};

double largest_error(const std::vector<OutputError>& errors);

}  // namespace tfc
