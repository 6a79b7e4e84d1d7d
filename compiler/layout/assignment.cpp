#include "compiler/layout/assignment.hpp"

#include <algorithm>

#include "compiler/layout/forms.hpp"
#include "compiler/layout/solver.hpp"
#include "kernels/contract/cost.hpp"

namespace tfc {
namespace {

constexpr std::size_t kMostArrangements = 48;
constexpr std::size_t kMostWishes = 12;
/// Weights beyond this do not stay in the caches from one run to the next.
constexpr Int kCachedWeightBytes = Int{16} << 20;

std::vector<SymbolicLayout> layouts_of(const SymbolicStep& step) {
  std::vector<SymbolicLayout> layouts;
  for (const SymbolicTensor& tensor : step.tensors) layouts.push_back(tensor.layout);
  return layouts;
}

class Assigner {
 public:
  Assigner(const Graph& graph, const std::vector<BoundStep>& steps, const CompileOptions& options)
      : graph_(&graph),
        steps_(&steps),
        options_(&options),
        forms_(candidate_forms(graph, steps, options)),
        layouts_(forms_.size()) {}

  std::vector<Candidate> run() {
    Int weight_bytes = 0;
    for (ValueId id = 0; id < graph_->mark().values; ++id) {
      const Value& value = graph_->value(id);
      weight_bytes += value.constant ? std::ssize(value.bytes()) : 0;
      problem_.reorder_cycles.push_back(
          4 * activation_cycles(value.type.bytes().typical(), options_->target));
    }
    std::vector<std::vector<Candidate>> candidates;
    for (const BoundStep& bound : *steps_) {
      options_->progress(
          options_->tunes ? "Timing kernels" : "Choosing layouts",
          static_cast<double>(candidates.size()) / static_cast<double>(steps_->size()));
      candidates.push_back(bound.is_view() ? view_candidates(bound) : kernel_candidates(bound));
      if (options_->tunes && !bound.is_view() && !bound.step.varies())
        measure_costs(candidates.back(), *options_, weight_bytes > kCachedWeightBytes);
      add_options(bound, candidates.back());
    }
    for (const auto* ports : {&graph_->inputs(), &graph_->outputs()}) {
      for (const NamedValue& port : *ports)
        problem_.steps.push_back(
            {{.uses = {use(port.value, plain_layout(graph_->value(port.value).type.shape))}}});
    }
    const Ints picks = solve(problem_);
    std::vector<Candidate> chosen;
    for (std::size_t i = 0; i < candidates.size(); ++i)
      chosen.push_back(std::move(candidates[i][picks[i]]));
    return chosen;
  }

 private:
  std::vector<Candidate> view_candidates(const BoundStep& bound) const {
    const Op& view = bound.step.ops[0].op;
    const Dims& operand = bound.step.tensors[0].shape();
    std::vector<Candidate> candidates;
    const auto add = [&](const std::optional<SymbolicLayout>& from) {
      const std::optional<SymbolicLayout> to =
          from ? viewed_layout(view, operand, *from) : std::nullopt;
      if (!from || !to || std::ranges::contains(candidates, *from, [](const Candidate& known) {
            return known.step.tensors[0].layout;
          }))
        return;
      SymbolicStep& step = candidates.emplace_back(bound.step).step;
      step.tensors[0].layout = *from;
      step.tensors[1].layout = *to;
    };
    for (const Form& form : forms_[bound.values[0]]) add(form.layout_for(operand));
    // Each view may wish for another layout of its operand, and the solver's tables grow with them.
    const std::vector<SymbolicLayout>& known = layouts_[bound.values[0]];
    for (const Form& form : forms_[bound.values[1]]) {
      const std::optional<SymbolicLayout> wish =
          unviewed_layout(view, operand, form.layout_for(bound.step.tensors[1].shape()));
      if (known.size() < kMostWishes || std::ranges::contains(known, wish)) add(wish);
    }
    return candidates;
  }

