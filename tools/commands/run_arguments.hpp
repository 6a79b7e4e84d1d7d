// What `tfc run`, `bench` and `inspect`, and `tfc-run`, are told about a plan.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/machine/target.hpp"
#include "schema/plan_file.hpp"
#include "tools/arrays/array.hpp"

namespace tfc {

struct RunArguments {
  std::string plan;
  std::string entry;
  Int threads = 0;
  std::optional<Isa> max_isa;
  /// 0 leaves it to the runtime.
  Int max_iterations = 0;
  std::vector<NamedFile> inputs;
  /// Of ranged inputs that are to be random.
  std::map<std::string, Shape> shapes;
  std::vector<NamedFile> outputs;
  Int repeat = 1;
};

struct BenchArguments {
  RunArguments run;
  double seconds = 1;
  bool profiles = false;
  bool as_json = false;
  std::string trace;
};

/// Those of the input files, and of `shapes`. An entry that is not named is chosen by them.
std::vector<NamedShape> given_shapes(const RunArguments& arguments);
/// Tells the user which entry that was.
void note_entry(std::string_view entry);
/// Tells the user which of these inputs of strings have no file, so that `flag` can give them one.
void note_empty_strings(const std::vector<std::string>& inputs, const std::vector<NamedFile>& files,
                        std::string_view flag);
void note_empty_strings(const Entry& entry, const std::vector<NamedFile>& files,
                        std::string_view flag);

}  // namespace tfc
