// Python's objects and failures, in C++'s terms.
#pragma once

#include <Python.h>

#include <exception>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <tuple>

namespace tfc::python {

/// Python's own error is set, and need only be passed on.
struct ErrorIsSet : std::exception {};

/// A failure that is about the inputs' shapes, which the runtime has no status for.
struct WrongShapes : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Release {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

/// Takes the new reference that a function of Python's has returned.
inline Object owned(PyObject* result) {
  if (result == nullptr) throw ErrorIsSet();
  return Object(result);
}

inline Object shared(PyObject* borrowed) {
  Py_IncRef(borrowed);
  return owned(borrowed);
}

inline void expect(bool has_succeeded) {
  if (!has_succeeded) throw ErrorIsSet();
}

/// Names and paths need not be UTF-8.
Object string_of(std::string_view text);

/// Sets Python's error from the exception that is being handled.
void set_error() noexcept;

/// An opaque object that owns a T, and is known by `T::kName`.
template <class T>
Object capsule_of(std::unique_ptr<T> content) {
  Object capsule = owned(PyCapsule_New(content.get(), T::kName, [](PyObject* dying) {
    delete static_cast<T*>(PyCapsule_GetPointer(dying, T::kName));
  }));
  std::ignore = content.release();
  return capsule;
}

template <class T>
T& content_of(PyObject* capsule) {
  void* content = PyCapsule_GetPointer(capsule, T::kName);
  expect(content != nullptr);
  return *static_cast<T*>(content);
}

}  // namespace tfc::python
