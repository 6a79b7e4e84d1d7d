// Attention of a few queries to a cache, which is bound by reading that. A part is one head and one
// run of positions. It has a softmax of its own, and a last pass joins the parts of each query. The
// runs have one length, so the result does not depend on the threads.

#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/generate/attend_loops.hpp"
#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/formulas.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

constexpr Int kLongestRun = 128;
constexpr Int kShortestRun = 32;
/// The keys of a run and its values must wait in L2, each for all the heads of a bundle.
constexpr Int kMostBundleBytes = Int{96} << 10;

/// What a part leaves for one query. The weighted sum of its values follows.
struct PartialSoftmax {
  float largest;
  /// Of the exponentials of the scores less `largest`.
  float total;
};
constexpr Int kFloatsOfPartial = sizeof(PartialSoftmax) / kFloatBytes;

/// Turns the scores into their exponentials. The further operands are a PartialSoftmax's members.
MapPlan partial_softmax_plan(const AttendShape& shape, const Isa& isa) {
  const Access statistic{.strides = {0, 0, shape.sum_pitch}, .broadcast = true};
  MapPlan plan{
      .columns = shape.score_pitch,
      .sweeps = Vector<Sweep>(2, {.program = Program(isa), .finish = Program(isa)}),
      .accesses = {
          {.strides = {0, 0, shape.score_pitch}, .vector = isa.lanes()}, statistic, statistic}};
  auto& [greatest, keep_greatest] = plan.sweeps[0];
  greatest.add(Opcode::kFoldMax, {greatest.add(Opcode::kLoad, {}, 0)}, 0);
  // A run whose scores are all -inf must give zeros, and not NaN.
  const LaneValue largest = compute(
      Opcode::kMax, {keep_greatest->add(Opcode::kGiven, {}), std::numeric_limits<float>::lowest()});
  keep_greatest->add(Opcode::kStore, {largest}, 1);
  keep_greatest->add(Opcode::kFoldSum, {largest}, 0);

  auto& [powers, keep_total] = plan.sweeps[1];
  const LaneValue score = powers.add(Opcode::kLoad, {}, 0);
  const LaneValue power = exp_of_nonpositive(score - powers.add(Opcode::kPinned, {}, 0));
  powers.add(Opcode::kStore, {power}, 0);
  powers.add(Opcode::kFoldSum, {power}, 1);
  keep_total->add(Opcode::kStore, {keep_total->add(Opcode::kGiven, {})}, 2);
  return plan;
}

struct AttendPlan {
  /// The operands of the loops. A bias and a mask follow, if there are any.
  enum Operand : std::uint8_t { kResult, kQueries, kKeys, kValues };

  Attend op;
  Ints tensors;
  Int length = 0;
  std::optional<Int> bias;
  std::optional<Int> mask;
  LoopNest heads;
  /// From one query of a head to the next, and from one position to the next.
  Loop queries;
  Loop positions;
  Int positions_per_run = kLongestRun;
  AttendShape shape;

  static std::optional<AttendPlan> of(const Step& step, const Isa& /*isa*/) {
    // The code is unrolled along a head's channels.
    constexpr Int kMostChannels = 2048;
    const Operation& operation = step.ops[0];
    if (step.ops.size() != 1 || !operation.op.is<Attend>()) return std::nullopt;
    AttendPlan plan{.op = *operation.op.as<Attend>(),
                    .tensors = {step.result()},
                    .length = operation.inputs[3]};
    plan.tensors.append_range(std::span(operation.inputs).first(3));
    for (const Int tensor : std::span(operation.inputs).subspan(4)) {
      (step.tensors[tensor].type.dtype == DType::F32 ? plan.bias : plan.mask) =
          std::ssize(plan.tensors);
      plan.tensors.push_back(tensor);
    }
    for (Int i = 0; i < std::ssize(plan.tensors); ++i) {
      const Tensor& tensor = step.tensors[plan.tensors[i]];
      const Ints& strides = tensor.layout.strides;
      if (tensor.layout.is_blocked() || strides.back() > 1 ||
          (i <= kValues && tensor.shape().back() > kMostChannels))
        return std::nullopt;
      const bool is_cache = i == kKeys || i == kValues;
      plan.queries.strides[i] = is_cache ? 0 : strides.end()[-2];
      plan.positions.strides[i] = is_cache ? strides.end()[-2] : i > kValues ? strides.back() : 0;
    }
    Shape batch = step.output(operation).shape();
    plan.queries.extent = std::exchange(batch.end()[-2], 1);
    plan.positions.extent = step.input(operation, 1).shape().end()[-2];
    const Int width = std::exchange(batch.back(), 1);
    plan.heads = loop_nests(batch, walks_of(step, plan.tensors), LoopOrder::kAsGiven).front();
    plan.shape = {.keys = {step.input(operation, 1).shape().back(), plan.positions.strides[kKeys]},
                  .values = {width, plan.positions.strides[kValues]},
                  .query_pitch = plan.queries.strides[kQueries],
                  .sum_pitch = kFloatsOfPartial + width};
    plan.bundle_heads();
    plan.shape.score_pitch = plan.positions_per_run;
    return plan;
  }

