// Attention of a few queries to a cache, which is bound by reading that. A part is one bundle of
// heads and one run of positions. It has a softmax of its own, and a last pass joins the parts of
// each query. The runs have one length, so the result does not depend on the threads.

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
/// The heads of a bundle take turns on this many positions, while the next so many are prefetched.
constexpr Int kPositionsPerTurn = 16;

/// What a part leaves for one query of one head. The weighted sum of its values follows.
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
    constexpr Int kMostRowBytes = 4096;
    constexpr Int kAmpleRunBytes = Int{48} << 10;
    if (heads.loops.empty()) return;
    const Loop& inner = heads.loops.back();
    const auto fills_rows = [&](Operand cache, const CacheRows& rows) {
      return inner.strides[cache] == rows.width && inner.extent * rows.width == rows.pitch &&
             rows.pitch > 0 && rows.pitch * kFloatBytes <= kMostRowBytes;
    };
    if (!fills_rows(kKeys, shape.keys) || !fills_rows(kValues, shape.values)) return;
    shape.bundle = inner.extent;
    positions_per_run =
        std::min(round_up(ceil_div(kAmpleRunBytes, shape.keys.pitch * kFloatBytes), kShortestRun),
                 kLongestRun);
  }

  Int bundles() const { return heads.count() / shape.bundle; }
  Int runs_in(Int length_of_cache) const { return ceil_div(length_of_cache, positions_per_run); }

  Work work_at(Int length_of_cache, const Target& target) const {
    constexpr double kCyclesPerScore = 8;
    const Int rows = heads.count() * length_of_cache;
    const Int channels = shape.keys.width + shape.values.width;
    const double per_score =
        kCyclesPerScore +
        fma_cycles(static_cast<double>(ceil_div(channels, target.lanes())), target);
    return {.cycles = std::max(static_cast<double>(rows * queries.extent) * per_score,
                               weight_cycles(rows * channels * kFloatBytes)),
            .parts = bundles() * runs_in(length_of_cache)};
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
        bundles_(plan.bundles()),
        member_(plan.shape.bundle > 1 ? plan.heads.loops.back() : Loop()),
        score_floats_(kMostAttendingQueries * plan.positions_per_run),
        partial_bytes_(
            round_up(plan.queries.extent * plan.shape.sum_pitch * kFloatBytes, kAlignment)) {
    target_.threads = std::min(target.threads, bundles_ * plan.runs_in(plan.positions.extent));
    AttendShape shape = plan.shape;
    for (Int rest = plan.queries.extent; rest > 0; rest %= shape.queries) {
      shape.queries = std::min(rest, kMostAttendingQueries);
      loops_.push_back({scoring_code(shape, target), weighing_code(shape, target)});
    }
  }

  Int threads() const { return target_.threads; }
  /// Each thread's scores, and then what each run leaves for each head.
  Int scratch_bytes() const {
    return threads() * score_bytes() +
           plan_.runs_in(plan_.positions.extent) * heads_ * partial_bytes_;
  }

  void operator()(const Call& call) const {
    const Int length =
        std::clamp<Int>(*reinterpret_cast<const std::int32_t*>(call.tensors[plan_.length]), 0,
                        plan_.positions.extent);
    const Work work = plan_.work_at(length, target_);
    const Int team = std::min(threads(), work.most_threads());
    parallel_queue(call, team, work.parts, 1, [&](WorkQueue& queue, Int thread) {
      auto* const scores = reinterpret_cast<float*>(call.scratch + thread * score_bytes());
      while (const std::optional<Int> number = queue.next(thread)) {
        const Part part = part_of(call, *number, length);
        for (Int first = 0; first < plan_.queries.extent; first += kMostAttendingQueries)
          attend(call, part, first, scores);
      }
    });
    const Int partials = plan_.runs_in(length) * heads_;
    const Int floats = partials * partial_bytes_ / kFloatBytes;
    const Work joining{.cycles = static_cast<double>(floats), .parts = heads_};
    parallel_for(call, std::min(team, joining.most_threads()), heads_,
                 [&](Interval share, Int /*thread*/) {
                   for (Int head = share.begin; head < share.end; ++head) {
                     for (Int query = 0; query < plan_.queries.extent; ++query)
                       join(call, head, query, partials);
                   }
                 });
  }

 private:
  using enum AttendPlan::Operand;

  struct Loops {
    Code score;
    Code weigh;
  };

  struct Part {
    /// Of its first head at its first position.
    Offsets start;
    Int positions;
    Int first_partial;
    /// Where the part after it begins to read.
    const std::byte* next_keys;
  };

  Int score_bytes() const { return plan_.shape.bundle * score_floats_ * kFloatBytes; }

  Part part_of(const Call& call, Int number, Int length) const {
    const auto position_of = [&](Int part) { return part / bundles_ * plan_.positions_per_run; };
    const auto start_of = [&](Int part) {
      return plan_.positions.advanced(plan_.heads.at(part % bundles_ * plan_.shape.bundle),
                                      position_of(part));
    };
    const Int next = position_of(number + 1) < length ? number + 1 : number;
    return {.start = start_of(number),
            .positions = std::min(length - position_of(number), plan_.positions_per_run),
            .first_partial = number * plan_.shape.bundle,
            .next_keys = operands_.at(call, kKeys, start_of(next)[kKeys])};
  }

  float* partial_of(const Call& call, Int number, Int query) const {
    return reinterpret_cast<float*>(call.scratch + threads() * score_bytes() +
                                    number * partial_bytes_) +
           query * plan_.shape.sum_pitch;
  }

  /// For as many queries from `first` on as one loop serves.
  void attend(const Call& call, const Part& part, Int first, float* scores) const {
    const AttendShape& shape = plan_.shape;
    const Int queries = std::min(plan_.queries.extent - first, kMostAttendingQueries);
    const Loops& loops = queries == kMostAttendingQueries ? loops_.front() : loops_.back();
    const Offsets start = plan_.queries.advanced(part.start, first);
    const std::byte* keys = operands_.at(call, kKeys, start[kKeys]);
    const std::byte* values = operands_.at(call, kValues, start[kValues]);
    const auto partial = [&](Int member) {
      return partial_of(call, part.first_partial + member, first);
    };

    const auto read = [&](const Code& loop, const std::byte* cache, const CacheRows& rows,
                          const std::byte* afterwards, const auto& own_of) {
      for (Int position = 0; position < part.positions; position += kPositionsPerTurn) {
        const Int count = std::min(part.positions - position, kPositionsPerTurn);
        const std::byte* here = cache + position * rows.pitch * kFloatBytes;
        const std::byte* next = position + count < part.positions
                                    ? here + count * rows.pitch * kFloatBytes
                                    : afterwards;
        for (Int member = 0; member < shape.bundle; ++member) {
          const Int offset = member * rows.width * kFloatBytes;
          AttendArguments arguments{own_of(member),
                                    as_operand(scores + member * score_floats_ + position),
                                    here + offset, next + count * offset, count};
          loop.entry(&arguments);
        }
      }
    };

    read(loops.score, keys, shape.keys, values, [&](Int member) {
      return operands_.at(call, kQueries, start[kQueries] + member * member_.strides[kQueries]);
    });
    for (Int member = 0; member < shape.bundle; ++member) {
      float* const own = scores + member * score_floats_;
      const Offsets at = member_.advanced(start, member);
      for (Int query = 0; query < queries; ++query)
        finish_scores(call, plan_.queries.advanced(at, query), part.positions,
                      own + query * shape.score_pitch);
      std::fill_n(partial(member), queries * shape.sum_pitch, 0.0F);
      softmax_.run({as_operand(own), as_operand(partial(member)), as_operand(partial(member) + 1)},
                   queries);
    }
    read(loops.weigh, values, shape.values, part.next_keys,
         [&](Int member) { return as_operand(partial(member) + kFloatsOfPartial); });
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

  void join(const Call& call, Int head, Int query, Int partials) const {
    const auto statistics = [&](Int number) {
      const float* partial = partial_of(call, number, query);
      return PartialSoftmax{.largest = partial[0], .total = partial[1]};
    };
    float largest = std::numeric_limits<float>::lowest();
    for (Int number = head; number < partials; number += heads_)
      largest = std::max(largest, statistics(number).largest);
    const Int offset = plan_.queries.advanced(plan_.heads.at(head), query)[kResult];
    const std::span result(reinterpret_cast<float*>(operands_.at(call, kResult, offset)),
                           plan_.shape.values.width);
    std::ranges::fill(result, 0);
    if (partials == 0) return;
    float total = 0;
    for (Int number = head; number < partials; number += heads_) {
      const float factor = std::exp(statistics(number).largest - largest);
      total += factor * statistics(number).total;
      const float* sums = partial_of(call, number, query) + kFloatsOfPartial;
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
  Int bundles_;
  /// From one head of a bundle to the next.
  Loop member_;
  /// Of one head.
  Int score_floats_;
  Int partial_bytes_;
};

Routine AttendPlan::routine(const Step& step, const Target& target) const {
  const AttendRoutine run(*this, step, target);
  return {.run = run, .threads = run.threads(), .scratch_bytes = run.scratch_bytes()};
}

}  // namespace

const Kernel kAttend = planned_kernel<AttendPlan>("jit.attend");

}  // namespace tfc::jit
