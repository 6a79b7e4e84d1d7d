// Sums are in double, so a flat image comes back to its own value.

#include "kernels/contract/resize_axis.hpp"
#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

/// Mixes the pixels of `channels` that `read(source)` gives.
template <class Read>
void mix(const resizing::Filter& filter, Int channels, const Read& read, double* mixed) {
  const double scale = filter.gain() == 1 ? 1 / filter.sum : 1;
  std::fill_n(mixed, channels, 0);
  for (const StoredTap& tap : filter.taps) {
    const double* pixel = read(tap.source());
    for (Int c = 0; c < channels; ++c) mixed[c] += pixel[c] * tap.weight() * scale;
  }
}

}  // namespace

Routine prepare(const Resample& op, Tensors tensors, Int threads) {
  const Rows<double> image(tensors, 0);
  const Rows<double> result(tensors, 1);
  const Int height = tensors[0].shape()[1];
  const Int width = tensors[0].shape()[2];
  const Int channels = result.length();
  const auto run = [=, filters = resizing::Filters(op)](const Call& call, Int row,
                                                        const auto& buffers) {
    const auto& [rows, columns] = filters;
    double* pixel = buffers[0];
    double* line = buffers[1];
    const Int first_row = row / std::ssize(rows) * height;
    for (Int x = 0; x < width; ++x) {
      const auto read = [&](Int y) { return image.read(call, (first_row + y) * width + x, pixel); };
      mix(rows[row % std::ssize(rows)], channels, read, line + x * channels);
    }
    for (Int x = 0; x < std::ssize(columns); ++x) {
      mix(columns[x], channels, [&](Int source) { return line + source * channels; }, pixel);
      result.write(call, row * std::ssize(columns) + x, pixel);
    }
  };
  return routine_of_items<double>(threads, result.count() / std::ssize(op.column_taps),
                                  std::array{channels, width * channels}, run);
}

}  // namespace tfc::portable
