#include "kernels/jit/generate/map_rows.hpp"

#include <cmath>
#include <cstddef>

#include "kernels/contract/cost.hpp"
#include "kernels/jit/generate/emitter.hpp"

namespace tfc::jit {
namespace {

constexpr Int kUnroll = 8;
/// The rounds of `kUnroll` vectors that one register sums with no drift worth mending.
constexpr Int kShortRounds = 8;

/// A sum's error grows with the terms of a block plus the number of blocks, so these are made
/// alike.
Int rounds_per_block(Int rounds) {
  return std::max(kShortRounds, static_cast<Int>(std::sqrt(rounds / kUnroll)));
}

const Instruction* fold_of(const Program& program) {
  const Instruction& last = program.instructions().back();
  return is_fold(last.opcode) ? &last : nullptr;
}

/// Leaves the fold of the first `columns` lanes in each of them.
void fold_lanes(Assembler& a, const Xbyak::Ymm& total, Opcode fold, Int columns) {
  constexpr std::uint8_t kSwapHalves = 0x4E;
  constexpr std::uint8_t kSwapNeighbours = 0xB1;
  const Xbyak::Ymm other = a.vector(kStatisticRegisters);
  for (Int distance = a.lanes() / 2; distance > 0; distance /= 2) {
    if (distance >= columns) continue;
    if (distance < 4) {
      a.vpermilps(other, total, distance == 2 ? kSwapHalves : kSwapNeighbours);
    } else if (a.is_avx512()) {
      a.vshuff32x4(other, total, total, distance == 8 ? kSwapHalves : kSwapNeighbours);
    } else {
      a.vperm2f128(other, total, total, 1);
    }
    emit_fold(a, fold, total, other, other);
  }
}

void emit_sweep(Assembler& a, const MapPlan& plan, const Sweep& sweep,
                const Xbyak::Address& finished_blocks) {
  const Ints free = register_range(kStatisticRegisters, a.registers());
  const Instruction* fold = fold_of(sweep.program);
  const bool sums = fold != nullptr && fold->opcode == Opcode::kFoldSum;
  if (fold != nullptr) a.set(a.vector(fold->immediate), identity_of(fold->opcode));
  const auto emit_columns = [&](Int columns) {
    Vector<Site> sites;
    for (Int vector = 0; vector * a.lanes() < columns; ++vector) {
      sites.push_back({.vector = vector, .partial = (vector + 1) * a.lanes() > columns});
    }
    emit_program(a, sweep.program, plan.accesses, sites, free);
  };
  const auto emit_rounds = [&](Int count) {
    a.repeat(count, a.rcx, [&] {
      emit_columns(kUnroll * a.lanes());
      advance_operands(a, plan.accesses, {.vector = kUnroll});
    });
  };
  const Int rounds = (plan.columns - 1) / (kUnroll * a.lanes());
  const Int block = rounds_per_block(rounds);
  const Int blocks = sums ? rounds / block : 0;
  if (blocks > 0) {
    const Xbyak::Ymm sum = a.vector(fold->immediate);
    a.vmovups(finished_blocks, sum);
    a.repeat(blocks, a.rsi, [&] {
      emit_rounds(block);
      a.vaddps(sum, sum, finished_blocks);
      a.vmovups(finished_blocks, sum);
      a.zero(sum);
    });
  }
  emit_rounds(rounds - blocks * block);
  emit_columns(plan.columns - rounds * kUnroll * a.lanes());
  advance_operands(a, plan.accesses, {.vector = -rounds * kUnroll});
  if (fold == nullptr) return;

  const Xbyak::Ymm total = a.vector(fold->immediate);
  if (blocks > 0) a.vaddps(total, total, finished_blocks);
  fold_lanes(a, total, fold->opcode, plan.columns);
  if (!sweep.finish) return;
  a.vmovaps(a.vector(kStatisticRegisters), total);
  a.zero(total);
  emit_program(a, *sweep.finish, plan.accesses, {{{.given = kStatisticRegisters}}},
               register_range(kStatisticRegisters + 1, a.registers()));
}

}  // namespace

bool MapPlan::fits(const Isa& isa) const {
  return std::ranges::all_of(sweeps, [&](const Sweep& sweep) {
    return sweep.program.slot_count() <= isa.registers - kStatisticRegisters;
  });
}

double MapPlan::cycles_per_row(const Target& target) const {
  constexpr double kCyclesPerSweep = 3;
  constexpr double kCyclesPerFold = 20;
  const auto vectors = static_cast<double>(ceil_div(columns, target.lanes()));
  double cycles = 0;
  for (const Sweep& sweep : sweeps) {
    cycles += fma_cycles(vectors * sweep.program.cycles(), target) +
              (fold_of(sweep.program) != nullptr ? kCyclesPerFold : kCyclesPerSweep);
  }
  return cycles;
}

MapRows::MapRows(const MapPlan& plan, const Target& target)
    : code_(Assembler::generate(target, plan.columns, [&](Assembler& a) {
        a.repeat(a.argument(offsetof(Arguments, rows)), a.rdx, [&] {
          for (const Sweep& sweep : plan.sweeps)
            emit_sweep(a, plan, sweep, a.ptr[a.rdi + offsetof(Arguments, blocks)]);
          advance_operands(a, plan.accesses, {.position = {0, 0, 1}});
        });
      })) {}

std::optional<Vector<Access>> accesses_of(const Loop& rows, const Loop& columns, const Step& step,
                                          const Ints& tensors, const Isa& isa) {
  Vector<Access> accesses;
  for (Int i = 0; i < std::ssize(tensors); ++i) {
    const Int stride = columns.extent > 1 ? columns.strides[i] : 1;
    if (stride != 0 && stride != 1) return std::nullopt;
    accesses.push_back({.strides = {0, 0, rows.strides[i]},
                        .vector = stride * isa.lanes(),
                        .broadcast = stride == 0,
                        .dtype = step.tensors[tensors[i]].type.dtype});
  }
  return accesses;
}

}  // namespace tfc::jit
