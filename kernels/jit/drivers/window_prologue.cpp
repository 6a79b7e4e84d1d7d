#include "kernels/jit/drivers/window_prologue.hpp"

#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/plan/program_builder.hpp"

namespace tfc::jit {

std::optional<WindowProloguePlan> WindowProloguePlan::of(const Step& step,
                                                         std::span<const Operation> ops,
                                                         const Isa& isa) {
  const Int image = ops.back().outputs[0];
  WindowProloguePlan plan{.tensors = {image},
                          .map = MapPlan{.sweeps = {{.program = Program(isa)}}}};
  ProgramBuilder builder(step, plan.map.sweeps[0].program, plan.tensors);
  if (!builder.add(ops)) return std::nullopt;
  builder.store(image, builder.value(image));

  const Vector<Walk> walks = walks_of(step, plan.tensors);
  if (std::ranges::any_of(walks, &Layout::is_blocked, &Walk::layout)) return std::nullopt;
  Shape row = step.tensors[image].shape();
  std::fill(row.begin(), row.end() - 2, 1);
  LoopNest nest = loop_nests(row, walks, LoopOrder::kAsGiven).front();
  const Loop columns = nest.take_inner();
  const Loop runs = nest.take_inner();
  const std::optional<Vector<Access>> accesses =
      accesses_of(runs, columns, step, plan.tensors, isa);
  if (!accesses || !plan.map.fits(isa)) return std::nullopt;
  plan.map.columns = columns.extent;
  plan.map.accesses = *accesses;
  plan.runs = runs.extent;
  return plan;
}

double WindowProloguePlan::cycles_per_row(const Target& target) const {
  constexpr double kCyclesPerCall = 40;
  return kCyclesPerCall + static_cast<double>(runs) * map.cycles_per_row(target);
}

WindowPrologue::WindowPrologue(const Step& step, const WindowProloguePlan& plan,
                               const Target& target)
    : tensors_(plan.tensors), runs_(plan.runs), code_(plan.map, target) {
  for (const Int tensor : tensors_) strides_.push_back(byte_strides(step.tensors[tensor]));
}

void WindowPrologue::run(const Call& call, const RowPosition& position, const Ring& output) const {
  const auto [image, slice, row] = position;
  Pointers operands;
  operands[0] = output.data + (slice - output.first_slice) * strides_[0][1] +
                output.slot_of(row) * strides_[0][2];
  for (std::size_t i = 1; i < tensors_.size(); ++i) {
    const std::array<Int, 4>& strides = strides_[i];
    operands[i] =
        call.tensors[tensors_[i]] + image * strides[0] + slice * strides[1] + row * strides[2];
  }
  code_.run(operands, runs_);
}

}  // namespace tfc::jit
