#include <algorithm>
#include <iostream>
#include <ranges>

#include "support/failure.hpp"
#include "tools/report.hpp"
#include "tools/runner.hpp"

namespace tfc {
namespace {

struct Difference {
  std::string output;
  double error = 0;
};

class Verifier {
 public:
  explicit Verifier(const VerifyArguments& arguments)
      : arguments_(&arguments),
        options_(arguments.compile.resolved_options()),
        model_(arguments.compile.read_model()) {}

  void check(const tf::ImportRequest& cut) const {
    const std::vector<Difference> differences = compare(cut, true);
    std::vector<Row> rows;
    for (const auto& [output, error] : differences)
      rows.push_back({output, text("differs by {:.1e} of its largest value", error)});
    std::cout << aligned(rows);
    if (agree(differences)) return;
    fail(
        "the optimized plan differs by more than {:g}, first at node '{}'; try --no-winograd, or "
        "-O0",
        arguments_->tolerance, first_difference(cut));
  }

 private:
  bool agree(const std::vector<Difference>& differences) const {
    return std::ranges::all_of(differences, [&](const Difference& difference) {
      return difference.error <= arguments_->tolerance;
    });
  }

  Runner ran(const tf::ImportRequest& cut, bool optimizes, bool is_whole) const {
    CompileOptions options = options_;
    options.optimizes &= optimizes;
    std::vector<NamedGraph> graphs;
    graphs.push_back({.graph = tf::import_graph(model_, cut).graph});
    // A part of the graph may not have all the inputs.
    std::vector<Assignment> data = arguments_->data;
    std::erase_if(data, [&](const Assignment& file) {
      return !is_whole && !std::ranges::contains(graphs[0].graph.inputs(),
                                                 canonical_port_name(file.name), &NamedValue::name);
    });
    Runner runner(compile(std::move(graphs), options));
    runner.read_inputs(data);
    runner.executor().poison();
    runner.executor().run();
    return runner;
  }

  std::vector<Difference> compare(const tf::ImportRequest& cut, bool is_whole) const {
    Runner optimized = ran(cut, true, is_whole);
    const Runner plain = ran(cut, false, is_whole);
    std::vector<Difference> differences;
    for (const auto& [port, actual, expected] :
         std::views::zip(optimized.executor().ports(Direction::kOutput), optimized.outputs(),
                         plain.outputs())) {
      differences.push_back({.output = port->name, .error = relative_error(actual, expected)});
    }
    return differences;
  }

  /// Bisects over the graph's beginnings. Only a beginning's loose ends become outputs, so that the
  /// merges inside it stay as they are.
  std::string first_difference(tf::ImportRequest cut) const {
    const std::vector<std::string> names = tf::import_graph(model_, cut).computed_tensors;
    const auto last_agrees = [&](Int last) {
      cut.outputs.assign(names.begin(), names.begin() + last + 1);
      for (const std::string& name : std::span(names).first(last + 1)) {
        for (const tf::TensorRef input : model_.nodes[model_.find_tensor(name).node].inputs)
          std::erase(cut.outputs, model_.name_of(input));
      }
      return agree(compare(cut, false));
    };
    const Ints lasts = iota(std::ssize(names) - 1);
    return names.at(std::ranges::partition_point(lasts, last_agrees) - lasts.begin());
  }

  const VerifyArguments* arguments_;
  CompileOptions options_;
  tf::Model model_;
};

}  // namespace

void verify_command(const VerifyArguments& arguments) {
  const Verifier verifier(arguments);
  for (const EntryRequest& entry : arguments.compile.entries) verifier.check(entry.cut);
}

}  // namespace tfc
