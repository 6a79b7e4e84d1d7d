// The command line of tfc. Exit status: 0 done, 1 refused, 2 wrong usage.

#include <CLI/CLI.hpp>
#include <charconv>
#include <iostream>
#include <ranges>

#include "compiler/import/op_table.hpp"
#include "tools/commands.hpp"

namespace tfc {
namespace {

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

Assignment parse_assignment(const std::string& flag, const std::string& written) {
  const std::size_t equals = written.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == written.size()) {
    throw CLI::ValidationError(flag, text("'{}' is not of the form NAME=VALUE", written));
  }
  return {.name = written.substr(0, equals), .value = written.substr(equals + 1)};
}

Shape parse_shape(const std::string& written) {
  Shape shape;
  if (written == "scalar") return shape;
  for (const auto part : std::views::split(written, 'x')) {
    const std::string_view digits(part);
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), shape.emplace_back());
    if (error != std::errc() || end != digits.data() + digits.size() || shape.back() < 0) {
      throw CLI::ValidationError(
          "--input", text("'{}' is not a shape such as 1x224x224x3 or scalar", written));
    }
  }
  return shape;
}

/// A flag that may be repeated, and acts in the order of the command line.
CLI::Option* add_repeated(CLI::App& command, const std::string& flag, const std::string& form,
                          const std::string& help,
                          const std::function<void(const std::string&)>& action) {
  return command.add_option_function<std::string>(flag, action, help)
      ->type_name(form)
      ->trigger_on_parse();
}

void add_files(CLI::App& command, const std::string& flag, std::vector<Assignment>& files,
               const std::string& help) {
  add_repeated(command, flag, "NAME=FILE.npy", help, [flag, &files](const std::string& written) {
    files.push_back(parse_assignment(flag, written));
  });
}

void add_threads(CLI::App& command, Int& threads, const std::string& help) {
  command.add_option("--threads", threads, help)->check(CLI::Range(Int{1}, kMaxThreads));
}

void add_cut_flags(CLI::App& command, std::vector<EntryRequest>& entries) {
  const auto cut = [&entries]() -> tf::ImportRequest& {
    return (entries.empty() ? entries.emplace_back("main") : entries.back()).cut;
  };
  add_repeated(command, "--input", "NAME[=SHAPE]", "Any tensor; SHAPE is 1x224x224x3 or scalar",
               [cut](const std::string& written) {
                 tf::InputRequest input{.name = written};
                 if (written.contains('=')) {
                   const auto [name, shape] = parse_assignment("--input", written);
                   input = {.name = name, .shape = parse_shape(shape)};
                 }
                 cut().inputs.push_back(input);
               });
  add_repeated(command, "--output", "NAME", "Any tensor",
               [cut](const std::string& name) { cut().outputs.push_back(name); });
  add_repeated(command, "--set", "NAME=VALUE", "Pin an input to a constant, as in training=false",
               [cut](const std::string& written) {
                 const auto [name, value] = parse_assignment("--set", written);
                 cut().inputs.push_back({.name = name, .pinned = value});
               });
  add_repeated(command, "--entry", "NAME",
               "Start another entry, to which the next --input, --output and --set apply",
               [&entries](const std::string& name) {
                 if (name.empty() || std::ranges::contains(entries, name, &EntryRequest::name))
                   throw CLI::ValidationError("--entry", "each entry needs a name of its own");
                 entries.emplace_back(name);
               });
}

