// Any graph's plans give the values of the interpreted graph. TFC_RANDOM_GRAPHS sets how many are
// tried, and TFC_FIRST_SEED where they start.

#include <gtest/gtest.h>

#include <algorithm>
#include <ranges>
#include "compiler/ir/verifier.hpp"
#include "tests/compiler/random_graph.hpp"
#include "tests/compiler/random_sized_graph.hpp"
#include "tests/support/onednn.hpp"
#include "tests/support/settings.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc::test {
namespace {

TEST(Property, OptimizedPlansGiveTheValuesOfPlainOnes) {
  const unsigned first = setting("TFC_FIRST_SEED", 0);
  const unsigned end = first + setting("TFC_RANDOM_GRAPHS", 500);
  for (unsigned seed = first; seed < end && !HasFailure(); ++seed) {
    TestGraph g(seed);
    build_random_graph(g);
    for (const LayoutPolicy layout :
         {LayoutPolicy::kAuto, LayoutPolicy::kNhwc, LayoutPolicy::kBlocked}) {
      SCOPED_TRACE(testing::Message()
                   << "seed " << seed << ", layout " << static_cast<int>(layout) << "\n"
                   << to_string(g.graph()));
      CompileOptions options = options_for(host_isas()[seed % host_isas().size()], 1 + seed % 3,
                                           seed % 5 == 4 ? kAllKernels : OnednnPolicy::kAuto);
      options.layout = layout;
      EXPECT_NO_THROW(EXPECT_LT(g.error_of(g.compiled(options)), 1e-4));
    }
  }
}

/// The runner's outputs for the inputs of `source`, with NaN beyond each extent.
const std::vector<Array>& outputs_for(Runner& runner, Runner& source) {
  const Entry& entry = *runner.executor().loaded().entry;
  for (const auto& [index, input] : std::views::enumerate(source.inputs())) {
    Array roomy(greatest_type(entry, *entry.inputs[index]));
    std::ranges::fill(roomy.data.bytes(), std::byte{0xFF});
    std::ranges::copy(input.bytes(), roomy.data.data());
    roomy.type = input.type;
    runner.set_input(index, std::move(roomy));
  }
  for (const Array& output : runner.outputs())
    std::ranges::fill(output.data.bytes(), std::byte{0xFF});
  runner.executor().poison();
  runner.executor().run();
  return runner.outputs();
}

TEST(Property, RangedPlansGiveTheValuesOfStaticOnes) {
  constexpr std::array<Int, 3> kMost = {3, 17, 21};
  const unsigned first = setting("TFC_FIRST_SEED", 0);
  const unsigned end = first + setting("TFC_RANDOM_GRAPHS", 500) / 4;
  for (unsigned seed = first; seed < end && !HasFailure(); ++seed) {
    CompileOptions options = options_for(host_isas()[seed % host_isas().size()], 1 + seed % 3);
    options.layout = seed % 4 == 0 ? LayoutPolicy::kBlocked : LayoutPolicy::kAuto;
    std::mt19937 generator(seed);
    TestGraph ranged(seed);
    Dims ranges;
    for (const Int most : kMost) {
      const bool may_be_empty = ranges.empty() && seed % 3 == 0;
      const Int least = may_be_empty ? 0 : generator() % 4 == 0 ? most : 1;
      ranges.push_back(ranged.range(least, most));
    }
    build_random_sized_graph(ranged, ranges);
    SCOPED_TRACE(testing::Message() << "seed " << seed << "\n" << to_string(ranged.graph()));
    Runner runner(ranged.compiled(options));
    for (const Int spread : {Int{0}, Int{2}, kMost.back(), kMost.back()}) {
      Shape sizes;
      for (const Dim range : ranges) {
        sizes.push_back(spread == 0 ? range.most()
                                    : std::uniform_int_distribution(
                                          range.least(), std::clamp(spread, range.least(),
                                                                    range.most()))(generator));
      }
      TestGraph fixed(seed);
      build_random_sized_graph(fixed, sizes);
      Runner reference(fixed.compiled(options));
      reference.read_inputs({});
      reference.executor().run();
      for (const auto& [got, wanted] :
           std::views::zip(outputs_for(runner, reference), reference.outputs()))
        EXPECT_LT(relative_error(got, wanted, 1), 1e-4) << to_string(sizes);
    }
  }
}

Array last_row_of(const Array& array) {
  Type type = array.type;
  type.shape[0] = 1;
  Array row(type);
  std::ranges::copy(array.bytes().last(type.bytes()), row.data.data());
  return row;
}

TEST(Property, RowsThatAreProvedIndependentGiveTheSameAlone) {
  const unsigned first = setting("TFC_FIRST_SEED", 0);
  const unsigned count = setting("TFC_RANDOM_GRAPHS", 500) / 10;
  // About half of all graphs mix their rows.
  const unsigned end = first + 3 * count;
  unsigned proved = 0;
  for (unsigned seed = first; proved < count && seed < end && !HasFailure(); ++seed) {
    TestGraph g(seed);
    build_random_sized_graph(g, {g.range(1, 3), 7, 9});
    Runner runner(g.compiled(host_options()));
    if (!runner.executor().loaded().entry->has_independent_rows) continue;
    ++proved;
    runner.read_inputs({});
    runner.executor().run();
    std::vector<Array> in_batch;
    for (const Array& output : runner.outputs()) in_batch.push_back(last_row_of(output));
    runner.set_input(0, last_row_of(runner.inputs()[0]));
    runner.executor().run();
    for (const auto& [alone, wanted] : std::views::zip(runner.outputs(), in_batch))
      EXPECT_LT(relative_error(alone, wanted, 1), 1e-4) << "seed " << seed;
  }
  EXPECT_EQ(proved, count);
}

TEST(Property, RandomMovementsGiveTheValuesOfTheGraph) {
  const unsigned count = setting("TFC_RANDOM_GRAPHS", 500);
  for (unsigned seed = 0; seed < count && !HasFailure(); ++seed) {
    TestGraph g(seed);
    build_random_movements(g);
    SCOPED_TRACE(testing::Message() << "seed " << seed << "\n" << to_string(g.graph()));
    EXPECT_NO_THROW(EXPECT_LT(g.error_of(g.compiled(host_options())), 1e-5));
  }
}

}  // namespace
}  // namespace tfc::test
