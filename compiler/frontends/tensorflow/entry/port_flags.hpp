// What `--string-bytes` and `--rename` do to an entry's ports.
#pragma once

#include "compiler/frontends/tensorflow/entry/ports.hpp"

namespace tfc::tf {

/// Gives each of `inputs` its limit, under its name in the plan.
void limit_strings(const ImportRequest& request, const std::vector<Port>& inputs,
                   StringLimits& limits);

/// Fails if a flag names no port that it suits, or if two ports end up with one name. The names are
/// those before `--rename`.
void check_port_flags(const ImportRequest& request, const std::vector<std::string>& inputs,
                      const std::vector<std::string>& string_inputs,
                      const std::vector<std::string>& outputs);

}  // namespace tfc::tf
