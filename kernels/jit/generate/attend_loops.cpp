#include "kernels/jit/generate/attend_loops.hpp"

#include <cstddef>

#include "kernels/jit/generate/assembler.hpp"
#include "kernels/jit/plan/access.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

constexpr Ptr kOwn(0);
constexpr Ptr kScores(1);
constexpr Ptr kCache(2);
constexpr Ptr kNext(3);
constexpr Ptr kPositionsLeft(4);

/// What a loop prefetches for each position, and how far it then moves kNext.
struct RowPrefetch {
  Int bytes = 0;
  Int step = 0;
};

/// The passes go on where the one before has ended if the rows have no gaps, and else the first
/// prefetches them all.
RowPrefetch prefetch_of(const CacheRows& next, Int bundle, Int passes, Int pass) {
  const Int bytes = next.width * kFloatBytes;
  if (next.pitch > bundle * next.width)
    return {.bytes = pass == 0 ? bytes : 0, .step = next.pitch * kFloatBytes};
  const Int share = share_of(bytes, passes, pass).size();
  return {.bytes = share, .step = share};
}

void for_each_position(Assembler& a, const CacheRows& rows, RowPrefetch prefetch,
                       const Assembler::Body& body) {
  a.load_ptr(kScores, argument(offsetof(AttendArguments, scores)));
  a.load_ptr(kCache, argument(offsetof(AttendArguments, cache)));
  a.repeat(argument(offsetof(AttendArguments, positions)), kPositionsLeft, [&] {
    for (Int line = 0; line < prefetch.bytes; line += kAlignment)
      a.prefetch(at(kNext, line), Cache::kL1);
    body();
    a.advance(kScores, kFloatBytes);
    a.advance(kCache, rows.pitch * kFloatBytes);
    a.advance(kNext, prefetch.step);
  });
}

Int lanes_in(const Assembler& a, const CacheRows& rows, Int vector) {
  return a.lanes_of((vector + 1) * a.lanes() > rows.width);
}

/// A dot product has 16 lanes of sums whatever a vector has, so that it rounds alike everywhere.
void emit_scores_of_a_key(Assembler& a, const AttendShape& shape) {
  constexpr Int kLanesOfSums = 16;
  const Int chains = kLanesOfSums / a.lanes();
  const auto sum = [&](Int query, Int chain) { return Vec(query * chains + chain); };
  const Vec key(a.registers() - 1);
  const Vec spare(a.registers() - 2);
  for (Int i = 0; i < shape.queries * chains; ++i) a.set(Vec(i), 0);
  for (Int vector = 0; vector * a.lanes() < shape.keys.width; ++vector) {
    const Int lanes = lanes_in(a, shape.keys, vector);
    a.load(key, at(kCache, vector * a.vector_bytes()), lanes, DType::F32);
    for (Int query = 0; query < shape.queries; ++query) {
      const Address from =
          at(kOwn, query * shape.query_pitch * kFloatBytes + vector * a.vector_bytes());
      if (lanes < a.lanes()) a.load(spare, from, lanes, DType::F32);
      const Vec own = sum(query, vector % chains);
      a.apply(Opcode::kFma, own, {key, lanes < a.lanes() ? Source(spare) : Source(from), own});
    }
  }
  for (Int query = 0; query < shape.queries; ++query) {
    const Vec total = sum(query, 0);
    for (Int half = chains / 2; half > 0; half /= 2) {
      for (Int chain = 0; chain < half; ++chain)
        a.apply(Opcode::kAdd, sum(query, chain), {sum(query, chain), sum(query, chain + half)});
    }
    a.fold_lanes(Opcode::kFoldSum, total, a.lanes(), spare);
    a.store(at(kScores, query * shape.score_pitch * kFloatBytes), total, 1, DType::F32, spare);
  }
}

/// One pass over the values, for as many of their vectors as the registers hold sums of.
void emit_weighing_pass(Assembler& a, const AttendShape& shape, Interval vectors,
                        RowPrefetch prefetch) {
  const auto sum = [&](Int query, Int vector) {
    return Vec(query * vectors.size() + vector - vectors.begin);
  };
  const Vec value(a.registers() - 1);
  const auto score = [&](Int query) { return Vec(value.number - 1 - query); };
  const auto for_each_sum = [&](const auto& move) {
    for (Int query = 0; query < shape.queries; ++query) {
      for (Int vector = vectors.begin; vector < vectors.end; ++vector) {
        move(sum(query, vector),
             at(kOwn, query * shape.sum_pitch * kFloatBytes + vector * a.vector_bytes()),
             lanes_in(a, shape.values, vector));
      }
    }
  };
  for_each_sum(
      [&](Vec own, const Address& place, Int lanes) { a.load(own, place, lanes, DType::F32); });
  for_each_position(a, shape.values, prefetch, [&] {
    for (Int query = 0; query < shape.queries; ++query)
      a.broadcast(score(query), at(kScores, query * shape.score_pitch * kFloatBytes), DType::F32);
    for (Int vector = vectors.begin; vector < vectors.end; ++vector) {
      a.load(value, at(kCache, vector * a.vector_bytes()), lanes_in(a, shape.values, vector),
             DType::F32);
      for (Int query = 0; query < shape.queries; ++query)
        a.apply(Opcode::kFma, sum(query, vector), {value, score(query), sum(query, vector)});
    }
  });
  for_each_sum([&](Vec own, const Address& place, Int lanes) {
    a.store(place, own, lanes, DType::F32, value);
  });
}

}  // namespace

Code scoring_code(const AttendShape& shape, const Target& target) {
  return assemble(target, shape.keys.width, [&](Assembler& a) {
    a.load_ptr(kOwn, argument(offsetof(AttendArguments, own)));
    a.load_ptr(kNext, argument(offsetof(AttendArguments, next)));
    for_each_position(a, shape.keys, prefetch_of(shape.keys, shape.bundle, 1, 0),
                      [&] { emit_scores_of_a_key(a, shape); });
  });
}

Code weighing_code(const AttendShape& shape, const Target& target) {
  return assemble(target, shape.values.width, [&](Assembler& a) {
    const Int vectors = ceil_div(shape.values.width, a.lanes());
    const Int passes = ceil_div(vectors, (a.registers() - 1 - shape.queries) / shape.queries);
    a.load_ptr(kOwn, argument(offsetof(AttendArguments, own)));
    a.load_ptr(kNext, argument(offsetof(AttendArguments, next)));
    for (Int pass = 0; pass < passes; ++pass) {
      emit_weighing_pass(a, shape, share_of(vectors, passes, pass),
                         prefetch_of(shape.values, shape.bundle, passes, pass));
    }
  });
}

}  // namespace tfc::jit
