// Variable elimination. The variables are each step's option and each value's set of layouts, and
// a step constrains only the values that it touches, so tables stay small on residual networks.

#include "compiler/layout/solver.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>
#include <set>

#include "schema/types.hpp"

namespace tfc {
namespace {

using LayoutSet = std::uint64_t;

constexpr LayoutCost kImpossible{.slow_steps = Int{1} << 40};
constexpr int kMostLayoutsOfAValue = 3;
constexpr double kLargestTable = 200'000;

LayoutSet only(Int layout) { return LayoutSet{1} << static_cast<unsigned>(layout); }

LayoutCost reorder_cost(LayoutSet layouts, double cycles) {
  const Int count = std::max(std::popcount(layouts) - 1, 0);
  return {.reorders = count, .cycles = cycles * static_cast<double>(count)};
}

/// A cost for each combination of the variables in `scope`, the last one changing fastest.
struct Factor {
  Ints scope;
  std::vector<LayoutCost> costs;
};

/// Choice 0 of every variable together must be possible, since any may be held to it.
class Eliminator {
 public:
  Int add_variable(const std::vector<LayoutCost>& costs) {
    const Int variable = std::ssize(sizes_);
    sizes_.push_back(std::ssize(costs));
    choices_.push_back(0);
    factors_of_.emplace_back();
    add_factor({.scope = {variable}, .costs = costs});
    return variable;
  }

  void add_factor(Factor factor) {
    for (const Int variable : factor.scope) factors_of_[variable].insert(std::ssize(factors_));
    factors_.push_back(std::move(factor));
  }

  Ints run() {
    std::set<std::pair<double, Int>> queue;
    std::vector<double> weights(sizes_.size());
    for (Int variable = 0; variable < std::ssize(sizes_); ++variable)
      queue.emplace(weights[variable] = table_size(variable), variable);
    std::vector<std::pair<Int, std::set<Int>>> eliminated;
    while (!queue.empty()) {
      const bool is_small = queue.begin()->first <= kLargestTable;
      const Int variable =
          queue.extract(is_small ? queue.begin() : std::prev(queue.end())).value().second;
      const Ints others = neighbours(variable);
      const std::set<Int> factors = std::exchange(factors_of_[variable], {});
      if (is_small) eliminated.emplace_back(variable, factors);
      for (const Int other : others)
        std::erase_if(factors_of_[other], [&](Int factor) { return factors.contains(factor); });
      if (is_small) {
        add_factor(tabulated(others, [&] { return choose_best(variable, factors); }));
      } else {
        hold_to_first(variable, factors);
      }
      for (const Int other : others) {
        queue.erase({weights[other], other});
        queue.emplace(weights[other] = table_size(other), other);
      }
    }
    std::ranges::fill(choices_, 0);
    for (const auto& [variable, factors] : std::views::reverse(eliminated))
      choose_best(variable, factors);
    return choices_;
  }

 private:
  Ints neighbours(Int variable) const {
    std::set<Int> all;
    for (const Int factor : factors_of_[variable]) all.insert_range(factors_[factor].scope);
    all.erase(variable);
    return {all.begin(), all.end()};
  }

  double table_size(Int variable) const {
    auto size = static_cast<double>(sizes_[variable]);
    for (const Int other : neighbours(variable)) size *= static_cast<double>(sizes_[other]);
    return size;
  }

  LayoutCost cost_now(Int factor) const {
    Int index = 0;
    for (const Int variable : factors_[factor].scope)
      index = index * sizes_[variable] + choices_[variable];
    return factors_[factor].costs[index];
  }

  LayoutCost choose_best(Int variable, const std::set<Int>& factors) {
    std::pair best(kImpossible, Int{0});
    for (Int& choice = choices_[variable] = 0; choice < sizes_[variable]; ++choice) {
      LayoutCost total;
      for (const Int factor : factors) total = total + cost_now(factor);
      if (total < best.first) best = {total, choice};
    }
    choices_[variable] = best.second;
    return best.first;
  }

