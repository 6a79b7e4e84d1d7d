// Several columns are rounded side by side, in the lanes of vectors.

#include "compiler/narrowing/rounding.hpp"

#include "compiler/precision/filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "kernels/threads/team.hpp"
#include "kernels/threads/topology.hpp"
#include "schema/integer_weights.hpp"

namespace tfc {
namespace {

constexpr Int kLanes = 4;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

Lanes all_lanes(float value) { return Lanes{} + value; }
Lanes larger(Lanes a, Lanes b) { return a > b ? a : b; }
Lanes smaller(Lanes a, Lanes b) { return a < b ? a : b; }
Lanes magnitude(Lanes a) { return larger(a, -a); }

/// The nearest whole number from `least` to `most`. NaN gives `least`.
Lanes nearest_code(Lanes value, float least, float most) {
  // Floats of this size have no fraction.
  constexpr float kShift = 0x1.8p23F;
  return smaller(larger(value, all_lanes(least)), all_lanes(most)) + kShift - kShift;
}

/// Adjacent columns, each divided by its largest magnitude so that no square overflows.
struct Columns {
  Int first = 0;
  Int count = 0;
  std::vector<Lanes> channels;
  Lanes reach{};

  Columns(const RoundingTask& task, Int first_column)
      : first(first_column), count(std::min(kLanes, task.shape.all_columns() - first)) {
    std::array<Int, kLanes> starts{};
    for (Int lane = 0; lane < kLanes; ++lane)
      starts[lane] = task.shape.start_of(first + std::min(lane, count - 1));
    channels.resize(task.shape.depth());
    for (Int channel = 0; channel < std::ssize(channels); ++channel) {
      const float* row = task.weights.data() + task.shape.offset_of(channel);
      channels[channel] = Lanes{row[starts[0]], row[starts[1]], row[starts[2]], row[starts[3]]} *
                          task.gains[channel];
      reach = larger(reach, magnitude(channels[channel]));
    }
    for (Lanes& weights : channels) weights = reach > 0 ? weights / reach : Lanes{};
  }
};

struct Tally {
  double noise = 0;
  double signal = 0;
  Int largest_sum = 0;
};

/// Sums over the channels of some columns.
struct ColumnSums {
  Lanes noise{};
  Lanes signal{};
  std::array<Int, kLanes> sizes{};

  void add(Lanes weights, Lanes integers, Lanes scales) {
    noise += (integers * scales - weights) * (integers * scales - weights);
    signal += weights * weights;
    for (Int lane = 0; lane < kLanes; ++lane)
      sizes[lane] += std::abs(static_cast<Int>(integers[lane]));
  }
};

/// Calls `round` for all columns, on all cores, and sets the `error` and the `largest_sum`.
template <class Result>
void round_columns(const RoundingTask& task, Result& result,
                   const std::function<ColumnSums(const Columns&)>& round) {
  const Int parts = ceil_div(task.shape.all_columns(), kLanes);
  std::vector<Tally> tallies(parts);
  const Int threads = std::min(parts, usable_cores());
  Team(threads).run(threads, [&](Int thread) {
    const Interval share = share_of(parts, threads, thread);
    for (Int part = share.begin; part < share.end; ++part) {
      const Columns columns(task, part * kLanes);
      const ColumnSums sums = round(columns);
      for (Int lane = 0; lane < columns.count; ++lane) {
        const double square = double{columns.reach[lane]} * columns.reach[lane];
        tallies[part].noise += square * sums.noise[lane];
        tallies[part].signal += square * sums.signal[lane];
        tallies[part].largest_sum = std::max(tallies[part].largest_sum, sums.sizes[lane]);
      }
    }
  });
  Tally all;
  for (const auto& [noise, signal, largest_sum] : tallies)
    all = {all.noise + noise, all.signal + signal, std::max(all.largest_sum, largest_sum)};
  result.error = all.signal > 0 ? std::sqrt(all.noise / all.signal) : 0;
  result.largest_sum = all.largest_sum;
}

constexpr float kLargestInt8 = 127;

/// How many steps of the scale the largest weight is. Fewer may suit the important channels better,
/// and more clip it for the sake of the others.
Lanes best_steps(const Columns& columns, std::span<const float> importance) {
  constexpr std::array<float, 12> kSteps = {127, 126, 128, 125, 129, 124,
                                            130, 123, 131, 122, 133, 121};
  Lanes best = all_lanes(kSteps[0]);
  Lanes least_error = all_lanes(HUGE_VALF);
  for (const float steps : kSteps) {
    Lanes error{};
    for (std::size_t channel = 0; channel < importance.size(); ++channel) {
      const Lanes exact = columns.channels[channel] * steps;
      const Lanes miss = nearest_code(exact, -kLargestInt8, kLargestInt8) - exact;
      error += importance[channel] * miss * miss;
    }
    error /= steps * steps;
    best = error < least_error ? all_lanes(steps) : best;
    least_error = smaller(error, least_error);
  }
  return best;
}

/// weight = code * step + base
struct Grid {
  Lanes step{};
  Lanes base{};

