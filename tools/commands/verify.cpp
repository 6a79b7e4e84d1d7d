#include <algorithm>
#include <iostream>
#include <ranges>
#include <set>
#include <utility>

#include "compiler/frontends/common/port_names.hpp"
#include "compiler/frontends/common/whole_signals.hpp"
#include "support/failure.hpp"
#include "tools/arrays/runner.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/verify_stream.hpp"
#include "tools/messages/messages.hpp"
#include "tools/messages/progress_line.hpp"
#include "tools/reports/precision.hpp"
#include "tools/reports/table.hpp"

namespace tfc {
namespace {

/// The third run reads state that was computed from other state than the initial one.
constexpr int kRunsWithState = 3;

/// Where in their ranges the sizes of random inputs are tried.
constexpr std::array kSharesOfRanges = {1.0, 0.0, 0.1, 0.45, 0.8};

/// Copies of the outputs and then of the state.
std::vector<std::pair<std::string, Array>> results_of(Runner& runner) {
  std::vector<std::pair<std::string, Array>> results;
  const auto add = [&](const std::string& name, const Type& type, Bytes bytes) {
    std::ranges::copy(bytes, results.emplace_back(name, Array(type)).second.data.data());
  };
  const Executor& executor = runner.executor();
  for (const auto& [port, array] :
       std::views::zip(executor.ports(PortKind::kOutput), runner.outputs()))
    add(port->name, array.type, array.bytes());
  for (const auto& [index, port] : std::views::enumerate(executor.ports(PortKind::kState)))
    add("state " + port->name, type_of(*port), executor.state()->variable(index));
  return results;
}

/// Raises each of `differences` to that of the last run.
void widen(std::vector<Difference>& differences, Runner& tested, Runner& reference) {
  const auto actual = results_of(tested);
  const auto expected = results_of(reference);
  differences.resize(actual.size());
  for (const auto& [difference, got, wanted] : std::views::zip(differences, actual, expected))
    difference = {got.first, std::max(difference.error, relative_error(got.second, wanted.second))};
}

class Verifier {
 public:
  explicit Verifier(const VerifyArguments& arguments)
      : arguments_(&arguments),
        options_(arguments.compile.resolved_options()),
        model_(open_model(arguments.compile.model, arguments.compile.choice)),
        requests_(arguments.compile.requests(*model_)) {
    for (ImportRequest& request : requests_) {
      request.makes_bytes = false;
      request.keeps_fractions = true;
    }
  }

  void check_entries() {
    for (const auto& [number, entry] : std::views::enumerate(arguments_->compile.entries)) {
      if (requests_.size() > 1) std::cout << "entry " << entry.name << '\n';
      check(number);
    }
    if (options_.rounds_weights()) trace_error();
    for (const NamedFile& file : arguments_->data) {
      require(used_data_.contains(&file),
              "no entry has an input '{}' with the shape of {}; correct --data", file.name,
              file.path);
    }
  }

 private:
  /// What to compile: the entry `number` of `requests`, among which it gets its state.
  struct Subject {
    std::vector<ImportRequest> requests;
    Int number = 0;
    /// Whether some files of `--data` may be for inputs that this graph does not have.
    bool may_lack_inputs = false;
    /// Whether it is only a part of the entry, whose ports are not renamed.
    bool is_prefix = false;
  };

  void check(Int number) {
    const bool is_stream = !arguments_->compile.entries[number].time_axes.empty();
    const std::vector<Difference> differences =
        is_stream
            ? compare_stream(*arguments_, *model_, requests_, number, in_float32(), used_data_)
            : compare({requests_, number, requests_.size() > 1});
    std::vector<Row> rows;
    rows.reserve(differences.size());
    for (const auto& [name, error] : differences)
      rows.push_back({name, text("differs by {:.1e} of its largest value", error)});
    std::cout << aligned(rows);
    if (agree(differences)) return;
    require(!is_stream,
            "the stream differs from the whole signal's plan by more than {:g}; try --no-winograd, "
            "or -O0",
            arguments_->tolerance);
    const std::optional<std::string> node = first_difference(number);
    fail("the optimized plan differs by more than {:g}{}; try --no-winograd, or -O0",
         arguments_->tolerance, node ? text(", first at node '{}'", *node) : "");
  }

  /// `check` compares plans in float32, since one rounding may change many quantized values after
  /// it. This shows the error of the reduced precision.
  void trace_error() const {
    std::vector<NamedGraph> graphs = arguments_->compile.graphs(*model_);
    require(
        !arguments_->compile.all_samples().empty() || options_.precision != Precision::kBfloat16,
        "the error of {} is measured on samples; add --calibrate NAME=FILE.npy",
        name_of(options_.precision));
    const CompiledPlan compiled = [&] {
      ProgressLine line;
      CompileOptions options = with_quantized_parts(options_, *model_);
      options.traces_error = true;
      options.progress = [&](std::string_view stage, double done) { line.show(stage, done); };
      return compile(std::move(graphs), options);
    }();
    for (const auto& [entry, report] : std::views::zip(compiled.best().entries, compiled.reports)) {
      std::cout << '\n'
                << (requests_.size() > 1 ? text("entry {}\n", entry->name) : "")
                << (options_.precision != Precision::kFloat32 ? error_table(*entry, report) : "")
                << precision_summary(*entry, options_.precision, report);
    }
    for (const std::string& line : weights_lines(compiled.narrowing.value(), options_.weights))
      std::cout << line << '\n';
  }

