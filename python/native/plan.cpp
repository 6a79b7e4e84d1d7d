#include "python/native/plan.hpp"

#include "python/native/without_gil.hpp"

namespace tfc::python {
namespace {

PlanOptions options_of(PyObject* tuple) {
  Py_ssize_t threads = 0;
  Py_ssize_t max_bytes = 0;
  int copy = 0;
  int skip_weight_checksum = 0;
  int forbid_repacking = 0;
  int without_onednn = 0;
  const char* max_isa = nullptr;
  expect(PyArg_ParseTuple(tuple, "nnppppz", &threads, &max_bytes, &copy, &skip_weight_checksum,
                          &forbid_repacking, &without_onednn, &max_isa) != 0);
  return {.threads = static_cast<std::size_t>(threads),
          .copy = copy != 0,
          .skip_weight_checksum = skip_weight_checksum != 0,
          .forbid_repacking = forbid_repacking != 0,
          .max_bytes = static_cast<std::size_t>(max_bytes),
          .without_onednn = without_onednn != 0,
          .map = copy == 0,
          .max_isa = max_isa != nullptr ? max_isa : ""};
}

template <class Load>
Object loaded_by(const Load& load) {
  return capsule_of([&] {
    const WithoutGil unlocked;
    return std::make_unique<PlanHandle>(load());
  }());
}

const Plan& plan_in(PyObject* arguments) {
  PyObject* handle = nullptr;
  expect(PyArg_ParseTuple(arguments, "O", &handle) != 0);
  return content_of<PlanHandle>(handle).plan;
}

template <class Items, class Convert>
Object list_of(const Items& items, const Convert& convert) {
  Object list = owned(PyList_New(0));
  for (const auto& item : items) expect(PyList_Append(list.get(), convert(item).get()) == 0);
  return list;
}

Object describe_numbers(const std::vector<std::int64_t>& numbers) {
  return list_of(numbers, [](std::int64_t number) { return owned(PyLong_FromLongLong(number)); });
}

Object describe_ports(const std::vector<PortInfo>& ports) {
  return list_of(ports, [](const PortInfo& port) {
    return owned(Py_BuildValue(
        "OiOOdLnO", string_of(port.name).get(), static_cast<int>(port.dtype),
        describe_numbers(port.shape).get(), describe_numbers(port.least_shape).get(),
        static_cast<double>(port.scale), static_cast<long long>(port.zero_point),
        static_cast<Py_ssize_t>(port.string_bytes),
        describe_numbers({port.time_axis, port.rate, port.delay, port.tail, port.window}).get()));
  });
}

Object describe_entries(const Plan& plan) {
  return list_of(plan.entries(), [&](const std::string& entry) {
    return owned(Py_BuildValue("OOOO", string_of(entry).get(),
                               describe_ports(plan.inputs(entry)).get(),
                               describe_ports(plan.outputs(entry)).get(),
                               plan.has_independent_rows(entry) ? Py_True : Py_False));
  });
}

}  // namespace

Object load_file(PyObject* arguments) {
  const char* path = nullptr;
  PyObject* tuple = nullptr;
  expect(PyArg_ParseTuple(arguments, "yO", &path, &tuple) != 0);
  const PlanOptions options = options_of(tuple);
  return loaded_by([&] { return Plan(path, options); });
}

Object load_bytes(PyObject* arguments) {
  const char* data = nullptr;
  Py_ssize_t size = 0;
  PyObject* tuple = nullptr;
  expect(PyArg_ParseTuple(arguments, "y#O", &data, &size, &tuple) != 0);
  PlanOptions options = options_of(tuple);
  options.copy = true;
  return loaded_by([&] { return Plan::from_memory(data, size, options); });
}

Object describe(PyObject* arguments) {
  const Plan& plan = plan_in(arguments);
  const tfc_info& info = plan.info();
  return owned(Py_BuildValue(
      "{sOsOsOsOsssssKsn}", "entries", describe_entries(plan).get(), "state",
      describe_ports(plan.state()).get(), "note", string_of(plan.note()).get(), "compiler_version",
      string_of(info.compiler_version).get(), "isa", info.isa, "variant", info.variant,
      "content_hash", static_cast<unsigned long long>(info.content_hash), "threads",
      static_cast<Py_ssize_t>(info.threads)));
}

Object plan_bytes(PyObject* arguments) {
  const tfc_info& info = plan_in(arguments).info();
  return owned(PyBytes_FromStringAndSize(static_cast<const char*>(info.file),
                                         static_cast<Py_ssize_t>(info.file_bytes)));
}

}  // namespace tfc::python
