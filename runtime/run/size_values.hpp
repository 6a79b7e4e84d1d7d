// The values that an entry's sizes have in one context.
#pragma once

#include "schema/plan_file.hpp"

namespace tfc {

/// After construction, only a failure allocates.
class SizeValues {
 public:
  /// For a validated entry. Each input starts with its greatest shape.
  explicit SizeValues(const Entry& entry);

  /// Fails if the shape is out of the input's range.
  void set_input_shape(Int input, std::span<const Int> shape);
  /// Takes the given sizes from the inputs' shapes. Fails if those contradict each other.
  void settle();
  void set(Int tag, Int value);

  /// The value of a tag. Any other number stands for itself.
  Int operator()(Int number);
  bool depends_on_data(Int number) const {
    return is_tag(number) && depends_on_data_[number - kFirstStoredTag];
  }

 private:
  const Entry* entry_;
  Ints values_;
  /// Computed sizes from this index on may be out of date.
  Int first_stale_ = 0;
  std::vector<bool> depends_on_data_;
  /// Empty for an input that has been given no shape, which then follows the others.
  std::vector<Shape> input_shapes_;
  /// Reserved for `settle`: the input that has given each size, if any.
  std::vector<const Port*> givers_;
};

}  // namespace tfc