  void bundle_heads() {
    if (heads.loops.empty()) return;
    const Loop& inner = heads.loops.back();
    const auto fill_rows = [&](Operand cache, const CacheRows& rows) {
      return inner.strides[cache] == rows.width && inner.extent * rows.width == rows.pitch;
    };
    const Int fitting =
        kMostBundleBytes / (std::max<Int>({shape.keys.pitch, shape.values.pitch, 1}) * kFloatBytes);
    if (!fill_rows(kKeys, shape.keys) || !fill_rows(kValues, shape.values) ||
        fitting < kShortestRun)
      return;
    shape.bundle = inner.extent;
    positions_per_run = std::min(fitting / kShortestRun * kShortestRun, kLongestRun);
  }

  Int most_parts() const { return heads.count() * ceil_div(positions.extent, positions_per_run); }

  Work work_at(Int length_of_cache, const Target& target) const {
    constexpr double kCyclesPerScore = 8;
    const Int rows = heads.count() * length_of_cache;
    const Int channels = shape.keys.width + shape.values.width;
    const double per_score =
        kCyclesPerScore +
        fma_cycles(static_cast<double>(ceil_div(channels, target.lanes())), target);
    return {.cycles = std::max(static_cast<double>(rows * queries.extent) * per_score,
                               weight_cycles(rows * channels * kFloatBytes)),
            .parts = heads.count() * ceil_div(length_of_cache, positions_per_run)};
  }

  static Terms terms(const Step& /*step*/) { return {}; }
  Work work(const Step& /*step*/, const Target& target) const {
    return work_at(positions.extent, target);
  }
  Routine routine(const Step& step, const Target& target) const;
};

class AttendRoutine {
 public:
  AttendRoutine(const AttendPlan& plan, const Step& step, const Target& target)
      : plan_(plan),
        operands_(step, plan.tensors),
        target_(target),
        softmax_(partial_softmax_plan(plan.shape, target.isa), target),
        heads_(plan.heads.count()),
        part_bytes_(
            round_up(plan.queries.extent * plan.shape.sum_pitch * kFloatBytes, kAlignment)) {
    target_.threads = std::min(target.threads, plan.most_parts());
    AttendShape shape = plan.shape;
    for (Int rest = plan.queries.extent; rest > 0; rest %= shape.queries) {
      shape.queries = std::min(rest, kMostAttendingQueries);
      loops_.push_back({scoring_code(shape, target), weighing_code(shape, target)});
    }
  }

  Int threads() const { return target_.threads; }
  /// Each thread's scores, and then what each part leaves.
  Int scratch_bytes() const { return threads() * kScoreBytes + plan_.most_parts() * part_bytes_; }

  void operator()(const Call& call) const {
    const Int length =
        std::clamp<Int>(*reinterpret_cast<const std::int32_t*>(call.tensors[plan_.length]), 0,
                        plan_.positions.extent);
    const Work work = plan_.work_at(length, target_);
    const Int team = std::min(threads(), work.most_threads());
    parallel_queue(call, team, work.parts, 1, [&](WorkQueue& queue, Int thread) {
      while (const std::optional<Int> part = queue.next(thread))
        attend(call, *part, length, call.scratch + thread * kScoreBytes);
    });
    const Int floats = work.parts * part_bytes_ / kFloatBytes;
    const Work joining{.cycles = static_cast<double>(floats), .parts = heads_};
    parallel_for(call, std::min(team, joining.most_threads()), heads_,
                 [&](Interval share, Int /*thread*/) {
                   for (Int head = share.begin; head < share.end; ++head) {
                     for (Int query = 0; query < plan_.queries.extent; ++query)
                       join(call, head, query, work.parts);
                   }
                 });
  }

 private:
  using enum AttendPlan::Operand;

  static constexpr Int kScoreBytes = kMostAttendingQueries * kLongestRun * kFloatBytes;

  struct Loops {
    Code score;
    Code weigh;
  };

  /// The heads of a run follow each other, as they do in a cache whose first axis is the position.
  Offsets start_of(Int part) const {
    return plan_.positions.advanced(plan_.heads.at(part % heads_),
                                    part / heads_ * plan_.positions_per_run);
  }

  /// A part's piece of the memory that has `count` positions of its whole bundle.
  const std::byte* prefetched_by(const Call& call, Int part, AttendPlan::Operand cache,
                                 Int count) const {
    const Int member = part % plan_.shape.bundle;
    const Int width = (cache == kKeys ? plan_.shape.keys : plan_.shape.values).width;
    return operands_.at(call, cache, start_of(part - member)[cache] + member * count * width);
  }

