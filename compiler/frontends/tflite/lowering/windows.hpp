// The options of LiteRT's convolutions and pools, as the attributes of TensorFlow's.
#pragma once

#include "compiler/frontends/tflite/ops/operator_context.hpp"

namespace tfc::tflite {

/// [1, NAME_h, NAME_w, 1], with NAME_d before NAME_h if there is such an option.
inline tf::Attribute along_image(const OperatorContext& op, std::string_view name) {
  Ints values = {1, op.integer(text("{}_h", name)), op.integer(text("{}_w", name)), 1};
  if (const std::string depth = text("{}_d", name); op.options().contains(depth))
    values.insert(values.begin() + 1, op.integer(depth));
  return tf::of_ints(values);
}

/// The padding and the strides, and the dilations or the size of the window if the op has those.
inline tf::Attributes window_attributes(const OperatorContext& op) {
  const Int padding = op.integer("padding");
  require(padding == 0 || padding == 1, "padding number {} is not supported", padding);
  tf::Attributes attributes = {{"padding", tf::of_string(padding == 0 ? "SAME" : "VALID")},
                               {"strides", along_image(op, "stride")}};
  if (op.options().contains("dilation_h")) attributes["dilations"] = along_image(op, "dilation");
  if (op.options().contains("filter_h")) attributes["ksize"] = along_image(op, "filter");
  return attributes;
}

}  // namespace tfc::tflite
