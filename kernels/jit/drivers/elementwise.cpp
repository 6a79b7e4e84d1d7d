// A chain of elementwise ops, as one sweep over each row of adjacent elements.

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/program_builder.hpp"

namespace tfc::jit {
namespace {

constexpr Int kMaxColumns = 2048;

struct ElementwisePlan {
  Ints tensors;
  Map<Int, Layout> packing;
  Vector<Sheet> sheets;
  Vector<MapPlan> maps;

  static std::optional<ElementwisePlan> of(const Step& step, const Isa& isa) {
    if (!Stages(step).stages.empty()) return std::nullopt;
    ElementwisePlan plan{.tensors = {step.result()}};
    Sweep sweep{.program = Program(isa)};
    ProgramBuilder builder(step, sweep.program, plan.tensors);
    if (!builder.add(step.ops)) return std::nullopt;
    builder.store(step.result(), builder.value(step.result()));

    const Tensor& result = step.tensors[step.result()];
    Vector<Walk> walks = walks_of(step, plan.tensors);
    for (std::size_t i = 0; i < walks.size(); ++i) {
      const Tensor& operand = step.tensors[plan.tensors[i]];
      if (operand.role != Role::kConstant || result.layout.is_blocked()) continue;
      walks[i].layout = plan.packing[plan.tensors[i]] =
          dense_layout(operand.shape(), memory_order(result.layout));
    }
    plan.sheets = sheets_of(loop_nests(result.shape(), walks), kMaxColumns);
    for (Sheet& sheet : plan.sheets) {
      auto accesses = accesses_of(sheet.rows, sheet.columns, step, plan.tensors, isa);
      if (!accesses) return std::nullopt;
      plan.maps.push_back(
          {.columns = sheet.columns.extent, .sweeps = {sweep}, .accesses = *accesses});
      if (!plan.maps.back().fits(isa)) return std::nullopt;
    }
    return plan;
  }

  Work work(const Step& step, const Target& target) const {
    constexpr double kCyclesPerCall = 40;
    double total = activation_cycles(step, target) + weight_cycles(step);
    for (std::size_t i = 0; i < sheets.size(); ++i) {
      total += static_cast<double>(sheets[i].row_count()) * maps[i].cycles_per_row(target) +
               static_cast<double>(sheets[i].outer.count()) * kCyclesPerCall;
    }
    return {.cycles = total};
  }

  Terms terms(const Step& step) const {
    return {.packing = packing, .in_place = step.with_role(Role::kInput)};
  }

  Routine routine(const Step& step, const Target& target) const {
    Vector<MapRows> code;
    for (const MapPlan& map : maps) code.emplace_back(map, target);
    const Int threads = target.threads;
    auto run = [threads, code, sheets = sheets,
                operands = Operands(step, tensors)](const Call& call) {
      parallel(call, threads, [&](Int thread) {
        for (std::size_t i = 0; i < sheets.size(); ++i) {
          sheets[i].for_each_run(
              share_of(sheets[i].row_count(), threads, thread),
              [&](const Offsets& at, Int rows) { code[i].run(operands.at(call, at), rows); });
        }
      });
    };
    return {.run = std::move(run), .threads = threads};
  }
};

}  // namespace

const Kernel kElementwise = planned_kernel<ElementwisePlan>("jit.elementwise");

}  // namespace tfc::jit
