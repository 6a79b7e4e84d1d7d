// Winograd's inner product: that it is right, how it rounds, and which rows it leaves plain.

#include <cmath>
#include <limits>
#include <ranges>

#include "tests/kernels/fast_kernels.hpp"

namespace tfc::test {
namespace {

constexpr std::string_view kPairedKernel = "jit.winograd_matmul";

std::vector<Isa> isas_with_add_pipes() {
  std::vector<Isa> isas = host_isas();
  for (Isa& isa : isas) isa = isa.with(Feature::kAddPipes);
  return isas;
}

/// Random values. The columns of a matrix of this depth have norms near 1, as the compiler sees to.
Contents with_unit_columns(Int depth, Int columns) {
  return [=](const Type& type, std::mt19937& generator) {
    Array array = random_array(type, generator);
    if (type.count() != depth * columns) return array;
    for (float& weight : array.data.as<float>().first(type.count()))
      weight /= std::sqrt(static_cast<float>(depth));
    return array;
  };
}

using PairedProducts = FastKernels;

TEST_F(PairedProducts, EqualThePortableKernel) {
  // Each has another remainder of its depth, and another last panel.
  for (const Shape& sizes : {Shape{131, 192, 256}, Shape{127, 203, 200}, Shape{122, 130, 300}}) {
    const Int rows = sizes[0];
    const Int depth = sizes[1];
    const Int columns = sizes[2];
    check(
        [&](TestGraph& g) {
          const Expr sums = make(MatMul{}, {g.input({rows, depth}), g.weights({depth, columns})});
          return Exprs{apply(Function::Relu, {sums + g.weights({columns})}) +
                       g.input(sums.shape())};
        },
        with_unit_columns(depth, columns), isas_with_add_pipes());
  }
  for (const Int stride : {1, 2}) {
    check(
        [&](TestGraph& g) {
          const Expr image = g.input({2, 7 * stride, 9 * stride, 145});
          return Exprs{
              g.convolve(stride == 1 ? apply(Function::Relu, {image * g.weights({145})}) : image,
                         {1, 1}, 256, stride)};
        },
        with_unit_columns(145, 256), isas_with_add_pipes());
  }
  expect_checked({std::string(kPairedKernel)});
}

TEST_F(PairedProducts, OnManyThreads) {
  const auto build = [](TestGraph& g) {
    return Exprs{make(MatMul{}, {g.input({700, 160}), g.weights({160, 256})})};
  };
  EXPECT_TRUE(check_on_many_threads(build, with_unit_columns(160, 256), isas_with_add_pipes())
                  .contains(kPairedKernel));
}

/// A product whose inputs are `change(row, channel, value)` of normal ones.
class ChangedProduct {
 public:
  static constexpr Int kRows = 120;
  static constexpr Int kDepth = 384;
  static constexpr Int kColumns = 256;
  using Change = std::function<float(Int, Int, float)>;

  explicit ChangedProduct(const Change& change) {
    const Contents draw = with_unit_columns(kDepth, kColumns);
    for (const Int tensor : step_.ops[0].inputs) {
      std::mt19937 generator(tensor);
      operands_.push_back(draw(step_.tensors[tensor].type, generator));
    }
    for (Int i = 0; float& x : operands_[0].data.as<float>().first(kRows * kDepth)) {
      x = change(i / kDepth, i % kDepth, x);
      ++i;
    }
  }

  std::vector<double> by(std::string_view kernel) const {
    // At this rate, even the small tiles of AVX2 do not wait for their sums, and so gain by pairs.
    const Target target{.isa = isas_with_add_pipes().back(), .fmas_per_cycle = 1};
    const Vector<Choice> choices = choices_for(step_, target, kernel_table(OnednnPolicy::kNever));
    const auto choice =
        std::ranges::find(choices, kernel, [](const Choice& each) { return each.kernel->name; });
    const StepTrial trial(step_, choices.at(choice - choices.begin()), target, {},
                          [&](const Type& type, std::mt19937&) {
                            Array copy(type);
                            std::ranges::copy(operands_[type == operands_[0].type ? 0 : 1].bytes(),
                                              copy.data.data());
                            return copy;
                          });
    trial.run();
    return trial.output(step_.result()).doubles();
  }

