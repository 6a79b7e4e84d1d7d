// Elementwise ops on rows that are gathered from tables. Each row is read where it lies.

#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/program_builder.hpp"
#include "kernels/portable/indices.hpp"

namespace tfc::jit {
namespace {

/// A call for each row would cost more than copying narrower ones.
constexpr Int kLeastWidth = 16;

bool gathers_rows(const Step& step, const Operation& operation) {
  const auto* op = operation.op.as<Gather>();
  if (op == nullptr || op->axis != 0 || op->batch_dims != 0) return false;
  const Tensor& table = step.input(operation, 0);
  const Tensor& rows = step.output(operation);
  return table.type.rank() == 2 && table.layout.strides[1] == 1 && !table.layout.is_blocked() &&
         table.shape()[1] >= kLeastWidth && table.role != Role::kInternal &&
         step.input(operation, 1).role != Role::kInternal && rows.role == Role::kInternal &&
         rows.shape() == step.tensors[step.result()].shape();
}

struct LookupPlan {
  Vector<Operation> gathers;
  /// The result, what each gather gives, and then the other operands.
  Ints tensors;
  Sheet sheet;
  MapPlan map;

  static std::optional<LookupPlan> of(const Step& original, const Isa& isa) {
    LookupPlan plan{.tensors = {original.result()}};
    // To the program, the gathered rows are inputs.
    Step step{.tensors = original.tensors};
    for (const Operation& operation : original.ops) {
      if (operation.op.is<Elementwise>()) {
        step.ops.push_back(operation);
        continue;
      }
      if (!gathers_rows(original, operation)) return std::nullopt;
      plan.gathers.push_back(operation);
      plan.tensors.push_back(operation.outputs[0]);
      step.tensors[operation.outputs[0]].role = Role::kInput;
    }
    if (plan.gathers.empty()) return std::nullopt;
    plan.map.sweeps = {{.program = Program(isa)}};
    ProgramBuilder builder(step, plan.map.sweeps[0].program, plan.tensors);
    if (!builder.add(step.ops)) return std::nullopt;
    builder.store(step.result(), builder.value(step.result()));
    return plan.make_loops(step, isa) && plan.map.fits(isa) ? std::optional(plan) : std::nullopt;
  }

  /// The rows come in the order of their indices.
  bool make_loops(const Step& step, const Isa& isa) {
    const Vector<Walk> walks = walks_of(step, tensors);
    if (std::ranges::any_of(walks, &Layout::is_blocked, &Walk::layout)) return false;
    Shape shape = step.tensors[tensors[0]].shape();
    map.columns = sheet.columns.extent = std::exchange(shape.back(), 1);
    for (std::size_t i = 0; i < walks.size(); ++i)
      sheet.columns.strides[i] = walks[i].layout.strides.back();
    sheet.outer = loop_nests(shape, walks, LoopOrder::kAsGiven).front();
    sheet.rows = sheet.outer.take_inner();
    const auto accesses = accesses_of(sheet.rows, sheet.columns, step, tensors, isa);
    if (accesses) map.accesses = *accesses;
    return accesses.has_value();
  }

  static Terms terms(const Step& /*step*/) { return {}; }

  Work work(const Step& step, const Target& target) const {
    constexpr double kCyclesPerCall = 40;
    const Int bytes = step.tensors[tensors[0]].type.bytes();
    return {.cycles = static_cast<double>(sheet.row_count()) *
                          (kCyclesPerCall + map.cycles_per_row(target)) +
                      2 * activation_cycles(bytes, target),
            .parts = sheet.row_count()};
  }

  Routine routine(const Step& step, const Target& target) const;
};

class LookupRoutine {
 public:
  LookupRoutine(const LookupPlan& plan, const Step& step, const Target& target)
      : sheet_(plan.sheet), code_(plan.map, target), threads_(target.threads) {
    Ints tensors = plan.tensors;
    for (const Operation& gather : plan.gathers) {
      const Tensor& table = step.input(gather, 0);
      const portable::Indices indices(step.input(gather, 1), table.shape()[0], threads_, false,
                                      table.layout.strides[0] * size_of(table.type.dtype));
      lookups_.push_back({indices, gather.inputs[1], scratch_bytes_});
      scratch_bytes_ += indices.scratch_bytes();
      // The operand stays at the start of its table, and each index shifts it.
      const std::size_t operand = lookups_.size();
      tensors[operand] = gather.inputs[0];
      sheet_.rows.strides[operand] = 0;
      for (Loop& loop : sheet_.outer.loops) loop.strides[operand] = 0;
    }
    operands_.emplace(step, tensors);
  }

  Int scratch_bytes() const { return scratch_bytes_; }

  void operator()(const Call& call) const {
    std::array<const Int*, kMaxOperands> shifts{};
    for (std::size_t i = 0; i < lookups_.size(); ++i) {
      const auto& [indices, tensor, scratch_offset] = lookups_[i];
      const Call own = call.with(call.tensors, call.scratch + scratch_offset);
      if (!indices.read(own, call.tensors[tensor])) return;
      shifts[i] = portable::Indices::values(own);
    }
    parallel_for(call, threads_, sheet_.row_count(), [&](Interval share, Int /*thread*/) {
      Int row = share.begin;
      sheet_.for_each_run(share, [&](const Offsets& at, Int rows) {
        for (Int step = 0; step < rows; ++step, ++row) {
          Pointers pointers = operands_->at(call, sheet_.rows.advanced(at, step));
          for (std::size_t i = 0; i < lookups_.size(); ++i) pointers[i + 1] += shifts[i][row];
          code_.run(pointers, 1);
        }
      });
    });
  }

 private:
  struct Lookup {
    portable::Indices indices;
    Int tensor;
    Int scratch_offset;
  };

  Sheet sheet_;
  MapRows code_;
  Int threads_;
  Vector<Lookup> lookups_;
  std::optional<Operands> operands_;
  Int scratch_bytes_ = 0;
};

Routine LookupPlan::routine(const Step& step, const Target& target) const {
  const LookupRoutine run(*this, step, target);
  return {.run = run, .threads = target.threads, .scratch_bytes = run.scratch_bytes()};
}

}  // namespace

const Kernel kLookup = planned_kernel<LookupPlan>("jit.lookup");

}  // namespace tfc::jit
