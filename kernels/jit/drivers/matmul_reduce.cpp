// A product and a reduction of its rows, as at the end of a PointNet. A thread multiplies a slice
// of the rows into scratch memory and folds it to one row, so the product is never stored whole.
// The rows of all slices are then folded in their order, whichever threads made them.

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/product_grid.hpp"
#include "kernels/jit/drivers/substep.hpp"
#include "kernels/jit/generate/reduce_columns.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/plan/formulas.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

/// Fewer rows would not make up for reading all the weights.
constexpr Int kFewestSliceRows = 24;

/// Folds whole rows, in strips of as many columns as have their totals in registers.
class RowFolder {
 public:
  RowFolder(ColumnReduction reduction, const Target& target)
      : columns_(reduction.columns), strip_(kVectorsPerStrip * target.lanes()) {
    for (const Int columns : {std::min(strip_, columns_), (columns_ - 1) % strip_ + 1}) {
      reduction.columns = columns;
      code_.emplace_back(reduction, target);
    }
  }

  Int strips() const { return ceil_div(columns_, strip_); }
  void run(Int strip, const std::byte* first_row, Int rows, float* totals) const {
    const Int column = strip * strip_;
    code_[strip == strips() - 1 ? 1 : 0].run(first_row + column * kFloatBytes, rows,
                                             totals + column);
  }

 private:
  Int columns_;
  Int strip_;
  /// For a whole strip, and for the last.
  Vector<ReduceColumns> code_;
};

/// The product's dimensions are the kept ones, then the reduced ones, and last its columns. A slice
/// is a run of positions along the first reduced dimension, at one position of the kept ones.
struct MatMulReducePlan {
  /// The product of a whole slice, and of a shorter last one if there is one.
  Vector<Substep> products;
  Int product = 0;
  Int weights = 0;
  Layout packing;
  /// Operand i of these loops is tensor `tensors[i]`. The result is the first.
  Ints tensors;
  LoopNest kept;
  Loop sliced;
  Int positions_per_slice = 1;
  Int rows_per_position = 1;
  Int columns = 1;

  /// The first reduced dimension, if the step has the form that this kernel takes.
  static std::optional<Int> sliced_dim(const Step& step) {
    const Stages all(step);
    if (all.stages.size() != 2 || !suits_jit(step)) return std::nullopt;
    const Operation& anchor = *all.stages[0].anchor;
    const Operation& reduce = *all.stages[1].anchor;
    const auto* convolution = anchor.op.as<Convolution>();
    const auto keeps_pixels = [](const WindowAxis& axis) { return axis.stride == 1; };
    if (!anchor.op.is<MatMul>() &&
        (convolution == nullptr || !std::ranges::all_of(convolution->window.fixed(), keeps_pixels)))
      return std::nullopt;
    const Tensor& filter = step.input(anchor, 1);
    if (!reduce.op.is<Reduce>() || !all.stages[1].epilogue.empty() || !is_float32(step, reduce) ||
        reduce.inputs[0] != all.stages[0].result() || filter.role != Role::kConstant)
      return std::nullopt;
    const Shape& shape = step.input(reduce, 0).shape();
    const Tensor& result = step.output(reduce);
    const Int dim = std::ranges::mismatch(shape, result.shape()).in1 - shape.begin();
    const bool is_one_matrix =
        filter.type.count() == step.input(anchor, 0).shape().back() * shape.back();
    const bool reduces_the_rest =
        dim < std::ssize(shape) - 1 && result.shape().back() == shape.back() &&
        tfc::product(std::span(result.shape()).subspan(dim)) == shape.back();
    return is_one_matrix && reduces_the_rest && result.layout.strides.back() <= 1
               ? std::optional(dim)
               : std::nullopt;
  }

  /// The one setting is the most positions of a slice: as even a share as leaves most of L2 to the
  /// weights.
  static Vector<Ints> candidates(const Step& step, const Target& target) {
    constexpr Int kMostSliceRows = 4 * kPixelsPerChunk;
    const std::optional<Int> dim = sliced_dim(step);
    if (!dim) return {};
    const std::span shape = std::span(step.input(step.ops.back(), 0).shape()).subspan(*dim);
    const Int rows = std::clamp(target.l2_bytes / 4 / kFloatBytes / shape.back(), kFewestSliceRows,
                                kMostSliceRows);
    const Int fitting = std::max<Int>(rows * shape.back() / tfc::product(shape.subspan(1)), 1);
    return {{ceil_div(shape[0], ceil_div(shape[0], fitting))}};
  }

