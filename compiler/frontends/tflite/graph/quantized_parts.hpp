// Finds what a file has quantized.
#pragma once

#include "compiler/contract/quantized_parts.hpp"
#include "compiler/frontends/tflite/file/file.hpp"

namespace tfc::tflite {

QuantizedParts quantized_parts_of(const File& file);

}  // namespace tfc::tflite
