// depthwise convolution with m outputs for each channel
//   →  depthwise convolution with one, of an image that has each channel m times
//
// A few outputs of one group would leave its vector mostly idle.

#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> repeat_channels(Expr value) {
  constexpr Int kMostOutputs = 4;
  if (value.as<Convolution>() == nullptr || value.dtype() != DType::F32) return std::nullopt;
  const Op op = value.producer()->op;
  const Expr image = value.operand(0);
  Shape filter = value.operand(1).shape().fixed();
  Int& groups = filter.end()[-2];
  Int& outputs = filter.end()[-1];
  if (filter.end()[-3] != 1 || groups == 1 || outputs < 2 || outputs > kMostOutputs)
    return std::nullopt;
  Dims shape = image.shape();
  shape.push_back(1);
  const Expr columns = reshape(image, shape);
  shape.back() = outputs;
  const Expr repeated = broadcast_to(columns, shape);
  groups *= std::exchange(outputs, 1);
  shape.pop_back();
  shape.back() = groups;
  return make(op, {reshape(repeated, shape), reshape(value.operand(1), filter)});
}

}  // namespace tfc
