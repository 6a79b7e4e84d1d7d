#include "kernels/copier.hpp"

#include <cstring>

namespace tfc {
namespace {

constexpr Int kMaxColumns = 4096;
/// Below this a call of memcpy costs more than it saves.
constexpr Int kShortRow = 8;

template <Int kBytes>
void copy_rows(const Sheet& sheet, Int rows, std::byte* to, const std::byte* from) {
  const Int columns = sheet.columns.extent;
  const Int to_column = sheet.columns.strides[0] * kBytes;
  const Int from_column = sheet.columns.strides[1] * kBytes;
  const Int to_row = sheet.rows.strides[0] * kBytes;
  const Int from_row = sheet.rows.strides[1] * kBytes;
  if (to == from && to_column == from_column && to_row == from_row) return;
  const bool contiguous = to_column == kBytes && from_column == kBytes && columns > kShortRow;
  for (Int row = 0; row < rows; ++row, to += to_row, from += from_row) {
    if (contiguous) {
      std::memmove(to, from, columns * kBytes);
      continue;
    }
    for (Int i = 0; i < columns; ++i)
      std::memmove(to + i * to_column, from + i * from_column, kBytes);
  }
}

}  // namespace

Copier::Copier(const Shape& shape, Int element_bytes, const Walk& to, const Walk& from)
    : sheets_(sheets_of(loop_nests(shape, std::array{to, from}), kMaxColumns)),
      element_bytes_(element_bytes) {}

void Copier::run(std::byte* to, const std::byte* from, Int thread, Int threads) const {
  const auto copy = element_bytes_ == 1   ? copy_rows<1>
                    : element_bytes_ == 2 ? copy_rows<2>
                    : element_bytes_ == 4 ? copy_rows<4>
                                          : copy_rows<8>;
  for (const Sheet& sheet : sheets_) {
    sheet.for_each_run(
        share_of(sheet.row_count(), threads, thread), [&](const Offsets& at, Int rows) {
          copy(sheet, rows, to + at[0] * element_bytes_, from + at[1] * element_bytes_);
        });
  }
}

std::vector<Copier> padding_fillers(const Type& type, const Layout& layout) {
  std::vector<Copier> fillers;
  const Shape stored = stored_shape(type.shape, layout);
  Shape padded = stored;
  for (Int dim = 0; dim < type.rank(); ++dim)
    padded[dim] = round_up(stored[dim], layout.block_of(dim));
  for (Int dim = 0; dim < type.rank(); ++dim) {
    if (padded[dim] == stored[dim]) continue;
    Walk to{.layout = layout, .start = Ints(type.rank()), .step = Ints(type.rank(), 1)};
    to.start[dim] = stored[dim];
    Shape part = padded;
    part[dim] -= stored[dim];
    fillers.emplace_back(part, size_of(type.dtype), to,
                         Walk{.layout = Layout{.strides = Ints(type.rank())}});
  }
  return fillers;
}

}  // namespace tfc
