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

/// Emits `body` for each position, and prefetches these `bytes` of each next row.
void for_each_position(Assembler& a, const CacheRows& rows, Int next_pitch, Interval bytes,
                       const Assembler::Body& body) {
  a.load_ptr(kOwn, argument(offsetof(AttendArguments, own)));
  a.load_ptr(kScores, argument(offsetof(AttendArguments, scores)));
  a.load_ptr(kCache, argument(offsetof(AttendArguments, cache)));
  a.load_ptr(kNext, argument(offsetof(AttendArguments, next)));
  a.repeat(argument(offsetof(AttendArguments, positions)), kPositionsLeft, [&] {
    for (Int line = round_up(bytes.begin, kAlignment); line < bytes.end; line += kAlignment)
      a.prefetch(at(kNext, line), Cache::kL2);
    body();
    a.advance(kScores, kFloatBytes);
    a.advance(kCache, rows.pitch * kFloatBytes);
    a.advance(kNext, next_pitch * kFloatBytes);
  });
}

Int lanes_in(const Assembler& a, const CacheRows& rows, Int vector) {
  return a.lanes_of((vector + 1) * a.lanes() > rows.width);
}

/// A dot product has 16 lanes of sums whatever a vector has, so that it rounds alike everywhere.
void emit_scores_of_a_key(Assembler& a, const AttendShape& shape) {
  constexpr Int kLanesOfSums = 16;
  // A thread's first keys have not been prefetched with the values before them.
  constexpr Int kKeysAhead = 8;
  const Int chains = kLanesOfSums / a.lanes();
  const auto sum = [&](Int query, Int chain) { return Vec(query * chains + chain); };
  const Vec key(a.registers() - 1);
  const Vec spare(a.registers() - 2);
  for (Int line = 0; line < shape.keys.width * kFloatBytes; line += kAlignment)
    a.prefetch(at(kCache, kKeysAhead * shape.keys.pitch * kFloatBytes + line), Cache::kL1);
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
    for (Int chain = 1; chain < chains; ++chain)
      a.apply(Opcode::kAdd, total, {total, sum(query, chain)});
    a.fold_lanes(Opcode::kFoldSum, total, a.lanes(), spare);
    a.store(at(kScores, query * shape.score_pitch * kFloatBytes), total, 1, DType::F32, spare);
  }
}

/// One pass over the values, for as many of their vectors as the registers hold sums of.
void emit_weighing_pass(Assembler& a, const AttendShape& shape, Interval vectors,
                        Interval prefetched) {
  const auto sum = [&](Int query, Int vector) {
    return Vec(query * vectors.size() + vector - vectors.begin);
  };
  const Vec value(a.registers() - 1);
  const auto score = [&](Int query) { return Vec(value.number - 1 - query); };
  for (Int i = 0; i < shape.queries * vectors.size(); ++i) a.set(Vec(i), 0);
  for_each_position(a, shape.values, shape.keys.pitch / shape.bundle, prefetched, [&] {
    for (Int query = 0; query < shape.queries; ++query)
      a.broadcast(score(query), at(kScores, query * shape.score_pitch * kFloatBytes), DType::F32);
    for (Int vector = vectors.begin; vector < vectors.end; ++vector) {
      a.load(value, at(kCache, vector * a.vector_bytes()), lanes_in(a, shape.values, vector),
             DType::F32);
      for (Int query = 0; query < shape.queries; ++query)
        a.apply(Opcode::kFma, sum(query, vector), {value, score(query), sum(query, vector)});
    }
  });
  for (Int query = 0; query < shape.queries; ++query) {
    for (Int vector = vectors.begin; vector < vectors.end; ++vector) {
      a.store(at(kOwn, query * shape.sum_pitch * kFloatBytes + vector * a.vector_bytes()),
              sum(query, vector), lanes_in(a, shape.values, vector), DType::F32, value);
    }
  }
}

}  // namespace

Code scoring_code(const AttendShape& shape, const Target& target) {
  return assemble(target, shape.keys.width, [&](Assembler& a) {
    for_each_position(a, shape.keys, shape.values.pitch / shape.bundle,
                      {.end = shape.values.width * kFloatBytes},
                      [&] { emit_scores_of_a_key(a, shape); });
  });
}

Code weighing_code(const AttendShape& shape, const Target& target) {
  return assemble(target, shape.values.width, [&](Assembler& a) {
    const Int vectors = ceil_div(shape.values.width, a.lanes());
    const Int passes = ceil_div(vectors, (a.registers() - 1 - shape.queries) / shape.queries);
    for (Int pass = 0; pass < passes; ++pass) {
      emit_weighing_pass(a, shape, share_of(vectors, passes, pass),
                         share_of(shape.keys.width * kFloatBytes, passes, pass));
    }
  });
}

}  // namespace tfc::jit
