// Reduces each run of adjacent elements to one value, or to the position of its greatest, with
// elementwise ops before it.

#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/dtypes.hpp"
#include "kernels/jit/plan/formulas.hpp"
#include "kernels/jit/plan/lane_arithmetic.hpp"
#include "kernels/jit/plan/program_builder.hpp"

namespace tfc::jit {
namespace {

/// A float holds any position, and a sum in blocks does not drift.
constexpr Int kLongestReducedRow = Int{1} << 24;
// The statistics.
constexpr Int kTotal = 0;
constexpr Int kPosition = 1;

/// Whether folding the dtype as float32 gives what the portable kernel does.
bool folds_as_float(DType dtype, Opcode fold) {
  return is_float(dtype) ||
         (size_of(dtype) < 4 && (fold == Opcode::kFoldGreatest || fold == Opcode::kFoldLeast));
}

/// The result is operand 0. To find a position, the last operand is a table of them.
struct ReduceRowsPlan {
  Ints tensors;
  Sheet sheet;
  MapPlan map;

  bool finds_position() const { return map.sweeps.size() == 2; }

  static std::optional<ReduceRowsPlan> of(const Step& step, const Isa& isa) {
    const Stages stages(step);
    if (stages.stages.size() != 1 || !stages.stages[0].epilogue.empty()) return std::nullopt;
    const Operation& anchor = *stages.stages[0].anchor;
    const auto* reduce = anchor.op.as<Reduce>();
    const auto* sort = anchor.op.as<Sort>();
    if (reduce == nullptr && (sort == nullptr || !sort->count.is(1))) return std::nullopt;
    const Opcode fold = fold_for(reduce != nullptr ? reduce->reduction : Reduction::Max);
    if (!folds_as_float(step.input(anchor, 0).type.dtype, fold)) return std::nullopt;

    const Shape& shape = step.input(anchor, 0).shape();
    ReduceRowsPlan plan{.tensors = {step.result()}};
    plan.map.columns = product(shape) / step.output(anchor).type.count();
    plan.map.sweeps.assign(sort != nullptr ? 2 : 1,
                           {.program = Program(isa), .finish = Program(isa)});
    const std::optional<LaneValue> x = plan.operand_in(0, step, stages);
    if (!x || plan.map.columns > kLongestReducedRow || !plan.make_loops(step, shape, isa))
      return std::nullopt;
    plan.map.sweeps[0].program.add(fold, {*x}, kTotal);
    if (sort != nullptr) {
      plan.add_search(plan.operand_in(1, step, stages).value(), isa);
    } else {
      plan.add_store(reduce->reduction, step.output(anchor).type.dtype);
    }
    return plan.map.fits(isa) ? std::optional(plan) : std::nullopt;
  }

  /// The anchor's operand as float32, in the program of a sweep.
  std::optional<LaneValue> operand_in(Int sweep, const Step& step, const Stages& stages) {
    ProgramBuilder builder(step, map.sweeps[sweep].program, tensors);
    if (!builder.add(stages.prologue)) return std::nullopt;
    const Int operand = stages.stages[0].anchor->inputs[0];
    return converted(builder.value(operand), step.tensors[operand].type.dtype, DType::F32);
  }

  /// False unless the reduced dimensions are one run in every operand.
  bool make_loops(const Step& step, const Shape& shape, const Isa& isa) {
    const Vector<Walk> walks = walks_of(step, tensors);
    if (std::ranges::any_of(walks, &Layout::is_blocked, &Walk::layout)) return false;
    const Shape& kept = step.tensors[tensors[0]].shape();
    Shape reduced = shape;
    std::ranges::transform(shape, kept, reduced.begin(), std::divides());
    // Loops are ordered by their first operand. The result's strides are all zero here, so an input
    // stands in for it.
    Vector<Walk> by_input = walks;
    by_input[0] = walks[1];
    LoopNest row = loop_nests(reduced, by_input).front();
    sheet.columns = row.take_inner();
    sheet.columns.strides[0] = 0;
    sheet.outer = loop_nests(kept, walks).front();
    sheet.rows = sheet.outer.take_inner();
    const auto accesses = accesses_of(sheet.rows, sheet.columns, step, tensors, isa);
    if (!accesses || !row.loops.empty() || map.columns == 1) return false;
    map.accesses = *accesses;
    return true;
  }

  void add_store(Reduction reduction, DType dtype) {
    Program& finish = *map.sweeps[0].finish;
    LaneValue total = finish.add(Opcode::kGiven, {});
    if (reduction == Reduction::Mean) total = total / static_cast<float>(map.columns);
    finish.add(Opcode::kStore, {before_storing(converted(total, DType::F32, dtype), dtype)}, 0);
  }

  /// The first of the greatest values, where NaN counts as greatest, has the greatest -position.
  void add_search(LaneValue x, const Isa& isa) {
    map.sweeps[0].finish.reset();
    Program& search = map.sweeps[1].program;
    const LaneValue is_greatest =
        with_nan_of(x, compare(kEqual, x, search.add(Opcode::kPinned, {}, kTotal)));
    const LaneValue position = search.add(Opcode::kLoad, {}, std::ssize(tensors));
    search.add(Opcode::kFoldMax, {select(is_greatest, position, -kInfinity)}, kPosition);
    map.accesses.push_back({.vector = isa.lanes()});
    Program& finish = *map.sweeps[1].finish;
    const LaneValue first = negative(finish.add(Opcode::kGiven, {}));
    finish.add(Opcode::kStore, {converted(first, DType::F32, DType::I32)}, 0);
  }

  static Terms terms(const Step& /*step*/) { return {}; }

  Work work(const Step& step, const Target& target) const {
    return {.cycles = static_cast<double>(sheet.row_count()) * map.cycles_per_row(target) +
                      activation_cycles(step, target),
            .parts = sheet.row_count()};
  }

  Routine routine(const Step& step, const Target& target) const {
    Vector<float> positions(finds_position() ? map.columns : 0);
    for (std::size_t i = 0; i < positions.size(); ++i) positions[i] = -static_cast<float>(i);
    auto run = [threads = target.threads, code = MapRows(map, target), sheet = sheet,
                operands = Operands(step, tensors), positions](const Call& call) {
      parallel_for(call, threads, sheet.row_count(), [&](Interval share, Int /*thread*/) {
        sheet.for_each_run(share, [&](const Offsets& at, Int rows) {
          Pointers pointers = operands.at(call, at);
          pointers[operands.count()] = as_operand(const_cast<float*>(positions.data()));
          code.run(pointers, rows);
        });
      });
    };
    return {.run = std::move(run), .threads = target.threads};
  }
};

}  // namespace

const Kernel kReduceRows = planned_kernel<ReduceRowsPlan>("jit.reduce_rows");

}  // namespace tfc::jit