void add_compile_flags(CLI::App& command, CompileArguments& arguments) {
  static const std::map<std::string, std::optional<Isa>> kIsas = {
      {"native", std::nullopt}, {"avx2", Isa::kAvx2}, {"avx512", Isa::kAvx512}};
  static const std::map<std::string, LayoutPolicy> kLayouts = {{"auto", LayoutPolicy::kAuto},
                                                               {"nhwc", LayoutPolicy::kNhwc},
                                                               {"blocked", LayoutPolicy::kBlocked}};
  CompileOptions& options = arguments.options;
  command.parse_complete_callback([&] {
    if (arguments.entries.empty()) arguments.entries.emplace_back("main");
  });
  command.add_option("MODEL", arguments.model, "A frozen GraphDef, .pb or .pbtxt")->required();
  add_cut_flags(command, arguments.entries);
  command.add_option("--signature", arguments.signature,
                     "A SavedModel's signature; frozen graphs have none");
  add_threads(command, arguments.threads, "The threads to plan for; default: the usable cores");
  command
      .add_option_function<std::string>(
          "--isa", [&](const std::string& name) { arguments.isa = kIsas.at(name); },
          "The least CPU that the plan runs on; default: native")
      ->check(CLI::IsMember(kIsas));
  command
      .add_option_function<std::string>(
          "--layout", [&](const std::string& name) { options.layout = kLayouts.at(name); },
          "The layout of images; default: auto")
      ->check(CLI::IsMember(kLayouts));
  command.add_flag("--tune", options.tunes, "Time the candidate kernels on this CPU");
  command.add_flag_callback(
      "--no-winograd", [&] { options.allows_winograd = false; },
      "Use only direct convolutions, which round least");
  command
      .add_option_function<int>(
          "-O", [&](int level) { options.optimizes = level > 0; },
          "-O0: no optional rewrite, and portable kernels only")
      ->check(CLI::Range(0, 1));
}

void add_run_flags(CLI::App& command, RunArguments& arguments) {
  command.add_option("PLAN", arguments.plan, "A plan from tfc compile")->required();
  add_files(command, "--input", arguments.inputs, "An input to read");
  command.add_option("--entry", arguments.entry, "Default: the first");
  add_threads(command, arguments.threads, "Default: the plan's count, capped by the usable cores");
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Compiles TensorFlow models ahead of time for x86-64 CPUs.", "tfc");
  app.set_version_flag("--version", "tfc " TFC_VERSION);
  app.require_subcommand(1);
  app.option_defaults()->take_last();

  CompileArguments compile;
  CLI::App* command = app.add_subcommand("compile", "Compile a model to a plan")->callback([&] {
    compile_command(compile);
  });
  add_compile_flags(*command, compile);
  command->add_option("-o", compile.plan, "The plan to write; default: ./MODEL.plan")
      ->type_name("PLAN");

  RunArguments run;
  command =
      app.add_subcommand("run", "Run a plan on .npy files")->callback([&] { run_command(run); });
  add_run_flags(*command, run);
  add_files(*command, "--output", run.outputs, "An output to write; with none, all are summarized");
  command->add_option("--repeat", run.repeat, "Runs in one context; the last outputs are written")
      ->check(CLI::PositiveNumber);

  InspectArguments inspect;
  command = app.add_subcommand("inspect", "Describe a model or a plan")->callback([&] {
    inspect_command(inspect);
  });
  command->add_option("MODEL|PLAN", inspect.path)->required();
  command->add_option("--entry", inspect.entry, "Default: the first");
  command->add_flag("--json", inspect.as_json, "Print JSON");

  BenchArguments bench;
  command = app.add_subcommand("bench", "Time a plan; inputs that are not given are random")
                ->callback([&] { bench_command(bench); });
  add_run_flags(*command, bench.run);
  command->add_option("--seconds", bench.seconds, "How long to measure; default: 1")
      ->check(CLI::NonNegativeNumber);
  command->add_flag("--profile", bench.profiles, "Show each step's time, GFLOP/s and kernel");
  command->add_flag("--json", bench.as_json, "Print JSON");

  VerifyArguments verify;
  command = app.add_subcommand("verify", "Compare a model's optimized plan with its -O0 plan")
                ->callback([&] { verify_command(verify); });
  add_compile_flags(*command, verify.compile);
  add_files(*command, "--data", verify.data, "An input to read; the others are random");
  command
      ->add_option("--tolerance", verify.tolerance,
                   "Of each output's largest value; default: 0.001")
      ->check(CLI::NonNegativeNumber);

  app.add_subcommand("ops", "List the supported TensorFlow ops, in Markdown")->callback([] {
    std::cout << tf::op_table_markdown();
  });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  require(std::cout.flush().good(), "cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace tfc

int main(int argc, char** argv) {
  try {
    return tfc::run_command_line(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "tfc: out of memory; check the shapes, or use a smaller batch\n";
  } catch (const std::exception& error) {
    std::cerr << "tfc: " << error.what() << '\n';
  }
  return tfc::kRefused;
}