  template <class Cost>
  Factor tabulated(const Ints& scope, const Cost& cost) {
    Factor factor{.scope = scope};
    for (Int index = 0, count = product(permuted(sizes_, scope)); index < count; ++index) {
      for (Int rest = index; const Int variable : std::views::reverse(scope)) {
        choices_[variable] = rest % sizes_[variable];
        rest /= sizes_[variable];
      }
      factor.costs.push_back(cost());
    }
    return factor;
  }

  void hold_to_first(Int variable, const std::set<Int>& factors) {
    choices_[variable] = 0;
    for (const Int factor : factors) {
      Ints scope = factors_[factor].scope;
      std::erase(scope, variable);
      add_factor(tabulated(scope, [&] { return cost_now(factor); }));
    }
  }

  Ints sizes_;
  Ints choices_;
  std::vector<Factor> factors_;
  std::vector<std::set<Int>> factors_of_;
};

/// The layouts of each value that each option of a step wants.
std::map<Int, std::vector<LayoutSet>> wants_of(const std::vector<LayoutProblem::Option>& options) {
  std::map<Int, std::vector<LayoutSet>> wants;
  for (std::size_t option = 0; option < options.size(); ++option) {
    for (const auto& [value, layout] : options[option].uses)
      wants.try_emplace(value, options.size()).first->second[option] |= only(layout);
  }
  return wants;
}

/// `first`, and then the small subsets of `all`.
std::vector<LayoutSet> sets_within(LayoutSet all, LayoutSet first) {
  std::vector<LayoutSet> sets = {first};
  for (LayoutSet set = all; set != 0; set = (set - 1) & all) {
    if (set != first && std::popcount(set) <= kMostLayoutsOfAValue) sets.push_back(set);
  }
  return sets;
}

}  // namespace

LayoutCost LayoutProblem::cost_of(const std::vector<Int>& picks) const {
  LayoutCost total;
  std::vector<LayoutSet> layouts(reorder_cycles.size());
  for (const auto& [options, pick] : std::views::zip(steps, picks)) {
    total = total + options[pick].cost;
    for (const auto& [value, layout] : options[pick].uses) layouts[value] |= only(layout);
  }
  for (const auto& [set, cycles] : std::views::zip(layouts, reorder_cycles))
    total = total + reorder_cost(set, cycles);
  return total;
}

std::vector<Int> solve(const LayoutProblem& problem) {
  Eliminator eliminator;
  std::map<Int, std::vector<std::pair<Int, std::vector<LayoutSet>>>> users;
  for (const std::vector<LayoutProblem::Option>& options : problem.steps) {
    const Int step =
        eliminator.add_variable(options | std::views::transform(&LayoutProblem::Option::cost) |
                                std::ranges::to<std::vector>());
    for (const auto& [value, wants] : wants_of(options)) users[value].emplace_back(step, wants);
  }
  for (const auto& [value, steps] : users) {
    LayoutSet all = 0;
    LayoutSet first = 0;
    for (const auto& [step, wants] : steps) {
      first |= wants[0];
      for (const LayoutSet set : wants) all |= set;
    }
    const std::vector<LayoutSet> sets = sets_within(all, first);
    if (sets.size() == 1) continue;
    std::vector<LayoutCost> costs;
    for (const LayoutSet set : sets)
      costs.push_back(reorder_cost(set, problem.reorder_cycles[value]));
    const Int variable = eliminator.add_variable(costs);
    for (const auto& [step, wants] : steps) {
      // A step without a choice only narrows the value's, and links it to no other.
      Factor factor{.scope = wants.size() > 1 ? Ints{step, variable} : Ints{variable}};
      for (const auto [wanted, set] : std::views::cartesian_product(wants, sets))
        factor.costs.push_back((wanted & ~set) == 0 ? LayoutCost{} : kImpossible);
      eliminator.add_factor(std::move(factor));
    }
  }
  Ints picks = eliminator.run();
  picks.resize(problem.steps.size());
  return picks;
}

}  // namespace tfc
