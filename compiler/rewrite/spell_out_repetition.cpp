// Resize(x) to the nearest pixel, by whole factors  →  Reshape(broadcast of x)
//
// A stream can follow the repeated pixels, since each depends on no size of the image.

#include "compiler/rewrite/rules.hpp"

namespace tfc {

std::optional<Expr> spell_out_repetition(Expr value) {
  const auto* op = value.as<Resize>();
  if (op == nullptr || op->interpolation != Interpolation::Nearest ||
      op->sampling == Sampling::AlignCorners || value.is_empty())
    return std::nullopt;
  const Dims& image = value.operand(0).shape();
  const Int down = op->height.most() / image[1].most();
  const Int across = op->width.most() / image[2].most();
  if (op->height != image[1] * down || op->width != image[2] * across) return std::nullopt;
  const Expr pixels = reshape(value.operand(0), {image[0], image[1], 1, image[2], 1, image[3]});
  return reshape(broadcast_to(pixels, {image[0], image[1], down, image[2], across, image[3]}),
                 value.shape());
}

}  // namespace tfc
