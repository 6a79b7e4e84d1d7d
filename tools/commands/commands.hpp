// The subcommands, each in a file of its own. They throw a Failure to refuse.
#pragma once

#include <string>
#include <vector>

#include "runtime/run/executor.hpp"
#include "tools/commands/compile_arguments.hpp"
#include "tools/commands/run.hpp"

namespace tfc {

struct InspectArguments {
  /// `run.plan` may also name a model.
  RunArguments run;
  ModelChoice choice;
  bool as_json = false;
  std::string html;
  bool profiles = false;
};

struct VerifyArguments {
  CompileArguments compile;
  std::vector<NamedFile> data;
  Int max_iterations = kDefaultMaxIterations;
  double tolerance = 1e-3;
};

void compile_command(const CompileArguments& arguments);
void bench_command(const BenchArguments& arguments);
void inspect_command(const InspectArguments& arguments);
void verify_command(const VerifyArguments& arguments);
void ops_command(bool lists_tflite, bool lists_keras);
/// The names that `where_command` takes.
std::vector<std::string> installed_folders();
void where_command(const std::string& name);

}  // namespace tfc
