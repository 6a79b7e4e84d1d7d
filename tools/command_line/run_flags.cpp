#include "tools/command_line/run_flags.hpp"

#include "kernels/machine/named_targets.hpp"
#include "tools/command_line/flag_values.hpp"
#include "tools/command_line/flags.hpp"

namespace tfc {

void add_run_flags(CLI::App& command, RunArguments& arguments) {
  add_files(command, "--input", arguments.inputs, "An input to read");
  command.add_option("--entry", arguments.entry,
                     "Default: the first that takes the inputs' shapes");
  add_max_iterations(command, arguments.max_iterations);
  add_threads(
      command, arguments.threads,
      "Default: the physical cores that the plan can use, or the count it was compiled for");
  add_repeated(
      command, "--max-isa", "NAME", "Take no variant that needs more than this, as avx2",
      [&arguments](const std::string& name) { arguments.max_isa = isa_named(name, "it"); });
}

void add_shapes(CLI::App& command, RunArguments& arguments) {
  add_repeated(command, "--shape", "NAME=SHAPE",
               "Of a ranged input that is random; default: its greatest",
               [&arguments](const std::string& written) {
                 const auto [name, shape] = parse_assignment(written);
                 arguments.shapes[name] = parse_shape(shape);
               });
}

void add_output_flags(CLI::App& command, RunArguments& arguments) {
  add_files(command, "--output", arguments.outputs,
            "An output to write; with none, all are summarized");
  add_count(command, "--repeat", arguments.repeat,
            "Runs in one context; the last outputs are written");
}

void add_timing_flags(CLI::App& command, BenchArguments& arguments) {
  add_shapes(command, arguments.run);
  add_amount(command, "--seconds", "S", "How long to measure; default: 1",
             [&arguments](double seconds) { arguments.seconds = seconds; });
  command.add_flag("--json", arguments.as_json, "Print JSON");
}

}  // namespace tfc
