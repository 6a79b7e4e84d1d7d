// Any graph gives the values of its -O0 plan. TFC_RANDOM_GRAPHS sets how many are tried.

#include <gtest/gtest.h>

#include <cstdlib>

#include "compiler/ir/verifier.hpp"
#include "tests/compiler/random_graph.hpp"

namespace tfc::test {
namespace {

TEST(Property, OptimizedPlansGiveTheValuesOfPlainOnes) {
  const char* wanted = std::getenv("TFC_RANDOM_GRAPHS");  // NOLINT(concurrency-mt-unsafe)
  const unsigned long count = wanted != nullptr ? std::stoul(wanted) : 500;
  for (unsigned seed = 0; seed < count && !HasFailure(); ++seed) {
    TestGraph g(seed);
    build_random_graph(g);
    for (const LayoutPolicy layout :
         {LayoutPolicy::kAuto, LayoutPolicy::kNhwc, LayoutPolicy::kBlocked}) {
      SCOPED_TRACE(testing::Message()
                   << "seed " << seed << ", layout " << static_cast<int>(layout) << "\n"
                   << to_string(g.graph()));
      const CompileOptions options{
          .target = host_target(host_isas()[seed % host_isas().size()], 1 + seed % 3),
          .layout = layout};
      EXPECT_NO_THROW(EXPECT_LT(g.error_of(g.compiled(options)), 1e-4));
    }
  }
}

}  // namespace
}  // namespace tfc::test
