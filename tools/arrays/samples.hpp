// The files of `--calibrate`, as samples for each entry.
#pragma once

#include "compiler/compile.hpp"
#include "tools/command_line/flag_values.hpp"

namespace tfc {

/// The .npy files that the flags name, or that their folders hold, and those folders.
std::vector<std::string> sample_paths(const std::vector<Assignment>& flags);

struct SampleFlags {
  /// For each input of that name and shape to which its entry gives none.
  std::vector<Assignment> shared;
  std::vector<std::vector<Assignment>> by_entry;
};

/// Gives each entry its samples. Unless there are no flags, it fails if an input has none, or if
/// they cannot show what the model will meet.
void read_samples(const SampleFlags& flags, std::span<NamedGraph> entries);

}  // namespace tfc
