// Any plan whose ports are all float32, on fixed inputs.
#pragma once

#include <algorithm>
#include <cmath>

#include "tests/runtime/digits.hpp"

namespace tfc::test {

class FloatModel {
 public:
  explicit FloatModel(const Plan& plan, const ContextOptions& options = {})
      : context_(plan, {}, options) {
    for (const PortInfo& port : plan.inputs()) {
      std::vector<float>& input = inputs_.emplace_back(port.count);
      for (std::size_t i = 0; i < input.size(); ++i) input[i] = std::sin(static_cast<float>(i));
      context_.bind_input(port.name, input.data(), input.size());
    }
    for (const PortInfo& port : plan.outputs()) outputs_.resize(outputs_.size() + port.count);
    float* output = outputs_.data();
    for (const PortInfo& port : plan.outputs()) {
      context_.bind_output(port.name, output, port.count);
      output += port.count;
    }
  }

  Context& context() { return context_; }
  /// All the outputs, one after another.
  std::vector<float> run() {
    context_.run();
    return outputs_;
  }

 private:
  Context context_;
  std::vector<std::vector<float>> inputs_;
  std::vector<float> outputs_;
};

inline bool are_close(const std::vector<float>& actual, const std::vector<float>& expected) {
  return std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(),
                    [](float a, float b) { return std::abs(a - b) <= 1e-3 * (1 + std::abs(b)); });
}

/// One with steps that are worth several threads, all on our own kernels.
inline Plan threaded_plan(std::size_t threads) {
  PlanOptions options{threads};
  options.without_onednn = true;
  return Plan(fixture_plan("large_layers"), options);
}

}  // namespace tfc::test
