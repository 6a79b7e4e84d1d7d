// Attention. Its three stages run on one slice (one head, some queries) after another, so that the
// scores stay in cache. Each stage is an ordinary step of another kernel, cut down to that slice.

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/substep.hpp"
#include "kernels/jit/kernels.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

struct AttentionPlan {
  Vector<Substep> substeps;
  /// Operand i of these loops is tensor `tensors[i]`.
  LoopNest heads;
  Loop queries;
  Ints tensors;
  Int queries_per_slice = 1;
  /// The scores before and after the softmax, which share their memory.
  Ints scores;
  Int score_bytes = 0;

  static bool has_form(const Stages& all) {
    const Vector<Stage>& stages = all.stages;
    return all.prologue.empty() && stages.size() == 3 && stages[0].anchor->op.is<MatMul>() &&
           stages[1].anchor->op.is<Softmax>() && stages[2].anchor->op.is<MatMul>() &&
           stages[1].anchor->inputs[0] == stages[0].result() &&
           stages[2].anchor->inputs[0] == stages[1].result();
  }

  /// The one setting is the queries of a slice: as even a share as keeps its scores in cache.
  static Vector<Ints> candidates(const Step& step, const Target& target) {
    // Fewer would not make up for packing the keys and the values again.
    constexpr Int kFewestQueries = 48;
    const Stages all(step);
    if (!has_form(all) || !suits_jit(step)) return {};
    const Shape& shape = step.tensors[all.stages[0].result()].shape();
    const Int rows = shape.end()[-2];
    const Int fitting = target.l2_bytes / 2 / shape.back() / Int{sizeof(float)};
    return {{ceil_div(rows, ceil_div(rows, std::max(fitting, kFewestQueries)))}};
  }

  static std::optional<AttentionPlan> of(const Step& step, const Isa& isa, const Ints& settings) {
    const Stages all(step);
    const auto has_floats = [&](const Stage& stage) { return is_float32(step, *stage.anchor); };
    if (!has_form(all) || !std::ranges::all_of(all.stages, has_floats) || settings.size() != 1)
      return std::nullopt;
    AttentionPlan plan{.queries_per_slice = settings[0],
                       .scores = {all.stages[0].result(), all.stages[1].result()}};
    Shape shape = step.tensors[plan.scores[0]].shape();
    const Int rank = std::ssize(shape);
    plan.queries.extent = shape[rank - 2];
    if (plan.queries_per_slice < 1 || plan.queries_per_slice > plan.queries.extent)
      return std::nullopt;
    plan.score_bytes =
        round_up(plan.queries_per_slice * shape.back() * Int{sizeof(float)}, kAlignment);
    shape.back() = step.tensors[step.result()].shape().back();
    if (shape != step.tensors[step.result()].shape()) return std::nullopt;

    const Ints keys_and_values = {all.stages[0].anchor->inputs[1], all.stages[2].anchor->inputs[1]};
    Vector<Tensor> slice = step.tensors;
    for (Int index = 0; index < std::ssize(slice); ++index) {
      Tensor& tensor = slice[index];
      const bool is_whole = std::ranges::contains(keys_and_values, index);
      if (tensor.layout.is_blocked() || (is_whole && tensor.role == Role::kInternal))
        return std::nullopt;
      if (tensor.role != Role::kInternal) {
        if (std::ssize(plan.tensors) == kMaxOperands) return std::nullopt;
        plan.queries.strides[plan.tensors.size()] = is_whole ? 0 : tensor.layout.strides[rank - 2];
        plan.tensors.push_back(index);
      }
      for (Int dim = 0; dim < rank - 2; ++dim) cut(tensor, dim, 1);
      if (!is_whole) cut(tensor, rank - 2, plan.queries_per_slice);
    }
    if (!reads_once(step, keys_and_values)) return std::nullopt;
    shape[rank - 2] = shape[rank - 1] = 1;
    plan.heads = loop_nests(shape, walks_of(step, plan.tensors), LoopOrder::kAsGiven).front();
    return plan.add_substeps(step, all, slice, isa) ? std::optional(plan) : std::nullopt;
  }

  static bool reads_once(const Step& step, const Ints& tensors) {
    Int reads = 0;
    for (const Operation& operation : step.ops) {
      for (const Int input : operation.inputs)
        reads += std::ranges::contains(tensors, input) ? 1 : 0;
    }
    return reads == std::ssize(tensors);
  }

  bool add_substeps(const Step& step, const Stages& all, const Vector<Tensor>& slice,
                    const Isa& isa) {
    for (const Stage& stage : all.stages) {
      const bool is_softmax = stage.anchor->op.is<Softmax>();
      const Substep& substep =
          substeps.emplace_back(is_softmax ? kNormalization : kMatMul, slice, stage.ops());
      const std::optional<Terms> terms = substep.terms(isa);
      // The softmax must be able to overwrite its operand.
      if (!terms || (is_softmax && !std::ranges::contains(terms->in_place, scores[0])) ||
          !reads_only_memory(step, stage.ops(), stage.anchor->inputs[0]))
        return false;
    }
    return true;
  }

  Int slices_per_head() const { return ceil_div(queries.extent, queries_per_slice); }
  Int slices() const { return heads.count() * slices_per_head(); }

  /// The last slice of a head overlaps the one before, and writes the same values there.
  Offsets slice_at(Int number) const {
    const Int first = std::min(number % slices_per_head() * queries_per_slice,
                               queries.extent - queries_per_slice);
    return queries.advanced(heads.at(number / slices_per_head()), first);
  }

  static Terms terms(const Step& /*step*/) { return {}; }

  Work work(const Step& step, const Target& target) const {
    double per_slice = 0;
    for (const Substep& substep : substeps) per_slice += substep.cycles(target);
    return {.cycles = per_slice * static_cast<double>(slices()) + activation_cycles(step, target),
            .parts = slices()};
  }

  Routine routine(const Step& step, const Target& target) const {
    const Int threads = target.threads;
    Vector<Routine> routines;
    Int substep_bytes = 0;
    Int converted_bytes = 0;
    for (const Substep& substep : substeps) {
      routines.push_back(substep.prepare(target, 1));
      substep_bytes = std::max(substep_bytes, round_up(routines.back().scratch_bytes, kAlignment));
      converted_bytes += routines.back().converted_bytes * slices();
    }
    // A thread's scratch holds the scores, a stage's own scratch, and the slice's addresses.
    const Int bytes = score_bytes + substep_bytes + address_bytes(std::ssize(step.tensors));
    auto run = [=, plan = *this, operands = Operands(step, tensors)](const Call& call) {
      parallel_queue(call, threads, plan.slices(), 1, [&](WorkQueue& queue, Int thread) {
        std::byte* scratch = call.scratch + thread * bytes;
        const std::span addresses =
            addresses_at(scratch + plan.score_bytes + substep_bytes, std::ssize(call.tensors));
        for (const Int tensor : plan.scores) addresses[tensor] = scratch;
        while (const std::optional<Int> slice = queue.next(thread)) {
          const Pointers at = operands.at(call, plan.slice_at(*slice));
          for (Int i = 0; i < operands.count(); ++i) addresses[operands.tensor(i)] = at[i];
          for (const Routine& stage : routines)
            stage.run(call.with(addresses, scratch + plan.score_bytes));
        }
      });
    };
    return {.run = std::move(run),
            .threads = threads,
            .scratch_bytes = threads * bytes,
            .converted_bytes = converted_bytes};
  }
};

}  // namespace

const Kernel kAttention = planned_kernel<AttentionPlan>("jit.attention");

}  // namespace tfc::jit
