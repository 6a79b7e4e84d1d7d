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
/// A fold in order has this many lanes of totals, and this many columns in a round, whatever the
/// width of a vector.
constexpr Int kOrderedLanes = 32;
constexpr Int kOrderedRound = 128;
/// The rounds that one register sums with no drift worth mending.
constexpr Int kShortRounds = 8;

/// A sum's error grows with the terms of a block plus the number of blocks, so these are made
/// alike.
Int rounds_per_block(Int rounds) {
  return std::max(kShortRounds, static_cast<Int>(std::sqrt(rounds / kUnroll)));
}

bool folds_in_order(const Assembler& a, const Sweep& sweep) {
  const Instruction* fold = sweep.fold();
  return a.target().sums_in_order && fold != nullptr &&
         (fold->opcode == Opcode::kFoldSum || fold->opcode == Opcode::kFoldProduct);
}

/// A short program would wait for each fold. Its vectors take turns at several totals instead, of
/// which the first is the fold's own and the others are the last registers.
Vector<Vec> totals_for(const Assembler& a, const MapPlan& plan, const Sweep& sweep) {
  constexpr Int kChains = 4;
  constexpr double kLongProgram = 8;
  if (sweep.fold() == nullptr) return {};
  Vector<Vec> totals = {Vec(sweep.fold()->immediate)};
  const bool is_short =
      plan.columns >= 2 * kChains * a.lanes() && sweep.program.cycles() < kLongProgram;
  const Int chains = folds_in_order(a, sweep) ? kOrderedLanes / a.lanes() : is_short ? kChains : 1;
  if (kStatisticRegisters + sweep.program.slot_count() + chains - 1 > a.registers()) return totals;
  for (Int chain = 1; chain < chains; ++chain) totals.emplace_back(a.registers() - chain);
  return totals;
}

void emit_sweep(Assembler& a, const MapPlan& plan, const Sweep& sweep,
                const Address& finished_blocks) {
  const Vector<Vec> totals = totals_for(a, plan, sweep);
  const Ints free =
      register_range(kStatisticRegisters, a.registers() - std::max<Int>(std::ssize(totals) - 1, 0));
  const Instruction* fold = sweep.fold();
  const bool sums = fold != nullptr && fold->opcode == Opcode::kFoldSum;
  const auto clear_totals = [&] {
    for (const Vec total : totals) a.set(total, identity_of(fold->opcode));
  };
  const auto join_totals = [&] {
    for (Int half = std::ssize(totals) / 2; half > 0; half /= 2) {
      for (Int i = 0; i < half; ++i)
        a.fold(fold->opcode, totals[i], totals[i + half], totals[i + half]);
    }
  };
  const bool is_in_order = folds_in_order(a, sweep);
  const Int unroll = is_in_order ? kOrderedRound / a.lanes() : kUnroll;
  clear_totals();
  const auto emit_columns = [&](Int columns) {
    Vector<Site> sites;
    for (Int vector = 0; vector * a.lanes() < columns; ++vector) {
      sites.push_back({.vector = vector, .partial = (vector + 1) * a.lanes() > columns});
      if (fold != nullptr) sites.back().total = totals[vector % totals.size()];
    }
    emit_program(a, sweep.program, plan.accesses, sites, free);
  };
  const auto emit_rounds = [&](Int count) {
    a.repeat(count, kRoundsLeft, [&] {
      emit_columns(unroll * a.lanes());
      advance_operands(a, plan.accesses, {.vector = unroll});
    });
  };
  const Int rounds = (plan.columns - 1) / (unroll * a.lanes());
  const Int block = rounds_per_block(rounds);
  const Int blocks = sums ? rounds / block : 0;
  if (blocks > 0) {
    const Vec sum(fold->immediate);
    a.store_vector(finished_blocks, sum);
    a.repeat(blocks, kBlocksLeft, [&] {
      emit_rounds(block);
      join_totals();
      if (is_in_order) a.fold_lanes(fold->opcode, sum, a.lanes(), Vec(kStatisticRegisters));
      a.apply(Opcode::kAdd, sum, {sum, finished_blocks});
      a.store_vector(finished_blocks, sum);
      clear_totals();
    });
  }
  emit_rounds(rounds - blocks * block);
  emit_columns(plan.columns - rounds * unroll * a.lanes());
  advance_operands(a, plan.accesses, {.vector = -rounds * unroll});
  if (fold == nullptr) return;

  join_totals();
  const Vec total(fold->immediate);
  if (blocks > 0 && !is_in_order) a.apply(Opcode::kAdd, total, {total, finished_blocks});
  a.fold_lanes(fold->opcode, total, plan.columns, Vec(kStatisticRegisters));
  if (blocks > 0 && is_in_order) a.apply(Opcode::kAdd, total, {total, finished_blocks});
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
