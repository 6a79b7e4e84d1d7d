#include "tools/command_line/command_line.hpp"

#include <CLI/CLI.hpp>
#include <iostream>

#include "kernels/machine/named_targets.hpp"
#include "support/failure.hpp"
#include "tools/command_line/compile_flags.hpp"
#include "tools/command_line/flag_values.hpp"
#include "tools/command_line/flags.hpp"
#include "tools/command_line/help.hpp"
#include "tools/commands/commands.hpp"
#include "tools/messages/messages.hpp"

namespace tfc {
namespace {

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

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

/// `--messages` is looked for before the parser runs, since the parser's own errors are messages
/// too.
MessageFormat asked_message_format(std::span<char*> words) {
  MessageFormat format = MessageFormat::kText;
  std::string_view previous;
  for (const std::string_view word : words) {
    if (previous == "--messages" || word.starts_with("--messages="))
      format = word.ends_with("json") ? MessageFormat::kJson : MessageFormat::kText;
    previous = word;
  }
  return format;
}

int parse_and_run(std::span<char*> words) {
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
  add_files(*command, "--output", run.outputs, "An output to write; with none, all are summarized");
  add_count(*command, "--repeat", run.repeat, "Runs in one context; the last outputs are written");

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
  add_shapes(*command, bench.run);
  add_amount(*command, "--seconds", "S", "How long to measure; default: 1",
             [&](double seconds) { bench.seconds = seconds; });
  command->add_flag("--profile", bench.profiles, "Show each step's time, GFLOP/s and kernel");
  command->add_option("--trace", bench.trace, "Write a trace for Perfetto")->type_name("FILE");
  command->add_flag("--json", bench.as_json, "Print JSON");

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

  for (CLI::App* each : app.get_subcommands({})) {
    each->add_option("--messages")
        ->description("json: each message on standard error is a line of JSON; default: text")
        ->check(CLI::IsMember({"text", "json"}));
  }
  add_examples(app);
  try {
    if (words.size() > 1) check_subcommand(app, words[1]);
    app.parse(static_cast<int>(words.size()), words.data());
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0 || message_format() == MessageFormat::kText)
      return app.exit(error) == 0 ? 0 : kWrongUsage;
    send_message("usage", error.what());
    return kWrongUsage;
  }
  require(std::cout.flush().good(), "cannot write to standard output");
  send_message("done", "");
  return 0;
}

}  // namespace

int run_command_line(std::span<char*> words) {
  set_message_format(asked_message_format(words));
  try {
    return parse_and_run(words);
  } catch (const std::bad_alloc&) {
    print_refusal("out of memory; check the shapes, or use a smaller batch");
  } catch (const std::exception& error) {
    print_refusal(error.what());
  }
  return kRefused;
}

}  // namespace tfc
