// Random values that a seed decides, with the bits that TensorFlow's CPU kernels or XLA draw.

#include <cmath>
#include <numbers>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/tensorflow/lowering/random.hpp"
#include "compiler/frontends/tensorflow/lowering/xla_random.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

enum class IntegerSpan : std::uint8_t { kGiven, kWholeDtype };

using enum Function;

/// TensorFlow's numbers for its generators. On a CPU, the automatic one is Philox.
constexpr Int kPhilox = 1;
constexpr Int kAutomatic = 3;
constexpr Int kWordsPerBlock = 4;

Expr words_of(Expr wide) { return flattened(make(Bitcast{.dtype = DType::U32}, {wide})); }
Expr paired(Expr words) {
  return make(Bitcast{.dtype = DType::U64}, {reshape(words, {words.count() / 2, 2})});
}

/// Two words of a key and four of a counter, from a scrambling of the seed.
Expr state_of_seed(Expr seed, bool is_for_xla) {
  require(is_signed_integer(seed.dtype()), "its seed must hold integers");
  Graph& graph = seed.graph();
  const Expr key = integers(graph, {0x3ec8f720, 0x02461e29}, DType::U32);
  const Expr numbers = cast(conformed(seed, {2}, "its seed must be two numbers"), DType::I64);
  const Expr counter = words_of(is_for_xla ? xla_seed(numbers) : numbers);
  const Expr block = make(Philox{}, {concat({key, counter}, 0), integers(graph, {0})});
  return concat({slice_along(block, 0, 0, 2), filled(block, {2}, 0), slice_along(block, 0, 2, 2)},
                0);
}

/// The second versions take a key, a counter and a generator where the first take a seed.
Expr state_of(NodeContext& node, Version version) {
  if (version == kV1) return state_of_seed(node.input(1), is_drawn_by_xla(node));
  const Expr generator = node.input(3);
  check_all(
      either(equal(generator, kPhilox), equal(generator, kAutomatic)),
      "only the Philox generator is supported; save the model with alg='philox', or with no alg");
  const auto wide = [&](Int input, Int count) {
    return words_of(conformed(cast(node.input(input), DType::U64), {count},
                              "it needs a key of one number and a counter of two"));
  };
  return concat({wide(1, 1), wide(2, 2)}, 0);
}

/// The first `count` integers of 32 bits, or of 64 for a dtype of that size.
Expr drawn_bits(Expr state, Dim count, DType dtype) {
  const Dim words = count * (size_of(dtype) == 8 ? 2 : 1);
  const Expr all =
      make(Philox{}, {state, counting(state.graph(), ceil_div(words, kWordsPerBlock))});
  return size_of(dtype) == 8 ? fitted(paired(all), {count}) : fitted(all, {count});
}

/// From 0 to 1. A float64 has its first word above its second.
Expr as_fractions(Expr bits, DType dtype) {
  const int fraction_bits = fraction_bits_of(dtype);
  if (dtype == DType::F64)
    bits = binary(BitOr, binary(LeftShift, bits, 32), binary(RightShift, bits, 32));
  const Expr fraction = binary(BitAnd, bits, std::ldexp(1, fraction_bits) - 1);
  return cast(
      cast(fraction, dtype == DType::F64 ? dtype : DType::F32) * std::ldexp(1, -fraction_bits),
      dtype);
}

/// The same as XLA makes them, in its dtype for values of `dtype`.
Expr fractions_by_xla(Expr state, const Dims& shape, DType dtype) {
  const DType working = xla_working_dtype(dtype);
  return reshape(xla_fractions(drawn_bits(state, product(shape), working), working), shape);
}

/// The two parts of Box and Muller's transform of fractions.
Expr normal_radius(Expr fractions) {
  return apply(Sqrt, {apply(Log, {maximum(fractions, 1e-7)}) * -2});
}
Expr normal_angle(Expr fractions) {
  return cast(cast(fractions, DType::F64) * (2 * std::numbers::pi), fractions.dtype());
}

/// Box and Muller's transform of each pair, in float32 or in float64.
Expr as_normals(Expr bits) {
  const DType dtype = bits.dtype() == DType::U64 ? DType::F64 : DType::F32;
  const Expr pairs = reshape(as_fractions(bits, dtype), {bits.count() / 2, 2});
  const Expr radius = normal_radius(channel(pairs, 0));
  const Expr angle = normal_angle(channel(pairs, 1));
  return flattened(concat({apply(Sin, {angle}) * radius, apply(Cos, {angle}) * radius}, 1));
}

