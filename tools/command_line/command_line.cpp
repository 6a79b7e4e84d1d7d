#include "tools/command_line/command_line.hpp"

#include <CLI/CLI.hpp>

#include "tools/command_line/compile_flags.hpp"
#include "tools/command_line/exit_status.hpp"
#include "tools/command_line/flags.hpp"
#include "tools/command_line/help.hpp"
#include "tools/command_line/run_flags.hpp"
#include "tools/commands/commands.hpp"

namespace tfc {

int run_command_line(std::span<char*> words) {
  CLI::App app("Compiles TensorFlow models ahead of time for x86-64 CPUs.", "tfc");
  app.set_version_flag("--version", "tfc " TFC_VERSION);
  app.require_subcommand(1);
  app.option_defaults()->take_last();

  CompileArguments compile;
  CLI::App* command = app.add_subcommand("compile", "Compile a model to a plan")->callback([&] {
    compile_command(compile);
  });
  add_compile_flags(*command, compile);
  add_result_flags(*command, compile);

  RunArguments run;
  command =
      app.add_subcommand("run", "Run a plan on .npy files")->callback([&] { run_command(run); });
  command->add_option("PLAN", run.plan, "A plan from tfc compile")->required();
  add_run_flags(*command, run);
  add_output_flags(*command, run);

  InspectArguments inspect;
  command = app.add_subcommand("inspect", "Describe a model or a plan")->callback([&] {
    inspect_command(inspect);
  });
  command->add_option("MODEL|PLAN", inspect.run.plan)->required();
  add_model_choice(*command, inspect.choice);
  command->add_flag("--json", inspect.as_json, "Print JSON");
  CLI::Option* html =
      command->add_option("--html", inspect.html, "Write a page about a plan")->type_name("FILE");
  command
      ->add_flag("--profile", inspect.profiles,
                 "Run the plan, and show each step's time on that page")
      ->needs(html);
  add_run_flags(*command, inspect.run);
  add_shapes(*command, inspect.run);

  BenchArguments bench;
  command = app.add_subcommand("bench", "Time a plan; inputs that are not given are random")
                ->callback([&] { bench_command(bench); });
  command->add_option("PLAN", bench.run.plan, "A plan from tfc compile")->required();
  add_run_flags(*command, bench.run);
  add_timing_flags(*command, bench);
  command->add_flag("--profile", bench.profiles, "Show each step's time, GFLOP/s and kernel");
  command->add_option("--trace", bench.trace, "Write a trace for Perfetto")->type_name("FILE");

  VerifyArguments verify;
  command = app.add_subcommand("verify", "Compare a model's optimized plan with its -O0 plan")
                ->callback([&] { verify_command(verify); });
  add_compile_flags(*command, verify.compile);
  add_files(*command, "--data", verify.data, "An input to read; the others are random");
  add_max_iterations(*command, verify.max_iterations);
  add_amount(*command, "--tolerance", "T", "Of each output's largest value; default: 0.001",
             [&](double tolerance) { verify.tolerance = tolerance; });

  bool lists_tflite = false;
  bool lists_keras = false;
  command =
      app.add_subcommand("ops", "List the supported TensorFlow ops, in Markdown")->callback([&] {
        ops_command(lists_tflite, lists_keras);
      });
  command->add_flag("--tflite", lists_tflite, "List the ops of .tflite files instead");
  command->add_flag("--keras", lists_keras, "List the layers of Keras's files instead")
      ->excludes("--tflite");

  std::string folder;
  app.add_subcommand("where", "Print a folder of this installation")
      ->callback([&] { where_command(folder); })
      ->add_option("FOLDER", folder)
      ->required()
      ->check(CLI::IsMember(installed_folders()));

  for (CLI::App* each : app.get_subcommands({})) add_messages_flag(*each);
  add_examples(app);
  app.preparse_callback([&](std::size_t /*count*/) {
    if (words.size() > 1) check_subcommand(app, words[1]);
  });
  return parse_and_run(app, words);
}

}  // namespace tfc
