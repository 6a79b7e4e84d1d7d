// Operations on images and of neural networks, and the layer that holds any op of TensorFlow's.

#include <absl/strings/escaping.h>

#include <charconv>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/blocks.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"
#include "compiler/frontends/keras/layers/resizing.hpp"
#include "compiler/frontends/keras/layers/windows.hpp"
#include "compiler/frontends/keras/operations/operands.hpp"

namespace tfc::keras {
namespace {

/// `change` gets a batch of images with their channels last, also where the operation has one.
LayerLowering on_image_batch(const std::function<Expr(LayerCall&, Expr)>& change) {
  return [change](LayerCall& call) -> Exprs {
    const std::string format =
        call.choice("data_format", {"channels_last", "channels_first", "nhwc", "nchw"});
    const bool is_first = format == "channels_first" || format == "nchw";
    const Expr x = call.tensor("#0 images");
    require(x.rank() == 3 || x.rank() == 4, "its input is not an image or a batch of them");
    Expr y = change(call, is_first ? moved_axis(with_rank(x, 4), 1, -1) : with_rank(x, 4));
    if (is_first) y = moved_axis(y, -1, 1);
    return {x.rank() == 3 ? without_dims(y, {0}) : y};
  };
}

Expr resize_as_keras(LayerCall& call, Expr images) {
  return resized_as_set(call, images, call.counts("size", 2));
}

Expr resize_as_tensorflow(LayerCall& call, Expr images) {
  call.expect_off("preserve_aspect_ratio");
  const std::optional<Dims> size = sizes_in(integer_operand(call, "size"));
  require(size && size->size() == 2, "its size must be two numbers, or follow from shapes");
  return resized(call, images, size.value(), call.string("method", "bilinear"),
                 call.flag("antialias"));
}

Expr gray_of(LayerCall& call, Expr images) {
  require(is_float(images.dtype()), "its images must hold floats");
  // Keras 3 leaves an image that is gray already.
  if (images.shape().back().is(1)) return images;
  return times_matrix(
      images, constant(call.graph(), {images.dtype(), {3, 1}}, std::array{0.2989, 0.5870, 0.1140}));
}

LayerLowering with_blocks(Expr (*move)(Expr, Int)) {
  return on_image_batch(
      [move](LayerCall& call, Expr images) { return move(images, call.count("block_size")); });
}

LayerLowering flipped(Int axis) {
  return on_image_batch([axis](LayerCall&, Expr images) { return reversed(images, {axis}); });
}

LayerLowering with_kernel(Grouping grouping) {
  return [grouping](LayerCall& call) -> Exprs {
    const ChannelOrder order(call);
    const Exprs pair = operand_pair(call, "#0", "#1 kernel");
    const Sliding sliding = Sliding::of_convolution(call, dims_of(pair[1], 0, -2).fixed());
    return {order.out(sliding.convolved(order.in(pair[0]), pair[1], grouping))};
  };
}

Exprs lower_bias_add(LayerCall& call) {
  const Exprs pair = operand_pair(call, "#0", "bias");
  const std::string format = call.string("data_format", "NHWC");
  return call.ops("BiasAdd", pair,
                  {{"data_format", tf::of_string(format.starts_with("NC") ? "NCHW" : "NHWC")}});
}

/// Protocol Buffers' JSON has 64-bit integers as strings.
Int integer_in_attribute(const Json& value) {
  if (value.is_number_integer()) return value.get<Int>();
  const std::string digits = value.is_string() ? value.get<std::string>() : "";
  Int number = 0;
  require(std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc(),
          "{} is not an integer", excerpt_of(value));
  return number;
}

tf::DataType type_in_attribute(const std::string& name) {
  std::string spelled = name == "DT_FLOAT"    ? "float32"
                        : name == "DT_DOUBLE" ? "float64"
                        : name == "DT_HALF"   ? "float16"
                                              : name.substr(std::min<std::size_t>(3, name.size()));
  for (char& letter : spelled)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return {.name = name, .dtype = dtype_named(spelled)};
}

/// An AttrValue, or the list in one.
void add_to_attribute(const Json& stored, tf::Attribute& attribute) {
  for (const auto& [kind, values] : stored.items()) {
    if (kind == "list") {
      add_to_attribute(values, attribute);
      continue;
    }
    for (const Json& value : values.is_array() ? values : Json::array({values})) {
      const std::string spelled = value.is_string() ? value.get<std::string>() : "";
      if (kind == "i") {
        attribute.ints.push_back(integer_in_attribute(value));
      } else if (kind == "b") {
        attribute.ints.push_back(value == true ? 1 : 0);
      } else if (kind == "f" && number_in(value)) {
        attribute.floats.push_back(static_cast<float>(number_in(value).value_or(0)));
      } else if (kind == "type") {
        attribute.types.push_back(type_in_attribute(spelled));
      } else {
        require(kind == "s" && absl::Base64Unescape(spelled, &attribute.strings.emplace_back()),
                "an attribute of the kind '{}' is not supported", kind);
      }
    }
  }
}

/// Before TensorFlow 2.4, an op on a model's tensors became a layer that holds its NodeDef.
Exprs lower_tensorflow_op(LayerCall& call) {
  const Json& node = call.value("node_def");
  tf::Attributes attributes;
  for (const auto& [name, stored] : member(node, "attr").items()) {
    if (!name.starts_with('_')) add_to_attribute(stored, attributes[name]);
  }
  Exprs operands = call.tensors("#0");
  const auto type = attributes.find("T");
  const DType dtype = type != attributes.end() && type->second.types.size() == 1
                          ? type->second.types[0].supported()
                          : operands[0].dtype();
  std::map<Int, Expr> constants;
  for (const auto& [place, value] : call.value("constants").items()) {
    // The file does not keep a constant's dtype.
    const Expr own = call.tensor_of(value);
    const bool follows =
        is_float(own.dtype()) ? is_float(dtype) : is_integer(own.dtype()) && dtype == DType::I64;
    constants[integer_in_attribute(place)] = follows ? call.tensor_of(value, dtype) : own;
  }
  for (const auto& [place, value] : constants) {
    require(place >= 0 && place <= std::ssize(operands), "it has no input {}", place);
    operands.insert(operands.begin() + place, value);
  }
  return call.ops(string_member(node, "op"), operands, std::move(attributes));
}

}  // namespace

LayerFamily network_operations() {
  return {.title = "Other operations",
          .rows = {{.names = "ops.Resize", .lower = on_image_batch(resize_as_keras)},
                   {.names = "tf.image.resize", .lower = on_image_batch(resize_as_tensorflow)},
                   {.names = "ops.RGBToGrayscale tf.image.rgb_to_grayscale",
                    .lower = on_image_batch(gray_of)},
                   {.names = "ops.DepthToSpace tf.nn.depth_to_space tf.depth_to_space",
                    .lower = with_blocks(depth_to_space)},
                   {.names = "ops.SpaceToDepth tf.nn.space_to_depth tf.space_to_depth",
                    .lower = with_blocks(space_to_depth)},
                   {.names = "tf.image.flip_up_down", .lower = flipped(1)},
                   {.names = "tf.image.flip_left_right", .lower = flipped(2)},
                   {.names = "ops.Conv", .lower = with_kernel(Grouping::kByDepth)},
                   {.names = "ops.DepthwiseConv", .lower = with_kernel(Grouping::kDepthwise)},
                   {.names = "tf.nn.bias_add", .lower = lower_bias_add},
                   {.names = "TensorFlowOpLayer", .lower = lower_tensorflow_op}}};
}

}  // namespace tfc::keras