  static std::optional<MatMulReducePlan> of(const Step& step, const Isa& isa,
                                            const Ints& settings) {
    const std::optional<Int> dim = sliced_dim(step);
    if (!dim || settings.size() != 1) return std::nullopt;
    const std::span ops = std::span(step.ops).first(step.ops.size() - 1);
    const Shape& shape = step.output(ops.back()).shape();
    MatMulReducePlan plan{
        .product = ops.back().outputs[0],
        .weights = Stages(step).stages[0].anchor->inputs[1],
        .tensors = {step.result()},
        .sliced = {.extent = shape[*dim]},
        .positions_per_slice = settings[0],
        .rows_per_position = tfc::product(std::span(shape).subspan(*dim + 1)) / shape.back(),
        .columns = shape.back()};
    if (settings[0] < 1 || settings[0] > shape[*dim] || plan.rows() > kMostRowsReduced ||
        !reads_only_memory(step, ops) || !plan.make_loops(step, *dim))
      return std::nullopt;
    for (const Int positions : {settings[0], shape[*dim] % settings[0]}) {
      if (positions == 0) continue;
      Substep& substep =
          plan.products.emplace_back(kMatMul, plan.slice_of(step, *dim, positions), ops);
      // All slices read all the weights, which so can be packed ahead of time.
      substep.step.tensors[plan.weights].role = Role::kConstant;
      const std::optional<Terms> terms = kMatMul.terms(substep.step, {}, isa, 1);
      if (!terms) return std::nullopt;
      plan.packing = terms->layout_of(step, plan.weights);
    }
    return plan;
  }

  bool make_loops(const Step& step, Int dim) {
    for (Int index = 0; index < std::ssize(step.tensors); ++index) {
      const Role role = step.tensors[index].role;
      if (index != weights && (role == Role::kInput || role == Role::kConstant))
        tensors.push_back(index);
    }
    const Vector<Walk> walks = walks_of(step, tensors);
    const Int rank = step.tensors[product].type.rank();
    const auto has_rank = [&](const Walk& walk) { return std::ssize(walk.layout.strides) == rank; };
    if (std::ssize(tensors) > kMaxOperands || !std::ranges::all_of(walks, has_rank) ||
        std::ranges::any_of(walks, &Layout::is_blocked, &Walk::layout))
      return false;
    for (std::size_t i = 1; i < walks.size(); ++i) sliced.strides[i] = walks[i].layout.strides[dim];
    Shape outer = step.tensors[step.result()].shape();
    outer.back() = 1;
    kept = loop_nests(outer, walks, LoopOrder::kAsGiven).front();
    return true;
  }

  Vector<Tensor> slice_of(const Step& step, Int dim, Int positions) const {
    Vector<Tensor> slice = step.tensors;
    for (Int index = 0; index < std::ssize(slice); ++index) {
      if (index == weights) continue;
      for (Int outer = 0; outer <= dim; ++outer)
        cut(slice[index], outer, outer == dim ? positions : 1);
    }
    return slice;
  }

  Int rows() const { return sliced.extent * rows_per_position; }
  Int slices_per_sum() const { return ceil_div(sliced.extent, positions_per_slice); }
  Int slices() const { return kept.count() * slices_per_sum(); }
  Int slice_bytes() const {
    return positions_per_slice * rows_per_position * columns * kFloatBytes;
  }
  Int fewest_positions() const { return ceil_div(kFewestSliceRows, rows_per_position); }

  Terms terms(const Step& /*step*/) const { return {.packing = {{weights, packing}}}; }

  Work work(const Step& step, const Target& target) const {
    const Int weight_bytes = step.tensors[weights].type.bytes();
    // The weights come from memory once, and not for each slice.
    Substep arithmetic = products[0];
    arithmetic.step.tensors[weights].role = Role::kInput;
    // A slice is written, read and folded.
    double slice = arithmetic.packed_offer(target).cost +
                   2 * activation_cycles(slice_bytes(), target) +
                   static_cast<double>(ceil_div(slice_bytes(), target.isa.vector_bytes));
    if (weight_bytes + slice_bytes() > target.l2_bytes) slice += far_cycles(weight_bytes);
    const double count = static_cast<double>(kept.count() * sliced.extent) /
                         static_cast<double>(positions_per_slice);
    const Int parts = kept.count() * std::max(slices_per_sum(), sliced.extent / fewest_positions());
    return product_work(slice * count, weight_bytes, parts, step, target);
  }

  /// As many more slices as give each thread the same number, if the slices stay large enough.
  Int positions_for(Int threads) const {
    const Int per_sum = ceil_div(round_up(slices(), threads), kept.count());
    return std::min(positions_per_slice,
                    std::max(ceil_div(sliced.extent, per_sum), fewest_positions()));
  }

  Routine routine(const Step& step, const Target& target) const;
};

