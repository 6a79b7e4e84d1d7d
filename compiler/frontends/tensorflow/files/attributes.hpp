// From the messages in TensorFlow's files to plain values.
#pragma once

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/graph_def.pb.h"

namespace tfc::tf {

DataType data_type(int number);
PartialShape partial_shape(const proto::TensorShapeProto& stored);
/// The type of a stored tensor. It fails unless the dtype is supported, and the shape known and
/// within the limits.
Type tensor_type(int dtype, const proto::TensorShapeProto& shape);

/// The values that a call gives to the placeholders among its function's attributes.
using AttributeBindings = std::map<std::string_view, const proto::AttrValue*>;

/// The value itself, or what it is a placeholder for. Null if the call gives none.
const proto::AttrValue* bound_value(const proto::AttrValue& value,
                                    const AttributeBindings& bindings);

/// Tensors are decoded when they are needed, so `owner` must keep the node alive.
Attributes attributes_of(const proto::NodeDef& node, const AttributeBindings& bindings,
                         const std::shared_ptr<const void>& owner);

}  // namespace tfc::tf
