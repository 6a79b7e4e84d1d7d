// What the scatters into tensors and into variables do with each update.
#pragma once

#include "schema/ops.hpp"

namespace tfc::tf {

struct ScatterUpdate {
  Update kind = Update::Replace;
  bool negates = false;
};

inline constexpr ScatterUpdate kScatterReplace{.kind = Update::Replace};
inline constexpr ScatterUpdate kScatterAdd{.kind = Update::Add};
inline constexpr ScatterUpdate kScatterSub{.kind = Update::Add, .negates = true};
inline constexpr ScatterUpdate kScatterMul{.kind = Update::Multiply};
inline constexpr ScatterUpdate kScatterMax{.kind = Update::Max};
inline constexpr ScatterUpdate kScatterMin{.kind = Update::Min};

}  // namespace tfc::tf
