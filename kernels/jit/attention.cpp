// Attention. Its three stages run on one slice (one head, some queries) after another, so that the
// scores stay in cache. Each stage is an ordinary step of another kernel, cut down to that slice.

#include "kernels/cost.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/planned_kernel.hpp"
#include "kernels/threads/parallel.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

Target alone(Target target) {
  target.threads = 1;
  return target;
}

/// A stage of one slice, which one thread runs.
struct Part {
  const Kernel* kernel = nullptr;
  Step step;

  Offer offer(const Target& target) const { return offer_of(*kernel, step, alone(target)).value(); }
};

struct AttentionPlan {
  std::vector<Part> parts;
  /// The slices. Operand i is tensor `tensors[i]`.
  LoopNest slices;
  Ints tensors;
  /// The scores before and after the softmax, which share their memory.
  Ints scores;
  Int score_bytes = 0;

  static bool has_form(const Stages& all) {
    const std::vector<Stage>& stages = all.stages;
    return all.prologue.empty() && stages.size() == 3 && stages[0].anchor->op.is<MatMul>() &&
           stages[1].anchor->op.is<Softmax>() && stages[2].anchor->op.is<MatMul>() &&
           stages[1].anchor->inputs[0] == stages[0].result() &&
           stages[2].anchor->inputs[0] == stages[1].result();
  }

  /// The one setting is the queries of a slice: the most whose scores stay in cache.
  static std::vector<Ints> candidates(const Step& step, const Target& target) {
    const Stages all(step);
    if (!has_form(all) || !suits_jit(step)) return {};
    const Shape& shape = step.tensors[all.stages[0].result()].shape();
    const Int rows = shape.end()[-2];
    Int queries = std::clamp<Int>(target.l2_bytes / 2 / shape.back() / Int{sizeof(float)}, 1, rows);
    while (rows % queries != 0) --queries;
    return {{queries}};
  }

  static std::optional<AttentionPlan> of(const Step& step, const Isa& isa, const Ints& settings) {
    const Stages all(step);
    if (!has_form(all) || settings.size() != 1) return std::nullopt;
    AttentionPlan plan{.scores = {all.stages[0].result(), all.stages[1].result()}};
    Shape shape = step.tensors[plan.scores[0]].shape();
    const Int rank = std::ssize(shape);
    const Int row_bytes = shape.back() * Int{sizeof(float)};
    const Int queries = settings[0];
    if (queries < 1 || shape[rank - 2] % queries != 0) return std::nullopt;
    plan.score_bytes = round_up(queries * row_bytes, kAlignment);
    shape.back() = step.tensors[step.result()].shape().back();
    if (shape != step.tensors[step.result()].shape()) return std::nullopt;

    Step slice = step;
    const Ints keys_and_values = {all.stages[0].anchor->inputs[1], all.stages[2].anchor->inputs[1]};
    std::vector<Walk> walks;
    for (Int index = 0; index < std::ssize(step.tensors); ++index) {
      Tensor& tensor = slice.tensors[index];
      const bool is_whole = std::ranges::contains(keys_and_values, index);
      if (tensor.layout.is_blocked() || (is_whole && tensor.role == Role::kInternal))
        return std::nullopt;
      if (tensor.role != Role::kInternal) {
        plan.tensors.push_back(index);
        walks.push_back({.layout = tensor.layout});
        walks.back().layout.strides[rank - 2] *= is_whole ? 0 : queries;
      }
      cut(tensor, is_whole ? kMaxElements : queries);
    }
    if (std::ssize(walks) > kMaxOperands || !reads_once(step, keys_and_values)) return std::nullopt;
    shape[rank - 2] /= queries;
    shape.back() = 1;
    plan.slices = loop_nests(shape, walks, LoopOrder::kAsGiven).front();
    return plan.add_parts(slice, isa) ? std::optional(plan) : std::nullopt;
  }

