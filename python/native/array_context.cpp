#include "python/native/array_context.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "python/native/strings.hpp"
#include "python/native/without_gil.hpp"

namespace tfc::python {
namespace {

std::size_t element_count(Extents shape) {
  return std::ranges::fold_left(shape, std::size_t{1}, std::multiplies());
}

/// `arrays` is None, a dict by name, or the value of the only port.
std::size_t count_of(PyObject* arrays) {
  if (arrays == Py_None) return 0;
  return PyDict_CheckExact(arrays) ? PyDict_Size(arrays) : 1;
}

/// Null if `arrays` has none for the port.
PyObject* array_for(const ArrayPort& port, PyObject* arrays) {
  if (arrays == Py_None) return nullptr;
  return PyDict_CheckExact(arrays) ? PyDict_GetItem(arrays, port.name.get()) : arrays;
}

ContextOptions sharing(ContextOptions options, const Context* other) {
  options.shares_state_with = other;
  return options;
}

}  // namespace

bool ArrayPort::takes(Extents extents) const {
  return std::ranges::equal(extents, info.shape, std::less_equal()) &&
         std::ranges::equal(extents, info.least_shape, std::greater_equal());
}

/// Two threads in one context would give wrong answers, so the second is refused.
class ArrayContext::Turn {
 public:
  explicit Turn(const ArrayContext& context) : is_in_use_(context.is_in_use_.get()) {
    if (std::exchange(*is_in_use_, true)) {
      throw Error(TFC_INVALID_ARGUMENT,
                  "another thread is using this context or its state; give each thread a Context "
                  "of its own");
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { *is_in_use_ = false; }

 private:
  bool* is_in_use_;
};

ArrayContext::ArrayContext(const Plan& plan, const std::string& entry, Ports ports,
                           ContextOptions options, const ArrayContext* shares_state_with)
    : ports_(std::move(ports)),
      context_(
          plan, entry,
          sharing(options, shares_state_with != nullptr ? &shares_state_with->context_ : nullptr)),
      has_ranges_(std::ranges::any_of(ports_.inputs, &ArrayPort::is_ranged) ||
                  std::ranges::any_of(ports_.outputs, &ArrayPort::is_ranged)),
      is_in_use_(shares_state_with != nullptr ? shares_state_with->is_in_use_
                                              : std::make_shared<bool>()) {}

bool ArrayContext::bind_inputs(PyObject* inputs, std::vector<Object>& held,
                               std::vector<Object>& held_strings) {
  if (count_of(inputs) != ports_.inputs.size()) return false;
  for (const auto& [index, port] : std::views::enumerate(ports_.inputs)) {
    PyObject* array = array_for(port, inputs);
    const auto elements = array != nullptr ? elements_of(array, port.dtype.get()) : std::nullopt;
    if (!elements || !port.takes(elements->shape)) return false;
    held.push_back(shared(array));
    // Giving a shape, even a fixed one, also forgets the sizes that the last run measured.
    if (has_ranges_)
      context_.set_input_shape(index, elements->shape.data(), elements->shape.size());
    if (!port.holds_strings()) {
      context_.bind_input(index, elements->data, elements->count, port.info.dtype);
      continue;
    }
    if (!borrow_strings(*elements, port.info, port.strings.get(), held_strings)) return false;
    context_.bind_input(index, port.strings.get(), elements->count);
  }
  return true;
}

void ArrayContext::ask_output_shapes() {
  try {
    for (auto&& [index, port] : std::views::enumerate(ports_.outputs))
      context_.output_shape(index, port.shape.data(), port.shape.size());
  } catch (const Error& error) {
    throw WrongShapes(error.what());
  }
}

bool ArrayContext::bind_outputs(PyObject* out, std::vector<Object>& held) {
  if (out != Py_None && !PyDict_CheckExact(out) && ports_.outputs.size() != 1) return false;
  // With no input to give a shape to, the last run's shapes would be taken for the greatest.
  if (has_ranges_ && !ports_.inputs.empty()) ask_output_shapes();
  std::size_t unused = count_of(out);
  for (const auto& [index, port] : std::views::enumerate(ports_.outputs)) {
    PyObject* given = array_for(port, out);
    unused -= given != nullptr ? 1 : 0;
    const Extents greatest = ports_.inputs.empty() ? port.info.shape : port.shape;
    if (given == nullptr && port.holds_strings()) {
      // An array of objects costs time for each element, so it is made once its shape is known.
      held.push_back(shared(Py_None));
      context_.bind_output(index, port.strings.get(), port.info.count);
      continue;
    }
    held.push_back(given != nullptr ? shared(given) : new_array(port.dtype.get(), greatest));
    const std::optional<Elements> elements = elements_of(held.back().get(), port.dtype.get());
    if (!elements || !elements->is_writable || (!port.is_ranged() && !port.takes(elements->shape)))
      return false;
    if (port.holds_strings()) {
      context_.bind_output(index, port.strings.get(), std::min(elements->count, port.info.count));
    } else {
      context_.bind_output(index, elements->data, elements->count, port.info.dtype);
    }
  }
  return unused == 0;
}

Object ArrayContext::result_of(std::size_t index, Object array, bool may_be_callers) {
  const ArrayPort& port = ports_.outputs[index];
  if (port.holds_strings()) {
    if (array.get() == Py_None) array = new_array(port.dtype.get(), port.shape);
    store_strings({port.strings.get(), element_count(port.shape)},
                  elements_of(array.get(), port.dtype.get()).value());
  }
  if (!port.is_ranged()) return array;
  const std::optional<Elements> elements = elements_of(array.get(), port.dtype.get());
  if (elements && std::ranges::equal(elements->shape, port.shape)) return array;
  if (may_be_callers) return view_of(array.get(), port.dtype.get(), port.shape);
  shrink(array.get(), port.shape);
  return array;
}

Object ArrayContext::run(PyObject* inputs, PyObject* out) {
  const Turn turn(*this);
  std::vector<Object> held;
  held.reserve(ports_.inputs.size() + ports_.outputs.size());
  std::vector<Object> held_strings;
  if (!bind_inputs(inputs, held, held_strings) || !bind_outputs(out, held)) return shared(Py_None);
  {
    const WithoutGil unlocked(&context_);
    context_.run();
  }
  if (has_ranges_) ask_output_shapes();
  Object outputs = owned(PyDict_New());
  for (const auto& [index, port] : std::views::enumerate(ports_.outputs)) {
    Object& array = held[ports_.inputs.size() + index];
    const Object result = result_of(index, std::move(array), out != Py_None);
    expect(PyDict_SetItem(outputs.get(), port.name.get(), result.get()) == 0);
  }
  return outputs;
}

void ArrayContext::prepare(PyObject* shapes) {
  const Turn turn(*this);
  for (std::size_t index = 0; index < ports_.inputs.size(); ++index) {
    const Object given = shared(PyList_GetItem(shapes, static_cast<Py_ssize_t>(index)));
    std::vector<std::int64_t> shape;
    for (Py_ssize_t axis = 0; axis < PyTuple_Size(given.get()); ++axis)
      shape.push_back(PyLong_AsLongLong(PyTuple_GetItem(given.get(), axis)));
    expect(PyErr_Occurred() == nullptr);
    context_.set_input_shape(index, shape.data(), shape.size());
  }
  ask_output_shapes();
  const WithoutGil unlocked;
  context_.prepare();
}

Object ArrayContext::read_state(std::size_t index) const {
  const Turn turn(*this);
  const ArrayPort& port = ports_.state.at(index);
  Object array = new_array(port.dtype.get(), port.info.shape);
  const Elements elements = elements_of(array.get(), port.dtype.get()).value();
  context_.read_state(port.info.name, elements.data, elements.count, port.info.dtype);
  return array;
}

void ArrayContext::write_state(std::size_t index, PyObject* array) {
  const Turn turn(*this);
  const ArrayPort& port = ports_.state.at(index);
  const Elements elements = elements_of(array, port.dtype.get()).value();
  context_.write_state(port.info.name, elements.data, elements.count, port.info.dtype);
}

void ArrayContext::reset_state() {
  const Turn turn(*this);
  context_.reset_state();
}

std::int64_t ArrayContext::end_signal(std::int64_t items) {
  const Turn turn(*this);
  return context_.end_signal(items);
}

}  // namespace tfc::python
