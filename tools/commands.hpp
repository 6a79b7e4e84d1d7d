// The subcommands, each in a file of its own. They throw a Failure to refuse.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/import/importer.hpp"
#include "compiler/options.hpp"

namespace tfc {

/// A flag's NAME=VALUE.
struct Assignment {
  std::string name;
  std::string value;
};

struct EntryRequest {
  std::string name;
  tf::ImportRequest cut;
};

struct CompileArguments {
  std::string model;
  std::string plan;
  std::vector<EntryRequest> entries;
  std::optional<std::string> signature;
  std::optional<Isa> isa;
  Int threads = 0;
  /// All but the target, which `resolved_options` adds.
  CompileOptions options;

  /// It caps oneDNN's ISA, so it comes before any kernel is asked.
  CompileOptions resolved_options() const;
  tf::Model read_model() const;
};

struct RunArguments {
  std::string plan;
  std::string entry;
  Int threads = 0;
  std::vector<Assignment> inputs;
  std::vector<Assignment> outputs;
  Int repeat = 1;
};

struct BenchArguments {
  RunArguments run;
  double seconds = 1;
  bool profiles = false;
  bool as_json = false;
};

struct InspectArguments {
  std::string path;
  std::string entry;
  bool as_json = false;
};

struct VerifyArguments {
  CompileArguments compile;
  std::vector<Assignment> data;
  double tolerance = 1e-3;
};

void compile_command(const CompileArguments& arguments);
void run_command(const RunArguments& arguments);
void bench_command(const BenchArguments& arguments);
void inspect_command(const InspectArguments& arguments);
void verify_command(const VerifyArguments& arguments);

}  // namespace tfc
