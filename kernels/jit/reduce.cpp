// Sums rows of adjacent elements: global average pooling and bias gradients.

#include "kernels/cost.hpp"
#include "kernels/jit/codegen/emitter.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/planned_kernel.hpp"
#include "kernels/parallel.hpp"

namespace tfc::jit {
namespace {

/// Longer sums are made in double, by the portable kernel.
constexpr Int kMostTerms = Int{1} << 16;
constexpr Int kVectorsPerStrip = 8;

/// Strips of columns that share their code. Operand 0 is the operand and 1 the result.
struct Strips {
  LoopNest starts;
  Loop terms;
  Int columns = 0;
};

Code generate(const Strips& strips, float divisor, const Target& target) {
  return Assembler::generate(target, strips.columns, [&](Assembler& a) {
    const Int vectors = ceil_div(strips.columns, a.lanes());
    const Xbyak::Ymm spare = a.vector(vectors);
    const auto for_each_vector = [&](const auto& body) {
      for (Int i = 0; i < vectors; ++i)
        body(a.vector(i), Assembler::at(a.rsi, i * a.lanes()),
             (i + 1) * a.lanes() > strips.columns);
    };
    for (Int i = 0; i < vectors; ++i) a.zero(a.vector(i));
    a.mov(a.rsi, a.argument(0));
    a.repeat(strips.terms.extent, a.rcx, [&] {
      for_each_vector([&](const Xbyak::Ymm& sum, const Xbyak::RegExp& address, bool partial) {
        a.load(spare, address, partial);
        a.vaddps(sum, sum, spare);
      });
      a.advance(a.rsi, strips.terms.strides[0]);
    });
    a.mov(a.rsi, a.argument(sizeof(float*)));
    for_each_vector([&](const Xbyak::Ymm& sum, const Xbyak::RegExp& address, bool partial) {
      a.vdivps(sum, sum, a.constant(divisor));
      a.store(address, sum, partial, spare);
    });
  });
}

struct ReducePlan {
  Ints tensors;
  std::vector<Strips> parts;

  static std::optional<ReducePlan> of(const Step& step, const Target& target) {
    const Operation& anchor = step.ops[0];
    const auto* op = anchor.op.as<Reduce>();
    if (op == nullptr || step.ops.size() != 1 ||
        (op->reduction != Reduction::Sum && op->reduction != Reduction::Mean))
      return std::nullopt;
    ReducePlan plan{.tensors = {anchor.inputs[0], anchor.outputs[0]}};
    const Tensor& operand = step.input(anchor, 0);
    const Int terms = operand.type.count() / step.output(anchor).type.count();
    for (LoopNest& nest : loop_nests(operand.shape(), walks_of(step, plan.tensors))) {
      const Loop columns = nest.take_inner();
      const auto summed =
          std::ranges::find(nest.loops, 0, [](const Loop& loop) { return loop.strides[1]; });
      if (columns.strides != Offsets{1, 1} || summed == nest.loops.end() ||
          summed->extent != terms || terms > kMostTerms)
        return std::nullopt;
      const Loop along_terms = *summed;
      nest.loops.erase(summed);
      nest.loops.push_back(columns);
      for (Sheet& sheet : sheets_of({nest}, kVectorsPerStrip * target.lanes())) {
        sheet.outer.loops.push_back(sheet.rows);
        plan.parts.push_back(
            {.starts = sheet.outer, .terms = along_terms, .columns = sheet.columns.extent});
      }
    }
    return plan;
  }

  static double cycles(const Step& step, const Target& target) {
    return step.flops() / static_cast<double>(target.lanes()) + activation_cycles(step, target);
  }

  Offer offer(const Step& step, const Target& target) const {
    return {.cost = step_cost(cycles(step, target), target, parts[0].starts.count())};
  }

  Routine routine(const Step& step, const Target& target) const {
    const bool averages = step.ops[0].op.as<Reduce>()->reduction == Reduction::Mean;
    std::vector<Code> code;
    for (const Strips& strips : parts)
      code.push_back(
          generate(strips, averages ? static_cast<float>(strips.terms.extent) : 1, target));
    const Int threads = threads_for(cycles(step, target), target);
    auto run = [threads, code, parts = parts, tensors = tensors](const Call& call) {
      parallel(threads, [&](Int thread) {
        for (std::size_t i = 0; i < parts.size(); ++i) {
          // Alternate which thread gets the odd strip.
          const Interval share =
              share_of(parts[i].starts.count(), threads, (thread + static_cast<Int>(i)) % threads);
          for (Int strip = share.begin; strip < share.end; ++strip) {
            Pointers pointers = pointers_at(call, tensors, parts[i].starts.at(strip));
            code[i].entry(static_cast<void*>(pointers.data()));
          }
        }
      });
    };
    return {.run = std::move(run), .threads = threads};
  }
};

}  // namespace

const Kernel kReduce = planned_kernel<ReducePlan>("jit.reduce");

}  // namespace tfc::jit
