// A tensor's value outside any graph, as a file or a flag gives it.
#pragma once

#include <optional>

#include "compiler/ir/graph.hpp"

namespace tfc {

/// Nothing for an unknown rank; -1 for an unknown dimension.
using PartialShape = std::optional<Shape>;

struct Constant {
  Type type;
  ConstantData data;
  /// Whether the file has fewer values than the constant, as for a tensor of zeros.
  bool is_expanded = false;
};

}  // namespace tfc
