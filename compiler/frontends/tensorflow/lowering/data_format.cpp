#include "compiler/frontends/tensorflow/lowering/data_format.hpp"

#include <algorithm>

#include "compiler/build/layers/window.hpp"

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

Dims DataFormat::in(const Dims& per_dimension) const {
  require(per_dimension.size() == order_.size(), "expected {} values, not {}", rank(),
          per_dimension.size());
  return permuted(per_dimension, order_);
}

Ints DataFormat::list(NodeContext& node, std::string_view name,
                      std::optional<Int> otherwise) const {
  const Ints& values = node.attribute(name).ints;
  if (values.empty() && otherwise) return Ints(rank(), *otherwise);  // NOLINT(*-braced-init-list)
  return in_context([&] { return text("attribute '{}'", name); },
                    [&] { return in(values).fixed(); });
}

SymbolicWindow DataFormat::window(NodeContext& node, const Dims& shape, const Ints& sizes,
                                  const Ints& strides, const Ints& dilations) const {
  const std::string padding = node.choice("padding", {"VALID", "SAME", "EXPLICIT"});
  Ints cells = node.attribute("explicit_paddings").ints;
  require(std::ssize(cells) == (padding == "EXPLICIT" ? 2 * rank() : 0),
          "explicit_paddings does not fit padding {}", padding);
  cells.resize(2 * rank());
  SymbolicWindow window;
  for (Int dim = 0; dim < rank(); ++dim) {
    SymbolicWindowAxis axis{.input = shape[dim],
                            .size = sizes[dim],
                            .stride = strides[dim],
                            .dilation = dilations[dim],
                            .pad_before = cells[2 * order_[dim]],
                            .pad_after = cells[2 * order_[dim] + 1]};
    if (dim == 0 || dim == rank() - 1) {
      require(axis == SymbolicWindowAxis{.input = shape[dim]},
              "its window must not move over the batch or the channels");
      continue;
    }
    window.push_back(
        padded_axis(node.graph(), axis, padding == "SAME" ? Padding::kSame : Padding::kGiven));
  }
  return window;
}

Pad padding_at(NodeContext& node, Int index, Int rank) {
  const Dims cells = node.sizes(index);
  require(std::ssize(cells) == 2 * rank, "it needs two paddings for each dimension");
  Pad op;

  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Int most = cells[i].most();
    require(0 <= most && most <= kMaxElements, "a padding of {} is out of range", most);
    (i % 2 == 0 ? op.before : op.after).push_back(cells[i]);
  }
  return op;
}

Pad mirrored_padding_at(NodeContext& node, Int index, Int rank) {
  Pad op = padding_at(node, index, rank);
  op.mode = node.choice("mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT" ? PadMode::Reflect
                                                                       : PadMode::Symmetric;
  return op;
}

}  // namespace tfc::tf
