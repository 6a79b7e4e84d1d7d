// The caller's floating-point settings change no result, and stay as they were.

#include <gtest/gtest.h>

#include <cfenv>
#include <cstring>

#include "tests/runtime/digits.hpp"
#include "tests/runtime/float_settings.hpp"

namespace tfc::test {
namespace {

using RawTensors = std::vector<std::string>;

std::size_t bytes_of_element(tfc_dtype dtype) {
  constexpr std::array<std::size_t, 14> kBytes = {4, 8, 2, 2, 1, 2, 4, 8, 1, 2, 4, 8, 1, 8};
  return kBytes.at(dtype);
}

/// Floats of many values between 0.5 and 1, and zeros for other dtypes. It computes no float.
std::string raw_input(const PortInfo& port) {
  std::string bytes(port.count * bytes_of_element(port.dtype), '\0');
  for (std::size_t i = 0; i < port.count && port.dtype == TFC_FLOAT32; ++i) {
    const std::uint32_t bits = 0x3F000000 + (i * 2654435761U % 0x800000);
    std::memcpy(&bytes[i * sizeof bits], &bits, sizeof bits);
  }
  return bytes;
}

/// Loads the plan, makes a context, prepares its sizes and runs it.
RawTensors raw_outputs(const std::string& name, std::size_t threads) {
  const Plan plan(fixture_plan(name), {threads});
  Context context(plan);
  RawTensors inputs;
  RawTensors outputs;
  inputs.reserve(plan.inputs().size());
  outputs.reserve(plan.outputs().size());
  for (const PortInfo& port : plan.inputs())
    context.bind_input(port.name, inputs.emplace_back(raw_input(port)).data(), port.count,
                       port.dtype);
  for (const PortInfo& port : plan.outputs()) {
    std::string& output = outputs.emplace_back(port.count * bytes_of_element(port.dtype), '\0');
    context.bind_output(port.name, output.data(), port.count, port.dtype);
  }
  context.prepare();
  context.run();
  return outputs;
}

void expect_no_effect_of(const std::function<void()>& change_settings) {
  for (const char* name : {"int8_trained", "integer_convolution", "images", "random_signals",
                           "unary_functions", "ranged_sequences", "residual_network_onednn"}) {
    for (const std::size_t threads : {1, 2}) {
      std::fenv_t usual;
      std::fegetenv(&usual);
      std::feclearexcept(FE_ALL_EXCEPT);
      change_settings();
      const auto before = float_settings();
      const RawTensors outputs = raw_outputs(name, threads);
      const auto after = float_settings();
      std::fesetenv(&usual);
      EXPECT_TRUE(outputs == raw_outputs(name, threads)) << name << " on " << threads;
      EXPECT_EQ(after, before) << name << " on " << threads;
    }
  }
}

TEST(FloatSettings, RoundingModesHaveNoEffect) {
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO})
    expect_no_effect_of([&] { std::fesetround(mode); });
}

TEST(FloatSettings, FlushingDenormalsHasNoEffect) { expect_no_effect_of(flush_denormals); }

TEST(FloatSettings, NoExceptionTraps) {
  expect_no_effect_of([] { feenableexcept(FE_ALL_EXCEPT); });
}

}  // namespace
}  // namespace tfc::test
