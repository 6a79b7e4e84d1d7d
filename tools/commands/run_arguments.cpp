#include "tools/commands/run_arguments.hpp"

#include "support/failure.hpp"
#include "tools/messages/messages.hpp"

namespace tfc {

std::vector<NamedShape> given_shapes(const RunArguments& arguments) {
  std::vector<NamedShape> shapes;
  shapes.reserve(arguments.inputs.size());
  for (const auto& [name, path] : arguments.inputs)
    shapes.push_back({name, read_npy(path).type.shape});
  for (const auto& [name, shape] : arguments.shapes) shapes.push_back({name, shape});
  return shapes;
}

void note_entry(std::string_view entry) {
  print_note(text("using entry '{}'; choose another with --entry", entry));
}

}  // namespace tfc
