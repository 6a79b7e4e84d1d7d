// Reduces rows of adjacent elements to one row: global pooling and bias gradients. Threads share
// the rows as far as those are many, as in the step before, and beyond that the columns. The totals
// of the shares of the rows are then reduced in the same way.

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/generate/reduce_columns.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/formulas.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

/// Strips of columns that share their code. Operand 0 is the operand and 1 the result.
struct ReducedStrips {
  LoopNest starts;
  Loop rows;
  Int columns = 0;
};

struct ReducePlan {
  Ints tensors;
  /// ReducedStrips of each width.
  Vector<ReducedStrips> kinds;

  static std::optional<ReducePlan> of(const Step& step, const Isa& isa) {
    const Operation& anchor = step.ops[0];
    const auto* op = anchor.op.as<Reduce>();
    if (op == nullptr || step.ops.size() != 1 || step.output(anchor).type.dtype != DType::F32)
      return std::nullopt;
    ReducePlan plan{.tensors = {anchor.inputs[0], anchor.outputs[0]}};
    const Tensor& operand = step.input(anchor, 0);
    const Int rows = operand.type.count() / step.output(anchor).type.count();
    for (LoopNest& nest : loop_nests(operand.shape(), walks_of(step, plan.tensors))) {
      const Loop columns = nest.take_inner();
      const auto summed =
          std::ranges::find(nest.loops, 0, [](const Loop& loop) { return loop.strides[1]; });
      if (columns.strides != Offsets{1, 1} || summed == nest.loops.end() ||
          summed->extent != rows || rows > kMostRowsReduced)
        return std::nullopt;
      const Loop along_rows = *summed;
      nest.loops.erase(summed);
      nest.loops.push_back(columns);
      for (Sheet& sheet : sheets_of({nest}, kVectorsPerStrip * isa.lanes())) {
        sheet.outer.loops.push_back(sheet.rows);
        plan.kinds.push_back(
            {.starts = sheet.outer, .rows = along_rows, .columns = sheet.columns.extent});
      }
    }
    return plan;
  }

  static Terms terms(const Step& /*step*/) { return {}; }

  static Work work(const Step& step, const Target& target) {
    // One thread would have to fetch the rows that the others have just made.
    const Int foreign_bytes = target.threads > 1 ? step.input(step.ops[0], 0).type.bytes() / 2 : 0;
    return {.cycles = step.flops() / static_cast<double>(target.lanes()) +
                      activation_cycles(step, target) + far_cycles(foreign_bytes)};
  }

  /// Calls `body(kind, offsets)` for one thread's share of the strips.
  template <class Body>
  void for_each_strip(Int thread, Int threads, const Body& body) const {
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
      const Interval share = share_of(kinds[kind].starts.count(), threads, thread);
      for (Int strip = share.begin; strip < share.end; ++strip)
        body(kind, kinds[kind].starts.at(strip));
    }
  }

  /// The code for each kind of strip. A pitch of 0 stands for that of the operand's rows.
  Vector<ReduceColumns> code_for(ColumnReduction reduction, const Target& target) const {
    Vector<ReduceColumns> code;
    const Int pitch = reduction.pitch;
    for (const ReducedStrips& strips : kinds) {
      reduction.columns = strips.columns;
      reduction.pitch = pitch != 0 ? pitch : strips.rows.strides[0];
      code.emplace_back(reduction, target);
    }
    return code;
  }

  /// Into how many shares the rows are cut. Sums in order are cut alike for any number of threads.
  Int row_shares_for(const Target& target) const {
    constexpr Int kFewRowsForAThread = 16;
    constexpr Int kRowsOfAShareInOrder = 24;
    constexpr Int kMostSharesInOrder = 64;
    const Int rows = kinds[0].rows.extent;
    if (target.sums_in_order)
      return std::clamp<Int>(rows / kRowsOfAShareInOrder, 1, kMostSharesInOrder);
    return rows >= kFewRowsForAThread * target.threads
               ? target.threads
               : std::max<Int>(target.threads / kinds[0].starts.count(), 1);
  }

  Routine routine(const Step& step, const Target& target) const {
    const Reduction reduction = step.ops[0].op.as<Reduce>()->reduction;
    const Opcode fold = fold_for(reduction);
    const Int rows = kinds[0].rows.extent;
    // Only the whole sum is divided, so that the mean of a flat image is exact.
    const float divisor = reduction == Reduction::Mean ? static_cast<float>(rows) : 1;
    const Int strips = kinds[0].starts.count();
    const Int row_shares = row_shares_for(target);
    const Int row_threads = std::min(row_shares, target.threads);
    const Int threads = row_threads * std::min(target.threads / row_threads, strips);
    const DType dtype = step.tensors[tensors[0]].type.dtype;
    const Tensor& result = step.tensors[tensors[1]];
    const Int floats = round_up(span_of(result.shape(), result.layout), kAlignment);
    const Vector<ReduceColumns> code = code_for(
        {.most_rows = rows, .dtype = dtype, .fold = fold, .divisor = row_shares == 1 ? divisor : 1},
        target);
    Vector<ReduceColumns> combine;
    if (row_shares > 1) {
      combine = code_for(
          {.most_rows = row_shares, .pitch = floats, .fold = fold, .divisor = divisor}, target);
    }
    const Int combiners = std::min(
        threads, Work{far_cycles(row_shares * floats * kFloatBytes), strips}.most_threads());
    auto run = [=, plan = *this](const Call& call) {
      float* sums = call.floats(plan.tensors[1]);
      float* totals = row_shares == 1 ? sums : reinterpret_cast<float*>(call.scratch);
      parallel(call, threads, [&](Int thread) {
        const Interval own = share_of(row_shares, row_threads, thread % row_threads);
        for (Int row_share = own.begin; row_share < own.end; ++row_share) {
          const Interval share = share_of(rows, row_shares, row_share);
          const auto reduce_strip = [&](std::size_t kind, const Offsets& at) {
            const Int first = at[0] + share.begin * plan.kinds[kind].rows.strides[0];
            code[kind].run(call.tensors[plan.tensors[0]] + first * size_of(dtype), share.size(),
                           totals + row_share * floats + at[1]);
          };
          plan.for_each_strip(thread / row_threads, threads / row_threads, reduce_strip);
        }
      });
      if (row_shares == 1) return;
      parallel(call, combiners, [&](Int thread) {
        plan.for_each_strip(thread, combiners, [&](std::size_t kind, const Offsets& at) {
          combine[kind].run(call.scratch + at[1] * kFloatBytes, row_shares, sums + at[1]);
        });
      });
    };
    return {.run = std::move(run),
            .threads = threads,
            .scratch_bytes = row_shares > 1 ? row_shares * floats * kFloatBytes : 0};
  }
};

}  // namespace

const Kernel kReduce = planned_kernel<ReducePlan>("jit.reduce");

}  // namespace tfc::jit
