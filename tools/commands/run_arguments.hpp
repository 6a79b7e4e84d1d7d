// What `tfc run`, `bench` and `inspect` are told about a plan, and how that plan is opened.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/run/executor.hpp"
#include "tools/arrays/array.hpp"

namespace tfc {

struct RunArguments {
  std::string plan;
  std::string entry;
  Int threads = 0;
  std::optional<Isa> max_isa;
  Int max_iterations = kDefaultMaxIterations;
  std::vector<NamedFile> inputs;
  /// Of ranged inputs that are to be random.
  std::map<std::string, Shape> shapes;
  std::vector<NamedFile> outputs;
  Int repeat = 1;
};

/// Loads a plan, and passes on its note to the user.
std::shared_ptr<const LoadedPlan> load_plan(const RunArguments& arguments);

/// The entry is the one that is named, or else the first that takes the shapes of the input files.
ExecutorOptions executor_options(const StoredPlan& plan, const RunArguments& arguments);

}  // namespace tfc
