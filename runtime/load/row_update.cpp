#include "runtime/load/row_update.hpp"

#include <cstring>

#include "support/buffer.hpp"

namespace tfc {

bool is_row_update(const Entry& entry, const StoredStep& step) {
  if (step.ops.size() != 1) return false;
  const StoredOperation& operation = *step.ops[0];
  const Scatter* op = operation.op.AsScatter();
  if (op == nullptr || op->update != Update::Replace || operation.outputs.empty()) return false;
  const StoredTensor& table = *entry.tensors[operation.inputs[0]];
  const StoredTensor& result = *entry.tensors[operation.outputs[0]];
  return table.space == Space::State && result.space == Space::State && table.port == result.port;
}

RowUpdate::RowUpdate(const Step& step)
    : table_(step.ops[0].inputs[0]),
      indices_(step.ops[0].inputs[1]),
      rows_(step.ops[0].inputs[2]),
      height_(step.tensors[table_].shape()[0]),
      width_(step.tensors[table_].shape()[1]),
      count_(step.tensors[indices_].type.count()),
      element_bytes_(size_of(step.tensors[table_].type.dtype)),
      index_layout_(step.tensors[indices_].layout),
      row_layout_(step.tensors[rows_].layout),
      index_converter_(step.tensors[indices_].type.dtype),
      skips_negative_(step.ops[0].op.as<Scatter>()->skips_negative) {}

Int RowUpdate::log_bytes() const { return round_up(old_row_offset(count_), kAlignment); }

void RowUpdate::copy_row(std::byte* to, const std::byte* rows, Int row) const {
  const std::byte* from = rows + row_layout_.offset(0, row) * element_bytes_;
  if (!row_layout_.is_blocked() && row_layout_.strides[1] == 1) {
    std::memcpy(to, from, row_bytes());
    return;
  }
  for (Int column = 0; column < width_; ++column) {
    std::memcpy(to + column * element_bytes_, from + row_layout_.offset(1, column) * element_bytes_,
                element_bytes_);
  }
}

void RowUpdate::run(const Call& call, std::byte* log) const {
  Int* const numbers = reinterpret_cast<Int*>(log);
  Int& replaced = numbers[0];
  replaced = 0;
  for (Int row = 0; row < count_; ++row) {
    Int index = 0;
    index_converter_.load(call.tensors[indices_], index_layout_.offset(0, row), 1, 1, &index);
    if (index < 0 && skips_negative_) continue;
    if (index < 0 || index >= height_)
      return call.fault->report("index {} is not in [0, {})", index, height_);
    std::byte* const place = call.tensors[table_] + index * row_bytes();
    std::memcpy(log + old_row_offset(replaced), place, row_bytes());
    numbers[++replaced] = index;
    copy_row(place, call.tensors[rows_], row);
  }
}

void RowUpdate::undo(std::span<std::byte* const> tensors, const std::byte* log) const {
  const Int* const numbers = reinterpret_cast<const Int*>(log);
  // Backwards, since an index may repeat.
  for (Int row = numbers[0] - 1; row >= 0; --row) {
    std::memcpy(tensors[table_] + numbers[1 + row] * row_bytes(), log + old_row_offset(row),
                row_bytes());
  }
}

}  // namespace tfc
