// The encoder for AArch64 against llvm-mc, which the variable TFC_LLVM_MC names.

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <format>
#include <fstream>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "kernels/jit/arm64/encoder.hpp"
#include "support/failure.hpp"

namespace tfc::jit::arm64 {
namespace {

struct Sample {
  std::string text;
  std::uint32_t bits = 0;
};

/// Both ends of the range, and each bit of the field alone.
std::set<Int> immediates_of(const Field& field) {
  std::set<Int> values = {field.least, field.most};
  for (Int value = field.step; value <= field.most; value *= 2) {
    for (const Int each : {value, -value, field.most - value}) {
      if (field.takes(each)) values.insert(each);
    }
  }
  return values;
}

/// Between them, the registers set and clear each bit of their fields.
std::vector<Sample> samples_of(const FormRow& row) {
  std::vector<Sample> samples;
  const auto if_used = [&](std::string_view name, Int number) {
    return row.syntax.contains(name) ? number : 0;
  };
  for (const Registers all : {Registers{21, 10, 30}, Registers{10, 21, 1}}) {
    const Int d = if_used("{0}", all.d);
    const Int n = if_used("{1}", all.n);
    const Int m = if_used("{2}", all.m % row.immediate.m_limit);
    for (const Int immediate : immediates_of(row.immediate)) {
      samples.push_back({std::vformat(row.syntax, std::make_format_args(d, n, m, immediate)),
                         encode(Form(row), {d, n, m}, immediate)});
    }
  }
  return samples;
}

std::vector<std::uint32_t> assembled_by(const char* program, const std::vector<Sample>& samples) {
  const std::string path = testing::TempDir() + text("tfc_forms_{}.s", getpid());
  std::ofstream source(path);
  for (const Sample& sample : samples) source << sample.text << '\n';
  source.close();
  const std::string command =
      text("'{}' -triple=aarch64 -mattr=+dotprod,+i8mm -show-encoding '{}'", program, path);
  // NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c): the command is the test's own
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output(popen(command.c_str(), "r"), pclose);
  std::vector<std::uint32_t> words;
  for (std::array<char, 256> line{};
       std::fgets(line.data(), line.size(), output.get()) != nullptr;) {
    constexpr std::string_view kStart = "encoding: [";
    const std::string_view whole(line.data());
    if (!whole.contains(kStart)) continue;
    // Four bytes, the lowest first, each as "0x12,".
    const std::string_view bytes = whole.substr(whole.find(kStart) + kStart.size());
    std::uint32_t word = 0;
    for (std::size_t i = 0; i < 4; ++i)
      word |= std::stoul(std::string(bytes.substr(5 * i, 4)), nullptr, 16) << (8 * i);
    words.push_back(word);
  }
  EXPECT_EQ(std::remove(path.c_str()), 0);
  return words;
}

TEST(Arm64Encoder, EncodesEachFormAsLlvmDoes) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const char* program = std::getenv("TFC_LLVM_MC");
  if (program == nullptr) GTEST_SKIP() << "TFC_LLVM_MC is not set, as ./dev would set it";
  std::vector<Sample> samples;
  for (const FormRow& row : kForms) samples.append_range(samples_of(row));
  const std::vector<std::uint32_t> expected = assembled_by(program, samples);
  ASSERT_EQ(expected.size(), samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i)
    EXPECT_EQ(samples[i].bits, expected[i]) << samples[i].text;
}

TEST(Arm64Encoder, RefusesWhatAFormCannotHold) {
  EXPECT_THROW(encode("ldr.q", {0, 1}, 8), Failure);
  EXPECT_THROW(encode("ldp.q", {0, 1, 2}, 1024), Failure);
  EXPECT_THROW(encode("ushr.4s", {0, 1}, 0), Failure);
  EXPECT_THROW(encode("smlal.lane", {0, 1, 16}, 0), Failure);
  EXPECT_THROW(encode("fadd.4s", {32, 1, 2}), Failure);
}

}  // namespace
}  // namespace tfc::jit::arm64
