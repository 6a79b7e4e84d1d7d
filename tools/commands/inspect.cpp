#include "tools/commands/inspect.hpp"

#include <filesystem>

#include "schema/plan_file.hpp"
#include "support/failure.hpp"

namespace tfc {

void inspect_command(const InspectArguments& arguments) {
  const std::string& path = arguments.run.plan;
  if (std::filesystem::is_regular_file(path)) {
    const Buffer file = copy_of_plan_file(path);
    if (is_plan_file(file.bytes())) return inspect_plan(arguments, file.bytes());
  }
  require(arguments.html.empty(),
          "--html describes a plan, and '{}' is none; compile the model, and inspect its plan",
          path);
  inspect_model(arguments);
}

}  // namespace tfc
