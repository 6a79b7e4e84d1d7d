// The module's functions on plans. tfc/_native.pyi has their arguments.
#pragma once

#include <tfc/runtime.hpp>

#include "python/native/objects.hpp"

namespace tfc::python {

struct PlanHandle {
  static constexpr const char* kName = "tfc.Plan";

  Plan plan;
};

Object load_file(PyObject* arguments);
Object load_bytes(PyObject* arguments);
Object describe(PyObject* arguments);
Object plan_bytes(PyObject* arguments);

}  // namespace tfc::python
