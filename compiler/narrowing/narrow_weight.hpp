// One weight in a narrow format: the constants that hold it, and the ops that read them.
#pragma once

#include "compiler/narrowing/weight_set.hpp"

namespace tfc {

class NarrowWeight {
 public:
  /// Nothing if the format cannot hold the weight's values.
  static std::optional<NarrowWeight> of(const ModelWeight& weight, WeightFormat format);
  /// Nothing unless int8 holds the weight's values as they are.
  static std::optional<NarrowWeight> exact_in_int8(const ModelWeight& weight, bool may_round_rows);
  /// For a matrix that came in 4 bits: the same codes, with nearly the same scales. Nothing for any
  /// other weight.
  static std::optional<NarrowWeight> kept_in_int4(const ModelWeight& weight);
  /// Whether int4 has a form for all that read the weight, and is smaller than int8.
  static bool suits_int4(const ModelWeight& weight);

  /// The RMS of its errors over that of the weights.
  double error() const { return error_; }
  Int bytes() const;
  DType dtype() const { return dtype_; }

  /// What `result`, whose op reads the weight in this way, becomes.
  Expr read(Expr result, WeightUse use) const;

 private:
  NarrowWeight(const ModelWeight& weight, WeightFormat format)
      : format_(format), shape_(weight.shape), is_widened_at_load_(weight.is_widened_at_load) {}

  bool make_floats(const ModelWeight& weight);
  void make_int8(const Int8Weights& rounded);
  void make_int4_matrix(const Int4Weights& rounded);
  void make_int4_table(const RoundingTask& task);

  Expr times_matrix(Expr product) const;
  Expr times_filter(Expr product) const;
  Expr gathered(Expr picked, WeightUse use) const;
  Expr gathered_int4(Expr picked) const;

  WeightFormat format_;
  ColumnShape shape_;
  bool is_widened_at_load_;
  double error_ = 0;
  DType dtype_ = DType::F32;
  ConstantData codes_;
  /// Of integers: a float for each column.
  ConstantData scales_;
  /// Of an int4 table: the bytes of each row's multipliers, and then those of its offsets.
  ConstantData factors_;
  /// Of a matrix whose channels are of very unlike sizes: what the rows are multiplied by first.
  ConstantData input_scales_;
  Int row_limit_ = 0;
  /// Whether the two halves of each int4 block of a row must first be interleaved.
  bool interleaves_rows_ = false;
};

}  // namespace tfc