  Lanes code_of(Lanes weights, Lanes inverse_step) const {
    return nearest_code((weights - base) * inverse_step, 0, int4::kLargestCode);
  }
  Lanes centre() const { return base + step * (int4::kLargestCode / 2.0F); }
  static Grid around(Lanes centre, Lanes step) {
    return {.step = step, .base = centre - step * (int4::kLargestCode / 2.0F)};
  }
};

/// The weights of one group. A channel that does not exist repeats another, with no importance.
struct WeightGroup {
  std::array<Lanes, int4::kGroupChannels> weights{};
  std::array<float, int4::kGroupChannels> importance{};

  Lanes error_on(const Grid& grid) const {
    const Lanes inverse = 1 / grid.step;
    Lanes error{};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const Lanes miss = grid.code_of(weights[i], inverse) * grid.step + grid.base - weights[i];
      error += importance[i] * miss * miss;
    }
    return error;
  }

  /// The grid of least squares for the codes that `grid` gives.
  Grid refitted(const Grid& grid) const {
    const Lanes inverse = 1 / grid.step;
    std::array<Lanes, int4::kGroupChannels> codes{};
    float total = 0;
    Lanes mean_code{};
    Lanes mean_weight{};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      codes[i] = grid.code_of(weights[i], inverse);
      total += importance[i];
      mean_code += importance[i] * codes[i];
      mean_weight += importance[i] * weights[i];
    }
    if (total == 0) return grid;
    mean_code /= total;
    mean_weight /= total;
    Lanes variance{};
    Lanes covariance{};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      variance += importance[i] * (codes[i] - mean_code) * (codes[i] - mean_code);
      covariance += importance[i] * (codes[i] - mean_code) * (weights[i] - mean_weight);
    }
    const Lanes step = covariance > 0 ? covariance / variance : grid.step;
    return {.step = step, .base = mean_weight - step * mean_code};
  }

  Grid best_grid() const {
    // The steps that the group's range is first cut into.
    constexpr std::array kSteps = {15.0F, 14.5F, 15.5F, 16.0F, 16.6F};
    Lanes low = weights[0];
    Lanes high = weights[0];
    for (const Lanes weight : weights) {
      low = smaller(low, weight);
      high = larger(high, weight);
    }
    Grid best;
    Lanes least_error = all_lanes(HUGE_VALF);
    for (const float steps : kSteps) {
      const Grid grid = refitted(Grid::around((low + high) / 2, (high - low) / steps));
      const Lanes error = error_on(grid);
      best = {error < least_error ? grid.step : best.step,
              error < least_error ? grid.base : best.base};
      least_error = smaller(error, least_error);
    }
    return best;
  }

  /// The best of the grids near `ideal` whose step is a multiple of `unit`, and whose base is one
  /// of 16 times that. It is given in such units.
  Grid whole_grid(const Grid& ideal, Lanes unit, float largest_multiplier) const {
    Grid best;
    Lanes least_error = all_lanes(HUGE_VALF);
    for (const float step_rounding : {-0.5F, 0.5F}) {
      const Lanes multiplier =
          nearest_code(ideal.step / unit + step_rounding, 0, largest_multiplier);
      const Lanes offset = Grid::around(ideal.centre() / unit, multiplier).base / int4::kOffsetUnit;
      for (const float base_rounding : {-0.5F, 0.5F}) {
        const Lanes base = int4::kOffsetUnit *
                           nearest_code(offset + base_rounding, -kLargestInt8 - 1, kLargestInt8);
        const Lanes error = error_on({multiplier * unit, base * unit});
        best = {error < least_error ? multiplier : best.step,
                error < least_error ? base : best.base};
        least_error = smaller(error, least_error);
      }
    }
    return best;
  }
};

