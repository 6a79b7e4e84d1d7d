// The portable kernel is the oracle of the others, so here it meets plain loops.
#include <gtest/gtest.h>

#include <complex>
#include <cstring>
#include <numbers>
#include <random>

#include "kernels/contract/kernel.hpp"
#include "kernels/contract/lone_routine.hpp"
#include "kernels/copy/copier.hpp"
#include "support/failure.hpp"
#include "tests/support/guarded_memory.hpp"

namespace tfc::test {
namespace {

/// The offset of element number `position` in row-major order.
Int offset_of(const Shape& shape, const Layout& layout, Int position) {
  Int offset = 0;
  for (Int dim = std::ssize(shape) - 1; dim >= 0; position /= shape[dim--])
    offset += layout.offset(dim, position % shape[dim]);
  return offset;
}

Layout random_layout(Shape shape, std::mt19937& random) {
  Ints order = iota(std::ssize(shape));
  std::ranges::shuffle(order, random);
  if (random() % 5 == 0) return dense_layout(shape, order, {{.dim = order[0], .size = 8}});
  if (random() % 5 == 0) ++shape[order.back()];
  return dense_layout(shape, order);
}

/// Runs a step on three threads, with plain `values` for its inputs, and gives its last tensor.
template <class Result>
std::vector<Result> run(const Step& step, const std::vector<const void*>& values) {
  std::vector<GuardedMemory> memory;
  std::vector<std::byte*> addresses;
  for (const auto& [type, layout, role] : step.tensors) {
    const Int bytes = size_of(type.dtype);
    addresses.push_back(memory.emplace_back(span_of(type.shape, layout) * bytes).data());
    for (Int i = 0; role == Role::kInput && i < type.count(); ++i) {
      std::memcpy(addresses.back() + offset_of(type.shape, layout, i) * bytes,
                  static_cast<const std::byte*>(values[addresses.size() - 1]) + i * bytes, bytes);
    }
  }
  LoneRoutine(portable_kernel().prepare(step, {}, {.threads = 3})).run(addresses);
  const auto& [type, layout, role] = step.tensors[step.result()];
  std::vector<Result> result(type.count());
  for (Int i = 0; i < type.count(); ++i)
    result[i] =
        reinterpret_cast<Result*>(addresses[step.result()])[offset_of(type.shape, layout, i)];
  return result;
}

Step step_of(const Op& op, const Vector<Type>& operands, std::mt19937& random) {
  Step step = single_op_step(op, operands);
  if (random() % 2 == 0) return step;
  for (Tensor& tensor : step.tensors) tensor.layout = random_layout(tensor.shape(), random);
  return step;
}

template <class T>
std::vector<T> draw(Int count, Int limit, std::mt19937& random) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random() % limit);
  return values;
}

TEST(Portable, CopiesBetweenAnyLayouts) {
  const Ints extents{1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 32, 33, 67, 130, 2051};
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    Shape shape(2 + seed % 2);
    for (Int& extent : shape) extent = extents[random() % extents.size()];
    if (product(shape) > 9000) continue;
    const Int bytes = Int{1} << random() % 4;
    const Layout to = random_layout(shape, random);
    Layout from = random_layout(shape, random);
    if (random() % 5 == 0) from.strides[random() % shape.size()] = 0;
    const GuardedMemory source(span_of(shape, from) * bytes);
    std::ranges::copy(draw<std::byte>(span_of(shape, from) * bytes, 255, random), source.data());
    std::vector expected(span_of(shape, to) * bytes, kNanByte);
    for (Int i = 0; i < product(shape); ++i) {
      std::memcpy(&expected[offset_of(shape, to, i) * bytes],
                  source.data() + offset_of(shape, from, i) * bytes, bytes);
    }
    const GuardedMemory result(std::ssize(expected));
    const Copier copier(shape, bytes, {.layout = to}, {.layout = from});
    for (Int thread = 0; thread < 3; ++thread) copier.run(result.data(), source.data(), thread, 3);
    ASSERT_EQ(std::memcmp(result.data(), expected.data(), expected.size()), 0) << seed;
    ASSERT_TRUE(result.has_canaries()) << seed;
  }
}

