// Attention. Its three stages run on one slice (one head, some queries) after another, so that the
// scores stay in cache. Each product is an ordinary step of `jit.matmul`, cut down to that slice. A
// thread packs the keys and the values once for all its slices of a head.

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/copy/copier.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/substep.hpp"
#include "kernels/jit/generate/map_rows.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/formulas.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

/// Fewer would leave the tiles of the products narrow.
constexpr Int kFewestQueries = 12;
/// As for `jit.normalization`.
constexpr Int kMostKeys = Int{1} << 18;

/// A softmax but for its division, as two passes over all rows. The rows of a pass do not wait for
/// each other's folds. The operands are the scores, and a statistic for each row: first its
/// maximum, and then the factor that finishes it.
std::array<MapPlan, 2> exponential_passes(Int keys, Int pitch, const Isa& isa) {
  const MapPlan empty{.columns = keys,
                      .sweeps = {{.program = Program(isa), .finish = Program(isa)}},
                      .accesses = {{.strides = {0, 0, pitch}, .vector = isa.lanes()},
                                   {.strides = {0, 0, 1}, .broadcast = true}}};
  std::array passes = {empty, empty};
  auto& [greatest, store_greatest] = passes[0].sweeps[0];
  greatest.add(Opcode::kFoldMax, {greatest.add(Opcode::kLoad, {}, 0)}, 0);
  store_greatest->add(Opcode::kStore, {store_greatest->add(Opcode::kGiven, {})}, 1);

  auto& [powers, store_factor] = passes[1].sweeps[0];
  const LaneValue score = powers.add(Opcode::kLoad, {}, 0);
  const LaneValue power = exp_of_nonpositive(score - powers.add(Opcode::kLoad, {}, 1));
  powers.add(Opcode::kStore, {power}, 0);
  powers.add(Opcode::kFoldSum, {power}, 0);
  store_factor->add(Opcode::kStore, {1 / store_factor->add(Opcode::kGiven, {})}, 1);
  return passes;
}

/// Multiplies each row of the scores by its factor. The operands are those of the other passes.
MapPlan dividing_pass(MapPlan pass, const Isa& isa) {
  pass.sweeps = {{.program = Program(isa)}};
  Program& program = pass.sweeps[0].program;
  const LaneValue power = program.add(Opcode::kLoad, {}, 0);
  program.add(Opcode::kStore, {power * program.add(Opcode::kLoad, {}, 1)}, 0);
  return pass;
}

struct AttentionPlan {
  /// With the keys, and with the values.
  Vector<Substep> products;
  /// A plain softmax is `passes`, and the second product multiplies by the tensor `factors`. Any
  /// other is a substep.
  Vector<MapPlan> passes;
  Int factors = -1;
  std::optional<Substep> softmax;
  /// Operand i of these loops is tensor `tensors[i]`.
  LoopNest heads;
  Loop queries;
  Ints tensors;
  Int queries_per_slice = 1;
  /// The scores before and after the softmax, which share their memory.
  Ints scores;
  Int score_pitch = 0;

  static bool has_form(const Stages& all) {
    const Vector<Stage>& stages = all.stages;
    return all.prologue.empty() && stages.size() == 3 && stages[0].anchor->op.is<MatMul>() &&
           stages[1].anchor->op.is<Softmax>() && stages[2].anchor->op.is<MatMul>() &&
           stages[1].anchor->inputs[0] == stages[0].result() &&
           stages[2].anchor->inputs[0] == stages[1].result();
  }

  /// The one setting is the most queries of a slice. It is as even a share as keeps the scores in
  /// L1, or else as makes up for reading the keys and the values from further away.
  static Vector<Ints> candidates(const Step& step, const Target& target) {
    constexpr Int kQueriesPerPass = 48;
    const Stages all(step);
    if (!has_form(all) || !suits_jit(step)) return {};
    const Shape& shape = step.tensors[all.stages[0].result()].shape();
    const Int rows = shape.end()[-2];
    const Int fitting = target.l1_bytes / 2 / shape.back() / kFloatBytes;
    return {{ceil_div(rows, ceil_div(rows, std::max(fitting, kQueriesPerPass)))}};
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
    if (shape.back() > kMostKeys) return std::nullopt;
    // An odd number of lines, so that the rows of a tile fall into different cache sets.
    plan.score_pitch =
        (round_up(shape.back() * kFloatBytes, kAlignment) | kAlignment) / kFloatBytes;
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
    for (const Int tensor : plan.scores) {
      if (plan.queries_per_slice > 1) slice[tensor].layout.strides[rank - 2] = plan.score_pitch;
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
      if (!reads_only_memory(step, stage.ops(), stage.anchor->inputs[0])) return false;
    }
    if (!products.emplace_back(kMatMul, slice, all.stages[0].ops()).terms(isa)) return false;
    if (defer_division(all, slice, isa)) return true;
    // The softmax must be able to overwrite its operand.
    const std::optional<Terms> terms =
        softmax.emplace(kNormalization, slice, all.stages[1].ops()).terms(isa);
    return terms && std::ranges::contains(terms->in_place, scores[0]) &&
           products.emplace_back(kMatMul, slice, all.stages[2].ops()).terms(isa);
  }

