#include "kernels/jit/generate/reduce_columns.hpp"

#include <cstddef>

#include "kernels/jit/generate/assembler.hpp"

namespace tfc::jit {
namespace {

struct ColumnsArguments {
  const std::byte* first_row;
  float* totals;
  Int count;
};

/// A long sum is made in blocks, whose total waits in the result's memory, so that it does not
/// drift.
class ColumnsGenerator {
 public:
  ColumnsGenerator(Assembler& a, const ColumnReduction& reduction)
      : a_(&a), reduction_(reduction), vectors_(ceil_div(reduction.columns, a.lanes())) {}

  void emit() const {
    Assembler& a = *a_;
    const Int block_bits = reduction_.most_rows > Int{1} << 17 ? 10 : 8;
    const Address count = argument(offsetof(ColumnsArguments, count));
    const auto fold_next_row = [&] {
      fold_row(kRow, reduction_.dtype);
      a.advance(kRow, reduction_.pitch * size_of(reduction_.dtype));
    };
    a.load_ptr(kRow, argument(offsetof(ColumnsArguments, first_row)));
    a.load_ptr(kTotals, argument(offsetof(ColumnsArguments, totals)));
    // The rows that fill no block come first. The count is then the number of blocks.
    a.load_ptr(kBlocksLeft, count);
    a.keep_low_bits(count, block_bits);
    clear_totals();
    a.repeat(count, kRowsLeft, fold_next_row);
    make_floats();
    a.shift_right(kBlocksLeft, block_bits);
    a.store_ptr(count, kBlocksLeft);
    a.repeat(count, kBlocksLeft, [&] {
      store_totals();
      clear_totals();
      a.repeat(Int{1} << block_bits, kRowsLeft, fold_next_row);
      make_floats();
      fold_row(kTotals, DType::F32);
    });
    for (Int i = 0; i < vectors_ && reduction_.divisor != 1; ++i)
      a.apply(Opcode::kDiv, Vec(i), {Vec(i), reduction_.divisor});
    store_totals();
  }

 private:
  static constexpr Ptr kRow{0};
  static constexpr Ptr kBlocksLeft{1};
  static constexpr Ptr kRowsLeft{2};
  static constexpr Ptr kTotals{3};

  Vec spare() const { return Vec(vectors_); }
  Int lanes_of(Int vector) const {
    return a_->lanes_of((vector + 1) * a_->lanes() > reduction_.columns);
  }

  void clear_totals() const {
    for (Int i = 0; i < vectors_; ++i) a_->set(Vec(i), identity_of(reduction_.fold));
  }

  void fold_row(Ptr row, DType dtype) const {
    for (Int i = 0; i < vectors_; ++i) {
      a_->load(spare(), at(row, i * a_->lanes() * size_of(dtype)), lanes_of(i), dtype);
      dtype == DType::F32 ? a_->fold(reduction_.fold, Vec(i), spare(), spare())
                          : a_->apply(Opcode::kAddIntegers, Vec(i), {Vec(i), spare()});
    }
  }

  /// A block of bytes is summed in integers.
  void make_floats() const {
    for (Int i = 0; i < vectors_ && reduction_.dtype != DType::F32; ++i)
      a_->apply(Opcode::kIntegerToFloat, Vec(i), {Vec(i)});
  }

  void store_totals() const {
    for (Int i = 0; i < vectors_; ++i)
      a_->store(at(kTotals, i * a_->vector_bytes()), Vec(i), lanes_of(i), DType::F32, spare());
  }

  Assembler* a_;
  ColumnReduction reduction_;
  Int vectors_;
};

}  // namespace

ReduceColumns::ReduceColumns(const ColumnReduction& reduction, const Target& target)
    : code_(assemble(target, reduction.columns,
                     [&](Assembler& a) { ColumnsGenerator(a, reduction).emit(); })) {}

void ReduceColumns::run(const std::byte* first_row, Int rows, float* totals) const {
  ColumnsArguments arguments{.first_row = first_row, .totals = totals, .count = rows};
  code_.entry(&arguments);
}

}  // namespace tfc::jit
