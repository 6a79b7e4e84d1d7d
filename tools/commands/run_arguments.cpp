#include "tools/commands/run_arguments.hpp"

#include "support/failure.hpp"
#include "tools/messages/messages.hpp"

namespace tfc {

std::shared_ptr<const LoadedPlan> load_plan(const RunArguments& arguments) {
  auto plan = LoadedPlan::from_file(arguments.plan,
                                    {.threads = arguments.threads, .max_isa = arguments.max_isa});
  if (!plan->note().empty()) print_note(plan->note());
  return plan;
}

ExecutorOptions executor_options(const StoredPlan& plan, const RunArguments& arguments) {
  ExecutorOptions options{.entry = arguments.entry, .max_iterations = arguments.max_iterations};
  if (!arguments.entry.empty() || plan.entries.size() == 1) return options;
  std::vector<NamedShape> shapes;
  shapes.reserve(arguments.inputs.size());
  for (const auto& [name, path] : arguments.inputs)
    shapes.push_back({name, read_npy(path).type.shape});
  for (const auto& [name, shape] : arguments.shapes) shapes.push_back({name, shape});
  options.entry = find_entry(plan, shapes).name;
  print_note(text("using entry '{}'; choose another with --entry", options.entry));
  return options;
}

}  // namespace tfc
