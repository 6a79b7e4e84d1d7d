#include "kernels/jit/generate/paired_tile.hpp"

#include <cstddef>

#include "kernels/jit/generate/row_arguments.hpp"
#include "kernels/jit/plan/pairs.hpp"

namespace tfc::jit {
namespace {

struct TermsArguments {
  const std::byte* weights;
  std::byte* terms;
};

Int input_row_bytes(const MultiplyPlan& plan) { return plan.input.pixel * kFloatBytes; }
Int weight_row_bytes(const MultiplyPlan& plan) { return plan.weight_pitch() * kFloatBytes; }

void emit_column_terms(Assembler& a, const MultiplyPlan& plan) {
  constexpr Ptr kPointer(0);
  constexpr Ptr kRounds(1);
  const Thirds thirds(plan.depth);
  const Int row_bytes = weight_row_bytes(plan);
  const Int vectors = plan.panels.width / a.lanes();
  // A total for each form of pair, and then a register for a weight.
  const auto total = [&](Int form, Int vector) { return Vec(form * vectors + vector); };
  const Vec weight(2 * vectors);
  for (Int i = 0; i < 2 * vectors; ++i) a.set(Vec(i), 0);
  a.load_ptr(kPointer, argument(offsetof(TermsArguments, weights)));
  a.repeat(thirds.rounds, kRounds, [&] {
    for (const Int form : {0, 1}) {
      for (Int vector = 0; vector < vectors; ++vector) {
        const Address first =
            at(kPointer, (thirds.rest + form) * row_bytes + vector * a.vector_bytes());
        a.load_vector(weight, first);
        a.apply(Opcode::kFma, total(form, vector),
                {weight, first + thirds.size * row_bytes, total(form, vector)});
      }
    }
    a.advance(kPointer, 2 * row_bytes);
  });
  a.load_ptr(kPointer, argument(offsetof(TermsArguments, terms)));
  for (Int vector = 0; vector < vectors; ++vector) {
    a.apply(Opcode::kSub, weight, {total(1, vector), total(0, vector)});
    a.store_vector(at(kPointer, vector * a.vector_bytes()), weight);
  }
}

}  // namespace

void PairedTile::emit_start(Assembler& a) const {
  const Vec share(tile.sums());
  const Vec row_term(tile.sums() + 1);
  const auto column_term = [&](Int vector) { return Vec(tile.sums() + 2 + vector); };
  a.load_ptr(kTemporary, argument(offsetof(RowArguments, column_terms)));
  a.broadcast(share, note + offsetof(RowNote, column_share), DType::F32);
  for (Int vector = 0; vector < tile.vectors; ++vector)
    a.apply(Opcode::kMul, column_term(vector), {share, at(kTemporary, vector * a.vector_bytes())});
  for (Int pixel = 0; pixel < tile.pixels; ++pixel) {
    a.broadcast(row_term, note + pixel * input_row_bytes(*plan) + offsetof(RowNote, row_term),
                DType::F32);
    for (Int vector = 0; vector < tile.vectors; ++vector)
      a.apply(Opcode::kAdd, tile.sum(pixel, vector), {row_term, column_term(vector)});
  }
}

void PairedTile::emit_round(Assembler& a, const Address& input, const Address& weights,
                            const Closure<void(Int)>& each_step) const {
  using enum Opcode;
  const Int third_size = Thirds(plan->depth).size;
  const std::array x = {Vec(tile.sums()), Vec(tile.sums() + 1)};
  const Vec left(tile.sums() + 2);
  const Vec right(tile.sums() + 3);
  const auto w = [&](Int third, Int vector) {
    return Vec(tile.sums() + 4 + third * tile.vectors + vector);
  };
  Int steps = 0;
  for (const Int form : {0, 1}) {
    const auto load_weights = [&](Int third, Int place) {
      const Address row = weights + (third * third_size + form) * weight_row_bytes(*plan);
      for (Int vector = 0; vector < tile.vectors; ++vector)
        a.load_vector(w(place, vector), row + vector * a.vector_bytes());
      each_step(steps++);
    };
    const auto load_input = [&](Int third, Int pixel, Vec to) {
      const Address row = input + pixel * input_row_bytes(*plan);
      a.broadcast(to, row + (third * third_size + form) * kFloatBytes, DType::F32);
    };
    load_weights(0, 0);
    load_weights(1, 1);
    for (Int pixel = 0; pixel < tile.pixels; ++pixel) {
      load_input(0, pixel, x[0]);
      load_input(1, pixel, x[1]);
      for (Int vector = 0; vector < tile.vectors; ++vector) {
        const Vec sum = tile.sum(pixel, vector);
        a.apply(form == 0 ? kAdd : kSub, left, {x[0], w(1, vector)});
        a.apply(form == 0 ? kAdd : kSub, right, {w(0, vector), x[1]});
        a.apply(kFma, sum, {left, right, sum});
      }
    }
    load_weights(2, 0);
    for (Int pixel = 0; pixel < tile.pixels; ++pixel) {
      load_input(2, pixel, x[0]);
      for (Int vector = 0; vector < tile.vectors; ++vector) {
        const Vec sum = tile.sum(pixel, vector);
        a.apply(kFma, sum, {x[0], w(0, vector), sum});
      }
    }
  }
}

void PairedTile::emit_finish(Assembler& a) const {
  const Vec factor(tile.sums());
  for (Int pixel = 0; pixel < tile.pixels; ++pixel) {
    a.broadcast(factor, note + pixel * input_row_bytes(*plan) + offsetof(RowNote, inverse_scale),
                DType::F32);
    for (Int vector = 0; vector < tile.vectors; ++vector) {
      const Vec sum = tile.sum(pixel, vector);
      a.apply(Opcode::kMul, sum, {sum, factor});
    }
  }
}

ColumnTerms::ColumnTerms(const MultiplyPlan& plan, const Target& target)
    : code_(
          assemble(target, plan.panels.width, [&](Assembler& a) { emit_column_terms(a, plan); })) {}

void ColumnTerms::run(const std::byte* weights, std::byte* terms) const {
  TermsArguments arguments{.weights = weights, .terms = terms};
  code_.entry(&arguments);
}

}  // namespace tfc::jit
