// Variable elimination. The variables are each step's option and each value's set of layouts, and
// a step constrains only the values that it touches, so tables stay small on residual networks.

#include "compiler/layout/solver.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>
#include <set>

#include <cmath>
#include "schema/types.hpp"

namespace tfc {
namespace {

using LayoutSet = std::uint64_t;

constexpr LayoutCost kImpossible{.slow_steps = Int{1} << 40};
constexpr int kMostLayoutsOfAValue = 3;
constexpr Int kLargestTable = 200'000;
/// Very large graphs get smaller tables, so that the time stays about linear.
constexpr Int kAllTables = 400'000'000;

/// A logarithm in fixed point, whose sums neither overflow nor round.
Int weight_of(Int size) { return std::llround(4096 * std::log2(static_cast<double>(size))); }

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
    neighbours_.emplace_back();
    weights_.push_back(weight_of(sizes_.back()));
    add_factor({.scope = {variable}, .costs = costs});
    return variable;
  }

  void add_factor(Factor factor) {
    for (const Int variable : factor.scope) {
      factors_of_[variable].insert(std::ssize(factors_));
      for (const Int other : factor.scope) {
        if (other != variable && neighbours_[variable].insert(other).second) {
          weights_[variable] += weight_of(sizes_[other]);
        }
      }
    }
    factors_.push_back(std::move(factor));
  }

  Ints run() {
    const Int heaviest = weight_of(std::min(kLargestTable, kAllTables / (std::ssize(sizes_) + 1)));
    std::set<std::pair<Int, Int>> queue;
    for (Int variable = 0; variable < std::ssize(sizes_); ++variable) {
      queue.emplace(weights_[variable], variable);
    }

    std::vector<std::pair<Int, std::set<Int>>> eliminated;
    while (!queue.empty()) {
      const bool is_small = queue.begin()->first <= heaviest;
      const Int variable =
          queue.extract(is_small ? queue.begin() : std::prev(queue.end())).value().second;
      const Ints others(std::from_range, neighbours_[variable]);
      for (const Int other : others) queue.erase({weights_[other], other});
      const std::set<Int> factors = detach(variable);
      if (is_small) {
        eliminated.emplace_back(variable, factors);
        add_factor(tabulated(others, [&] { return choose_best(variable, factors); }));
      } else {
        hold_to_first(variable, factors);
      }
      for (const Int other : others) queue.emplace(weights_[other], other);
    }

    std::ranges::fill(choices_, 0);
    for (const auto& [variable, factors] : std::views::reverse(eliminated))
      choose_best(variable, factors);
    return choices_;
  }

 private:
  /// Takes the variable and its factors out of the problem, and returns those.
  std::set<Int> detach(Int variable) {
    std::set<Int> factors = std::exchange(factors_of_[variable], {});
    for (const Int factor : factors) {
      for (const Int other : factors_[factor].scope) factors_of_[other].erase(factor);
    }
    for (const Int other : std::exchange(neighbours_[variable], {})) {
      neighbours_[other].erase(variable);
      weights_[other] -= weight_of(sizes_[variable]);
    }
    return factors;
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
  std::vector<std::set<Int>> neighbours_;
  /// Of the table that eliminating each variable would go through.
  Ints weights_;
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
  std::vector<LayoutSet> sets = {0};
  for (Int layout = 0; layout < std::bit_width(all); ++layout) {
    if ((all & only(layout)) == 0) continue;
    for (std::size_t known = 0, count = sets.size(); known < count; ++known) {
      if (std::popcount(sets[known]) < kMostLayoutsOfAValue)
        sets.push_back(sets[known] | only(layout));
    }
  }
  std::erase_if(sets, [&](LayoutSet set) { return set == 0 || set == first; });
  sets.push_back(first);
  std::ranges::reverse(sets);
  return sets;
}

}  // namespace

LayoutCost LayoutProblem::cost_of(const Ints& picks) const {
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

Ints solve(const LayoutProblem& problem) {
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
