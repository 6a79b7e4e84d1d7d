// Sums rows of adjacent elements: global average pooling and bias gradients. Threads share the
// rows, as the step before them did, and the first then adds up their sums.

#include <cstddef>

#include "kernels/cost.hpp"
#include "kernels/jit/codegen/emitter.hpp"
#include "kernels/jit/kernels.hpp"
#include "kernels/jit/planned_kernel.hpp"
#include "kernels/threads/parallel.hpp"
#include "support/buffer.hpp"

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

struct Arguments {
  const float* terms;
  float* sums;
  Int count;
};

/// A long sum is made in blocks, whose total waits in the result's memory, so that it does not
/// drift.
Code generate(const Strips& strips, float divisor, const Target& target) {
  constexpr int kBlockBits = 8;
  constexpr Int kTermsPerBlock = Int{1} << kBlockBits;
  return Assembler::generate(target, strips.columns, [&](Assembler& a) {
    const Int vectors = ceil_div(strips.columns, a.lanes());
    const Xbyak::Ymm spare = a.vector(vectors);
    const Xbyak::Reg64 terms = a.rsi;
    const Xbyak::Reg64 sums = a.r8;
    const Xbyak::Address count = a.argument(offsetof(Arguments, count));
    const auto is_partial = [&](Int i) { return (i + 1) * a.lanes() > strips.columns; };
    const auto clear = [&] {
      for (Int i = 0; i < vectors; ++i) a.zero(a.vector(i));
    };
    const auto add_row = [&](const Xbyak::Reg64& row) {
      for (Int i = 0; i < vectors; ++i) {
        a.load(spare, Assembler::at(row, i * a.lanes()), is_partial(i));
        a.vaddps(a.vector(i), a.vector(i), spare);
      }
    };
    const auto add_term = [&] {
      add_row(terms);
      a.advance(terms, strips.terms.strides[0]);
    };
    const auto store = [&] {
      for (Int i = 0; i < vectors; ++i)
        a.store(Assembler::at(sums, i * a.lanes()), a.vector(i), is_partial(i), spare);
    };

    a.mov(terms, a.argument(offsetof(Arguments, terms)));
    a.mov(sums, a.argument(offsetof(Arguments, sums)));
    // The terms that fill no block come first. The count is left as the number of blocks.
    a.mov(a.rdx, count);
    a.and_(count, kTermsPerBlock - 1);
    clear();
    a.repeat(count, a.rcx, add_term);
    a.shr(a.rdx, kBlockBits);
    a.mov(count, a.rdx);
    a.repeat(count, a.rdx, [&] {
      store();
      clear();
      a.repeat(kTermsPerBlock, a.rcx, add_term);
      add_row(sums);
    });
    for (Int i = 0; i < vectors; ++i) a.vdivps(a.vector(i), a.vector(i), a.constant(divisor));
    store();
  });
}

struct ReducePlan {
  Ints tensors;
  std::vector<Strips> parts;

  static std::optional<ReducePlan> of(const Step& step, const Isa& isa) {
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
      for (Sheet& sheet : sheets_of({nest}, kVectorsPerStrip * isa.lanes())) {
        sheet.outer.loops.push_back(sheet.rows);
        plan.parts.push_back(
            {.starts = sheet.outer, .terms = along_terms, .columns = sheet.columns.extent});
      }
    }
    return plan;
  }

  static Terms terms(const Step& /*step*/) { return {}; }

  static Work work(const Step& step, const Target& target) {
    return {.cycles = step.flops() / static_cast<double>(target.lanes()) +
                      activation_cycles(step, target)};
  }

  Routine routine(const Step& step, const Target& target) const {
    const bool averages = step.ops[0].op.as<Reduce>()->reduction == Reduction::Mean;
    const float divisor = averages ? static_cast<float>(parts[0].terms.extent) : 1;
    const Int threads = target.threads;
    // Only the whole sum is divided, so that the mean of a flat image is exact.
    std::vector<Code> code;
    for (const Strips& strips : parts)
      code.push_back(generate(strips, threads == 1 ? divisor : 1, target));
    const Tensor& result = step.tensors[tensors[1]];
    const Int floats = round_up(span_of(result.shape(), result.layout), kAlignment);
    auto run = [=, parts = parts, tensors = tensors](const Call& call) {
      const auto sums_of = [&](Int thread) {
        return thread == 0 ? call.floats(tensors[1])
                           : reinterpret_cast<float*>(call.scratch) + (thread - 1) * floats;
      };
      const auto for_each_strip = [&](const auto& body) {
        for (std::size_t part = 0; part < parts.size(); ++part) {
          for (Int strip = 0; strip < parts[part].starts.count(); ++strip)
            body(part, parts[part].starts.at(strip));
        }
      };
      parallel_for(call, threads, parts[0].terms.extent, [&](Interval terms, Int thread) {
        for_each_strip([&](std::size_t part, const Offsets& at) {
          Arguments arguments{
              .terms = call.floats(tensors[0]) + at[0] + terms.begin * parts[part].terms.strides[0],
              .sums = sums_of(thread) + at[1],
              .count = terms.size()};
          code[part].entry(&arguments);
        });
      });
      for (Int thread = 1; thread < threads; ++thread) {
        const float last_divisor = thread == threads - 1 ? divisor : 1;
        for_each_strip([&](std::size_t part, const Offsets& at) {
          for (Int i = at[1]; i < at[1] + parts[part].columns; ++i)
            sums_of(0)[i] = (sums_of(0)[i] + sums_of(thread)[i]) / last_divisor;
        });
      }
    };
    return {.run = std::move(run),
            .threads = threads,
            .scratch_bytes = (threads - 1) * floats * kFloatBytes};
  }
};

}  // namespace

const Kernel kReduce = planned_kernel<ReducePlan>("jit.reduce");

}  // namespace tfc::jit
