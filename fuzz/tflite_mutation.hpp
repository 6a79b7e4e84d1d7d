// Changes the values in a .tflite file, and leaves its FlatBuffer sound.
#pragma once

#include <optional>
#include <string>

#include "fuzz/dice.hpp"

namespace tfc::fuzz {

/// Nothing unless `file` is such a FlatBuffer.
std::optional<std::string> mutated_tflite(std::string_view file, Dice& dice);

}  // namespace tfc::fuzz
