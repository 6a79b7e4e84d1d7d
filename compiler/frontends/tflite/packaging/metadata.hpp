// Reads a .tflite file's metadata, and the zip archive that may be appended to it.
#pragma once

#include "compiler/frontends/common/metadata.hpp"
#include "compiler/frontends/tflite/file/file.hpp"

namespace tfc::tflite {

ModelMetadata read_metadata(const File& file);

}  // namespace tfc::tflite
