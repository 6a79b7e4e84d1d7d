// A loop becomes a Repeat with a body. While its condition is known, it is unrolled instead if it
// runs once, or if the body's sizes would change from one iteration to the next.

#include "compiler/frontends/tensorflow/control/loops.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/control/branches.hpp"
#include "compiler/build/control/carrier.hpp"
#include "compiler/build/control/loop_builder.hpp"
#include "compiler/build/control/trip_count.hpp"
#include "compiler/build/scope/size_facts.hpp"
#include "compiler/frontends/tensorflow/control/counters.hpp"
#include "schema/sizes/size_table.hpp"

namespace tfc::tf {
namespace {

class LoopLowering {
 public:
  LoopLowering(Lowerer& lowerer, const LoopFrame& loop)
      : lowerer_(&lowerer), outer_(&lowerer.scope()), loop_(&loop) {}

  void run() {
    enter();
    if (entry_.is_live()) entry_.meet(attempted([&] { iterate(); }));
    for (const auto& [exit, variable] : loop_->exits)
      lowerer_->set(exit, entry_.is_live() ? values_[variable] : entry_);
  }

 private:
  enum class Trial : std::uint8_t { kAdded, kRunsOnce, kCarriesMore };

  const NodeDef& named_node() const { return lowerer_->model().nodes[loop_->condition]; }

  Flow attempted(const std::function<void()>& action) const {
    return attempt([&] { return text("loop '{}'", named_node().name); }, action);
  }

  void enter() {
    for (const Int node : loop_->enters) {
      lowerer_->lower_node(node);
      // What has failed matters only if the loop turns out to read it.
      if (!lowerer_->has_failed(node)) entry_.meet(lowerer_->flow_of({.node = node}));
    }
    for (const LoopVariable& variable : loop_->variables) {
      Flow& value = values_.emplace_back(lowerer_->flow_of({.node = variable.enter}));
      value.conditions = entry_.conditions;
      if (variable.is_invariant) continue;
      entry_.meet(value);
      if (value.is_live()) value.value = outer_->dereferenced(value.value);
    }
  }

  void iterate() {
    Expr goes_on = test(values_);
    if (goes_on.scalar() == 0) return;
    trips_ = trip_count_of(*lowerer_, *loop_, values_, HUGE_VAL);
    if (goes_on.is_constant()) {
      bool is_added = false;
      if (!outer_->variables().is_loading())
        attempted([&] { is_added = add_as_loop(goes_on, false); });
      if (is_added) return;
      while (goes_on.scalar().value_or(0) != 0) {
        values_ = step(values_);
        goes_on = test(values_);
      }
      if (goes_on.is_constant()) return;
      trips_ = trip_count_of(*lowerer_, *loop_, values_, HUGE_VAL);
    }
    add_as_loop(goes_on, outer_->sizes().takes_any_size());
  }

  /// False, with nothing added, if the loop runs once.
  bool add_as_loop(Expr goes_on, bool takes_any_size) {
    carriers_.clear();
    limits_.clear();
    Trial trial = Trial::kCarriesMore;
    while (trial == Trial::kCarriesMore) trial = try_as_loop(goes_on, takes_any_size);
    return trial == Trial::kAdded;
  }

  Flow live_flow(Int node) const {
    Flow flow = lowerer_->flow_of({.node = node});
    if (flow.fate == Fate::kFailed) throw Fault(*flow.fault);
    require(
        flow.is_live() && (flow.conditions.empty() ||
                           (&lowerer_->scope() == outer_ && flow.conditions == entry_.conditions)),
        "node '{}' does not get a value in every iteration", lowerer_->model().nodes[node].name);
    flow.value = lowerer_->scope().dereferenced(flow.value);
    return flow;
  }

  void set_variables(const Flows& values) {
    for (const auto& [variable, value] : std::views::zip(loop_->variables, values))
      lowerer_->set(variable.merge, value);
  }

  Expr test(const Flows& values) {
    set_variables(values);
    lowerer_->lower(loop_->test);
    const Flow condition = live_flow(loop_->condition);
    begin_layer(lowerer_->scope().graph(), named_node().name, condition.conditions);
    return predicate_in(condition);
  }

  /// The variables after one iteration.
  Flows step(Flows values) {
    set_variables(values);
    lowerer_->set(loop_->condition,
                  {.conditions = &lowerer_->scope() == outer_ ? entry_.conditions : Conditions{},
                   .value = constant(lowerer_->scope().graph(), {DType::Bool, {}}, Ints{1})});
    lowerer_->lower(loop_->body);
    for (const auto& [variable, value] : std::views::zip(loop_->variables, values)) {
      if (!value.is_live()) continue;
      // Even a variable that does not change may wait for a node that fails.
      const Flow next = live_flow(variable.next);
      if (!variable.is_invariant) value.value = next.value;
    }
    return values;
  }

