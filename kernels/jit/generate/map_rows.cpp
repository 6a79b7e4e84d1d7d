#include "kernels/jit/generate/map_rows.hpp"

#include <cmath>
#include <cstddef>

#include "kernels/jit/generate/emitter.hpp"

namespace tfc::jit {
namespace {

constexpr Ptr kBlocksLeft(0);
constexpr Ptr kRowsLeft(1);
constexpr Ptr kRoundsLeft(2);

constexpr Int kUnroll = 8;
/// The rounds of `kUnroll` vectors that one register sums with no drift worth mending.
constexpr Int kShortRounds = 8;

/// A sum's error grows with the terms of a block plus the number of blocks, so these are made
/// alike.
Int rounds_per_block(Int rounds) {
  return std::max(kShortRounds, static_cast<Int>(std::sqrt(rounds / kUnroll)));
}

void emit_sweep(Assembler& a, const MapPlan& plan, const Sweep& sweep,
                const Address& finished_blocks) {
  const Ints free = register_range(kStatisticRegisters, a.registers());
  const Instruction* fold = sweep.fold();
  const bool sums = fold != nullptr && fold->opcode == Opcode::kFoldSum;
  if (fold != nullptr) a.set(Vec(fold->immediate), identity_of(fold->opcode));
  const auto emit_columns = [&](Int columns) {
    Vector<Site> sites;
    for (Int vector = 0; vector * a.lanes() < columns; ++vector) {
      sites.push_back({.vector = vector, .partial = (vector + 1) * a.lanes() > columns});
    }
    emit_program(a, sweep.program, plan.accesses, sites, free);
  };
  const auto emit_rounds = [&](Int count) {
    a.repeat(count, kRoundsLeft, [&] {
      emit_columns(kUnroll * a.lanes());
      advance_operands(a, plan.accesses, {.vector = kUnroll});
    });
  };
  const Int rounds = (plan.columns - 1) / (kUnroll * a.lanes());
  const Int block = rounds_per_block(rounds);
  const Int blocks = sums ? rounds / block : 0;
  if (blocks > 0) {
    const Vec sum(fold->immediate);
    a.store_vector(finished_blocks, sum);
    a.repeat(blocks, kBlocksLeft, [&] {
      emit_rounds(block);
      a.apply(Opcode::kAdd, sum, {sum, finished_blocks});
      a.store_vector(finished_blocks, sum);
      a.set(sum, 0);
    });
  }
  emit_rounds(rounds - blocks * block);
  emit_columns(plan.columns - rounds * kUnroll * a.lanes());
  advance_operands(a, plan.accesses, {.vector = -rounds * kUnroll});
  if (fold == nullptr) return;

  const Vec total(fold->immediate);
  if (blocks > 0) a.apply(Opcode::kAdd, total, {total, finished_blocks});
  a.fold_lanes(fold->opcode, total, plan.columns, Vec(kStatisticRegisters));
  if (!sweep.finish) return;
  a.move(Vec(kStatisticRegisters), total);
  a.set(total, 0);
  emit_program(a, *sweep.finish, plan.accesses, {{{.given = kStatisticRegisters}}},
               register_range(kStatisticRegisters + 1, a.registers()));
}

}  // namespace

MapRows::MapRows(const MapPlan& plan, const Target& target)
    : code_(assemble(target, plan.columns, [&](Assembler& a) {
        a.repeat(argument(offsetof(Arguments, rows)), kRowsLeft, [&] {
          for (const Sweep& sweep : plan.sweeps)
            emit_sweep(a, plan, sweep, argument(offsetof(Arguments, blocks)));
          advance_operands(a, plan.accesses, {.position = {0, 0, 1}});
        });
      })) {}

}  // namespace tfc::jit
