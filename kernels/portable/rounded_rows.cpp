// A product whose rows are rounded to integers, as schema/integer_weights.hpp defines it.

#include <cmath>
#include <limits>

#include "kernels/portable/rows.hpp"
#include "schema/integer_weights.hpp"

namespace tfc::portable {
namespace {

/// NaN if a value is not finite.
float reach_of(std::span<const float> row) {
  float largest = 0;
  for (const float value : row) {
    if (!std::isfinite(value)) return std::numeric_limits<float>::quiet_NaN();
    largest = std::max(largest, std::abs(value));
  }
  return largest + kLeastReach;
}

/// The weights that one channel meets. `first` and `second` each have room for a row.
const Int* weights_of_channel(const Rows<Int>& matrix, bool is_int4, const Call& call, Int channel,
                              Int* first, Int* second) {
  if (!is_int4) return matrix.read(call, channel, first);
  const Int* factors = matrix.read(call, channel / int4::kBlockChannels * int4::kBlockRows, first);
  const Int* codes = matrix.read(call, int4::place_of(channel).row, second);
  for (Int column = 0; column < matrix.length(); ++column) {
    first[column] = int4::weight_of(static_cast<std::uint32_t>(factors[column]),
                                    static_cast<std::uint32_t>(codes[column]), channel);
  }
  return first;
}

}  // namespace

Routine prepare_rounded_rows(const MatMul& op, Tensors tensors, Int threads) {
  const Rows<float> input(tensors, 0);
  const Rows<Int> matrix(tensors, 1);
  const Rows<float> result(tensors, 2);
  const bool is_int4 = tensors[1].type.dtype == int4::kDType;
  const auto limit = static_cast<float>(op.row_limit);
  const Int depth = input.length();
  const Int columns = result.length();
  return routine_of_items<Int>(
      threads, result.count(), std::array{std::max(depth, columns), columns, columns, columns},
      [=](const Call& call, Int row, const auto& buffers) {
        auto* const floats = reinterpret_cast<float*>(buffers[0]);
        const std::span values(input.read(call, row, floats), depth);
        const float reach = reach_of(values);
        Int* const sums = buffers[1];
        std::fill_n(sums, columns, 0);
        for (Int channel = 0; channel < depth && !std::isnan(reach); ++channel) {
          const Int code = std::lrint(values[channel] * (limit / reach));
          const Int* weights =
              weights_of_channel(matrix, is_int4, call, channel, buffers[2], buffers[3]);
          for (Int column = 0; column < columns; ++column) sums[column] += code * weights[column];
        }
        for (Int column = 0; column < columns; ++column)
          floats[column] =
              static_cast<float>(static_cast<std::int32_t>(sums[column])) * (reach / limit);
        result.write(call, row, floats);
      });
}

}  // namespace tfc::portable
