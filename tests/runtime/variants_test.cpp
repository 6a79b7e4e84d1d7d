// How variants lie in a plan's file and share its weights, and what becomes of damaged ones.

#include <gtest/gtest.h>

#include <cstring>
#include <variant>

#include "kernels/machine/named_targets.hpp"
#include "kernels/weights/packing.hpp"
#include "runtime/load/loaded_plan.hpp"
#include "support/difference.hpp"
#include "support/failure.hpp"
#include "tests/support/guarded_memory.hpp"
#include "tests/support/test_graph.hpp"

namespace tfc::test {
namespace {

using ByteList = std::vector<std::byte>;

ByteList random_byte_list(Int count, std::mt19937& generator) {
  ByteList bytes(count);
  std::ranges::generate(bytes, [&] { return static_cast<std::byte>(generator()); });
  return bytes;
}

TEST(Difference, RestoresAnyBytesAndIsSmallForFewChanges) {
  constexpr Int kEdits = 5;
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 generator(seed);
    const ByteList base = random_byte_list(4 * Int{seed} * seed, generator);
    ByteList wanted = base;
    for (Int edit = 0; edit < kEdits && seed > 0; ++edit) {
      const auto place = [&] {
        return wanted.begin() + static_cast<Int>(generator() % (wanted.size() / 4)) * 4;
      };
      wanted.insert_range(place(), random_byte_list(8, generator));
      const auto first = place();
      wanted.erase(first, first + 4);
    }
    ByteList stored;
    append_difference(base, wanted, stored);
    EXPECT_LT(std::ssize(stored), 50 * kEdits) << seed;
    append_difference({}, base, stored);
    Bytes rest = stored;
    const Int most = std::ssize(wanted);
    EXPECT_TRUE(std::ranges::equal(take_difference(base, rest, most).value().bytes(), wanted));
    EXPECT_TRUE(std::ranges::equal(take_difference({}, rest, most).value().bytes(), base));
    EXPECT_TRUE(rest.empty());
    rest = stored;
    EXPECT_FALSE(take_difference(base, rest, most - 1).has_value());
  }
}

TEST(Packing, GoesFromOneTransformToAnother) {
  const Type type{DType::F32, {3, 3, 21, 1, 150}};
  const auto layout_for = [&](const Vector<double>& matrix, Int width) {
    const Int rows = std::ssize(matrix) / 3;
    Layout layout = dense_layout<Ints>({rows, rows, 21, 1, 150}, {4, 0, 1, 2, 3}, {{4, width}});
    layout.transforms = {{0, rows, matrix}, {1, rows, matrix}};
    return layout;
  };
  const Layout four = layout_for({1, 0, 0, 0.5, 0.5, 0.5, 0.5, -0.5, 0.5, 0, 0, 1}, 48);
  const Layout five = layout_for({1, 0, 0, 1, 1, 1, 1, -1, 1, 1, 2, 4, 0, 0, 1}, 16);
  const auto packed = [&](const Buffer& data, const Layout& from, const Layout& to) {
    Buffer result(packed_bytes(type, to));
    repack(type, data.data(), from, to, result.bytes());
    return result;
  };
  // Sums of halves of these are exact.
  const Buffer weight(type.bytes());
  for (Int i = 0; i < type.count(); ++i) weight.as<float>()[i] = static_cast<float>(i * 7 % 23);
  const Layout plain = plain_layout(type.shape);
  const Buffer direct = packed(weight, plain, five);
  const Buffer indirect = packed(packed(weight, plain, four), four, five);
  for (Int i = 0; i < std::ssize(direct.as<float>()); ++i)
    ASSERT_NEAR(indirect.as<float>()[i], direct.as<float>()[i], 1e-6) << i;
  // The second row of the matrix adds up the taps.
  const Int taps_apart = type.count() / 9;
  float sum = 0;
  for (Int tap = 0; tap < 9; ++tap) sum += weight.as<float>()[(tap + 1) * taps_apart - 1];
  EXPECT_EQ(direct.as<float>()[five.offset(0, 1) + five.offset(1, 1) + five.offset(2, 20) +
                               five.offset(4, 149)],
            sum);
}

class StoredVariants : public testing::Test {
 protected:
  StoredVariants() {
    TestGraph g;
    g.add_outputs({g.convolve(g.convolve(g.input({1, 8, 8, 8}), {3, 3}, 40), {1, 1}, 24)});
    CompileOptions options = options_for(host_isa(), 1, OnednnPolicy::kNever);
    options.target = usual_target(kAvx512Isa, 1);
    options.lesser_targets = {usual_target(kAvx2Isa, 1)};
    compiled_ = g.compiled(options);
  }

  CompiledPlan& compiled() { return compiled_; }
  Buffer prefix() const {
    return plan_file_prefix(compiled_.plan, compiled_.weights.bytes(), compiled_.better);
  }

  /// The variant that the best of CPUs would load, or why the plan is refused.
  std::variant<Isa, Cause> outcome(const Buffer& start) const {
    const GuardedMemory memory(start.size() + compiled_.weights.size());
    std::ranges::copy(compiled_.weights.bytes(),
                      std::ranges::copy(start.bytes(), memory.data()).out);
    try {
      const Bytes file(memory.data(), start.size() + compiled_.weights.size());
      const LoadOptions options{.max_isa = kZen5Isa, .max_bytes = 1 << 26, .will_run = false};
      return LoadedPlan::from_memory(file, options)->isa();
    } catch (const Failure& failure) {
      return failure.cause();
    }
  }

 private:
  CompiledPlan compiled_;
};

using Outcome = std::variant<Isa, Cause>;

TEST_F(StoredVariants, OneForALaterCpuIsPassedOver) {
  StoredPlan later = compiled().better[0];
  later.target->cpu_features.emplace_back("amx");
  compiled().better.push_back(later);
  EXPECT_EQ(outcome(prefix()), Outcome(kAvx512Isa));
  compiled().better.erase(compiled().better.begin());
  EXPECT_EQ(outcome(prefix()), Outcome(kAvx2Isa));
}

TEST_F(StoredVariants, AreValidatedLikeAnyPlan) {
  compiled().better[0].entries[0]->arena_bytes = 0;
  compiled().better[0].entries[0]->tensors[1]->offset = compiled().weights.size();
  EXPECT_EQ(outcome(prefix()), Outcome(Cause::kCorrupt));
}

TEST_F(StoredVariants, DamageUnderARightChecksumIsRefusedOrHarmless) {
  constexpr Int kHeaderBytes = 64;
  constexpr Int kPlaceOfOffset = 48;
  const Buffer intact = prefix();
  std::size_t offset = 0;
  std::memcpy(&offset, intact.data() + kPlaceOfOffset, sizeof offset);
  const Bytes metadata = intact.bytes().subspan(kHeaderBytes);
  ByteList differences(std::from_range, metadata.subspan(offset));
  while (differences.back() == std::byte{0}) differences.pop_back();

  Int refused = 0;
  for (std::size_t at = 0; at < differences.size(); ++at) {
    ByteList changed = differences;
    changed[at] ^= static_cast<std::byte>(1 + at * 89 % 255);
    for (const Bytes damaged : {Bytes(changed), Bytes(differences).first(at)}) {
      const Outcome got =
          outcome(plan_file_prefix(metadata.first(offset), compiled().weights.bytes(), damaged));
      refused += std::holds_alternative<Cause>(got) ? 1 : 0;
    }
  }
  EXPECT_GT(refused, std::ssize(differences));
}

}  // namespace
}  // namespace tfc::test
