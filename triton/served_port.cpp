#include "triton/served_port.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "support/failure.hpp"

namespace tfc::triton {
namespace {

struct DTypeRow {
  const char* name;
  std::size_t bytes;
};

/// In the order of tfc_dtype.
constexpr std::array<DTypeRow, TFC_STRING + 1> kDTypes = {{{"FP32", 4},
                                                           {"FP64", 8},
                                                           {"FP16", 2},
                                                           {"BF16", 2},
                                                           {"INT8", 1},
                                                           {"INT16", 2},
                                                           {"INT32", 4},
                                                           {"INT64", 8},
                                                           {"UINT8", 1},
                                                           {"UINT16", 2},
                                                           {"UINT32", 4},
                                                           {"UINT64", 8},
                                                           {"BOOL", 1},
                                                           {"", 8},
                                                           {"BYTES", sizeof(tfc_string)}}};

}  // namespace

DataType ServedPort::data_type() const {
  return TRITONSERVER_StringToDataType(kDTypes.at(planned.dtype).name);
}

std::size_t ServedPort::bytes_of(const Extents& shape) const {
  return element_count(shape) * element_bytes(planned.dtype);
}

std::string data_type_name(tfc_dtype dtype) { return kDTypes.at(dtype).name; }

std::string configured_type_name(tfc_dtype dtype) {
  return "TYPE_" + (dtype == TFC_STRING ? "STRING" : data_type_name(dtype));
}

std::size_t element_count(const Extents& shape) {
  return std::ranges::fold_left(shape, std::size_t{1}, std::multiplies());
}

std::size_t element_bytes(tfc_dtype dtype) { return kDTypes.at(dtype).bytes; }

std::string shape_text(const PortInfo& port) {
  std::vector<std::string> extents;
  for (const auto [least, most] : std::views::zip(port.least_shape, port.shape))
    extents.push_back(least == most ? text("{}", most) : text("{}..{}", least, most));
  return text("[{}]", join(extents));
}

}  // namespace tfc::triton