  /// The variables that change in a run.
  Ints carried_variables() const {
    Ints carried = iota(std::ssize(values_));
    std::erase_if(carried, [&](Int variable) {
      return loop_->variables[variable].is_invariant || tensors_in(values_[variable].value).empty();
    });
    return carried;
  }

  /// What the loop carries for these values of its variables.
  Exprs packed(const Flows& values) {
    Exprs carried;
    for (const Int variable : carried_variables()) {
      for (const auto [part, tensor] : std::views::enumerate(tensors_in(values[variable].value)))
        carried.append_range(carriers_[{variable, part}].packed(tensor));
    }
    return carried;
  }

  /// The inverse of `packed`. It gives the counters their `ranges`.
  void unpack(DatumScope& scope, std::span<const Expr> carried, Flows& values,
              const std::map<Int, ValueRange>& ranges) {
    for (const Int variable : carried_variables()) {
      Exprs tensors = tensors_in(values[variable].value);
      for (const auto [part, tensor] : std::views::enumerate(tensors))
        tensor = carriers_[{variable, part}].unpacked(scope, carried);
      if (ranges.contains(variable)) scope.sizes().give_range(tensors[0], ranges.at(variable));
      values[variable].value = with_tensors(values[variable].value, tensors);
    }
  }

  /// The test is moved to the end of the body, which so gives the next condition.
  Trial try_as_loop(Expr goes_on, bool takes_any_size) {
    begin_layer(outer_->graph(), named_node().name, entry_.conditions);
    LoopBuilder builder(*outer_, goes_on, packed(values_), assigned_);
    DatumScope scope(builder.body(), *outer_, takes_any_size);
    const Flows current = seen_in_body(scope, builder.begin(scope));
    Flows next;
    Expr goes_on_next;
    lowerer_->inside(scope, [&] {
      next = step(current);
      goes_on_next = test(next);
    });
    if (learn_what_changes(scope, current, next)) return Trial::kCarriesMore;

    builder.end(scope, goes_on_next, packed(next));
    if (builder.runs_once()) return Trial::kRunsOnce;
    begin_layer(outer_->graph(), named_node().name, entry_.conditions);
    builder.add([&](const Exprs& last) { unpack(*outer_, last, values_, trips_.after); });
    return Trial::kAdded;
  }

  /// The loop's variables at the start of an iteration.
  Flows seen_in_body(DatumScope& scope, const Exprs& carried) {
    begin_layer(scope.graph(), named_node().name, {});
    Flows current = values_;
    unpack(scope, carried, current, trips_.within);
    for (const auto& [counter, last] : trips_.lasts)
      scope.sizes().give_limit(std::get<Expr>(current[counter].value), last);
    move_inside(scope, current);
    return current;
  }

  static void move_inside(DatumScope& scope, Flows& values) {
    for (Flow& flow : values) {
      flow.conditions.clear();
      if (flow.is_live()) flow.value = scope.captured(flow.value);
    }
  }

  /// A list's items from the body, as far as the scope around it knows their sizes.
  static Datum seen_from_outside(Datum datum, const DatumScope& body) {
    auto* list = std::get_if<List>(&datum);
    if (list == nullptr || !list->items) return datum;
    for (const auto [dim, extent] : std::views::enumerate(list->item.value())) {
      if (!extent.varies() || !body.sizes().owns(extent)) continue;
      extent = 0;
      list->ragged_dims.insert(dim);
    }
    return datum;
  }

  /// Only the body shows which variables it assigns, the shape of what it puts in a list, and
  /// which extents change. Returns whether it has shown anything that the loop did not carry.
  bool learn_what_changes(const DatumScope& scope, const Flows& current, Flows& next) {
    bool has_learnt = !std::ranges::includes(assigned_, scope.variables().assigned());
    assigned_.insert_range(scope.variables().assigned());
    if (learn_limits(current, next)) return true;
    begin_layer(outer_->graph(), named_node().name, entry_.conditions);
    for (const auto& [number, variable] : std::views::enumerate(loop_->variables)) {
      if (variable.is_invariant) continue;
      Datum& first = values_[number].value;
      Datum& then = next[number].value;
      const Datum before = first;
      first = filled_like(first, seen_from_outside(then, scope), outer_->graph());
      then = filled_like(then, current[number].value, scope.graph());
      const auto* list = std::get_if<List>(&first);
      if (!are_alike(before, first) ||
          (list != nullptr && list->ragged_dims != std::get<List>(before).ragged_dims)) {
        has_learnt = true;
        continue;
      }
      const auto shapes_of = [](const Datum& datum) {
        return tensors_in(datum) | std::views::transform(&Expr::shape) |
               std::ranges::to<std::vector>();
      };
      if (!are_alike(first, then) ||
          (!scope.sizes().takes_any_size() && shapes_of(first) != shapes_of(then))) {
        fail(
            "'{}' changes from {} to {}, which needs a number of iterations that is known at "
            "compile time; pin what that depends on with --set",
            lowerer_->model().nodes[variable.merge].name, describe(first), describe(then));
      }
      for (Int part = 0; const auto& [outside, start, end] : std::views::zip(
                             shapes_of(first), shapes_of(current[number].value), shapes_of(then))) {
        const Carrier::Change change{outside, start, end, limits_of(number, part)};
        has_learnt |= carriers_[{number, part++}].learn(change, trips_, scope, named_node().name);
      }
    }
    return has_learnt;
  }

