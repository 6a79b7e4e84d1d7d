// What the reader of Keras's files refuses as too large. Each is far above what real models need.
#pragma once

#include "support/integers.hpp"

namespace tfc::keras {

inline constexpr Int kMaxJsonBytes = Int{1} << 26;
/// A model inside another adds three levels.
inline constexpr Int kMaxJsonDepth = 128;
/// Of the layers' calls and their operands, with each nested model spelled out wherever it is used.
inline constexpr Int kMaxCalls = 500'000;
/// Of a layer's name, with those of the models around it.
inline constexpr Int kMaxLayerNameBytes = 1024;
/// Of a size, an axis or a count in a layer's config.
inline constexpr Int kMaxSetting = (Int{1} << 31) - 1;

}  // namespace tfc::keras
