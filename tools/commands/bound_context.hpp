// A context of the public API, with arrays bound to its ports.
#pragma once

#include <optional>
#include <tfc/runtime.hpp>

#include "tools/arrays/port_memory.hpp"
#include "tools/arrays/signals.hpp"
#include "tools/commands/run_arguments.hpp"

namespace tfc {

/// Loads a plan, and passes on its note to the user.
Plan open_plan(const RunArguments& arguments);

/// The entry that is named, or else the first that takes the given shapes.
std::string chosen_entry(const Plan& plan, const RunArguments& arguments);

class BoundContext {
 public:
  BoundContext(const Plan& plan, const std::string& entry, Int max_iterations);

  Context& context() { return context_; }
  const std::vector<PortInfo>& output_ports() const { return output_ports_; }

  void read_inputs(const std::vector<NamedFile>& files);
  void draw_inputs(const std::map<std::string, Shape>& shapes);
  /// The names of the inputs that have no array yet.
  std::vector<std::string> unbound_inputs() const;
  /// Makes those random. A size takes the extent of a bound input's that has the same range, since
  /// the API does not tell which sizes are one. Any other is at its greatest.
  void draw_other_inputs();

  /// With its shape in the last run.
  const Array& output(std::size_t index);

  /// `read_inputs`, where an input with a time axis takes a whole signal. It returns those.
  Signals read_signals(const std::vector<NamedFile>& files);
  /// It refers to this object.
  FrameRunner frame_runner();

 private:
  void bind(std::size_t index, Array array);

  Context context_;
  std::vector<PortInfo> input_ports_;
  std::vector<PortInfo> output_ports_;
  std::vector<std::optional<Array>> inputs_;
  std::vector<Array> outputs_;
  std::vector<PortMemory<tfc_string>> input_memory_;
  std::vector<PortMemory<tfc_string>> output_memory_;
  /// By the least and the greatest extent of a range.
  std::map<std::pair<Int, Int>, Int> extents_;
};

}  // namespace tfc
