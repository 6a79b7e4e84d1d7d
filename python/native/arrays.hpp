// NumPy's arrays as the memory of ports. Nothing else here knows NumPy.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "python/native/objects.hpp"

namespace tfc::python {

using Extents = std::span<const std::int64_t>;

/// Comes before all the rest.
void import_numpy();

/// An array's dense, aligned elements.
struct Elements {
  std::byte* data = nullptr;
  std::size_t count = 0;
  Extents shape;
  bool is_writable = false;
};

/// Nothing unless it is an array of that NumPy dtype which a plan can use where it lies.
std::optional<Elements> elements_of(PyObject* object, PyObject* dtype);

Object new_array(PyObject* dtype, Extents shape);
/// Gives back the memory beyond the first elements of an array that nobody else has yet.
void shrink(PyObject* array, Extents shape);
/// A view of its first elements.
Object view_of(PyObject* array, PyObject* dtype, Extents shape);

}  // namespace tfc::python