Expr normals_by_xla(Expr state, const Dims& shape, DType dtype) {
  const NormalPlaces places = xla_normal_places(state.graph(), shape);
  const Expr fractions = fractions_by_xla(state, {product(shape) * 2}, dtype);
  const Expr angle = gather(fractions, places.of_angle) * (2 * std::numbers::pi);
  const Expr normals = select(places.takes_sine, apply(Sin, {angle}), apply(Cos, {angle})) *
                       normal_radius(gather(fractions, places.of_radius));
  return reshape(xla_narrowed(normals, dtype), shape);
}

Data lower_uniform(NodeContext& node, Version version) {
  Noise noise = uniform_noise(node);
  const auto& [dtype, shape] = noise.type;
  // XLA's bfloat16 values come closer to 1.
  if (node.model().nodes[node.number()].runs_in_xla && dtype == DType::BF16)
    noise.bounds[1] = 1 - 0x1p-8;
  if (node.input_count() == 1) return {noise};
  const Expr state = state_of(node, version);
  noise.values =
      is_drawn_by_xla(node)
          ? xla_narrowed(fractions_by_xla(state, shape, dtype), dtype)
          : reshape(as_fractions(drawn_bits(state, product(shape), dtype), dtype), shape);
  return {noise};
}

Exprs lower_normal(NodeContext& node, Version version) {
  const auto [dtype, shape] = uniform_noise(node).type;
  if (is_drawn_by_xla(node)) return {normals_by_xla(state_of(node, version), shape, dtype)};
  const Dim count = product(shape);
  const Expr normals =
      as_normals(drawn_bits(state_of(node, version), ceil_div(count, 2) * 2, dtype));
  return {reshape(cast(fitted(normals, {count}), dtype), shape)};
}

/// Each block's worth of values has a stretch of the sequence to itself, and takes the first draws
/// there that lie within two deviations.
Exprs lower_truncated_normal(NodeContext& node, Version version) {
  // Fewer than one in 10^14 groups would need more.
  constexpr Int kDraws = 16;
  constexpr Int kBlocksPerValue = 64;
  Graph& graph = node.graph();
  const auto [dtype, shape] = uniform_noise(node).type;
  if (is_drawn_by_xla(node)) {
    const Expr fractions = fractions_by_xla(state_of(node, version), shape, dtype);
    return {xla_narrowed(xla_truncated_normals(fractions), dtype)};
  }
  const Int group = dtype == DType::F64 ? 2 : 4;
  const Dim groups = ceil_div(product(shape), group);
  const Expr blocks =
      counting(graph, groups, 1) * (group * kBlocksPerValue) + counting(graph, kDraws / group);
  const Expr words = make(Philox{}, {state_of(node, version), flattened(blocks)});
  const Expr draws =
      reshape(as_normals(dtype == DType::F64 ? paired(words) : words), {groups, kDraws});
  const Expr kept = gather_last(
      draws, make(Sort{.count = group}, {cast(less(apply(Abs, {draws}), 2), DType::F32)}));
  return {reshape(cast(fitted(flattened(kept), {product(shape)}), dtype), shape)};
}

Exprs lower_integers(NodeContext& node, Version version, IntegerSpan span) {
  const SymbolicType type{node.dtype("dtype", DType::U64), node.sizes(0)};
  check_type(type);
  require(is_integer(type.dtype) && size_of(type.dtype) >= 4,
          "its dtype must be an integer of 32 or 64 bits");
  const Expr bits =
      reshape(drawn_bits(state_of(node, version), type.count(), type.dtype), type.shape);
  if (span == IntegerSpan::kWholeDtype) return {cast(bits, type.dtype)};
  const Expr least = reshape(node.input(node.input_count() - 2), {});
  const Expr end = reshape(node.input(node.input_count() - 1), {});
  check_all(less(least, end), "its minval must be below its maxval");
  const Expr start = cast(least, bits.dtype());
  return {cast(start + binary(Mod, bits, cast(end, bits.dtype()) - start), type.dtype)};
}

