#include "python/native/strings.hpp"

#include <ranges>
#include <utility>

namespace tfc::python {
namespace {

std::span<PyObject*> objects_in(const Elements& array) {
  return {reinterpret_cast<PyObject**>(array.data), array.count};
}

tfc_string string_in(PyObject* object, const PortInfo& input) {
  Py_ssize_t size = 0;
  if (PyBytes_Check(object)) {
    char* data = nullptr;
    expect(PyBytes_AsStringAndSize(object, &data, &size) == 0);
    return {data, static_cast<std::size_t>(size)};
  }
  const char* data = PyUnicode_AsUTF8AndSize(object, &size);
  if (data != nullptr) return {data, static_cast<std::size_t>(size)};
  expect(PyErr_ExceptionMatches(PyExc_UnicodeEncodeError) != 0);
  PyErr_Clear();
  throw Error(TFC_INVALID_ARGUMENT,
              "input '" + input.name + "' has a str that UTF-8 cannot encode; pass bytes");
}

}  // namespace

StringRoom room_for_strings(const PortInfo& port) {
  return StringRoom(port.dtype == TFC_STRING ? new tfc_string[port.count] : nullptr);
}

bool borrow_strings(const Elements& array, const PortInfo& input, tfc_string* strings,
                    std::vector<Object>& held) {
  for (PyObject* object : objects_in(array)) {
    if (object == nullptr || !(PyBytes_Check(object) || PyUnicode_Check(object))) return false;
    held.push_back(shared(object));
    *strings++ = string_in(object, input);
  }
  return true;
}

void store_strings(std::span<const tfc_string> strings, const Elements& array) {
  for (const auto [string, element] : std::views::zip(strings, objects_in(array))) {
    Object bytes =
        owned(PyBytes_FromStringAndSize(string.data, static_cast<Py_ssize_t>(string.size)));
    Py_DecRef(std::exchange(element, bytes.release()));
  }
}

}  // namespace tfc::python