  /// Divides the second product's rows by the sums of the powers, which spares a pass over those.
  bool defer_division(const Stages& all, Vector<Tensor> slice, const Isa& isa) {
    const Stage& middle = all.stages[1];
    const Stage& last = all.stages[2];
    const auto reads_scores = [&](const Operation& operation) {
      return std::ranges::contains(operation.inputs, scores[1]);
    };
    if (middle.anchor->op.as<Softmax>()->log || !middle.epilogue.empty() ||
        std::ranges::any_of(last.epilogue, reads_scores))
      return false;
    Type per_query = slice[scores[0]].type;
    const Int keys = std::exchange(per_query.shape.back(), 1);
    const Int sums = add_tensor(slice, Type(slice[last.anchor->outputs[0]].type));
    const Int row_factors = add_tensor(slice, per_query);
    Vector<Operation> ops = {
        {last.anchor->op, last.anchor->inputs, {sums}},
        {Elementwise{.function = Function::Mul}, {sums, row_factors}, last.anchor->outputs}};
    ops.append_range(last.epilogue);
    Substep product(kMatMul, std::move(slice), ops);
    if (!product.terms(isa)) return false;
    products.push_back(std::move(product));
    factors = row_factors;
    passes.append_range(exponential_passes(keys, score_pitch, isa));
    return true;
  }

  Int score_bytes() const { return queries_per_slice * score_pitch * kFloatBytes; }
  Int slices_per_head() const { return ceil_div(queries.extent, queries_per_slice); }
  Int slices() const { return heads.count() * slices_per_head(); }

  /// The last slice of a head overlaps the one before, and writes the same values there.
  Offsets slice_at(Int number) const {
    const Int first = std::min(number % slices_per_head() * queries_per_slice,
                               queries.extent - queries_per_slice);
    return queries.advanced(heads.at(number / slices_per_head()), first);
  }

  static Terms terms(const Step& /*step*/) { return {}; }

  /// What a head costs: once for each thread that has a slice of it, and for each slice.
  struct Cycles {
    double packing = 0;
    double slice = 0;
  };

  Cycles cycles(const Target& target) const {
    Cycles cycles;
    Int resident_bytes = score_bytes();
    for (const Substep& product : products) {
      const Offer offer = product.packed_offer(target);
      const Tensor& weights = product.step.input(product.step.ops[0], 1);
      cycles.slice += offer.cost;
      if (offer.layout_of(product.step, product.step.ops[0].inputs[1]) != weights.layout)
        cycles.packing += kCyclesPerStagedElement * static_cast<double>(weights.type.count());
      resident_bytes += weights.type.bytes();
    }
    for (const MapPlan& pass : passes)
      cycles.slice += static_cast<double>(queries_per_slice) * pass.cycles_per_row(target);
    if (softmax) cycles.slice += softmax->cycles(target);
    if (resident_bytes > target.l2_bytes) cycles.slice += far_cycles(resident_bytes);
    return cycles;
  }

  Work work(const Step& step, const Target& target) const {
    const Cycles head = cycles(target);
    return {.cycles = head.slice * static_cast<double>(slices()) +
                      head.packing * static_cast<double>(heads.count()) +
                      activation_cycles(step, target),
            .parts = heads.count() * std::max(slices_per_head(), queries.extent / kFewestQueries)};
  }

  /// The queries of a slice with which the slowest of the target's threads has the least to do.
  Int queries_for(const Target& target) const {
    // A slice costs about as much as one more query would.
    const auto load_with = [&](Int per_head) {
      return ceil_div(heads.count() * per_head, target.threads) *
             (ceil_div(queries.extent, per_head) + 1);
    };
    Int best = slices_per_head();
    const Int most = std::min(queries.extent / kFewestQueries, best + target.threads - 1);
    for (Int per_head = best + 1; per_head <= most; ++per_head) {
      if (load_with(per_head) < load_with(best)) best = per_head;
    }
    return best == slices_per_head() ? queries_per_slice : ceil_div(queries.extent, best);
  }

  Routine routine(const Step& step, const Target& target) const;
};

class AttentionRoutine {
 public:
  AttentionRoutine(const AttentionPlan& plan, const Step& step, const Target& target)
      : plan_(plan),
        operands_(step, plan.tensors),
        threads_(std::min(target.threads, plan.slices())),
        tensor_count_(std::ssize(plan.products[1].step.tensors)) {
    // A thread's scratch starts with the scores.
    take(plan.score_bytes());
    addresses_ = take(address_bytes(tensor_count_));
    statistics_ = take(plan.queries_per_slice * kFloatBytes);
    for (const MapPlan& pass : plan.passes) passes_.emplace_back(pass, target);
    // In order, a softmax must round as it does in a variant where it is a step of its own.
    divides_early_ = target.sums_in_order && !plan.passes.empty();
    if (divides_early_) passes_.emplace_back(dividing_pass(plan.passes[0], target.isa), target);
    if (plan.softmax) softmax_ = plan.softmax->prepare(target, 1);
    for (const Substep& product : plan.products) add_product(product, target);
    substep_scratch_ = take(std::max({products_[0].routine.scratch_bytes,
                                      products_[1].routine.scratch_bytes, softmax_.scratch_bytes}));
  }

