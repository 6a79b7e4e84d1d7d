#include "tools/commands/loading.hpp"

#include "tools/messages/messages.hpp"

namespace tfc {

std::shared_ptr<const LoadedPlan> load_plan(const RunArguments& arguments) {
  auto plan = LoadedPlan::from_file(arguments.plan,
                                    {.threads = arguments.threads, .max_isa = arguments.max_isa});
  if (!plan->note().empty()) print_note(plan->note());
  return plan;
}

ExecutorOptions executor_options(const StoredPlan& plan, const RunArguments& arguments) {
  ExecutorOptions options{.entry = arguments.entry};
  if (arguments.max_iterations > 0) options.max_iterations = arguments.max_iterations;
  if (!arguments.entry.empty() || plan.entries.size() == 1) return options;
  options.entry = find_entry(plan, given_shapes(arguments)).name;
  note_entry(options.entry);
  return options;
}

}  // namespace tfc
