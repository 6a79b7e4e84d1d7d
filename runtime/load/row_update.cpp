#include "runtime/load/row_update.hpp"

#include <cstring>

#include "kernels/portable/conversion.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

class RowUpdate {
 public:
  RowUpdate(const Step& step, const Operation& scatter)
      : indices_(scatter.inputs[1]),
        rows_(scatter.inputs[2]),
        height_(step.input(scatter, 0).shape()[0]),
        width_(step.input(scatter, 0).shape()[1]),
        element_bytes_(size_of(step.input(scatter, 0).type.dtype)),
        log_(step, step.tensors[indices_].type.count()),
        index_layout_(step.tensors[indices_].layout),
        row_layout_(step.tensors[rows_].layout),
        index_converter_(step.tensors[indices_].type.dtype),
        skips_negative_(scatter.op.as<Scatter>()->skips_negative) {}

  void operator()(const Call& call) const {
    for (Int row = 0; row < log_.most_rows(); ++row) {
      Int index = 0;
      index_converter_.load(call.tensors[indices_], index_layout_.offset(0, row), 1, 1, &index);
      if (index < 0 && skips_negative_) continue;
      if (index < 0 || index >= height_)
        return call.fault->report("index {} is not in [0, {})", index, height_);
      copy_row(log_.keep(call.tensors, index, static_cast<std::byte*>(call.local)),
               call.tensors[rows_], row);
    }
  }

 private:
  void copy_row(std::byte* to, const std::byte* rows, Int row) const {
    const std::byte* from = rows + row_layout_.offset(0, row) * element_bytes_;
    if (!row_layout_.is_blocked() && row_layout_.strides[1] == 1) {
      std::memcpy(to, from, width_ * element_bytes_);
      return;
    }
    for (Int column = 0; column < width_; ++column) {
      std::memcpy(to + column * element_bytes_,
                  from + row_layout_.offset(1, column) * element_bytes_, element_bytes_);
    }
  }

  /// These two are among the step's tensors.
  Int indices_;
  Int rows_;
  Int height_;
  Int width_;
  Int element_bytes_;
  RowLog log_;
  Layout index_layout_;
  Layout row_layout_;
  portable::Converter<Int> index_converter_;
  bool skips_negative_;
};

}  // namespace

bool is_row_update(const Entry& entry, const StoredStep& step) {
  if (step.ops.size() != 1) return false;
  const StoredOperation& operation = *step.ops[0];
  const Scatter* op = operation.op.AsScatter();
  if (op == nullptr || op->update != Update::Replace || operation.outputs.empty()) return false;
  const StoredTensor& table = *entry.tensors[operation.inputs[0]];
  const StoredTensor& result = *entry.tensors[operation.outputs[0]];
  return table.space == Space::State && result.space == Space::State && table.port == result.port;
}

Routine prepare_row_update(const Step& step) { return {.run = RowUpdate(step, step.ops[0])}; }

RowLog::RowLog(const Step& step, Int most_rows)
    : table_(step.ops[0].inputs[0]),
      row_bytes_(step.tensors[table_].shape()[1] * size_of(step.tensors[table_].type.dtype)),
      most_rows_(most_rows) {
  if (most_rows < 0 || most_rows > kMaxElements / step.tensors[table_].shape()[1])
    fail(Cause::kCorrupt, "the plan is malformed (it replaces too many rows); compile it again");
}

void RowLog::clear(std::byte* log) { *reinterpret_cast<Int*>(log) = 0; }

std::byte* RowLog::keep(std::span<std::byte* const> tensors, Int index, std::byte* log) const {
  std::byte* const row = tensors[table_] + index * row_bytes_;
  Int& used = *reinterpret_cast<Int*>(log);
  const bool is_zeros = row[0] == std::byte{0} && std::memcmp(row, row + 1, row_bytes_ - 1) == 0;
  if (!is_zeros) {
    std::memcpy(log + kNumberBytes + used, row, row_bytes_);
    used += padded_row_bytes();
  }
  used += kNumberBytes;
  *reinterpret_cast<Int*>(log + used) = is_zeros ? -1 - index : index;
  return row;
}

void RowLog::undo(std::span<std::byte* const> tensors, const std::byte* log) const {
  // Backwards, since an index may repeat.
  for (Int used = *reinterpret_cast<const Int*>(log); used > 0; used -= kNumberBytes) {
    const Int index = *reinterpret_cast<const Int*>(log + used);
    if (index < 0) {
      std::memset(tensors[table_] + (-1 - index) * row_bytes_, 0, row_bytes_);
      continue;
    }
    used -= padded_row_bytes();
    std::memcpy(tensors[table_] + index * row_bytes_, log + used, row_bytes_);
  }
}

}  // namespace tfc
