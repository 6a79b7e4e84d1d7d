#include "compiler/frontends/tensorflow/entry/port_flags.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/common/port_names.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

using PortNames = std::vector<std::string>;

/// The inputs that a name in `--string-bytes` means: by their own names, or else by their new ones.
PortNames inputs_meant(const std::string& written, const PortNames& inputs,
                       const ImportRequest& request) {
  PortNames own;
  PortNames by_new_name;
  for (const std::string& name : inputs) {
    if (names_port(written, name)) own.push_back(name);
    if (names_port(written, renamed(name, request.new_names))) by_new_name.push_back(name);
  }
  return own.empty() ? by_new_name : own;
}

void refuse_clashes(std::string_view kind, const PortNames& ports, const ImportRequest& request) {
  std::map<std::string, std::string> old_names;
  for (const std::string& name : ports) {
    const auto [other, is_new] = old_names.emplace(renamed(name, request.new_names), name);
    require(is_new, "{}s '{}' and '{}' would both be called '{}'; {}", kind, other->second, name,
            other->first,
            name != other->second ? "give each a name of its own with --rename"
                                  : "name one by its tensor");
  }
}

}  // namespace

void limit_strings(const ImportRequest& request, const std::vector<Port>& inputs,
                   StringLimits& limits) {
  const PortNames names(std::from_range, inputs | std::views::transform(&Port::name));
  limits.usual = request.string_bytes.general.value_or(limits.usual);
  for (const std::string& name : names)
    limits.of_inputs[renamed(name, request.new_names)] = limits.usual;
  for (const auto& [written, bytes] : request.string_bytes.by_input) {
    for (const std::string& name : inputs_meant(written, names, request))
      limits.of_inputs[renamed(name, request.new_names)] = bytes;
  }
}

void check_port_flags(const ImportRequest& request, const PortNames& inputs,
                      const PortNames& string_inputs, const PortNames& outputs) {
  PortNames all = inputs;
  all.append_range(outputs);
  for (const std::string& written : std::views::keys(request.new_names)) {
    require(std::ranges::any_of(all, [&](const auto& name) { return names_port(written, name); }),
            "--rename names '{}', but the inputs and outputs are: {}", written, join(all));
  }
  refuse_clashes("input", inputs, request);
  refuse_clashes("output", outputs, request);
  for (const std::string& written : std::views::keys(request.string_bytes.by_input)) {
    const PortNames meant = inputs_meant(written, inputs, request);
    require(std::ranges::find_first_of(meant, string_inputs) != meant.end(),
            "--string-bytes names '{}', but {}", written,
            string_inputs.empty() ? "no input holds strings"
                                  : "the inputs of strings are: " + join(string_inputs));
  }
}

}  // namespace tfc::tf
