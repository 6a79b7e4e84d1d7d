// Attributes for the nodes and the calls that the readers of other formats make.
#pragma once

#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

inline Attribute of_int(Int value) { return {.ints = {value}}; }
inline Attribute of_flag(bool value) { return {.ints = {value ? 1 : 0}}; }
inline Attribute of_ints(Ints values) { return {.ints = std::move(values)}; }
inline Attribute of_float(double value) { return {.floats = {static_cast<float>(value)}}; }
inline Attribute of_string(std::string value) { return {.strings = {std::move(value)}}; }
inline Attribute of_dtype(DType dtype) { return {.types = {{.dtype = dtype}}}; }
inline Attribute of_shape(PartialShape shape) { return {.shapes = {std::move(shape)}}; }

}  // namespace tfc::tf
