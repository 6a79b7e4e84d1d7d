// The subcommands, each in a file of its own. They throw a Failure to refuse.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/compile.hpp"
#include "compiler/frontends/tensorflow/importer.hpp"
#include "runtime/run/executor.hpp"
#include "tools/command_line/flag_values.hpp"
#include "tools/headers/build_files.hpp"

namespace tfc {

struct EntryRequest {
  std::string name;
  tf::ImportRequest cut;
  /// By the inputs' places in the cut. They are read once all names of dimensions are known.
  std::map<Int, std::string> written_shapes;
  std::vector<Assignment> samples;
};

struct CompileArguments {
  std::string model;
  std::vector<std::string> tags;
  std::vector<EntryRequest> entries;
  std::vector<tf::Dimension> dimensions;
  tf::UserBounds bounds;
  std::optional<Isa> isa;
  Int threads = 0;
  /// All but the target and the kernels, which `resolved_options` adds.
  CompileOptions options;
  /// Those that come before the first entry, for every entry that has none of its own.
  std::vector<Assignment> shared_samples;
  std::string plan;
  BuildFiles build_files;
  std::vector<std::string> passes_to_dump;
  bool prints_progress = false;

  /// The shared ones and those of each entry.
  std::vector<Assignment> all_samples() const;
  /// It caps oneDNN's ISA, so it comes before any kernel is asked.
  CompileOptions resolved_options() const;
  /// One for each entry. An entry that has a signature's name takes that signature by default.
  std::vector<tf::ImportRequest> requests(const tf::Model& read) const;
  /// With their samples. It prints the importer's notes.
  std::vector<NamedGraph> graphs(const tf::Model& read) const;
};

struct RunArguments {
  std::string plan;
  std::string entry;
  Int threads = 0;
  Int max_iterations = kDefaultMaxIterations;
  std::vector<Assignment> inputs;
  /// Of ranged inputs that are to be random.
  std::map<std::string, Shape> shapes;
  std::vector<Assignment> outputs;
  Int repeat = 1;
};

struct BenchArguments {
  RunArguments run;
  double seconds = 1;
  bool profiles = false;
  bool as_json = false;
  std::string trace;
};

struct InspectArguments {
  /// Its `plan` may be a model. The rest serves the profile.
  RunArguments run;
  std::vector<std::string> tags;
  bool as_json = false;
  std::string html;
  bool profiles = false;
};

struct VerifyArguments {
  CompileArguments compile;
  std::vector<Assignment> data;
  Int max_iterations = kDefaultMaxIterations;
  double tolerance = 1e-3;
};

void compile_command(const CompileArguments& arguments);
void run_command(const RunArguments& arguments);
void bench_command(const BenchArguments& arguments);
void inspect_command(const InspectArguments& arguments);
void verify_command(const VerifyArguments& arguments);
/// The names of what `where_command` finds.
std::vector<std::string> installed_parts();
void where_command(const std::string& part);

}  // namespace tfc