TEST(Portable, GathersAndScattersRowsOrFailsAtTheFirstBadIndex) {
  for (unsigned seed = 0; seed < 28; ++seed) {
    std::mt19937 random(seed);
    const Int width = Ints{1, 2, 3, 7, 16, 33, 2100}[seed % 7];
    const Int picks = 1 + 40000 / width;
    const auto table = draw<float>(9 * width, 1000, random);
    const auto rows = draw<float>(picks * width, 10, random);
    auto indices = draw<std::int32_t>(picks, 9, random);
    std::vector<float> gathered;
    std::vector<float> sums = table;
    for (Int i = 0; i < picks * width; ++i) {
      gathered.push_back(table[indices[i / width] * width + i % width]);
      sums[indices[i / width] * width + i % width] += rows[i];
    }
    const Type table_type{DType::F32, {9, width}};
    const Type index_type{DType::I32, {picks}};
    const Step gather = step_of(Gather{}, {table_type, index_type}, random);
    const Step scatter = step_of(Scatter{.update = Update::Add},
                                 {table_type, index_type, {DType::F32, {picks, width}}}, random);
    const std::vector<const void*> inputs{table.data(), indices.data(), rows.data()};
    ASSERT_EQ(run<float>(gather, inputs), gathered) << seed;
    ASSERT_EQ(run<float>(scatter, inputs), sums) << seed;
    indices[picks / 2] = -4;
    indices.back() = 9;
    for (const Step& step : {gather, scatter}) {
      try {
        run<float>(step, inputs);
        ADD_FAILURE() << seed;
      } catch (const std::exception& failure) {
        EXPECT_STREQ(failure.what(), "index -4 is not in [0, 9)");
      }
    }
  }
}

TEST(Portable, SortsWithNanFirstAndTiesInOrder) {
  for (const Int length : {7, 48, 49, 257, 1000}) {
    std::mt19937 random(length);
    auto values = draw<float>(length, 60, random);
    for (float& x : values) x = x == 0 ? NAN : x == 1 ? -0.0F : x == 2 ? -INFINITY : (x - 30) / 7;
    std::vector<std::int32_t> order(length);
    std::ranges::copy(iota(length), order.begin());
    std::ranges::stable_sort(
        order, [&](Int a, Int b) { return !std::isnan(values[b]) && !(values[a] <= values[b]); });
    for (const Int count : {length, length / 41 + 1, Int{5}, Int{1}}) {
      order.resize(std::min(count, std::ssize(order)));
      const Step step = step_of(Sort{.count = std::ssize(order)}, {{DType::F32, {length}}}, random);
      EXPECT_EQ(run<std::int32_t>(step, {values.data()}), order) << length << " " << count;
    }
  }
}

TEST(Portable, TransformsAsTheDefinitionSays) {
  for (const Int length : {1, 2, 3, 5, 8, 30, 37, 77, 202, 400, 512}) {
    std::mt19937 random(length);
    for (const Int count : {1, 11}) {
      const bool inverse = random() % 2 == 0;
      auto x = draw<float>(count * length * 2, 201, random);
      for (float& value : x) value -= 100;
      const auto y = run<float>(
          step_of(Fourier{.inverse = inverse}, {{DType::F32, {count, length, 2}}}, random),
          {x.data()});
      const auto size = static_cast<double>(length);
      for (Int bin = 0; bin < count * length; bin += count) {
        const double turn = (inverse ? 2 : -2) * std::numbers::pi / size * (bin % length);
        std::complex<double> sum;
        for (Int i = 0, at = bin / length * length * 2; i < length; ++i, at += 2)
          sum += std::complex<double>(x[at], x[at + 1]) * std::polar(1.0, turn * i);
        const auto actual = std::complex<double>(y[2 * bin], y[2 * bin + 1]) * (inverse ? size : 1);
        ASSERT_LT(std::abs(actual - sum), 1e-6 * 100 * std::sqrt(size)) << length << " " << bin;
      }
    }
  }
}

TEST(Portable, WrapsEachResultWithinAChain) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    const Int width = Ints{3, 16, 513}[seed % 3];
    const Type type{DType::U8, {20000 / width, width}};
    Step step =
        step_of(Elementwise{.function = Function::Mul}, {type, {DType::U8, {1, width}}}, random);
    step.tensors.push_back(step.tensors[2]);
    step.tensors[2] = {.type = type, .layout = plain_layout(type.shape), .role = Role::kInternal};
    step.tensors[1].layout = plain_layout({1, width});
    step.ops.push_back({Elementwise{.function = Function::Maximum}, {2, 0}, {3}});
    const auto x = draw<std::uint8_t>(type.count(), 256, random);
    const auto factors = draw<std::uint8_t>(width, 256, random);
    std::vector<std::uint8_t> expected;
    for (Int i = 0; i < type.count(); ++i)
      expected.push_back(std::max(static_cast<std::uint8_t>(x[i] * factors[i % width]), x[i]));
    ASSERT_EQ(run<std::uint8_t>(step, {x.data(), factors.data()}), expected) << seed;
  }
}

}  // namespace
}  // namespace tfc::test
