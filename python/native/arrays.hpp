// NumPy's arrays as the memory of ports. Nothing else here knows NumPy.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "python/native/objects.hpp"

namespace tfc::python {

using Extents = std::span<const std::int64_t>;

/// Must be called before any other function here.
void import_numpy();

/// An array's dense, aligned elements.
struct Elements {
  std::byte* data = nullptr;
  std::size_t count = 0;
  Extents shape;
  bool is_writable = false;
};

/// Nothing unless `object` is an array of `dtype` that a plan can use without a copy.
std::optional<Elements> elements_of(PyObject* object, PyObject* dtype);

Object new_array(PyObject* dtype, Extents shape);
/// Shrinks an array that nobody else refers to yet, and frees the rest of its memory.
void shrink(PyObject* array, Extents shape);
/// A view of the array's first elements.
Object view_of(PyObject* array, PyObject* dtype, Extents shape);

}  // namespace tfc::python
