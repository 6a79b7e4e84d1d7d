#include "compiler/frontends/tensorflow/lowering/data_format.hpp"

#include <algorithm>

namespace tfc::tf {

DataFormat::DataFormat(NodeContext& node, Int rank) : order_(iota(rank)) {
  require(rank > 0, "its input must not be a scalar");
  const std::string format = node.choice(
      "data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW", "CHANNELS_LAST", "CHANNELS_FIRST"});
  const bool is_channels_first = format.starts_with("NC") || format.ends_with("FIRST");
  if (is_channels_first && rank > 2)
    std::rotate(order_.begin() + 1, order_.begin() + 2, order_.end());
}

Expr DataFormat::in(Expr x) const {
  require(x.rank() == rank(), "expected a tensor of rank {}, not {}", rank(), to_string(x.shape()));
  return transpose(x, order_);
}

Ints DataFormat::in(const Ints& per_dimension) const {
  require(per_dimension.size() == order_.size(), "expected {} values, not {}", rank(),
          per_dimension.size());
  return permuted(per_dimension, order_);
}

Ints DataFormat::list(NodeContext& node, std::string_view name,
                      std::optional<Int> otherwise) const {
  const Ints& values = node.attribute(name).ints;
  if (values.empty() && otherwise) return Ints(rank(), *otherwise);  // NOLINT(*-braced-init-list)
  return in_context([&] { return text("attribute '{}'", name); }, [&] { return in(values); });
}

Window DataFormat::window(NodeContext& node, const Shape& shape, const Ints& sizes,
                          const Ints& strides, const Ints& dilations) const {
  constexpr Interval kSensible{.begin = 1, .end = Int{1} << 30};
  const std::string padding = node.choice("padding", {"VALID", "SAME", "EXPLICIT"});
  Ints cells = node.attribute("explicit_paddings").ints;
  require(std::ssize(cells) == (padding == "EXPLICIT" ? 2 * rank() : 0),
          "explicit_paddings does not fit padding {}", padding);
  cells.resize(2 * rank());
  Window window;
  for (Int dim = 0; dim < rank(); ++dim) {
    WindowAxis axis{.input = shape[dim],
                    .size = sizes[dim],
                    .stride = strides[dim],
                    .dilation = dilations[dim],
                    .pad_before = cells[2 * order_[dim]],
                    .pad_after = cells[2 * order_[dim] + 1]};
    if (dim == 0 || dim == rank() - 1) {
      require(axis == WindowAxis{.input = shape[dim]},
              "its window must not move over the batch or the channels");
      continue;
    }
    require(kSensible.contains(axis.size) && kSensible.contains(axis.stride) &&
                kSensible.contains(axis.dilation),
            "window sizes, strides and dilations must be positive");
    require(std::min(axis.pad_before, axis.pad_after) >= 0 &&
                std::max(axis.pad_before, axis.pad_after) < kSensible.end,
            "its padding is out of range");
    const Size input = axis.input;
    if (padding == "SAME") {
      // The odd cell goes at the end.
      const Size total =
          greatest_of(0, (ceil_div(input, axis.stride) - 1) * axis.stride + axis.reach() - input);
      axis.pad_before = total / 2;
      axis.pad_after = total - axis.pad_before;
    }
    check_at_most(
        node.graph(), axis.reach() - 2 * axis.stride + 1, input + axis.pad_before + axis.pad_after,
        text("its window of {} does not fit an extent of {}; give a larger shape with --input",
             axis.reach(), to_string(input)));
    window.push_back(axis);
  }
  return window;
}

Expr as_result_of(const Window& window, Int batch, Int channels, Expr x) {
  Shape shape = {batch};
  for (const WindowAxis& axis : window) shape.push_back(axis.output());
  shape.push_back(channels);
  return conformed(
      x, shape,
      text("expected a gradient of shape {}, not {}", to_string(shape), to_string(x.shape())));
}

Pad padding_at(NodeContext& node, Int index, Int rank) {
  const Ints cells = node.sizes(index);
  require(std::ssize(cells) == 2 * rank, "it needs two paddings for each dimension");
  Pad op;
  if (!node.op().starts_with("Pad"))
    op.mode = node.choice("mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT" ? PadMode::Reflect
                                                                         : PadMode::Symmetric;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Int most = Size(cells[i]).most();
    require(0 <= most && most <= kMaxElements, "a padding of {} is out of range", most);
    (i % 2 == 0 ? op.before : op.after).push_back(cells[i]);
  }
  return op;
}

Expr per_channel(Expr vector, Expr x) {
  const Size channels = x.shape().back();
  if (vector.shape() == Shape{channels}) return vector;
  return conformed(vector, {channels},
                   text("a vector of shape {} does not fit {} channels", to_string(vector.shape()),
                        to_string(channels)));
}

Expr reduce_to_channels(Expr x, Reduction reduction) {
  return reduce(x, reduction, iota(x.rank() - 1));
}

}  // namespace tfc::tf
