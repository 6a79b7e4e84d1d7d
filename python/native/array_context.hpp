// The native half of tfc.Context: it binds NumPy's arrays and runs without the GIL.
#pragma once

#include <tfc/runtime.hpp>

#include "python/native/arrays.hpp"
#include "python/native/strings.hpp"

namespace tfc::python {

/// A port, with its name and its dtype as Python's objects.
struct ArrayPort {
  PortInfo info;
  Object name;
  Object dtype;
  /// Of an output, in the run that is under way.
  std::vector<std::int64_t> shape;
  /// What a port of strings is bound to in place of its array, with room for its greatest shape.
  StringRoom strings;

  bool holds_strings() const { return info.dtype == TFC_STRING; }
  bool is_ranged() const { return info.shape != info.least_shape; }
  bool takes(Extents extents) const;
};

/// A context that runs on NumPy's arrays. It takes only what needs no conversion, and leaves all
/// else, with the messages about it, to the Python side.
class ArrayContext {
 public:
  static constexpr const char* kName = "tfc.Context";

  struct Ports {
    std::vector<ArrayPort> inputs;
    std::vector<ArrayPort> outputs;
    std::vector<ArrayPort> state;
  };

  ArrayContext(const Plan& plan, const std::string& entry, Ports ports, ContextOptions options,
               const ArrayContext* shares_state_with);

  /// A dict of the outputs; or None, before anything has run, if the arguments need conversion.
  Object run(PyObject* inputs, PyObject* out);
  /// For a list of the inputs' shapes.
  void prepare(PyObject* shapes);
  void cancel() const { context_.cancel(); }

  Object read_state(std::size_t index) const;
  void write_state(std::size_t index, PyObject* array);
  void reset_state();
  std::int64_t end_signal(std::int64_t items);

 private:
  class Turn;

  /// These add the arrays to `held`, so that they outlive a run whatever other threads do.
  bool bind_inputs(PyObject* inputs, std::vector<Object>& held, std::vector<Object>& held_strings);
  bool bind_outputs(PyObject* out, std::vector<Object>& held);
  void ask_output_shapes();
  /// The output's array in the shape that the run gave it.
  Object result_of(std::size_t index, Object array, bool may_be_callers);

  Ports ports_;
  Context context_;
  bool has_ranges_;
  /// One for all contexts that share state. The GIL guards it.
  std::shared_ptr<bool> is_in_use_;
};

}  // namespace tfc::python
