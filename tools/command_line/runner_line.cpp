#include <CLI/CLI.hpp>

#include "tools/command_line/command_line.hpp"
#include "tools/command_line/exit_status.hpp"
#include "tools/command_line/run_flags.hpp"
#include "tools/commands/run.hpp"

namespace tfc {

int run_runner_line(std::span<char*> words) {
  CLI::App app("Runs a plan from tfc compile on .npy files, or times it.", "tfc-run");
  app.set_version_flag("--version", "tfc-run " TFC_VERSION);
  app.option_defaults()->take_last();

  BenchArguments arguments;
  bool times = false;
  app.add_option("PLAN", arguments.run.plan, "A plan from tfc compile")->required();
  add_run_flags(app, arguments.run);
  add_output_flags(app, arguments.run);
  app.add_flag("--bench", times, "Time the plan; inputs that are not given are random")
      ->excludes("--output", "--repeat");
  add_timing_flags(app, arguments);
  for (const char* flag : {"--shape", "--seconds", "--json"})
    app.get_option(flag)->needs("--bench");
  add_messages_flag(app);

  app.get_formatter()->enable_footer_formatting(false);
  app.footer(
      "Examples:\n"
      "  tfc-run digits.plan --input image=seven.npy --output scores=scores.npy\n"
      "  tfc-run digits.plan --bench --threads 1");
  app.callback([&] { times ? time_command(arguments) : run_command(arguments.run); });
  return parse_and_run(app, words);
}

}  // namespace tfc
