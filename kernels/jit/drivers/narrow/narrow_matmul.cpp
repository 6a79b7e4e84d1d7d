// Matrix products whose weights stay narrow in memory. A few rows are multiplied by the weights as
// those stream by. For more, each panel is widened into scratch memory and then goes the way of
// jit.matmul. Both read the same strips, so one plan serves a prompt and a token.

#include "kernels/jit/drivers/matmul_plan.hpp"
#include "kernels/jit/drivers/narrow/streamed_product.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/kernels.hpp"

namespace tfc::jit {
namespace {

struct NarrowMatMulPlan {
  MatMulPlan product;

  static std::optional<NarrowMatMulPlan> of(const Step& step, const Isa& isa) {
    return MatMulPlan::of_strips(step, isa).transform(
        [](MatMulPlan plan) { return NarrowMatMulPlan{std::move(plan)}; });
  }

  Terms terms(const Step& step) const { return product.terms(step); }
  Work work(const Step& step, const Target& target) const {
    return product.has_few_rows() ? streamed_work(product, step, target)
                                  : product.work(step, target);
  }
  Routine routine(const Step& step, const Target& target) const {
    return product.has_few_rows() ? streamed_routine(product, step, target)
                                  : product.routine(step, target);
  }
};

}  // namespace

const Kernel kNarrowMatMul = planned_kernel<NarrowMatMulPlan>("jit.narrow_matmul");

}  // namespace tfc::jit