  static bool reads_once(const Step& step, const Ints& tensors) {
    Int reads = 0;
    for (const Operation& operation : step.ops) {
      for (const Int input : operation.inputs)
        reads += std::ranges::contains(tensors, input) ? 1 : 0;
    }
    return reads == std::ssize(tensors);
  }

  /// Cuts `tensor` down to one matrix of at most `rows` rows.
  static void cut(Tensor& tensor, Int rows) {
    Shape& shape = tensor.type.shape;
    std::fill(shape.begin(), shape.end() - 2, 1);
    shape.end()[-2] = std::min(shape.end()[-2], rows);
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
      tensor.layout.strides[dim] *= shape[dim] > 1 ? 1 : 0;
    // No one matrix of a constant can be packed ahead of time.
    if (tensor.role == Role::kConstant) tensor.role = Role::kInput;
  }

  bool add_parts(const Step& slice, const Isa& isa) {
    for (const Stage& stage : Stages(slice).stages) {
      Part part{.kernel = stage.anchor->op.is<Softmax>() ? &kNormalization : &kMatMul,
                .step = Step{.ops = {*stage.anchor}, .tensors = slice.tensors}};
      part.step.ops.append_range(stage.epilogue);
      for (Tensor& tensor : part.step.tensors)
        tensor.role = tensor.role == Role::kOutput ? Role::kInput : tensor.role;
      part.step.tensors[stage.anchor->inputs[0]].role = Role::kInput;
      part.step.tensors[stage.result()].role = Role::kOutput;
      const std::optional<Offer> offer = offer_of(*part.kernel, part.step, {.isa = isa});
      // The softmax must be able to overwrite its operand.
      if (!offer ||
          (part.kernel == &kNormalization && !std::ranges::contains(offer->in_place, scores[0])))
        return false;
      parts.push_back(std::move(part));
    }
    return true;
  }

  static Terms terms(const Step& /*step*/) { return {}; }

  Work work(const Step& step, const Target& target) const {
    double per_slice = 0;
    for (const Part& part : parts)
      per_slice += part.offer(target).cost - activation_cycles(part.step, target);
    return {
        .cycles = per_slice * static_cast<double>(slices.count()) + activation_cycles(step, target),
        .parts = slices.count()};
  }

  Routine routine(const Step& step, const Target& target) const {
    const Int threads = target.threads;
    std::vector<Routine> routines;
    Int part_bytes = 0;
    Int converted_bytes = 0;
    for (const Part& part : parts) {
      routines.push_back(prepare_step(*part.kernel, part.step, part.offer(target), alone(target)));
      part_bytes = std::max(part_bytes, round_up(routines.back().scratch_bytes, kAlignment));
      converted_bytes += routines.back().converted_bytes * slices.count();
    }
    // A thread's scratch holds the scores, a stage's own scratch, and the slice's addresses.
    const Int bytes = score_bytes + part_bytes +
                      round_up(std::ssize(step.tensors) * Int{sizeof(void*)}, kAlignment);
    auto run = [=, slices = slices, tensors = tensors, scores = scores,
                score_bytes = score_bytes](const Call& call) {
      parallel_queue(call, threads, slices.count(), 1, [&](WorkQueue& queue, Int thread) {
        std::byte* scratch = call.scratch + thread * bytes;
        const std::span addresses(reinterpret_cast<std::byte**>(scratch + score_bytes + part_bytes),
                                  call.tensors.size());
        for (const Int tensor : scores) addresses[tensor] = scratch;
        while (const std::optional<Int> slice = queue.next(thread)) {
          const Pointers at = pointers_at(call, tensors, slices.at(*slice));
          for (std::size_t i = 0; i < tensors.size(); ++i)
            addresses[tensors[i]] = reinterpret_cast<std::byte*>(at[i]);
          for (const Routine& stage : routines)
            stage.run(call.with(addresses, scratch + score_bytes));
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