  /// The step in each combination of its groups' forms, the plain one first.
  std::vector<SymbolicStep> arrangements(const BoundStep& bound) const {
    std::vector<SymbolicStep> all = {bound.step};
    if (bound.body) return all;
    for (const Ints& group : linked_tensors(bound.step)) {
      const std::size_t count = all.size();
      std::vector<std::vector<SymbolicLayout>> seen = {layouts_of(bound.step)};
      for (const Int member : group) {
        for (const Form& form : forms_[bound.values[member]]) {
          const auto arranged = [&](SymbolicStep step) {
            for (const Int tensor : group)
              step.tensors[tensor].layout = form.layout_for(step.tensors[tensor].shape());
            return step;
          };
          if (std::ranges::contains(seen, layouts_of(arranged(bound.step)))) continue;
          seen.push_back(layouts_of(arranged(bound.step)));
          for (std::size_t i = 0; i < count && all.size() < kMostArrangements; ++i)
            all.push_back(arranged(all[i]));
        }
      }
    }
    return all;
  }

  std::vector<Candidate> kernel_candidates(const BoundStep& bound) const {
    // Tuning tries each kernel whose estimate is not hopeless.
    constexpr double kWorthTiming = 2.5;
    std::vector<Candidate> candidates;
    for (const SymbolicStep& step : arrangements(bound)) {
      const Vector<Choice> choices = allowed_choices(step, *options_);
      for (const Choice& choice : choices) {
        const bool is_rival = options_->tunes && choice.is_fast() &&
                              choice.offer.cost < kWorthTiming * choices[0].offer.cost;
        if (&choice == choices.data() || is_rival)
          candidates.push_back({.step = step, .choice = choice});
      }
    }
    return candidates;
  }

  LayoutProblem::Use use(ValueId value, const SymbolicLayout& layout) {
    std::vector<SymbolicLayout>& known = layouts_[value];
    if (!std::ranges::contains(known, layout)) known.push_back(layout);
    return {.value = value, .layout = std::ranges::find(known, layout) - known.begin()};
  }

  bool is_port(ValueId id) const {
    return graph_->value(id).depth == 0 || std::ranges::contains(graph_->value(id).readers, kNone);
  }

  void add_options(const BoundStep& bound, const std::vector<Candidate>& candidates) {
    const bool wants_fast_kernel = !bound.is_view() && !Stages(bound.step.ops).stages.empty() &&
                                   std::ranges::any_of(candidates, [](const Candidate& candidate) {
                                     return candidate.choice.is_fast();
                                   });
    const Ints images =
        options_->layout == LayoutPolicy::kBlocked ? window_images(bound.step) : Ints{};
    std::vector<LayoutProblem::Option>& options = problem_.steps.emplace_back();
    for (const auto& [step, choice] : candidates) {
      LayoutProblem::Option& option = options.emplace_back();
      option.cost = {
          .slow_steps =
              wants_fast_kernel && !choice.is_fast() && !step.ops[0].op.is<Reduce>() ? 1 : 0,
          .cycles = choice.offer.cost};
      for (const Int image : images)
        option.cost.disobeyed +=
            step.tensors[image].layout.is_blocked() || is_port(bound.values[image]) ? 0 : 1;
      for (const Ints& group : linked_tensors(step)) {
        for (const Int tensor : group)
          option.uses.push_back(use(bound.values[tensor], step.tensors[tensor].layout));
      }
    }
  }

  const Graph* graph_;
  const std::vector<BoundStep>* steps_;
  const CompileOptions* options_;
  std::vector<std::vector<Form>> forms_;
  /// The layouts of each value, by their numbers in the problem.
  std::vector<std::vector<SymbolicLayout>> layouts_;
  LayoutProblem problem_;
};

}  // namespace

std::vector<Candidate> assign_layouts(const Graph& graph, const std::vector<BoundStep>& steps,
                                      const CompileOptions& options) {
  return Assigner(graph, steps, options).run();
}

}  // namespace tfc
