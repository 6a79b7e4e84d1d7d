// Floats as bytes: value = (code - zero) * step, with a step and a zero for each channel.
#pragma once

#include "compiler/precision/affine.hpp"

namespace tfc {

inline constexpr double kLastCode = 255;

struct Coding {
  Reals steps;
  Reals zeros;

  bool has_whole_zeros() const;
  bool is_uniform() const;
};

struct Coded {
  Expr codes;
  Coding coding;
  /// If there is one, each row's steps are multiplied by its element of this.
  std::optional<Expr> row_factors;

  /// Nothing unless `value` is made from bytes, of which one stands for 0 or is next to that.
  static std::optional<Coded> of(Expr value);
  static Coded from(Expr value, const Coding& coding);
  /// With `steps` in proportion, each row takes the finest at which it fits.
  static Coded by_rows(Expr value, const Reals& steps);

  /// The values that `numbers` stand for, which are the codes or some means of them as floats.
  Expr decoded(Expr numbers) const;
  Expr decoded() const { return decoded(cast(codes, DType::F32)); }
};

}  // namespace tfc
