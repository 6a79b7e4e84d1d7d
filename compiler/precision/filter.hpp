// The constant weights of any product, in one order: [taps, inputs, groups, outputs].
#pragma once

#include <algorithm>

#include "compiler/precision/affine.hpp"

namespace tfc {

/// The counts of inputs and outputs are for one group.
struct FilterShape {
  Int taps = 1;
  Int inputs = 1;
  Int groups = 1;
  Int outputs = 1;
  /// Whether the op has its inputs and its outputs the other way round.
  bool is_transposed = false;

  /// Nothing unless `product` has constant weights, and one set of them.
  static std::optional<FilterShape> of(const Op& product, Expr weights);

  Int all_inputs() const { return groups * inputs; }
  Int all_outputs() const { return groups * outputs; }

  /// Calls `body(index, input channel, output channel)` for each weight, in the op's order.
  template <class Body>
  void for_each(const Body& body) const {
    const Int outer = is_transposed ? outputs : inputs;
    const Int inner = is_transposed ? inputs : outputs;
    Int index = 0;
    for (Int row = 0; row < taps * outer; ++row) {
      const Int i = row % outer;
      for (Int group = 0; group < groups; ++group) {
        const Int input = group * inputs;
        const Int output = group * outputs;
        if (is_transposed) {
          for (Int j = 0; j < inner; ++j) body(index++, input + j, output + i);
        } else {
          for (Int j = 0; j < inner; ++j) body(index++, input + i, output + j);
        }
      }
    }
  }

  /// The greatest size of a sum whose inputs lie from 0 to 1, or from -1 to 1 if they are centred.
  template <class Weights>
  Int largest_sum(const Weights& weights, bool are_inputs_centred) const {
    Ints above(all_outputs());
    Ints below(all_outputs());
    for_each([&](Int index, Int /*input*/, Int output) {
      above[output] += std::max<Int>(weights[index], 0);
      below[output] -= std::min<Int>(weights[index], 0);
    });
    Int most = 0;
    for (Int output = 0; output < all_outputs(); ++output) {
      most = std::max(most, are_inputs_centred ? above[output] + below[output]
                                               : std::max(above[output], below[output]));
    }
    return most;
  }

  /// Calls `body(index, index of the next input, output channel)` for the pairs of
  /// Sums::SmallPairs.
  template <class Body>
  void for_each_pair(const Body& body) const {
    const Int stride = is_transposed ? 1 : all_outputs();
    std::vector<std::uint8_t> starts_pair(all_inputs());
    for (Int input = 0; input < all_inputs(); ++input)
      starts_pair[input] = input % inputs % 2 == 0 && input % inputs + 1 < inputs ? 1 : 0;
    for_each([&](Int index, Int input, Int output) {
      if (starts_pair[input] != 0) body(index, index + stride, output);
    });
  }
};

using WeightCodes = std::vector<std::int16_t>;

/// weight * the scale of its input = code * the scale of its output
struct QuantizedWeights {
  WeightCodes codes;
  Reals scales;
};

/// The largest scale of which all are multiples, by factors from `least` to `most`. 0 for zeros.
std::optional<double> grid_scale(std::span<const float> weights, Int least, Int most);

/// Exactly, if they were trained on a grid of 8 bits.
std::optional<QuantizedWeights> weights_on_grid(const FilterShape& shape,
                                                std::span<const float> weights,
                                                const Reals& input_scales);

/// To the nearest int8.
QuantizedWeights rounded_weights(const FilterShape& shape, std::span<const float> weights,
                                 const Reals& input_scales, bool needs_small_pairs);

}  // namespace tfc
