// Softmax and Normalize: three sweeps of each row, which waits in the result's memory between them.

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/elementary.hpp"
#include "kernels/jit/plan/formulas.hpp"
#include "kernels/jit/plan/program_builder.hpp"

namespace tfc::jit {
namespace {

// The two statistics of a row: its maximum or mean, and the factor (or, for a log softmax, the
// logarithm) that finishes its results.
constexpr Int kCentre = 0;
constexpr Int kFactor = 1;
/// Longer rows are summed in double, by the portable kernel.
constexpr Int kLongestRow = Int{1} << 18;

template <class Formula>
Program finishing(Int statistic, const Formula& formula) {
  Program program{Isa{}};
  program.add(Opcode::kFoldSum, {formula(program.add(Opcode::kGiven, {}))}, statistic);
  return program;
}

struct NormalizationPlan {
  Ints tensors;
  Sheet sheet;
  MapPlan map;

  static std::optional<NormalizationPlan> of(const Step& step, const Isa& isa) {
    const Stages stages(step);
    if (stages.stages.size() != 1) return std::nullopt;
    const Op& op = stages.stages[0].anchor->op;
    if (!op.is<Softmax>() && (!op.is<Normalize>() || op.as<Normalize>()->groups > 0))
      return std::nullopt;
    if (!is_float32(step, *stages.stages[0].anchor) ||
        step.tensors[step.result()].type.dtype != DType::F32)
      return std::nullopt;
    Shape shape = step.tensors[step.result()].shape();
    if (shape != step.output(*stages.stages[0].anchor).shape() || shape.back() > kLongestRow)
      return std::nullopt;

    NormalizationPlan plan{
        .tensors = {step.result()},
        .map = MapPlan{.columns = shape.back(),
                       .sweeps = Vector<Sweep>(3, Sweep{.program = Program(isa)})}};
    if (!plan.build_sweeps(step, stages) || !plan.map.fits(isa)) return std::nullopt;
    shape.back() = 1;
    plan.sheet.outer = loop_nests(shape, walks_of(step, plan.tensors)).front();
    plan.sheet.rows = plan.sheet.outer.take_inner();
    for (std::size_t i = 0; i < plan.tensors.size(); ++i) {
      std::optional<Access> access =
          access_along(step.tensors[plan.tensors[i]], std::ssize(shape) - 1, isa);
      if (!access) return std::nullopt;
      access->strides[2] = plan.sheet.rows.strides[i];
      plan.map.accesses.push_back(*access);
    }
    return plan;
  }

  bool build_sweeps(const Step& step, const Stages& stages) {
    const Operation& anchor = *stages.stages[0].anchor;
    const auto* normalize = anchor.op.as<Normalize>();
    const bool is_log = normalize == nullptr && anchor.op.as<Softmax>()->log;
    const auto length = static_cast<float>(map.columns);
    const Int result = step.result();

    if (normalize != nullptr && normalize->skips_mean) return build_rms_sweeps(step, stages);

    Program& first = map.sweeps[0].program;
    ProgramBuilder before(step, first, tensors);
    if (!before.add(stages.prologue)) return false;
    const bool is_computed = step.input(anchor, 0).role == Role::kInternal;
    const LaneValue x = before.value(anchor.inputs[0]);
    if (is_computed) before.store(result, x);
    first.add(normalize != nullptr ? Opcode::kFoldSum : Opcode::kFoldMax, {x}, kCentre);

    Program& second = map.sweeps[1].program;
    ProgramBuilder between(step, second, tensors);
    const LaneValue centred = between.value(is_computed ? result : anchor.inputs[0]) -
                              second.add(Opcode::kPinned, {}, kCentre);
    const LaneValue summed = normalize != nullptr ? centred * centred : exp_of_nonpositive(centred);
    between.store(result, normalize != nullptr || is_log ? centred : summed);
    second.add(Opcode::kFoldSum, {summed}, kFactor);
    if (normalize != nullptr)
      map.sweeps[0].finish = finishing(kCentre, [&](LaneValue sum) { return sum / length; });
    map.sweeps[1].finish = finishing(kFactor, [&](LaneValue sum) {
      if (is_log) return log(sum);
      return 1 / (normalize != nullptr ? compute(Opcode::kSqrt, {sum / length + normalize->epsilon})
                                       : sum);
    });

    Program& third = map.sweeps[2].program;
    ProgramBuilder after(step, third, tensors);
    const LaneValue kept = after.value(result);
    const LaneValue factor = third.add(Opcode::kPinned, {}, kFactor);
    after.define(anchor.outputs[0], is_log ? kept - factor : kept * factor);
    if (!after.add(stages.stages[0].epilogue)) return false;
    after.store(result, after.value(result));
    return true;
  }

  /// With no mean, two sweeps will do.
  bool build_rms_sweeps(const Step& step, const Stages& stages) {
    const Operation& anchor = *stages.stages[0].anchor;
    const Int result = step.result();
    map.sweeps.pop_back();

    Program& first = map.sweeps[0].program;
    ProgramBuilder before(step, first, tensors);
    if (!before.add(stages.prologue)) return false;
    const bool is_computed = step.input(anchor, 0).role == Role::kInternal;
    const LaneValue x = before.value(anchor.inputs[0]);
    if (is_computed) before.store(result, x);
    first.add(Opcode::kFoldSum, {x * x}, kFactor);
    map.sweeps[0].finish = finishing(kFactor, [&](LaneValue sum) {
      const LaneValue mean = sum / static_cast<float>(map.columns);
      return 1 / compute(Opcode::kSqrt, {mean + anchor.op.as<Normalize>()->epsilon});
    });

    Program& second = map.sweeps[1].program;
    ProgramBuilder after(step, second, tensors);
    const LaneValue kept = after.value(is_computed ? result : anchor.inputs[0]);
    after.define(anchor.outputs[0], kept * second.add(Opcode::kPinned, {}, kFactor));
    if (!after.add(stages.stages[0].epilogue)) return false;
    after.store(result, after.value(result));
    return true;
  }

  Work work(const Step& step, const Target& target) const {
    return {.cycles = static_cast<double>(sheet.row_count()) * map.cycles_per_row(target) +
                      activation_cycles(step, target),
            .parts = sheet.row_count()};
  }

  static Terms terms(const Step& step) {
    const std::size_t through_anchor = Stages(step).prologue.size() + 1;
    return {.in_place = step.inputs_only_of(std::span(step.ops).first(through_anchor))};
  }

  Routine routine(const Step& step, const Target& target) const {
    const Int threads = target.threads;
    auto run = [threads, code = MapRows(map, target), sheet = sheet,
                operands = Operands(step, tensors)](const Call& call) {
      parallel_for(call, threads, sheet.row_count(), [&](Interval share, Int /*thread*/) {
        sheet.for_each_run(
            share, [&](const Offsets& at, Int rows) { code.run(operands.at(call, at), rows); });
      });
    };
    return {.run = std::move(run), .threads = threads};
  }
};

}  // namespace

const Kernel kNormalization = planned_kernel<NormalizationPlan>("jit.normalization");

}  // namespace tfc::jit