class MatMulReduceRoutine {
 public:
  MatMulReduceRoutine(const MatMulReducePlan& plan, const Step& step, const Target& target)
      : plan_(plan),
        operands_(step, plan.tensors),
        threads_(std::min(target.threads, plan.slices())),
        total_pitch_(round_up(plan.columns, kAlignment / kFloatBytes)),
        fold_slice_({.columns = plan.columns,
                     .most_rows = plan.positions_per_slice * plan.rows_per_position,
                     .pitch = plan.columns,
                     .fold = fold_for(reduction_of(step))},
                    target),
        fold_totals_(
            {.columns = plan.columns,
             .most_rows = plan.slices_per_sum(),
             .pitch = total_pitch_,
             .fold = fold_for(reduction_of(step)),
             .divisor =
                 reduction_of(step) == Reduction::Mean ? static_cast<float>(plan.rows()) : 1},
            target),
        combiners_(std::min(threads_, Work{far_cycles(totals_bytes()), sums()}.most_threads())),
        addresses_(round_up(plan.slice_bytes(), kAlignment)),
        substep_scratch_(addresses_ + address_bytes(std::ssize(step.tensors))) {
    for (const Substep& product : plan.products) {
      products_.push_back(product.prepare_packed({}, target));
      thread_bytes_ = std::max(
          thread_bytes_, substep_scratch_ + round_up(products_.back().scratch_bytes, kAlignment));
    }
  }

  Int threads() const { return threads_; }
  /// It holds a row of totals for each slice, and then each thread's own memory.
  Int scratch_bytes() const { return totals_bytes() + threads_ * thread_bytes_; }

  void operator()(const Call& call) const {
    parallel_queue(call, threads_, plan_.slices(), 1, [&](WorkQueue& queue, Int thread) {
      while (const std::optional<Int> slice = queue.next(thread))
        run_slice(call, *slice, call.scratch + totals_bytes() + thread * thread_bytes_);
    });
    parallel_for(call, combiners_, sums(), [&](Interval share, Int /*thread*/) {
      for (Int number = share.begin; number < share.end; ++number) {
        const Int sum = number / fold_totals_.strips();
        fold_totals_.run(number % fold_totals_.strips(),
                         call.scratch + sum * plan_.slices_per_sum() * total_pitch_ * kFloatBytes,
                         plan_.slices_per_sum(),
                         call.floats(plan_.tensors[0]) + plan_.kept.at(sum)[0]);
      }
    });
  }

 private:
  static Reduction reduction_of(const Step& step) {
    return step.ops.back().op.as<Reduce>()->reduction;
  }
  Int totals_bytes() const { return plan_.slices() * total_pitch_ * kFloatBytes; }
  /// The strips of all the result's rows.
  Int sums() const { return plan_.kept.count() * fold_totals_.strips(); }

  /// `scratch` starts with the slice's product.
  void run_slice(const Call& call, Int slice, std::byte* scratch) const {
    const Int first = slice % plan_.slices_per_sum() * plan_.positions_per_slice;
    const Int positions = std::min(plan_.positions_per_slice, plan_.sliced.extent - first);
    const Pointers at = operands_.at(
        call, plan_.sliced.advanced(plan_.kept.at(slice / plan_.slices_per_sum()), first));
    const std::span addresses = addresses_at(scratch + addresses_, std::ssize(call.tensors));
    for (Int i = 0; i < operands_.count(); ++i) addresses[operands_.tensor(i)] = at[i];
    addresses[plan_.weights] = call.tensors[plan_.weights];
    addresses[plan_.product] = scratch;
    products_[positions < plan_.positions_per_slice ? 1 : 0].run(
        call.with(addresses, scratch + substep_scratch_));
    float* totals = reinterpret_cast<float*>(call.scratch) + slice * total_pitch_;
    for (Int strip = 0; strip < fold_slice_.strips(); ++strip)
      fold_slice_.run(strip, scratch, positions * plan_.rows_per_position, totals);
  }

  MatMulReducePlan plan_;
  Operands operands_;
  Int threads_;
  Int total_pitch_;
  Vector<Routine> products_;
  RowFolder fold_slice_;
  RowFolder fold_totals_;
  Int combiners_;
  /// Offsets in a thread's scratch memory, and its size.
  Int addresses_;
  Int substep_scratch_;
  Int thread_bytes_ = 0;
};

Routine MatMulReducePlan::routine(const Step& step, const Target& target) const {
  const Int fewer = positions_for(target.threads);
  const std::optional<MatMulReducePlan> finer =
      fewer < positions_per_slice ? of(step, target.isa, {fewer}) : std::nullopt;
  const MatMulReduceRoutine run(finer ? *finer : *this, step, target);
  return {.run = run, .threads = run.threads(), .scratch_bytes = run.scratch_bytes()};
}

}  // namespace

const Kernel kMatMulReduce = planned_kernel<MatMulReducePlan>("jit.matmul_reduce");

}  // namespace tfc::jit
