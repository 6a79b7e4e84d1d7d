// The files of `--calibrate`, as samples for each entry.
#pragma once

#include "compiler/compile.hpp"
#include "tools/flag_values.hpp"

namespace tfc {

/// The .npy files that the flags name, or that their folders hold, and those folders.
std::vector<std::string> sample_paths(const std::vector<Assignment>& flags);

/// Gives each entry the samples that fit its inputs. Unless there are no flags, it fails if an
/// input has none, or if they cannot show what the model will meet.
void read_samples(const std::vector<Assignment>& flags, std::span<NamedGraph> entries);

}  // namespace tfc
