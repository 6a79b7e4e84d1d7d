// A stride moves up to the convolution before:
//
//   strided Convolution 1x1 (f(Convolution(x)))  →  Convolution 1x1 (f(strided Convolution(x)))
//
// f is elementwise; its other operands are sliced. All readers of f's result take the same pixels,
// and nothing else reads the values on the way up. A ResNet skips three quarters of the end of
// each stage this way.

#include <algorithm>

#include "compiler/rewrite/linear.hpp"
#include "compiler/rewrite/rules.hpp"

namespace tfc {
namespace {

constexpr Int kLongestPath = 8;

/// The strides by which `node` picks pixels of `image`, if it is an unpadded 1x1 convolution of it.
std::optional<Ints> picking_strides(const Node& node, Expr image) {
  const auto* op = node.op.as<Convolution>();
  if (op == nullptr || node.inputs[0] != image.id()) return std::nullopt;
  Ints strides;
  for (const SymbolicWindowAxis& axis : op->window) {
    if (axis.size != 1 || axis.may_be_padded()) return std::nullopt;
    strides.push_back(axis.stride);
  }
  return strides;
}

bool leads_to_convolution(Expr value, Int steps) {
  if (value.as<Convolution>() != nullptr) return true;
  return steps > 0 && value.as<Elementwise>() != nullptr &&
         std::ranges::any_of(value.operands(), [&](Expr operand) {
           return operand.has_one_reader() && operand.shape() == value.shape() &&
                  leads_to_convolution(operand, steps - 1);
         });
}

Expr sliced(Expr value, const Ints& strides) {
  Slice op{.start = Dims(value.rank()), .step = Dims(value.rank(), 1), .shape = value.shape()};
  for (std::size_t i = 0; i < strides.size(); ++i) {
    op.step[i + 1] = std::min(strides[i], op.shape[i + 1].as_fixed().value_or(strides[i]));
    op.shape[i + 1] = ceil_div(op.shape[i + 1], strides[i]);
  }
  return slice(value, op);
}

/// Only the picked pixels of a value that leads to a convolution.
Expr picked(Expr value, const Ints& strides, Int steps) {
  Exprs operands = value.operands();
  if (const auto* op = value.as<Convolution>()) {
    SymbolicWindow window = op->window;
    for (std::size_t i = 0; i < strides.size(); ++i) window[i].stride *= strides[i];
    return convolve_again(value, operands[0], window);
  }
  for (Expr& operand : operands) {
    const bool goes_on = operand.has_one_reader() && operand.shape() == value.shape() &&
                         leads_to_convolution(operand, steps - 1);
    operand = goes_on ? picked(operand, strides, steps - 1) : sliced(operand, strides);
  }
  return make(value.producer()->op, operands);
}

}  // namespace

std::optional<Expr> hoist_stride(Expr value) {
  const Expr image = value.operand(0);
  const std::optional<Ints> strides = picking_strides(*value.producer(), image);
  if (!strides || product(*strides) == 1 || !leads_to_convolution(image, kLongestPath))
    return std::nullopt;
  const bool all_pick = std::ranges::all_of(image.value().readers, [&](NodeId reader) {
    return reader != kNone && picking_strides(value.graph().node(reader), image) == strides;
  });
  if (!all_pick) return std::nullopt;
  return convolve_pointwise(value, picked(image, *strides, kLongestPath));
}

}  // namespace tfc
