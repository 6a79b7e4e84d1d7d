// An executor with arrays bound to all its ports.
#pragma once

#include <map>

#include "compiler/compile.hpp"
#include "runtime/run/executor.hpp"
#include "tools/arrays/port_memory.hpp"
#include "tools/arrays/signals.hpp"

namespace tfc {

class Runner {
 public:
  explicit Runner(std::shared_ptr<const LoadedPlan> plan, const ExecutorOptions& options = {});
  /// Runs a plan that was never written to a file.
  explicit Runner(CompiledPlan compiled, const ExecutorOptions& options = {});

  Executor& executor() { return *executor_; }
  std::vector<Array>& inputs() { return inputs_; }
  /// With the shapes of the last run.
  const std::vector<Array>& outputs();

  /// A ranged input takes the array's shape.
  void set_input(Int index, Array array);

  /// Reads the inputs that `files` name. The others get random values, which depend only on an
  /// input's name and type. A size that neither the files nor `shapes` give lies at `share` of its
  /// range.
  void read_inputs(const std::vector<NamedFile>& files,
                   const std::map<std::string, Shape>& shapes = {}, double share = 1);

 private:
  std::unique_ptr<Executor> executor_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  std::vector<PortMemory<PortString>> input_memory_;
  std::vector<PortMemory<PortString>> output_memory_;
};

/// For an entry that is a stream. It refers to `runner`.
FrameRunner frame_runner_of(Runner& runner);

/// For CompileOptions::load_plan.
PlanRunner runner_for(CompiledPlan compiled);

}  // namespace tfc
