// The values of a file's constants, which may be sparse, or packed in fewer than 8 bits.
#pragma once

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tflite/file/file.hpp"

namespace tfc::tflite {

/// Dense and unpacked, but still quantized. It fails if the data do not fit the shape.
Constant constant_of(const Tensor& tensor);

/// A tensor like this one, all of whose elements stand for 0.
Constant zeros_like(const Tensor& tensor);

std::vector<float> numbers_in(const Constant& constant);

}  // namespace tfc::tflite
