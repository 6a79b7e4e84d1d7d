// The command line of tfc. Exit status: 0 done, 1 refused, 2 wrong usage.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <ranges>

#include "compiler/compile.hpp"
#include "compiler/frontends/tensorflow/op_table.hpp"
#include "support/failure.hpp"
#include "tools/command_line/help.hpp"
#include "tools/commands/commands.hpp"
#include "tools/headers/cpp_text.hpp"

namespace tfc {
namespace {

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

/// Turns a Failure into wrong usage of `flag`.
void as_value_of(const std::string& flag, const std::function<void()>& read) {
  try {
    read();
  } catch (const Failure& failure) {
    throw CLI::ValidationError(flag, failure.what());
  }
}

/// A flag that may be repeated, and acts in the order of the command line.
CLI::Option* add_repeated(CLI::App& command, const std::string& flag, const std::string& form,
                          const std::string& help,
                          const std::function<void(const std::string&)>& action) {
  const auto act = [flag, action](const std::string& written) {
    as_value_of(flag, [&] { action(written); });
  };
  return command.add_option_function<std::string>(flag, act, help)
      ->type_name(form)
      ->trigger_on_parse();
}

void add_files(CLI::App& command, const std::string& flag, std::vector<Assignment>& files,
               const std::string& help) {
  add_repeated(command, flag, "NAME=FILE.npy", help, [&files](const std::string& written) {
    files.push_back(parse_assignment(written));
  });
}

void add_tags(CLI::App& command, std::vector<std::string>& tags) {
  add_repeated(command, "--tags", "TAG,...",
               "Which of a SavedModel's graphs; default: serve, or else the one with none",
               [&tags](const std::string& written) {
                 tags.clear();
                 for (const auto tag : std::views::split(written, ','))
                   tags.emplace_back(std::string_view(tag));
                 if (tags.empty()) tags.emplace_back();
               });
}

/// Every flag that takes a number goes through these two. CLI11 would read 010 as 8, and 0,001
/// as 1.
void add_count(CLI::App& command, const std::string& flag, Int& count, const std::string& help,
               Int most = std::numeric_limits<Int>::max()) {
  add_repeated(command, flag, "N", help, [&count, most](const std::string& written) {
    count = parse_whole_number(written, 1, most);
  });
}

template <class Target>
void add_amount(CLI::App& command, const std::string& flag, const std::string& form, Target& amount,
                const std::string& help) {
  add_repeated(command, flag, form, help,
               [&amount](const std::string& written) { amount = parse_amount(written); });
}

void add_max_iterations(CLI::App& command, Int& limit) {
  add_count(command, "--max-iterations", limit, "Of any one loop in a run; default: a million");
}

void add_threads(CLI::App& command, Int& threads, const std::string& help) {
  add_count(command, "--threads", threads, help, kMaxThreads);
}

void add_cut_flags(CLI::App& command, std::vector<EntryRequest>& entries) {
  const auto entry = [&entries]() -> EntryRequest& {
    return entries.empty() ? entries.emplace_back("main") : entries.back();
  };
  const auto cut = [entry]() -> tf::ImportRequest& { return entry().cut; };
  add_repeated(
      command, "--input", "NAME[=SHAPE[:DTYPE]]",
      "Any tensor or signature key; SHAPE is 1x224x224x3, 1..8x224x224x3, b,n,64 or scalar",
      [entry](const std::string& written) {
        const auto [name, shape] =
            written.contains('=') ? parse_assignment(written) : Assignment{.name = written};
        if (!shape.empty()) entry().written_shapes[std::ssize(entry().cut.inputs)] = shape;
        entry().cut.inputs.push_back({.name = name});
      });
  add_repeated(command, "--output", "NAME", "Any tensor or signature key",
               [cut](const std::string& name) { cut().outputs.push_back(name); });
  add_repeated(command, "--set", "NAME=VALUE",
               "Pin an input to a value, a list or a .npy file, as in training=false",
               [cut](const std::string& written) {
                 const auto [name, value] = parse_assignment(written);
                 cut().inputs.push_back({.name = name, .pinned = value});
               });
  add_repeated(command, "--signature", "KEY", "A SavedModel's signature; default: serving_default",
               [cut](const std::string& key) { cut().signature = key; });
  add_repeated(command, "--entry", "NAME",
               "Start another entry, to which the four flags above and --calibrate then apply",
               [&entries](const std::string& name) {
                 require(
                     !name.empty() && !std::ranges::contains(entries, name, &EntryRequest::name),
                     "each entry needs a name of its own");
                 entries.emplace_back(name);
               });
}

void add_size_flags(CLI::App& command, CompileArguments& arguments) {
  add_repeated(
      command, "--dim", "NAME=LEAST..MOST", "A size that varies, for the shapes of --input to name",
      [&arguments](const std::string& written) {
        const tf::Dimension dimension = parse_named_dimension(written);
        require(!std::ranges::contains(arguments.dimensions, dimension.name, &tf::Dimension::name),
                "'{}' is given twice", dimension.name);
        arguments.dimensions.push_back(dimension);
      });
  add_repeated(command, "--bound", "[NODE=]N",
               "The most that a size may reach which the data decide",
               [&arguments](const std::string& written) { add_bound(written, arguments.bounds); });
}

void read_input_shapes(CompileArguments& arguments) {
  for (EntryRequest& entry : arguments.entries) {
    for (const auto& [input, written] : entry.written_shapes)
      read_input_type(written, arguments.dimensions, entry.cut.inputs[input]);
  }
}

void add_precision_flags(CLI::App& command, CompileArguments& arguments) {
  static const auto kPrecisions = [] {
    std::map<std::string, Precision> precisions;
    for (const Precision each : kAllPrecisions) precisions.emplace(name_of(each), each);
    return precisions;
  }();
  CompileOptions& options = arguments.options;
  command
      .add_option_function<std::string>(
          "--precision", [&](const std::string& name) { options.precision = kPrecisions.at(name); },
          "Of convolutions and matrix products; default: f32")
      ->check(CLI::IsMember(kPrecisions));
  add_repeated(command, "--calibrate", "NAME=FILE.npy",
               "An input's samples, stacked along the first dimension; or a folder of such files",
               [&arguments](const std::string& written) {
                 std::vector<EntryRequest>& entries = arguments.entries;
                 (entries.empty() ? arguments.shared_samples : entries.back().samples)
                     .push_back(parse_assignment(written));
               });
  add_amount(command, "--max-error", "E", options.max_error,
             "Keep layers in f32 until each output's error is within this share of its RMS "
             "for nine samples in ten; default: 0.1; inf sets no limit");
  add_repeated(command, "--keep", "PATTERN",
               "Leave the products of these nodes in f32, as in 'head' or 'block1_*'; with a + at "
               "its end, also all that follow",
               [&options](const std::string& pattern) { options.kept_nodes.push_back(pattern); });
}

void add_compile_flags(CLI::App& command, CompileArguments& arguments) {
  static const auto kIsas = [] {
    std::map<std::string, std::optional<Isa>> isas = {{"native", std::nullopt}};
    for (const Isa& isa : kAllIsas) isas.emplace(name_of(isa), isa);
    return isas;
  }();
  static const std::map<std::string, LayoutPolicy> kLayouts = {{"auto", LayoutPolicy::kAuto},
                                                               {"nhwc", LayoutPolicy::kNhwc},
                                                               {"blocked", LayoutPolicy::kBlocked}};
  static const std::map<std::string, OnednnPolicy> kOnednnPolicies = {
      {"auto", OnednnPolicy::kAuto},
      {"always", OnednnPolicy::kAlways},
      {"never", OnednnPolicy::kNever}};
  CompileOptions& options = arguments.options;
  command.parse_complete_callback([&] {
    if (arguments.entries.empty()) arguments.entries.emplace_back("main");
    as_value_of("--input", [&] { read_input_shapes(arguments); });
  });
  command.add_option("MODEL", arguments.model, "A SavedModel's folder, or a frozen .pb or .pbtxt")
      ->required();
  add_cut_flags(command, arguments.entries);
  add_size_flags(command, arguments);
  add_tags(command, arguments.tags);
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
  command
      .add_option_function<std::string>(
          "--onednn", [&](const std::string& name) { options.onednn = kOnednnPolicies.at(name); },
          "When to use oneDNN's primitives, which need a library of their own; default: auto")
      ->check(CLI::IsMember(kOnednnPolicies));
  add_precision_flags(command, arguments);
  command.add_flag("--tune", options.tunes, "Time the candidate kernels on this CPU");
  command.add_flag_callback(
      "--no-winograd", [&] { options.allows_winograd = false; },
      "Use only direct convolutions, which round least");
  add_repeated(
      command, "-O", "LEVEL", "-O0: no optional rewrite, and portable kernels only",
      [&](const std::string& level) { options.optimizes = parse_whole_number(level, 0, 1) > 0; });
}

void add_result_flags(CLI::App& command, CompileArguments& arguments) {
  BuildFiles& files = arguments.build_files;
  command.add_option("-o", arguments.plan, "The plan to write; default: ./MODEL.plan")
      ->type_name("PLAN");
  command.add_option("--header", files.header, "Write a C++ class with typed inputs and outputs")
      ->type_name("FILE");
  add_repeated(
      command, "--class", "NAME", "That class, as in vision::Net; default: after the header's name",
      [&files](const std::string& name) {
        require(is_class_name(name), "'{}' is not a name such as Net or vision::Net", name);
        files.class_name = name;
      });
  command
      .add_option("--embed", files.embedding,
                  "Write a C or C++ source that links the plan into a program")
      ->type_name("FILE");
  command
      .add_option("--depfile", files.depfile, "Write the model's files as a rule for Make or Ninja")
      ->type_name("FILE");
  add_repeated(command, "--dump-after", "PASS", "Print the graph after a pass",
               [&arguments](const std::string& pass) { arguments.passes_to_dump.push_back(pass); })
      ->check(CLI::IsMember(pass_names()));
  command.add_flag("--progress", arguments.prints_progress,
                   "Report progress in lines of text, for another program to read");
}

void add_run_flags(CLI::App& command, RunArguments& arguments) {
  add_files(command, "--input", arguments.inputs, "An input to read");
  command.add_option("--entry", arguments.entry,
                     "Default: the first that takes the inputs' shapes");
  add_max_iterations(command, arguments.max_iterations);
  add_threads(command, arguments.threads, "Default: the plan's count, capped by the usable cores");
}

void add_shapes(CLI::App& command, RunArguments& arguments) {
  add_repeated(command, "--shape", "NAME=SHAPE",
               "Of a ranged input that is random; default: its greatest",
               [&arguments](const std::string& written) {
                 const auto [name, shape] = parse_assignment(written);
                 arguments.shapes[name] = parse_shape(shape);
               });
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
  add_tags(*command, inspect.tags);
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
  add_amount(*command, "--seconds", "S", bench.seconds, "How long to measure; default: 1");
  command->add_flag("--profile", bench.profiles, "Show each step's time, GFLOP/s and kernel");
  command->add_option("--trace", bench.trace, "Write a trace for Perfetto")->type_name("FILE");
  command->add_flag("--json", bench.as_json, "Print JSON");

  VerifyArguments verify;
  command = app.add_subcommand("verify", "Compare a model's optimized plan with its -O0 plan")
                ->callback([&] { verify_command(verify); });
  add_compile_flags(*command, verify.compile);
  add_files(*command, "--data", verify.data, "An input to read; the others are random");
  add_max_iterations(*command, verify.max_iterations);
  add_amount(*command, "--tolerance", "T", verify.tolerance,
             "Of each output's largest value; default: 0.001");

  app.add_subcommand("ops", "List the supported TensorFlow ops, in Markdown")->callback([] {
    std::cout << tf::op_table_markdown();
  });

  std::string part;
  app.add_subcommand("where", "Print the folder of a part of this installation")
      ->callback([&] { where_command(part); })
      ->add_option("PART", part)
      ->required()
      ->check(CLI::IsMember(installed_parts()));

  add_examples(app);
  try {
    if (argc > 1) check_subcommand(app, argv[1]);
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