  bool agree(const std::vector<Difference>& differences) const {
    return std::ranges::all_of(differences, [&](const Difference& difference) {
      return difference.error <= arguments_->tolerance;
    });
  }

  CompileOptions in_float32() const {
    CompileOptions options = options_;
    options.precision = Precision::kFloat32;
    options.weights = WeightFormat::kFloat32;
    return options;
  }

  Runner prepared(const Subject& subject, bool optimizes) {
    CompileOptions options = in_float32();
    options.optimizes &= optimizes;
    std::vector<NamedGraph> graphs;
    graphs.push_back({.name = arguments_->compile.entries[subject.number].name,
                      .graph = std::move(
                          import_whole_signals(*model_, subject.requests)[subject.number].graph)});
    return Runner(compile(std::move(graphs), options),
                  {.max_iterations = arguments_->max_iterations});
  }

  std::vector<NamedFile> data_for(const Subject& subject, const Entry& entry) {
    std::vector<NamedFile> data;
    for (const NamedFile& file : arguments_->data) {
      const auto taker = std::ranges::find_if(entry.inputs, [&](const auto& port) {
        const std::string name = subject.is_prefix
                                     ? renamed(port->name, requests_[subject.number].new_names)
                                     : port->name;
        return (name == file.name || name == canonical_port_name(file.name)) &&
               ShapeBounds(entry, port->shape).contain(read_npy(file.path).type.shape);
      });
      if (subject.may_lack_inputs && taker == entry.inputs.end()) continue;
      data.push_back({subject.is_prefix ? (*taker)->name : file.name, file.path});
      used_data_.insert(&file);
    }
    return data;
  }

  /// For each output and state variable, the largest of any run.
  std::vector<Difference> compare(const Subject& subject) {
    std::array runners = {prepared(subject, true), prepared(subject, false)};
    const Entry& entry = *runners[0].executor().loaded().entry;
    const std::vector<NamedFile> data = data_for(subject, entry);
    if (!subject.is_prefix) note_empty_strings(entry, data, "--data");
    const bool has_state = !runners[0].executor().ports(PortKind::kState).empty();
    const bool is_ranged = std::ranges::any_of(entry.inputs, has_tags, &Port::shape);
    std::vector<Difference> differences;
    for (const double share :
         std::span(kSharesOfRanges).first(is_ranged ? kSharesOfRanges.size() : 1)) {
      for (Runner& runner : runners) runner.read_inputs(data, {}, share);
      for (int run = 0; run < (has_state ? kRunsWithState : 1); ++run) {
        // A range may hold sizes that the model does not take.
        const bool may_be_refused =
            is_ranged && (share != kSharesOfRanges.back() || !differences.empty());
        runners[1].executor().poison();
        if (const auto stop = runners[1].executor().try_run()) {
          if (!may_be_refused) fail(stop->cause, "{}", stop->message);
          print_note(text("one of the sizes is left out: {}", stop->message));
          break;
        }
        runners[0].executor().poison();
        runners[0].executor().run();
        widen(differences, runners[0], runners[1]);
      }
    }
    return differences;
  }

  /// Bisects for the shortest prefix of the graph whose two plans differ. Only the tensors that
  /// nothing in a prefix reads become outputs, so that its merges stay as they are. Finds no node
  /// if the difference shows only in the whole graph.
  std::optional<std::string> first_difference(Int number) {
    const std::vector<std::string> names =
        import_whole_signals(*model_, requests_)[number].computed_tensors;
    const auto last_agrees = [&](Int last) {
      ImportRequest cut = requests_[number];
      // A prefix may lack the ports that these flags name.
      for (InputRequest& input : cut.inputs) input.name = name_before(input.name, cut.new_names);
      cut.new_names.clear();
      for (const Int bytes : std::views::values(std::exchange(cut.string_bytes.by_input, {})))
        cut.string_bytes.general =
            std::max(cut.string_bytes.general.value_or(StringLimits().usual), bytes);
      cut.outputs.assign(names.begin(), names.begin() + last + 1);
      for (const std::string& name : std::span(names).first(last + 1)) {
        for (const std::string& operand : model_->operands_of(name))
          std::erase(cut.outputs, operand);
      }
      Subject subject{
          .requests = requests_, .number = number, .may_lack_inputs = true, .is_prefix = true};
      subject.requests.insert(subject.requests.begin() + number, cut);
      return agree(compare(subject));
    };
    const Ints lasts = iota(std::ssize(names));
    const auto first = std::ranges::partition_point(lasts, last_agrees);
    return first != lasts.end() ? std::optional(names[*first]) : std::nullopt;
  }

  const VerifyArguments* arguments_;
  CompileOptions options_;
  std::unique_ptr<SourceModel> model_;
  std::vector<ImportRequest> requests_;
  std::set<const NamedFile*> used_data_;
};

}  // namespace

void verify_command(const VerifyArguments& arguments) { Verifier(arguments).check_entries(); }

}  // namespace tfc
