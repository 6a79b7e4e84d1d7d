// The module tfc._native: plain functions on opaque handles, under the classes of tfc/_plan.py.
// tfc/_native.pyi has their arguments.

#include <array>

#include "python/native/array_context.hpp"
#include "python/native/plan.hpp"
#include "python/native/without_gil.hpp"

namespace tfc::python {
namespace {

Object none() { return shared(Py_None); }

/// `described` is a list of the same ports as tfc.Port.
std::vector<ArrayPort> array_ports(const std::vector<PortInfo>& ports, PyObject* described) {
  std::vector<ArrayPort> all;
  for (const PortInfo& info : ports) {
    const Object port = shared(PyList_GetItem(described, std::ssize(all)));
    all.push_back({.info = info,
                   .name = owned(PyObject_GetAttrString(port.get(), "name")),
                   .dtype = owned(PyObject_GetAttrString(port.get(), "dtype")),
                   .shape = info.shape,
                   .strings = room_for_strings(info)});
  }
  return all;
}

Object new_context(PyObject* arguments) {
  PyObject* handle = nullptr;
  Py_ssize_t entry_index = 0;
  std::array<PyObject*, 3> described{};
  Py_ssize_t max_iterations = 0;
  Py_ssize_t cache_bytes = 0;
  PyObject* other = nullptr;
  expect(PyArg_ParseTuple(arguments, "On(OOO)nnO", &handle, &entry_index, described.data(),
                          &described[1], &described[2], &max_iterations, &cache_bytes,
                          &other) != 0);
  const Plan& plan = content_of<PlanHandle>(handle).plan;
  const std::string entry = plan.entries().at(entry_index);
  ArrayContext::Ports ports{.inputs = array_ports(plan.inputs(entry), described[0]),
                            .outputs = array_ports(plan.outputs(entry), described[1]),
                            .state = array_ports(plan.state(), described[2])};
  const ContextOptions options{.max_iterations = static_cast<std::size_t>(max_iterations),
                               .cache_bytes = static_cast<std::size_t>(cache_bytes)};
  return capsule_of(std::make_unique<ArrayContext>(
      plan, entry, std::move(ports), options,
      other != Py_None ? &content_of<ArrayContext>(other) : nullptr));
}

/// The first argument. `format` and `others` are for all of them, as in PyArg_ParseTuple.
template <class... Others>
ArrayContext& context_in(PyObject* arguments, const char* format, Others*... others) {
  PyObject* handle = nullptr;
  expect(PyArg_ParseTuple(arguments, format, &handle, others...) != 0);
  return content_of<ArrayContext>(handle);
}

Object run(PyObject* arguments) {
  PyObject* inputs = nullptr;
  PyObject* out = nullptr;
  ArrayContext& context = context_in(arguments, "OOO", &inputs, &out);
  return context.run(inputs, out);
}

Object prepare(PyObject* arguments) {
  PyObject* shapes = nullptr;
  ArrayContext& context = context_in(arguments, "OO", &shapes);
  context.prepare(shapes);
  return none();
}

Object cancel(PyObject* arguments) {
  context_in(arguments, "O").cancel();
  return none();
}

Object read_state(PyObject* arguments) {
  Py_ssize_t index = 0;
  const ArrayContext& context = context_in(arguments, "On", &index);
  return context.read_state(index);
}

Object write_state(PyObject* arguments) {
  Py_ssize_t index = 0;
  PyObject* array = nullptr;
  ArrayContext& context = context_in(arguments, "OnO", &index, &array);
  context.write_state(index, array);
  return none();
}

Object reset_state(PyObject* arguments) {
  context_in(arguments, "O").reset_state();
  return none();
}

Object end_signal(PyObject* arguments) {
  long long items = 0;
  ArrayContext& context = context_in(arguments, "OL", &items);
  return owned(PyLong_FromLongLong(context.end_signal(items)));
}

Object version(PyObject* /*arguments*/) { return string_of(tfc_version()); }

template <Object (*Function)(PyObject*)>
constexpr PyMethodDef method(const char* name) noexcept {
  const auto guarded = [](PyObject* /*module*/, PyObject* arguments) noexcept -> PyObject* {
    try {
      return Function(arguments).release();
    } catch (...) {
      set_error();
      return nullptr;
    }
  };
  return {.ml_name = name, .ml_meth = guarded, .ml_flags = METH_VARARGS};
}

constinit std::array methods = {method<version>("version"),
                                method<load_file>("load_file"),
                                method<load_bytes>("load_bytes"),
                                method<describe>("describe"),
                                method<plan_bytes>("plan_bytes"),
                                method<new_context>("new_context"),
                                method<run>("run"),
                                method<prepare>("prepare"),
                                method<cancel>("cancel"),
                                method<read_state>("read_state"),
                                method<write_state>("write_state"),
                                method<reset_state>("reset_state"),
                                method<end_signal>("end_signal"),
                                PyMethodDef{}};

constinit PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT,
                                    .m_name = "tfc._native",
                                    .m_size = -1,
                                    .m_methods = methods.data()};

}  // namespace
}  // namespace tfc::python

// Python looks for this name.
// NOLINTNEXTLINE(readability-identifier-naming, clang-diagnostic-reserved-identifier)
PyMODINIT_FUNC PyInit__native() {
  try {
    tfc::python::import_numpy();
  } catch (const tfc::python::ErrorIsSet&) {
    return nullptr;
  }
  tfc::python::WithoutGil::await_at_exit();
  return PyModule_Create(&tfc::python::definition);
}
