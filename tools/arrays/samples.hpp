// The files of `--calibrate`, as samples for each entry.
#pragma once

#include "compiler/compile.hpp"
#include "tools/arrays/array.hpp"

namespace tfc {

/// The .npy files that the flags name, or that their folders hold, and those folders.
std::vector<std::string> sample_paths(const std::vector<NamedFile>& flags);

struct SampleFlags {
  /// For each input of that name and shape to which its entry gives none.
  std::vector<NamedFile> shared;
  std::vector<std::vector<NamedFile>> by_entry;
};

/// Gives each entry its samples. If there is any flag, an input with no samples is refused, and so
/// are samples that are all equal.
void read_samples(const SampleFlags& flags, std::span<NamedGraph> entries);

}  // namespace tfc
