#include "compiler/plan_writer.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/emit/entry.hpp"
#include "compiler/fusion/fusion.hpp"
#include "compiler/ir/row_independence.hpp"
#include "compiler/ir/verifier.hpp"
#include "compiler/layout/assignment.hpp"
#include "compiler/schedule/aliasing.hpp"
#include "compiler/schedule/loops.hpp"
#include "compiler/schedule/scheduler.hpp"
#include "compiler/schedule/state.hpp"
#include "compiler/schedule/verifier.hpp"
#include "kernels/machine/stored_target.hpp"

namespace tfc {
namespace {

Schedule schedule_of(const Graph& graph, const CompileOptions& options) {
  options.progress("Merging", 0);
  const std::vector<BoundStep> steps = fuse(graph, options);
  Schedule schedule = make_schedule(graph, steps, assign_layouts(graph, steps, options));
  if (options.optimizes) alias_parts(schedule, options);
  if (options.optimizes) update_rows_in_place(graph, schedule);
  commit_state(graph, schedule);
  expand_loops(schedule, [&](const Graph& body) { return schedule_of(body, options); });
  return schedule;
}

/// The most that any step of the plan gains by.
Int most_threads_of(const StoredPlan& plan) {
  Int most = 1;
  for (const auto& entry : plan.entries) {
    for (const StoredStep* step : kernel_steps(entry->steps))
      most = std::max<Int>(most, step->most_threads);
  }
  return std::min(most, kMaxThreads);
}

bool have_same_kernels(const StoredPlan& one, const StoredPlan& other) {
  return std::ranges::equal(one.entries, other.entries, [](const auto& left, const auto& right) {
    return std::ranges::equal(kernel_steps(left->steps), kernel_steps(right->steps), {},
                              &StoredStep::kernel, &StoredStep::kernel);
  });
}

}  // namespace

void PlanWriter::begin_variant(const CompileOptions& options) {
  variants_.emplace_back(options).plan.compiler_version = TFC_VERSION;
}

void PlanWriter::begin_variant_for_one_thread(CompileOptions options) {
  options.target.threads = 1;
  options.takes_physical_cores = false;
  begin_variant(options);
  variants_.back().is_for_one_thread = true;
}

Int PlanWriter::most_threads() const { return most_threads_of(variants_.front().plan); }

Entry& PlanWriter::add(const std::string& name, const Graph& graph) {
  const CompileOptions& options = variants_.back().options;
  verify(graph);
  Schedule schedule = schedule_of(graph, options);
  verify(graph, schedule);
  Entry& entry = emit_entry(graph, std::move(schedule), options, variants_.back().plan, weights_);
  entry.name = name;
  entry.has_independent_rows = has_independent_rows(graph);
  return entry;
}

CompiledPlan PlanWriter::finish() {
  Buffer weights = weights_.pack(variants_.front().options);
  // Each is stored as its difference from the last, so those that are most alike are neighbours.
  std::ranges::sort(variants_, {}, [](const Variant& variant) {
    return std::pair(variant.is_for_one_thread,
                     std::ranges::find(kAllIsas, variant.options.target.isa));
  });
  std::vector<StoredPlan> plans;
  for (auto& [options, plan, is_for_one_thread] : variants_) {
    Target target = options.target;
    target.isa = needed_isa(target.isa, plan);
    if (options.takes_physical_cores) target.threads = most_threads_of(plan);
    plan.takes_physical_cores = options.takes_physical_cores;
    store_target(target, plan);
    plan.target->is_for_one_thread = is_for_one_thread;
    const auto serves_as_well = [&](const StoredPlan& other) {
      return target_of(other).isa == target.isa &&
             (!is_for_one_thread || have_same_kernels(plan, other));
    };
    if (std::ranges::none_of(plans, serves_as_well)) plans.push_back(std::move(plan));
  }
  CompiledPlan compiled{.plan = std::move(plans.front()), .weights = std::move(weights)};
  compiled.better.assign_range(plans | std::views::drop(1) | std::views::as_rvalue);
  return compiled;
}

}  // namespace tfc