  /// The RMS of the sums' errors, each as a share of the norm of its own terms.
  double error_of(const std::vector<double>& sums) const {
    const std::vector<double> x = operands_[0].doubles();
    const std::vector<double> weights = operands_[1].doubles();
    double total = 0;
    for (Int i = 0; i < kRows * kColumns; i += 7) {
      double exact = 0;
      double squares = 0;
      for (Int k = 0; k < kDepth; ++k) {
        const double term = x[i / kColumns * kDepth + k] * weights[k * kColumns + i % kColumns];
        exact += term;
        squares += term * term;
      }
      total += std::pow(sums[i] - exact, 2) / squares;
    }
    return std::sqrt(total * 7 / (kRows * kColumns));
  }

 private:
  Step step_ = step_of([](TestGraph& g) {
    return Exprs{make(MatMul{}, {g.input({kRows, kDepth}), g.weights({kDepth, kColumns})})};
  });
  std::vector<Array> operands_;
};

TEST_F(PairedProducts, RoundAtMostTwiceAsMuchAsPlainOnes) {
  const std::vector<std::pair<std::string, ChangedProduct::Change>> changes = {
      {"normal", [](Int, Int, float x) { return x; }},
      {"after a ReLU", [](Int, Int, float x) { return std::max(x, 0.0F); }},
      {"far from zero", [](Int, Int, float x) { return x + 100; }},
      {"of any size",
       [](Int row, Int, float x) { return x * std::pow(1.4F, static_cast<float>(row - 60)); }},
      {"with loud channels",
       [](Int, Int channel, float x) { return channel % 101 == 0 ? 12 + x : x; }},
      {"with a period of two",
       [](Int, Int channel, float x) { return channel % 2 == 0 ? 0.8F + x : x; }}};
  for (const auto& [name, change] : changes) {
    const ChangedProduct product(change);
    const std::vector<double> paired = product.by(kPairedKernel);
    const std::vector<double> plain = product.by("jit.matmul");
    EXPECT_NE(paired, plain) << name;
    EXPECT_LT(product.error_of(paired), 2 * product.error_of(plain)) << name;
  }
}

TEST_F(PairedProducts, LeavePlainTheRowsThatTheyWouldSpoil) {
  constexpr Int kRow = 57;
  constexpr float kInfinite = std::numeric_limits<float>::infinity();
  std::vector<std::function<float(Int, float)>> marks = {
      [](Int, float) { return 0.0F; }, [](Int, float x) { return x * 1e-30F; },
      [](Int, float x) { return x * 1e30F; },
      [](Int channel, float x) { return channel % 2 == 0 ? 4 + x : x; },
      [](Int channel, float) { return channel == 9 ? 1.0F : 0.0F; }};
  for (const float mark : {-9999.0F, 1e20F, -3.4e38F, kInfinite, std::nanf("")})
    marks.emplace_back([=](Int channel, float x) { return channel == 200 ? mark : x; });
  const auto is_same = [](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b));
  };
  for (const auto& [number, mark] : std::views::enumerate(marks)) {
    const ChangedProduct product(
        [&](Int row, Int channel, float x) { return row == kRow ? mark(channel, x) : x; });
    const std::vector<double> paired = product.by(kPairedKernel);
    const std::vector<double> plain = product.by("jit.matmul");
    const auto row_of = [](const std::vector<double>& sums, Int row) {
      return std::span(sums).subspan(row * ChangedProduct::kColumns, ChangedProduct::kColumns);
    };
    EXPECT_TRUE(std::ranges::equal(row_of(paired, kRow), row_of(plain, kRow), is_same)) << number;
    EXPECT_FALSE(std::ranges::equal(row_of(paired, 0), row_of(plain, 0))) << number;
    for (const Int row : {kRow - 1, kRow + 1, kRow + 10}) {
      EXPECT_TRUE(std::ranges::equal(row_of(paired, row), row_of(plain, row),
                                     [](double a, double b) { return std::abs(a - b) < 1e-5; }))
          << number;
    }
  }
}

}  // namespace
}  // namespace tfc::test