  /// Asks the test about each extent that has newly been seen to change. Returns whether the loop
  /// turns out to run fewer times than was known.
  bool learn_limits(const Flows& current, const Flows& next) {
    double iterations = HUGE_VAL;
    for (const Int variable : carried_variables()) {
      const Exprs starts = tensors_in(current[variable].value);
      const Exprs ends = tensors_in(next[variable].value);
      if (ends.empty() || ends[0].rank() != starts[0].rank()) continue;
      for (const Int dim : iota(starts[0].rank())) {
        if (!carriers_[{variable, 0}].follows(dim) || limits_.contains({variable, dim})) continue;
        const std::optional<Int> limit = limits_[{variable, dim}] =
            limit_of(current, variable, dim);
        const Int first = tensors_in(values_[variable].value)[0].shape()[dim].least();
        const Int gain = least_gain(first, starts[0].shape()[dim], ends[0].shape()[dim]);
        if (limit && gain > 0)
          iterations =
              std::min(iterations,
                       static_cast<double>(std::max<Int>(floor_div(*limit - first, gain) + 1, 0)));
      }
    }
    if (iterations >= trips_.most_iterations.value_or(HUGE_VAL)) return false;
    begin_layer(outer_->graph(), named_node().name, entry_.conditions);
    test(values_);
    trips_ = trip_count_of(*lowerer_, *loop_, values_, iterations);
    return trips_.most_iterations.has_value();
  }

  /// The greatest extent of a variable with which the test may hold. It lowers the test alone, in a
  /// graph that is then dropped, with a range for that extent that is as wide as can be.
  std::optional<Int> limit_of(const Flows& current, Int variable, Int dim) {
    constexpr Int kWidest = Int{1} << 24;
    Graph probe = outer_->graph().new_body();
    DatumScope scope(probe, *outer_, true);
    std::optional<Int> limit;
    attempted([&] {
      Shape others = tensors_in(current[variable].value)[0].shape().most();
      others[dim] = 1;
      const Int most = std::min(kWidest, kMaxElements / std::max<Int>(product(others), 1));
      const Dim extent = probe.sizes().add_symbol(SizeKind::Measured, 0, most, named_node().name);
      Flows values = values_;
      for (const Int carried : carried_variables()) {
        Exprs tensors = tensors_in(current[carried].value);
        for (const auto [part, tensor] : std::views::enumerate(tensors)) {
          SymbolicType type = tensor.type();
          if (carried == variable && part == 0) type.shape[dim] = extent;
          tensor = {probe, probe.add_input({}, type)};
        }
        values[carried].value = with_tensors(current[carried].value, tensors);
      }
      move_inside(scope, values);
      lowerer_->inside(scope,
                       [&] { limit = last_value_that_goes_on(scope, test(values), extent); });
    });
    return limit;
  }

  /// By dimension, for one of a variable's tensors.
  std::map<Int, Int> limits_of(Int variable, Int part) const {
    std::map<Int, Int> limits;
    for (const auto& [place, limit] : limits_) {
      if (place.first == variable && part == 0 && limit) limits[place.second] = *limit;
    }
    return limits;
  }

  Lowerer* lowerer_;
  DatumScope* outer_;
  const LoopFrame* loop_;
  /// Whether and when the loop runs.
  Flow entry_;
  /// The values of the loop's variables, in the outer scope.
  Flows values_;
  /// The model's variables that it assigns.
  std::set<std::string> assigned_;
  TripCount trips_;
  /// By a variable's number, and the place of one of its tensors.
  std::map<std::pair<Int, Int>, Carrier> carriers_;
  /// By a variable's number and a dimension: what `limit_of` has given.
  std::map<std::pair<Int, Int>, std::optional<Int>> limits_;
};

}  // namespace

void lower_loop(Lowerer& lowerer, const LoopFrame& loop) { LoopLowering(lowerer, loop).run(); }

}  // namespace tfc::tf
