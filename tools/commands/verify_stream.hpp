// `tfc verify` for an entry that is a stream.
#pragma once

#include <set>

#include "tools/commands/commands.hpp"

namespace tfc {

struct Difference {
  std::string name;
  double error = 0;
};

/// For each output, how far the stream is from the plain plan of the whole signal, or of each
/// window. `requests` are those of all entries, and `options` have no reduced precision.
std::vector<Difference> compare_stream(const VerifyArguments& arguments, const SourceModel& model,
                                       const std::vector<ImportRequest>& requests, Int number,
                                       const CompileOptions& options,
                                       std::set<const NamedFile*>& used_data);

}  // namespace tfc
