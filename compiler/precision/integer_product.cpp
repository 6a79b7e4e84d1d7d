#include "compiler/precision/integer_product.hpp"

#include <algorithm>
#include <bit>

#include "compiler/precision/layer_cost.hpp"

namespace tfc {
namespace {

constexpr Int kLargestByte = 255;
constexpr Int kLargestPair = 128;

/// What the sums of bytes and these weights need, with their sign.
Int sum_bits_of(const FilterShape& filter, const WeightCodes& weights, bool are_bytes_centred) {
  const Int most = filter.largest_sum(weights, are_bytes_centred);
  return Int{std::bit_width(static_cast<std::uint64_t>(most * kLargestByte))} + 1;
}

bool has_small_pairs(const FilterShape& filter, const WeightCodes& weights) {
  Int largest = 0;
  filter.for_each_pair([&](Int first, Int second, Int /*output*/) {
    largest = std::max<Int>(largest, std::abs(weights[first] + weights[second]));
  });
  return largest <= kLargestPair;
}

Expr weight_constant(Graph& graph, const Type& type, const WeightCodes& weights) {
  const auto data = std::make_shared<Buffer>(type.bytes());
  if (type.dtype == DType::I16) {
    std::ranges::copy(weights, data->as<std::int16_t>().begin());
  } else {
    std::ranges::copy(weights, data->as<std::int8_t>().begin());
  }
  return {graph, graph.add_constant(type, data)};
}

}  // namespace

bool has_padding(const Op& product) {
  const auto* op = product.as<Convolution>();
  return op != nullptr && std::ranges::any_of(op->window, &SymbolicWindowAxis::may_be_padded);
}

std::optional<IntegerProduct> integer_product(const Op& product, Expr codes,
                                              const Ints& zero_points, const FilterShape& filter,
                                              const Shape& shape, const WeightCodes& weights,
                                              const CompileOptions& options) {
  if (sum_bits_of(filter, weights, true) > 32) return std::nullopt;
  Graph& graph = codes.graph();
  const auto [least, most] = std::ranges::minmax(weights);
  const bool are_bytes = std::in_range<std::int8_t>(least) && std::in_range<std::int8_t>(most);
  const Expr constants =
      weight_constant(graph, {are_bytes ? DType::I8 : DType::I16, shape}, weights);
  const bool is_centred = std::ranges::max(zero_points) == 0;

  Vector<std::uint8_t> padding;
  if (!is_centred && has_padding(product)) padding.assign(zero_points.begin(), zero_points.end());
  const Op of_bytes = with_sums(
      product, are_bytes && has_small_pairs(filter, weights) ? Sums::SmallPairs : Sums::Wide,
      sum_bits_of(filter, weights, false), padding);
  const Op of_words = with_sums(product, Sums::Wide);
  // The cells of a transposed convolution have unlike taps, and so would have unlike excesses.
  const bool takes_bytes =
      (is_centred || !filter.is_transposed) &&
      layer_cost(of_bytes, codes.type(), constants.type(), options) <=
          layer_cost(of_words, {DType::I16, codes.shape()}, constants.type(), options);

  IntegerProduct result{.excess = Ints(filter.all_outputs())};
  if (takes_bytes) {
    result.sums = make(of_bytes, {codes, constants});
    filter.for_each([&](Int index, Int input, Int output) {
      result.excess[output] += zero_points[input] * weights[index];
    });
    return result;
  }
  Expr words = cast(codes, DType::I16);
  if (!is_centred)
    words = words - constant(graph, {DType::I16, {std::ssize(zero_points)}}, zero_points);
  result.sums = make(of_words, {words, constants});
  return result;
}

}  // namespace tfc