std::vector<WeightGroup> groups_of(const Columns& columns, const RoundingTask& task,
                                   const Int4Weights& result) {
  const Int depth = task.shape.depth();
  std::vector<WeightGroup> groups(result.groups);
  for (Int group = 0; group < result.groups; ++group) {
    for (Int member = 0; member < int4::kGroupChannels; ++member) {
      const Int channel = result.channel_of(group, member);
      groups[group].weights[member] =
          channel < depth ? columns.channels[channel] : groups[group].weights[0];
      groups[group].importance[member] = channel < depth ? task.importance[channel] : 0;
    }
  }
  return groups;
}

}  // namespace

Int8Weights rounded_to_int8(const RoundingTask& task) {
  const ColumnShape& shape = task.shape;
  Int8Weights result{.codes = std::vector<std::int8_t>(shape.count()),
                     .scales = std::vector<float>(shape.all_columns())};
  round_columns(task, result, [&](const Columns& columns) {
    const Lanes steps = best_steps(columns, task.importance);
    std::array<std::int8_t*, kLanes> starts{};
    for (Int lane = 0; lane < columns.count; ++lane) {
      starts[lane] = result.codes.data() + shape.start_of(columns.first + lane);
      result.scales[columns.first + lane] = columns.reach[lane] / steps[lane];
    }
    ColumnSums sums;
    for (Int channel = 0; channel < shape.depth(); ++channel) {
      const Lanes codes =
          nearest_code(columns.channels[channel] * steps, -kLargestInt8, kLargestInt8);
      sums.add(columns.channels[channel], codes, 1 / steps);
      const Int offset = shape.offset_of(channel);
      for (Int lane = 0; lane < columns.count; ++lane)
        starts[lane][offset] = static_cast<std::int8_t>(codes[lane]);
    }
    return sums;
  });
  return result;
}

std::optional<Int8Weights> exactly_in_int8(const ColumnShape& shape,
                                           std::span<const float> weights) {
  Int8Weights exact{.codes = std::vector<std::int8_t>(weights.size())};
  std::vector<float> column(shape.depth());
  for (Int number = 0; number < shape.all_columns(); ++number) {
    const auto index_of = [&](Int channel) {
      return shape.start_of(number) + shape.offset_of(channel);
    };
    for (Int channel = 0; channel < shape.depth(); ++channel)
      column[channel] = weights[index_of(channel)];
    const std::optional<double> scale = grid_scale(column, -128, 127);
    if (!scale) return std::nullopt;
    exact.scales.push_back(static_cast<float>(*scale));
    Int sum = 0;
    for (Int channel = 0; *scale != 0 && channel < shape.depth(); ++channel) {
      const Int code = std::lround(column[channel] / *scale);
      exact.codes[index_of(channel)] = static_cast<std::int8_t>(code);
      sum += std::abs(code);
    }
    exact.largest_sum = std::max(exact.largest_sum, sum);
  }
  return exact;
}

Int Int4Weights::channel_of(Int group, Int member) const {
  if (grouping == Int4Grouping::kAdjacent) return group * int4::kGroupChannels + member;
  return group / 2 * int4::kBlockChannels + 2 * member + group % 2;
}

