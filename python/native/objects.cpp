#include "python/native/objects.hpp"

#include <tfc/runtime.hpp>

namespace tfc::python {
namespace {

/// In place of a tfc_status. See tfc/_errors.py.
constexpr int kWrongShapes = -1;

PyObject* decoded(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size.
  return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
}

void set_error_for(int status, std::string_view message) noexcept {
  const Object errors(PyImport_ImportModule("tfc._errors"));
  const Object type(errors ? PyObject_CallMethod(errors.get(), "class_for", "i", status) : nullptr);
  const Object text(type ? decoded(message) : nullptr);
  if (text) PyErr_SetObject(type.get(), text.get());
}

}  // namespace

Object string_of(std::string_view text) { return owned(decoded(text)); }

void set_error() noexcept {
  try {
    throw;
  } catch (const ErrorIsSet&) {
    return;
  } catch (const Error& error) {
    set_error_for(error.status(), error.what());
  } catch (const WrongShapes& error) {
    set_error_for(kWrongShapes, error.what());
  } catch (const std::bad_alloc&) {
    set_error_for(TFC_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    set_error_for(TFC_INTERNAL_ERROR, error.what());
  }
}

}  // namespace tfc::python
