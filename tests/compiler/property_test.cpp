// Any graph's plans give the values of the interpreted graph. TFC_RANDOM_GRAPHS sets how many are
// tried, and TFC_FIRST_SEED where they start.

#include <gtest/gtest.h>

#include <cstdlib>

#include "compiler/ir/verifier.hpp"
#include "tests/compiler/random_graph.hpp"

namespace tfc::test {
namespace {

unsigned setting(const char* name, unsigned otherwise) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? std::stoul(value) : otherwise;
}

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
      CompileOptions options =
          options_for(host_isas()[seed % host_isas().size()], 1 + seed % 3,
                      seed % 5 == 4 ? OnednnPolicy::kAlways : OnednnPolicy::kAuto);
      options.layout = layout;
      EXPECT_NO_THROW(EXPECT_LT(g.error_of(g.compiled(options)), 1e-4));
    }
  }
}

}  // namespace
}  // namespace tfc::test
