// A port of the plan in Triton's terms: its name, its data type and its shape.
#pragma once

#include <tfc/runtime.hpp>

#include "triton/interface.hpp"

namespace tfc::triton {

using Extents = std::vector<std::int64_t>;

/// An input or an output of the plan, as Triton knows it.
struct ServedPort {
  PortInfo planned;
  /// Among the plan's inputs or outputs.
  std::size_t index = 0;
  /// The configuration's, which may end in ":0".
  std::string name;
  /// Triton has no scalars, so it may show one, or a batch of them, with a last dimension of 1.
  bool is_padded = false;

  DataType data_type() const;
  bool holds_strings() const { return planned.dtype == TFC_STRING; }
  /// As the runtime has them, for which a string is a tfc_string.
  std::size_t bytes_of(const Extents& shape) const;
};

/// As in "FP32". Empty if Triton has no such type.
std::string data_type_name(tfc_dtype dtype);
/// As a configuration has it, as in "TYPE_FP32".
std::string configured_type_name(tfc_dtype dtype);
std::size_t element_bytes(tfc_dtype dtype);
std::size_t element_count(const Extents& shape);
/// As in "[1..8, 128]".
std::string shape_text(const PortInfo& port);

}  // namespace tfc::triton
