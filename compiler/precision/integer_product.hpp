// A product of bytes and integer weights, in whichever dtypes run fastest.
#pragma once

#include "compiler/contract/options.hpp"
#include "compiler/precision/filter.hpp"

namespace tfc {

/// Whether `product` is a convolution whose window may reach beyond its image.
bool has_padding(const Op& product);

struct IntegerProduct {
  /// int32
  Expr sums;
  /// For each output, by how much its sums exceed those of (code - zero point) * weight.
  Ints excess;
};

/// `product` of `codes` less `zero_points`, one for each channel, and `weights` of `shape`. Nothing
/// if a sum could overflow.
std::optional<IntegerProduct> integer_product(const Op& product, Expr codes,
                                              const Ints& zero_points, const FilterShape& filter,
                                              const Shape& shape, const WeightCodes& weights,
                                              const CompileOptions& options);

}  // namespace tfc
