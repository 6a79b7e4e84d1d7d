#include "python/native/arrays.hpp"

#include <numpy/arrayobject.h>

namespace tfc::python {
namespace {

PyArrayObject* as_array(PyObject* object) { return reinterpret_cast<PyArrayObject*>(object); }

/// With null for `data`, the array allocates its own memory.
Object array_at(void* data, PyObject* dtype, Extents shape) {
  // The call takes this reference.
  auto* description = reinterpret_cast<PyArray_Descr*>(shared(dtype).release());
  return owned(PyArray_NewFromDescr(&PyArray_Type, description, static_cast<int>(shape.size()),
                                    shape.data(), nullptr, data,
                                    data != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr));
}

}  // namespace

void import_numpy() { expect(PyArray_ImportNumPyAPI() == 0); }

std::optional<Elements> elements_of(PyObject* object, PyObject* dtype) {
  if (!PyArray_Check(object)) return std::nullopt;
  PyArrayObject* array = as_array(object);
  auto* wanted = reinterpret_cast<PyArray_Descr*>(dtype);
  const bool has_dtype =
      PyArray_DESCR(array) == wanted || PyArray_EquivTypes(PyArray_DESCR(array), wanted) != 0;
  if (!has_dtype || !PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY_RO)) return std::nullopt;
  return Elements{.data = static_cast<std::byte*>(PyArray_DATA(array)),
                  .count = static_cast<std::size_t>(PyArray_SIZE(array)),
                  .shape = Extents(PyArray_DIMS(array), PyArray_NDIM(array)),
                  .is_writable = PyArray_ISWRITEABLE(array) != 0};
}

Object new_array(PyObject* dtype, Extents shape) { return array_at(nullptr, dtype, shape); }

void shrink(PyObject* array, Extents shape) {
  PyArray_Dims dims{const_cast<npy_intp*>(shape.data()), static_cast<int>(shape.size())};
  owned(PyArray_Resize(as_array(array), &dims, 0, NPY_CORDER));
}

Object view_of(PyObject* array, PyObject* dtype, Extents shape) {
  Object view = array_at(PyArray_DATA(as_array(array)), dtype, shape);
  expect(PyArray_SetBaseObject(as_array(view.get()), shared(array).release()) == 0);
  return view;
}

}  // namespace tfc::python