Int4Weights rounded_to_int4(const RoundingTask& task, Int4Grouping grouping,
                            Int largest_multiplier) {
  const Int depth = task.shape.depth();
  Int4Weights result{.grouping = grouping,
                     .groups = grouping == Int4Grouping::kAdjacent
                                   ? ceil_div(depth, int4::kGroupChannels)
                                   : 2 * ceil_div(depth, int4::kBlockChannels)};
  result.scales.resize(task.shape.all_columns());
  result.multipliers.resize(result.scales.size() * result.groups);
  result.offsets.resize(result.multipliers.size());
  result.codes.resize(result.multipliers.size() * int4::kGroupChannels);
  const auto most = static_cast<float>(largest_multiplier);

  round_columns(task, result, [&](const Columns& columns) {
    const std::vector<WeightGroup> groups = groups_of(columns, task, result);
    std::vector<Grid> ideals;
    // A floor, so that a column of zeros has a unit too.
    Lanes unit = all_lanes(0x1p-20F);
    for (const WeightGroup& group : groups) {
      const Grid& ideal = ideals.emplace_back(group.best_grid());
      unit = larger(
          unit, larger(ideal.step / most, magnitude(ideal.base) / (int4::kOffsetUnit * most / 2)));
    }
    ColumnSums sums;
    for (Int group = 0; group < result.groups; ++group) {
      const Grid grid = groups[group].whole_grid(ideals[group], unit, most);
      const auto place = [&](Int lane) { return (columns.first + lane) * result.groups + group; };
      for (Int member = 0; member < int4::kGroupChannels; ++member) {
        const Lanes weights = groups[group].weights[member];
        const Lanes codes = grid.code_of(weights / unit, 1 / grid.step);
        if (result.channel_of(group, member) < depth)
          sums.add(weights, codes * grid.step + grid.base, unit);
        for (Int lane = 0; lane < columns.count; ++lane)
          result.codes[place(lane) * int4::kGroupChannels + member] =
              static_cast<std::uint8_t>(codes[lane]);
      }
      for (Int lane = 0; lane < columns.count; ++lane) {
        result.multipliers[place(lane)] = static_cast<std::uint8_t>(grid.step[lane]);
        result.offsets[place(lane)] = static_cast<std::int8_t>(grid.base[lane] / int4::kOffsetUnit);
      }
    }
    for (Int lane = 0; lane < columns.count; ++lane)
      result.scales[columns.first + lane] = columns.reach[lane] * unit[lane];
    return sums;
  });
  return result;
}

std::optional<Int4Weights> regrouped_int4(const ColumnShape& shape,
                                          std::span<const float> weights) {
  // (code - 8) * multiplier needs an offset of half the multiplier, which must so be even.
  constexpr Int kZeroCode = 8;
  constexpr double kLevels = 127;
  if (shape.depth() % int4::kBlockChannels != 0) return std::nullopt;
  Int4Weights kept{.grouping = Int4Grouping::kEveryOther,
                   .groups = shape.depth() / int4::kGroupChannels};
  std::vector<float> column(shape.depth());
  double noise = 0;
  double signal = 0;
  for (Int number = 0; number < shape.all_columns(); ++number) {
    for (Int channel = 0; channel < shape.depth(); ++channel)
      column[channel] = weights[shape.start_of(number) + shape.offset_of(channel)];
    std::vector<double> steps;
    for (const auto group : column | std::views::chunk(int4::kGroupChannels)) {
      const std::optional<double> step = grid_scale(group, -kZeroCode, kZeroCode - 1);
      if (!step) return std::nullopt;
      steps.push_back(*step);
    }
    const double unit = std::ranges::max(steps) / kLevels;
    kept.scales.push_back(static_cast<float>(unit / 2));
    Int sum = 0;
    for (const auto [step, group] :
         std::views::zip(steps, column | std::views::chunk(int4::kGroupChannels))) {
      const Int level = step > 0 ? std::lround(step / unit) : 0;
      kept.multipliers.push_back(static_cast<std::uint8_t>(2 * level));
      kept.offsets.push_back(static_cast<std::int8_t>(-level));
      for (const double weight : group) {
        const Int code = step > 0 ? std::lround(weight / step) : 0;
        kept.codes.push_back(static_cast<std::uint8_t>(code + kZeroCode));
        sum += 2 * level * std::abs(code);
        noise += std::pow(static_cast<double>(code * level) * unit - weight, 2);
        signal += weight * weight;
      }
    }
    kept.largest_sum = std::max(kept.largest_sum, sum);
  }
  kept.error = signal > 0 ? std::sqrt(noise / signal) : 0;
  return kept;
}

}  // namespace tfc
