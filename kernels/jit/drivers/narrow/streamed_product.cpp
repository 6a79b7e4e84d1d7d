#include "kernels/jit/drivers/narrow/streamed_product.hpp"

#include "kernels/jit/drivers/narrow/rounded_rows.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/generate/strip_loops.hpp"
#include "kernels/jit/plan/isa_traits.hpp"

namespace tfc::jit {
namespace {

Int strip_count(const MatMulPlan& plan) {
  return ceil_div(plan.multiply.panels.channels, Strips::kWidth);
}

/// Short strips are handed out several at a time.
Int strips_per_part(const MatMulPlan& plan) {
  constexpr Int kLeastPartBytes = 4096;
  return ceil_div(kLeastPartBytes, plan.strips->bytes());
}

/// Taking a part stalls the stream of weights, so they are large where the threads have enough.
Int part_count(const MatMulPlan& plan, Int threads) {
  constexpr Int kAmplePartBytes = 16384;
  constexpr Int kPartsPerThread = 4;
  const Int strips = strip_count(plan);
  return std::min(
      ceil_div(strips, strips_per_part(plan)),
      std::max(threads * kPartsPerThread, strips * plan.strips->bytes() / kAmplePartBytes));
}

class StreamedRoutine {
 public:
  StreamedRoutine(const MatMulPlan& plan, const Strips& strips, const Step& step,
                  const Target& target)
      : plan_(plan),
        operands_(step, plan.tensors),
        multiply_(plan.multiply, strips, target),
        strip_bytes_(strips.bytes()),
        vectors_per_strip_(Strips::kWidth / target.lanes()),
        strips_(strip_count(plan)),
        parts_(part_count(plan, target.threads)),
        threads_(std::min(target.threads, parts_)),
        bytes_per_thread_(plan.is_staged() ? plan.pixels.extent * plan.staged_row_bytes() : 0) {
    if (plan.prologue) prologue_.emplace(*plan.prologue, target);
    if (plan.rounds_rows()) {
      rounded_rows_.emplace(strips, plan.pixels.strides[plan.input_operand()],
                            plan.staged_row_bytes(), target);
    }
  }

  Routine routine() const {
    return {.run = *this,
            .threads = threads_,
            .scratch_bytes = threads_ * bytes_per_thread_,
            .streamed = {.tensor = plan_.tensors[plan_.weights_operand],
                         .bytes = strips_ * strip_bytes_}};
  }

  void operator()(const Call& call) const {
    parallel_queue(call, threads_, parts_, 1, [&](WorkQueue& queue, Int thread) {
      const std::byte* input = nullptr;
      while (const std::optional<Int> part = queue.next(thread)) {
        // Each thread makes the rows for itself, which takes less time than a barrier.
        if (input == nullptr) input = rows(call, call.scratch + thread * bytes_per_thread_);
        multiply(call, input, share_of(strips_, parts_, *part));
      }
    });
  }

 private:
  const std::byte* rows(const Call& call, std::byte* staged) const {
    const Int first = plan_.input_operand();
    std::byte* const source = prologue_ ? staged : operands_.at(call, first, 0);
    if (prologue_) {
      Pointers pointers{staged};
      for (Int i = first + 1; i < operands_.count(); ++i)
        pointers[i - first] = operands_.at(call, i, 0);
      prologue_->run(pointers, plan_.pixels.extent);
    }
    if (!rounded_rows_) return source;
    rounded_rows_->run(source, staged, plan_.pixels.extent);
    return staged;
  }

  void multiply(const Call& call, const std::byte* input, Interval strips) const {
    Pointers pointers{};
    for (Int i = 0; i < plan_.weights_operand; ++i) {
      pointers[i] = operands_.at(
          call, i, strips.begin * vectors_per_strip_ * plan_.multiply.epilogue.accesses[i].vector);
    }
    multiply_.run(pointers, input,
                  operands_.at(call, plan_.weights_operand, 0) + strips.begin * strip_bytes_,
                  strips);
  }

  MatMulPlan plan_;
  Operands operands_;
  MultiplyStrips multiply_;
  std::optional<MapRows> prologue_;
  std::optional<RoundedRows> rounded_rows_;
  Int strip_bytes_;
  Int vectors_per_strip_;
  Int strips_;
  Int parts_;
  Int threads_;
  Int bytes_per_thread_;
};

}  // namespace

Work streamed_work(const MatMulPlan& plan, const Step& step, const Target& target) {
  const Strips& strips = plan.strips.value();
  const Int count = strip_count(plan);
  const Int vectors = count * strips.steps() * Strips::kWidth / target.lanes();
  const double per_vector =
      strips.widening_cost() +
      static_cast<double>(plan.pixels.extent) * traits_of(target.isa, strips.multiplier()).cost;
  return product_work(fma_cycles(static_cast<double>(vectors) * per_vector, target) +
                          plan.sizes(target).input_cycles,
                      count * strips.bytes(), ceil_div(count, strips_per_part(plan)), step, target);
}

Routine streamed_routine(const MatMulPlan& plan, const Step& step, const Target& target) {
  return StreamedRoutine(plan, plan.strips.value(), step, target).routine();
}

}  // namespace tfc::jit
