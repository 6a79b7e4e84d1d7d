// What `tfc compile` and `tfc verify` are told about a model, and the graphs that follow from it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/compile.hpp"
#include "compiler/frontends/frontend.hpp"
#include "tools/arrays/array.hpp"
#include "tools/commands/targets.hpp"
#include "tools/headers/build_files.hpp"

namespace tfc {

struct EntryRequest {
  std::string name;
  ImportRequest cut;
  /// The shapes of `--input` as typed, by the inputs' places in the cut. They are parsed last,
  /// since a later `--dim` may declare a name in them.
  std::map<Int, std::string> written_shapes;
  /// The values of `--stream` and `--window`, by the names as typed. They wait for those shapes.
  std::map<std::string, Int> time_axes;
  std::map<std::string, Int> windows;
  std::vector<NamedFile> samples;
};

struct CompileArguments {
  std::string model;
  ModelChoice choice;
  std::vector<EntryRequest> entries;
  std::vector<Dimension> dimensions;
  UserBounds bounds;
  TargetRequest targets;
  /// All but the targets and the kernels, which `resolved_options` adds.
  CompileOptions options;
  /// The samples that come before the first entry, for every entry that has none of its own.
  std::vector<NamedFile> shared_samples;
  std::string plan;
  BuildFiles build_files;
  std::vector<std::string> passes_to_dump;
  bool prints_progress = false;

  /// The shared samples and those of each entry.
  std::vector<NamedFile> all_samples() const;
  /// Also caps oneDNN's ISA, so call it before any kernel is asked for an offer.
  CompileOptions resolved_options() const;
  /// One for each entry. An entry that has a signature's name takes that signature by default.
  std::vector<ImportRequest> requests(const SourceModel& read) const;
  /// Imports each entry's graph, makes it a stream if it is to be one, reads its samples, and
  /// prints the notes on all that.
  std::vector<NamedGraph> graphs(const SourceModel& read) const;
  /// The files of samples and of pinned values.
  std::vector<std::string> data_files() const;
  /// What a message about `entry` begins with: nothing, if there is no other entry.
  std::string prefix_for(const std::string& entry) const;
};

/// What a model has quantized itself stays so, with no flag.
CompileOptions with_quantized_parts(CompileOptions options, const SourceModel& model);

}  // namespace tfc