/// Logits that are not finite are never drawn.
Exprs lower_multinomial(NodeContext& node) {
  expect_rank(node.input(0), 2, "logits");
  const Expr logits = cast(node.input(0), DType::F64);
  const Dim classes = logits.shape()[1];
  check_at_most(node.graph(), 1, classes, "it needs at least one class");
  const Dims shape = {logits.shape()[0], node.size(1)};
  const DType dtype = node.dtype("output_dtype", DType::I64);
  const Expr state = state_of_seed(node.input(2), is_drawn_by_xla(node));
  if (is_drawn_by_xla(node)) {
    const Expr fractions = fractions_by_xla(state, joined(shape, {classes}), node.input(0).dtype());
    return {cast(xla_samples(node.input(0), fractions), dtype)};
  }
  const Expr is_finite = apply(IsFinite, {logits});
  const Expr greatest =
      reduce(select(is_finite, logits, finite_limit(logits, false)), Reduction::Max, {1});
  const Expr totals = make(Scan{.reduction = Reduction::Sum},
                           {select(is_finite, apply(Exp, {logits - greatest}), 0)});
  const Expr shares = as_fractions(drawn_bits(state, product(shape), DType::F64), DType::F64);
  const Expr drawn =
      search(totals, reshape(shares, shape) * slice_along(totals, 1, classes - 1, 1), true);
  return {cast(drawn, dtype)};
}

Exprs lower_key_and_counter(NodeContext& node) {
  const Expr wide = paired(state_of_seed(node.input(0), is_drawn_by_xla(node)));
  return {slice_along(wide, 0, 0, 1), slice_along(wide, 0, 1, 2),
          size_scalar(node.graph(), kPhilox, DType::I32)};
}

}  // namespace

OpFamily stateless_random_ops() {
  constexpr std::string_view kStatelessRandomUniformNote = "Philox, as for all of these";
  std::vector<OpRow> rows = {
      {{"StatelessRandomUniform"},
       with(lower_uniform, kV1),
       {.ignored = "Tseed",
        .roles = kSeeded | kBoundedForAnySeed,
        .note = kStatelessRandomUniformNote}},
      {{"StatelessRandomUniformV2"},
       with(lower_uniform, kV2),
       {.ignored = "Tshape",
        .roles = kSeeded | kBoundedForAnySeed,
        .note = kStatelessRandomUniformNote}},
      {{"StatelessRandomNormal"}, with(lower_normal, kV1), {.ignored = "Tseed", .roles = kSeeded}},
      {{"StatelessRandomNormalV2"},
       with(lower_normal, kV2),
       {.ignored = "Tshape", .roles = kSeeded}},
      {{"StatelessTruncatedNormal"},
       with(lower_truncated_normal, kV1),
       {.ignored = "Tseed", .roles = kSeeded}},
      {{"StatelessTruncatedNormalV2"},
       with(lower_truncated_normal, kV2),
       {.ignored = "Tshape", .roles = kSeeded}},
      {{"StatelessRandomUniformInt"},
       with(lower_integers, kV1, IntegerSpan::kGiven),
       {.ignored = "Tseed", .roles = kSeeded}},
      {{"StatelessRandomUniformIntV2"},
       with(lower_integers, kV2, IntegerSpan::kGiven),
       {.ignored = "Tshape", .roles = kSeeded}},
      {{"StatelessRandomUniformFullInt"},
       with(lower_integers, kV1, IntegerSpan::kWholeDtype),
       {.ignored = "Tseed", .roles = kSeeded}},
      {{"StatelessRandomUniformFullIntV2"},
       with(lower_integers, kV2, IntegerSpan::kWholeDtype),
       {.ignored = "Tshape", .roles = kSeeded}},
      {{"StatelessMultinomial"},
       lower_multinomial,
       {.ignored = "Tseed", .roles = kSeeded, .note = "as TensorFlow draws on one thread"}},
      {{"StatelessRandomGetKeyCounter"},
       lower_key_and_counter,
       {.outputs = "key counter", .ignored = "Tseed", .roles = kSeeded | kNeverFolded}},
      {{"StatelessRandomGetKeyCounterAlg"},
       lower_key_and_counter,
       {.outputs = "key counter alg", .ignored = "Tseed", .roles = kSeeded}},
      {{"StatelessRandomGetAlg"},
       [](NodeContext& node) { return Exprs{size_scalar(node.graph(), kPhilox, DType::I32)}; },
       {.roles = kSeeded}},
  };
  return {.title = "Seeded random numbers", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
