#include "kernels/portable/rows.hpp"

namespace tfc::portable {

RowMap::RowMap(const Tensor& tensor) : layout_(tensor.layout), leading_(tensor.shape()) {
  if (leading_.empty()) return;
  length_ = leading_.back();
  leading_.pop_back();
  count_ = product(leading_);

  const Int last = std::ssize(leading_);
  run_ = std::max<Int>(length_, 1);
  for (const Block& block : layout_.blocks) {
    if (block.dim == last) run_ = block.size;
  }
  if (length_ > 1) stride_ = layout_.offset(last, 1);
  if (layout_.is_blocked() || tensor.type.count() == 0) return;
  if (const auto matrix = reshaped_layout(layout_, tensor.shape(), {count_, length_})) {
    pitch_ = matrix->strides[0];
  }
}

Int RowMap::offset_of(Int row) const {
  Int offset = 0;
  for (Int dim = std::ssize(leading_) - 1; dim >= 0; --dim) {
    offset += layout_.offset(dim, row % leading_[dim]);
    row /= leading_[dim];
  }
  return offset;
}

Int broadcast_batch(const Shape& operand, const Shape& result, Int batch) {
  Int index = 0;
  Int stride = 1;
  for (Int dim = std::ssize(result) - 3; dim >= 0; --dim) {
    index += batch % result[dim] % operand[dim] * stride;
    batch /= result[dim];
    stride *= operand[dim];
  }
  return index;
}

}  // namespace tfc::portable
