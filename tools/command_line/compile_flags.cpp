#include "tools/command_line/compile_flags.hpp"

#include <algorithm>

#include "compiler/contract/limits.hpp"
#include "compiler/frontends/common/port_names.hpp"
#include "support/failure.hpp"
#include "tools/command_line/flag_values.hpp"
#include "tools/command_line/flags.hpp"
#include "tools/headers/cpp_text.hpp"

namespace tfc {
namespace {

/// Adds NAME=N.
void add_number_of_input(const std::string& written, Int least, Int most,
                         std::map<std::string, Int>& numbers) {
  const auto [name, number] = parse_assignment(written);
  require(numbers.emplace(name, parse_whole_number(number, least, most)).second,
          "'{}' is given twice", name);
}

void add_cut_flags(CLI::App& command, std::vector<EntryRequest>& entries) {
  const auto entry = [&entries]() -> EntryRequest& {
    return entries.empty() ? entries.emplace_back("main") : entries.back();
  };
  const auto cut = [entry]() -> ImportRequest& { return entry().cut; };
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
  add_repeated(
      command, "--string-bytes", "[NAME=]N",
      "The most bytes in one string of an input; default: 4096",
      [cut](const std::string& written) { add_string_bytes(written, cut().string_bytes); });
  add_repeated(command, "--rename", "OLD=NEW",
               "Give an input or an output another name in the plan",
               [cut](const std::string& written) { add_new_name(written, cut().new_names); });
  add_repeated(command, "--stream", "NAME=AXIS",
               "That axis of the input is time, and its extent in --input is one frame",
               [entry](const std::string& written) {
                 add_number_of_input(written, -kMaxRank, kMaxRank, entry().time_axes);
               });
  add_repeated(command, "--window", "NAME=N",
               "Stream a model of any length as one that sees the latest N items",
               [entry](const std::string& written) {
                 add_number_of_input(written, 1, kMaxStreamItems, entry().windows);
               });
  add_repeated(command, "--entry", "NAME",
               "Start another entry, to which the eight flags above and --calibrate then apply",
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
        const Dimension dimension = parse_named_dimension(written);
        require(!std::ranges::contains(arguments.dimensions, dimension.name, &Dimension::name),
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

InputRequest& streamed_input(EntryRequest& entry, const std::string& name) {
  const auto is_meant = [&](const InputRequest& input) {
    const auto before = [&](const std::string& port) {
      return std::string(canonical_port_name(name_before(port, entry.cut.new_names)));
    };
    return input.shape && before(input.name) == before(name);
  };
  const auto found = std::ranges::find_if(entry.cut.inputs, is_meant);
  require(found != entry.cut.inputs.end(),
          "input '{0}' has no shape; give that of one frame, as in --input {0}=1x64x1", name);
  return *found;
}

void read_time_axes(EntryRequest& entry) {
  for (const auto& [name, written] : entry.time_axes) {
    InputRequest& input = streamed_input(entry, name);
    const Int rank = std::ssize(input.shape.value());
    require(-rank <= written && written < rank, "input '{}' has {} axes, which count from 0", name,
            rank);
    const Int axis = written < 0 ? written + rank : written;
    require(input.shape.value()[axis].least > 0, "a frame of input '{}' must have at least 1 item",
            name);
    input.stream = {.axis = axis};
  }
}

void read_windows(EntryRequest& entry) {
  for (const auto& [name, window] : entry.windows) {
    std::optional<StreamRequest>& stream = streamed_input(entry, name).stream;
    if (!stream) fail("input '{0}' is no stream; add --stream {0}=AXIS", name);
    stream->window = window;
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
  static const auto kFormats = [] {
    std::map<std::string, WeightFormat> formats;
    for (const WeightFormat each : kAllWeightFormats) formats.emplace(name_of(each), each);
    return formats;
  }();
  command
      .add_option_function<std::string>(
          "--weights", [&](const std::string& name) { options.weights = kFormats.at(name); },
          "How weights and tables are stored; it needs no samples; default: f32")
      ->check(CLI::IsMember(kFormats));
  add_repeated(command, "--calibrate", "NAME=FILE.npy",
               "An input's samples, stacked along the first dimension; or a folder of such files",
               [&arguments](const std::string& written) {
                 std::vector<EntryRequest>& entries = arguments.entries;
                 (entries.empty() ? arguments.shared_samples : entries.back().samples)
                     .push_back(parse_named_file(written));
               });
  add_amount(
      command, "--max-error", "E",
      "Keep layers or weights wider until each output's error is within this share of its RMS "
      "for nine samples in ten; default: 0.1; inf sets no limit",
      [&options](double limit) { options.max_error = limit; });
  add_repeated(command, "--keep", "PATTERN",
               "Leave the products and tables of these nodes in f32, as in 'head' or 'block1_*'; "
               "with a + at "
               "its end, also all that follow",
               [&options](const std::string& pattern) { options.kept_nodes.push_back(pattern); });
}

}  // namespace

void add_compile_flags(CLI::App& command, CompileArguments& arguments) {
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
    for (EntryRequest& entry : arguments.entries) {
      as_value_of("--stream", [&] { read_time_axes(entry); });
      as_value_of("--window", [&] { read_windows(entry); });
    }
  });
  command
      .add_option("MODEL", arguments.model,
                  "A SavedModel, a frozen graph, or a .tflite or Keras file")
      ->required();
  add_cut_flags(command, arguments.entries);
  add_size_flags(command, arguments);
  add_model_choice(command, arguments.choice);
  add_threads(command, arguments.targets.threads,
              "The threads to plan for; default: a run takes the physical cores of its machine");
  add_repeated(command, "--isa", "NAME,...",
               "The CPUs to hold a variant for: avx2, avx2-vnni, avx512, avx512-vnni, avx512-bf16, "
               "avx512-zen5, neon, neon-dotprod, neon-i8mm or native; or x86-64, the default, or "
               "aarch64, for all of theirs",
               [&](const std::string& names) { arguments.targets.read_isas(names); });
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
      "Use only direct convolutions and plain products, which round least");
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
                   "Report progress in lines of text, in place of the bar");
}

}  // namespace tfc