  Int threads() const { return threads_; }
  Int scratch_bytes() const { return threads_ * thread_bytes_; }
  Int converted_bytes() const { return converted_bytes_; }

  void operator()(const Call& call) const {
    parallel_queue(call, threads_, plan_.slices(), 1, [&](WorkQueue& queue, Int thread) {
      std::byte* scratch = call.scratch + thread * thread_bytes_;
      const std::span addresses = addresses_at(scratch + addresses_, tensor_count_);
      const Call inner = call.with(addresses, scratch + substep_scratch_);
      for (const Int tensor : plan_.scores) addresses[tensor] = scratch;
      if (plan_.factors >= 0) addresses[plan_.factors] = scratch + statistics_;
      std::array<const std::byte*, 2> packed_from{};
      while (const std::optional<Int> slice = queue.next(thread)) {
        const Pointers at = operands_.at(call, plan_.slice_at(*slice));
        for (Int i = 0; i < operands_.count(); ++i) addresses[operands_.tensor(i)] = at[i];
        products_[0].pack(addresses, scratch, packed_from[0]);
        products_[0].routine.run(inner);
        for (const MapRows& pass : passes_)
          pass.run({scratch, scratch + statistics_}, plan_.queries_per_slice);
        if (divides_early_)
          std::fill_n(reinterpret_cast<float*>(scratch + statistics_), plan_.queries_per_slice, 1);
        if (softmax_.run) softmax_.run(inner);
        products_[1].pack(addresses, scratch, packed_from[1]);
        products_[1].routine.run(inner);
      }
    });
  }

 private:
  struct Product {
    Routine routine;
    Int weights = 0;
    /// Nothing if the weights are read where they lie.
    std::optional<Copier> packer;
    Vector<Copier> fillers;
    Int offset = 0;

    /// Points the weights' address at their packed copy, and makes that unless it was last made
    /// from the same `source`.
    void pack(std::span<std::byte*> addresses, std::byte* scratch, const std::byte*& source) const {
      if (!packer) return;
      std::byte* packed = scratch + offset;
      if (source == nullptr) fill_with_zeros(fillers, packed);
      if (source != addresses[weights]) packer->run(packed, addresses[weights]);
      source = std::exchange(addresses[weights], packed);
    }
  };

  Int take(Int bytes) {
    return std::exchange(thread_bytes_, thread_bytes_ + round_up(bytes, kAlignment));
  }

  void add_product(const Substep& substep, const Target& target) {
    const Offer offer = substep.packed_offer(target);
    Product product{.routine = substep.prepare_packed(offer.config, target),
                    .weights = substep.step.ops[0].inputs[1]};
    const Tensor& weights = substep.step.tensors[product.weights];
    if (const Layout& packing = offer.layout_of(substep.step, product.weights);
        packing != weights.layout) {
      product.packer.emplace(weights.shape(), kFloatBytes, Walk{.layout = packing},
                             Walk{.layout = weights.layout});
      product.fillers = padding_fillers(weights.type, packing);
      product.offset = take(span_of(weights.shape(), packing) * kFloatBytes);
      converted_bytes_ += weights.type.bytes() * plan_.heads.count();
    }
    products_.push_back(std::move(product));
  }

  AttentionPlan plan_;
  Operands operands_;
  Int threads_;
  Int tensor_count_;
  Vector<Product> products_;
  Vector<MapRows> passes_;
  /// Whether the passes finish the softmax, and so leave factors of 1 to the second product.
  bool divides_early_ = false;
  Routine softmax_;
  /// Offsets in a thread's scratch memory, and its size.
  Int addresses_ = 0;
  Int statistics_ = 0;
  Int substep_scratch_ = 0;
  Int thread_bytes_ = 0;
  Int converted_bytes_ = 0;
};

Routine AttentionPlan::routine(const Step& step, const Target& target) const {
  const Int fewer = queries_for(target);
  const std::optional<AttentionPlan> finer =
      fewer < queries_per_slice ? of(step, target.isa, {fewer}) : std::nullopt;
  const AttentionRoutine run(finer ? *finer : *this, step, target);
  return {.run = run,
          .threads = run.threads(),
          .scratch_bytes = run.scratch_bytes(),
          .converted_bytes = run.converted_bytes()};
}

}  // namespace

const Kernel kAttention = planned_kernel<AttentionPlan>("jit.attention");

}  // namespace tfc::jit
