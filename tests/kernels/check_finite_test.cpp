// CheckFinite in every kernel that takes it: one bad element anywhere fails the step, and nothing
// else does.

#include <limits>

#include "support/failure.hpp"
#include "tests/kernels/fast_kernels.hpp"
#include "tests/support/onednn.hpp"

namespace tfc::test {
namespace {

class FiniteChecks : public FastKernels {
 protected:
  /// `anchor` makes a tensor from the step's first input, whose shape no other has.
  void check_after(const Shape& shape, const std::function<Expr(TestGraph&, Expr)>& anchor) {
    const auto checked = [](Expr x) { return apply(Function::CheckFinite, {x}); };
    // An unused lane holds 0, and so gives an infinity here.
    check([&](TestGraph& g) {
      const Expr made = anchor(g, g.input(shape));
      return Exprs{checked(made) + apply(Function::Tanh, {checked(1 / g.input(made.shape()))})};
    });
    const Step step =
        step_of([&](TestGraph& g) { return Exprs{checked(anchor(g, g.input(shape)))}; });
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const Int count = product(shape);
    expect_failure(step, shape, 0, std::numeric_limits<float>::quiet_NaN());
    expect_failure(step, shape, count / 2, kInfinity);
    expect_failure(step, shape, count - 1, kInfinity);
  }

  static void expect_failure(const Step& step, const Shape& shape, Int position, float bad) {
    const Contents contents = [&](const Type& type, std::mt19937& generator) {
      Array array = random_array(type, generator);
      if (type.shape == shape) array.data.as<float>()[position] = bad;
      return array;
    };
    for (const Isa isa : host_isas()) {
      const Target target = host_target(isa, 1);
      for (const Choice& choice : choices_for(step, target, kernel_table(kAllKernels))) {
        EXPECT_TRUE(outcome_of(StepTrial(step, choice, target, {}, contents))
                        .contains("a NaN or an infinity"))
            << choice.kernel->name << " " << step.name() << " on " << name_of(isa) << " at "
            << position;
      }
    }
  }

 private:
  static std::string outcome_of(const StepTrial& trial) {
    try {
      trial.run();
    } catch (const Failure& failure) {
      return failure.what();
    }
    return "it ran";
  }
};

TEST_F(FiniteChecks, AmongElementwiseOps) {
  for (const Int count : {3, 16, 333}) check_after({count}, [](TestGraph&, Expr x) { return -x; });
  check_after({2, 5, 7, 19}, [](TestGraph&, Expr x) { return apply(Function::Relu, {x}); });
  expect_checked({"jit.elementwise"});
}

TEST_F(FiniteChecks, AfterProducts) {
  check_after({31, 13},
              [](TestGraph& g, Expr x) { return make(MatMul{}, {x, g.weights({13, 21})}); });
  check_after({1, 25, 27, 17}, [](TestGraph& g, Expr x) { return g.convolve(x, {3, 3}, 19); });
  check_after({1, 9, 11, 17}, [](TestGraph& g, Expr x) { return g.depthwise(x, 3); });
  expect_checked({"jit.matmul", "jit.window", "jit.winograd2", "jit.winograd4"});
}

TEST_F(FiniteChecks, AfterNormalizationAndResizing) {
  check_after({5, 21}, [](TestGraph&, Expr x) { return make(Normalize{.epsilon = 1}, {x}); });
  check_after({2, 5, 3, 6},
              [](TestGraph&, Expr x) { return make(Normalize{.epsilon = 1, .groups = 2}, {x}); });
  check_after({1, 4, 5, 3}, [](TestGraph&, Expr x) {
    return make(Resize{.interpolation = Interpolation::Bilinear, .height = 9, .width = 11}, {x});
  });
  expect_checked({"jit.normalization", "jit.group_norm", "jit.resize"});
}

TEST_F(FiniteChecks, BeforeAProduct) {
  const Build build = [](TestGraph& g) {
    return Exprs{
        make(MatMul{}, {apply(Function::CheckFinite, {g.input({31, 13})}), g.weights({13, 21})})};
  };
  check(build);
  expect_checked({"jit.matmul"});
  expect_failure(step_of(build), {31, 13}, 90, -std::numeric_limits<float>::infinity());
}

}  // namespace
}  // namespace tfc::test