  float* partial_of(const Call& call, Int part, Int query) const {
    return reinterpret_cast<float*>(call.scratch + threads() * kScoreBytes + part * part_bytes_) +
           query * plan_.shape.sum_pitch;
  }

  void attend(const Call& call, Int part, Int length, std::byte* scores) const {
    const Int count =
        std::min(length - part / heads_ * plan_.positions_per_run, plan_.positions_per_run);
    const Offsets start = start_of(part);
    const std::byte* keys = operands_.at(call, kKeys, start[kKeys]);
    const std::byte* values = operands_.at(call, kValues, start[kValues]);
    const bool is_last = (part + plan_.shape.bundle) / heads_ * plan_.positions_per_run >= length;
    const std::byte* next_values = prefetched_by(call, part, kValues, count);
    const std::byte* next_keys =
        prefetched_by(call, is_last ? part : part + plan_.shape.bundle, kKeys, count);
    for (Int first = 0; first < plan_.queries.extent; first += kMostAttendingQueries) {
      const Int queries = std::min(plan_.queries.extent - first, kMostAttendingQueries);
      const Loops& loops = queries == kMostAttendingQueries ? loops_.front() : loops_.back();
      const Offsets at = plan_.queries.advanced(start, first);
      AttendArguments scoring{operands_.at(call, kQueries, at[kQueries]), scores, keys, next_values,
                              count};
      loops.score.entry(&scoring);
      for (Int query = 0; query < queries; ++query) {
        finish_scores(call, plan_.queries.advanced(at, query), count,
                      reinterpret_cast<float*>(scores) + query * plan_.positions_per_run);
      }
      float* const partial = partial_of(call, part, first);
      softmax_.run({scores, as_operand(partial), as_operand(partial + 1)}, queries);
      AttendArguments weighing{as_operand(partial + kFloatsOfPartial), scores, values, next_keys,
                               count};
      loops.weigh.entry(&weighing);
    }
  }

  void finish_scores(const Call& call, const Offsets& at, Int count, float* scores) const {
    const auto [scale, fill] = std::pair(plan_.op.scale, plan_.op.fill);
    // With a copy of the bias and a fixed count, the compiler uses vectors here.
    for (Int first = 0; first < count; first += kShortestRun) {
      std::array<float, kShortestRun> terms{};
      if (const std::optional<Int> bias = plan_.bias) {
        std::memcpy(terms.data(), operands_.at(call, *bias, at[*bias] + first),
                    std::min(count - first, kShortestRun) * kFloatBytes);
      }
      for (Int i = 0; i < kShortestRun; ++i)
        scores[first + i] = scores[first + i] * scale + terms[i];
    }
    if (const std::optional<Int> mask = plan_.mask) {
      const std::byte* keeps = operands_.at(call, *mask, at[*mask]);
      for (Int i = 0; i < count; ++i) scores[i] = keeps[i] != std::byte{0} ? scores[i] : fill;
    }
    std::fill(scores + count, scores + plan_.positions_per_run,
              -std::numeric_limits<float>::infinity());
  }

  void join(const Call& call, Int head, Int query, Int parts) const {
    const auto statistics = [&](Int part) {
      const float* partial = partial_of(call, part, query);
      return PartialSoftmax{.largest = partial[0], .total = partial[1]};
    };
    float largest = std::numeric_limits<float>::lowest();
    for (Int part = head; part < parts; part += heads_)
      largest = std::max(largest, statistics(part).largest);
    const Int offset = plan_.queries.advanced(plan_.heads.at(head), query)[kResult];
    const std::span result(reinterpret_cast<float*>(operands_.at(call, kResult, offset)),
                           plan_.shape.values.width);
    std::ranges::fill(result, 0);
    if (parts == 0) return;
    float total = 0;
    for (Int part = head; part < parts; part += heads_) {
      const float factor = std::exp(statistics(part).largest - largest);
      total += factor * statistics(part).total;
      const float* sums = partial_of(call, part, query) + kFloatsOfPartial;
      for (std::size_t i = 0; i < result.size(); ++i) result[i] += factor * sums[i];
    }
    for (float& sum : result) sum /= total;
  }

  AttendPlan plan_;
  Operands operands_;
  Target target_;
  MapRows softmax_;
  /// For a full set of queries, if there is one, and for those that are left over.
  Vector<Loops> loops_;
  Int heads_;
  Int part_bytes_;
};

Routine AttendPlan::routine(const Step& step, const Target& target) const {
  const AttendRoutine run(*this, step, target);
  return {.run = run, .threads = run.threads(), .scratch_bytes = run.scratch_bytes()};
}

}  // namespace

const Kernel kAttend = planned_kernel<AttendPlan>("jit.attend");

}  // namespace tfc::jit
