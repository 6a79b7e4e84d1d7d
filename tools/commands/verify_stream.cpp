#include "tools/commands/verify_stream.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/common/whole_signals.hpp"
#include "compiler/streams/streams.hpp"
#include "support/failure.hpp"
#include "tools/arrays/inputs.hpp"
#include "tools/arrays/runner.hpp"

namespace tfc {
namespace {

/// A plain plan is slow, so only so many windows are compared, unless its state needs them all.
constexpr Int kMostWindows = 8;

Runner runner_of(NamedGraph entry, const CompileOptions& options, Int max_iterations) {
  std::vector<NamedGraph> graphs;
  graphs.push_back(std::move(entry));
  return Runner(compile(std::move(graphs), options), {.max_iterations = max_iterations});
}

class StreamComparison {
 public:
  StreamComparison(const VerifyArguments& arguments, const SourceModel& model,
                   std::vector<ImportRequest> requests, Int number, CompileOptions options)
      : arguments_(&arguments),
        model_(&model),
        requests_(std::move(requests)),
        number_(number),
        options_(std::move(options)),
        stream_(prepared_stream()),
        frames_(frame_runner_of(stream_)) {}

  void read_data(std::set<const NamedFile*>& used) {
    std::vector<NamedFile> others;
    const Entry& entry = *stream_.executor().loaded().entry;
    for (const NamedFile& file : arguments_->data) {
      const auto port = std::ranges::find_if(entry.inputs, [&](const auto& input) {
        return input->name == file.name || input->name == canonical_port_name(file.name);
      });
      if (port == entry.inputs.end()) continue;
      used.insert(&file);
      if ((*port)->time_axis < 0) {
        others.push_back(file);
        continue;
      }
      signals_.emplace_back(
          port - entry.inputs.begin(),
          read_input(file.name, (*port)->dtype, ShapeBounds(entry, (*port)->shape), file.path,
                     (*port)->time_axis));
    }
    stream_.read_inputs(others);
    draw_other_signals();
  }

  std::vector<Difference> run() {
    const SignalPort& first = frames_.inputs[signals_[0].first];
    Ints ends;
    frames_.run = [&, run = frames_.run](Signals frame) {
      ends.push_back((ends.empty() ? 0 : ends.back()) +
                     frame[0].second.type.shape[first.time_axis] / first.rate);
      stream_.executor().poison();
      return run(std::move(frame));
    };
    // A range is tried at both its ends and in between.
    if (first.window == 0) {
      frames_.next_frame = [&] {
        return first.least_items +
               (first.most_items - first.least_items) * (std::ssize(ends) % 3) / 2;
      };
    }
    const std::vector<Array> results = run_signals(frames_, signals_);

    Runner whole = prepared_whole();
    std::vector<Difference> differences;
    for (const SignalPort& port : frames_.outputs) differences.push_back({port.name});
    const bool has_state = !whole.executor().ports(PortKind::kState).empty();
    const Int most_windows = first.window == 0 ? 1 : has_state ? std::ssize(ends) : kMostWindows;
    const Int windows = std::min(most_windows, std::ssize(ends));
    for (const Int window : iota(windows)) {
      const Int frame = std::ssize(ends) * (window + 1) / windows - 1;
      run_whole(whole, ends[frame]);
      for (const auto& [difference, port, got, wanted] :
           std::views::zip(differences, frames_.outputs, results, whole.outputs())) {
        const double error = port.time_axis < 0 ? relative_error(unstacked(got, frame), wanted)
                                                : relative_error(got, wanted);
        difference.error = std::max(difference.error, error);
      }
    }
    return differences;
  }

 private:
  Runner prepared_stream() {
    Imported imported = std::move(import_whole_signals(*model_, requests_)[number_]);
    NamedGraph entry{.name = arguments_->compile.entries[number_].name,
                     .graph = std::move(imported.graph),
                     .quantized_ports = std::move(imported.quantized_ports)};
    make_stream(entry, imported.streamed_inputs);
    span_granules_ = entry.timing.span_granules;
    streamed_ = imported.streamed_inputs;
    return runner_of(std::move(entry), options_, arguments_->max_iterations);
  }

  /// A random signal is long enough for every history to fill and to turn over.
  void draw_other_signals() {
    std::optional<Int> granules;
    if (!signals_.empty()) {
      const SignalPort& port = frames_.inputs[signals_[0].first];
      granules = signals_[0].second.type.shape[port.time_axis] / port.rate;
    }
    for (const auto& [index, port] : std::views::enumerate(frames_.inputs)) {
      if (port.time_axis < 0 || std::ranges::contains(std::views::keys(signals_), index)) continue;
      const Int frame = port.most_items / port.rate;
      if (!granules) granules = round_up(3 * span_granules_, frame) + 4 * frame;
      Type type = stream_.inputs()[index].type;
      type.shape[port.time_axis] = *granules * port.rate;
      signals_.emplace_back(index, random_input(port.name, type));
    }
    std::ranges::sort(signals_, {}, [](const auto& signal) { return signal.first; });
  }

  Runner prepared_whole() const {
    std::vector<ImportRequest> requests = requests_;
    for (const auto& [index, signal] : signals_) {
      const SignalPort& port = frames_.inputs[index];
      const std::string flag =
          std::ranges::find(streamed_, port.name, &StreamedInput::name)->flag_name;
      std::ranges::find(requests[number_].inputs, flag, &InputRequest::name)
          ->stream.value()
          .window = port.window > 0 ? port.window : signal.type.shape[port.time_axis];
    }
    CompileOptions plain = options_;
    plain.optimizes = false;
    return runner_of({.graph = std::move(import_whole_signals(*model_, requests)[number_].graph)},
                     plain, arguments_->max_iterations);
  }

  /// On the whole signals, or on the window that ends after `end` granules.
  void run_whole(Runner& whole, Int end) {
    for (const auto& [index, input] : std::views::enumerate(stream_.inputs())) {
      if (frames_.inputs[index].time_axis < 0) whole.set_input(index, copy_of(input));
    }
    for (const auto& [index, signal] : signals_) {
      const SignalPort& port = frames_.inputs[index];
      whole.set_input(index, port.window == 0
                                 ? copy_of(signal)
                                 : items_of(signal, port.time_axis, end * port.rate - port.window,
                                            port.window, port.zero_point));
    }
    whole.executor().run();
  }

  const VerifyArguments* arguments_;
  const SourceModel* model_;
  std::vector<ImportRequest> requests_;
  Int number_;
  CompileOptions options_;
  Int span_granules_ = 0;
  std::vector<StreamedInput> streamed_;
  Runner stream_;
  FrameRunner frames_;
  Signals signals_;
};

}  // namespace

std::vector<Difference> compare_stream(const VerifyArguments& arguments, const SourceModel& model,
                                       const std::vector<ImportRequest>& requests, Int number,
                                       const CompileOptions& options,
                                       std::set<const NamedFile*>& used_data) {
  StreamComparison comparison(arguments, model, requests, number, options);
  comparison.read_data(used_data);
  return comparison.run();
}

}  // namespace tfc
