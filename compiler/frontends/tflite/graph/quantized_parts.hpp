// Finds what a file has quantized.
#pragma once

#include "compiler/contract/quantized_parts.hpp"
#include "compiler/frontends/tflite/file/file.hpp"

namespace tfc::tflite {

QuantizedParts quantized_parts_of(const File& file);

/// Whether any has several scales for one output, which no narrow format holds exactly.
bool has_weights_in_blocks(const File& file);

}  // namespace tfc::tflite
