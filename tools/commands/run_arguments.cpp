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

void note_empty_strings(const std::vector<std::string>& inputs, const std::vector<NamedFile>& files,
                        std::string_view flag) {
  std::vector<std::string> empty = inputs;
  for (const NamedFile& file : files) {
    std::erase(empty, file.name);
    std::erase(empty, canonical_port_name(file.name));
  }
  if (empty.empty()) return;
  print_note(
      text("the strings of input '{}' are empty, so the result says little of real ones; add {} "
           "{}=FILE.npy",
           join(empty, "', '"), flag, empty[0]));
}

void note_empty_strings(const Entry& entry, const std::vector<NamedFile>& files,
                        std::string_view flag) {
  std::vector<std::string> inputs;
  for (const auto& port : entry.inputs) {
    if (port->dtype == DType::String) inputs.push_back(port->name);
  }
  note_empty_strings(inputs, files, flag);
}

}  // namespace tfc
