#include <cmath>
#include <limits>

#include "kernels/contract/max_pool.hpp"
#include "kernels/portable/rows.hpp"
#include "kernels/portable/window_walk.hpp"

namespace tfc::portable {
namespace {

Int cells_of(const WindowWalk& walk, Int pixel) {
  Int cells = 0;
  walk.for_each_source(pixel, [&](Int /*source*/, Int /*tap*/) { ++cells; });
  return cells;
}

template <class T>
Routine max_pool(const Pool& op, Tensors tensors, Int threads) {
  const WindowWalk walk(op.window.fixed());
  const Rows<T> image(tensors, 0);
  const Rows<T> result(tensors, 1);
  const Rows<T> positions(tensors, std::ssize(tensors) - 1);
  const Int channels = image.length();
  return routine_of_items<T>(threads, result.count(), std::array{channels, channels, channels},
                             [=, keeps_positions = op.positions, least = start_of_maximum<T>(op)](
                                 const Call& call, Int pixel, const auto& buffers) {
                               T* row = buffers[0];
                               T* best = buffers[1];
                               T* where = buffers[2];
                               bool is_first = true;
                               walk.for_each_source(pixel, [&](Int source, Int tap) {
                                 const T* values = image.read(call, source, row);
                                 for (Int c = 0; c < channels; ++c) {
                                   if (!is_first && !(values[c] > best[c]) && !std::isnan(best[c]))
                                     continue;
                                   best[c] = values[c];
                                   where[c] = static_cast<T>(tap);
                                 }
                                 is_first = false;
                               });
                               for (Int c = 0; c < channels; ++c)
                                 best[c] = best[c] > least ? best[c] : least;
                               result.write(call, pixel, best);
                               if (keeps_positions) positions.write(call, pixel, where);
                             });
}

Routine average_pool(const WindowWalk& walk, Tensors tensors, Int threads) {
  const Rows<double> image(tensors, 0);
  const Rows<double> result(tensors, 1);
  const Int channels = image.length();
  return routine_of_items<double>(threads, result.count(), std::array{channels, channels},
                                  [=](const Call& call, Int pixel, const auto& buffers) {
                                    double* row = buffers[0];
                                    double* sums = buffers[1];
                                    std::fill_n(sums, channels, 0);
                                    walk.for_each_source(pixel, [&](Int source, Int /*tap*/) {
                                      const double* values = image.read(call, source, row);
                                      for (Int c = 0; c < channels; ++c) sums[c] += values[c];
                                    });
                                    const auto cells = static_cast<double>(cells_of(walk, pixel));
                                    for (Int c = 0; c < channels; ++c) sums[c] /= cells;
                                    result.write(call, pixel, sums);
                                  });
}

}  // namespace

Routine prepare(const Pool& op, Tensors tensors, Int threads) {
  if (op.kind == PoolKind::Average)
    return average_pool(WindowWalk(op.window.fixed()), tensors, threads);
  return visit_compute_type(tensors[0].type.dtype,
                            [&]<class T>(T) { return max_pool<T>(op, tensors, threads); });
}

Routine prepare(const PoolGradient& op, Tensors tensors, Int threads) {
  constexpr double kTieTolerance = 1e-5;
  const WindowWalk walk(op.window.fixed());
  const Int operands = std::ssize(tensors) - 1;
  const Rows<double> gradient(tensors, 0);
  const Rows<double> image(tensors, 1);
  // The positions, or the pooled image.
  const Rows<double> choice(tensors, operands - 1);
  const Rows<double> result(tensors, operands);
  const Int channels = result.length();
  return routine_of_items<double>(
      threads, result.count(), std::array{channels, channels, channels, channels},
      [=](const Call& call, Int pixel, const auto& buffers) {
        double* sums = buffers[0];
        std::fill_n(sums, channels, 0);
        const double* cell = operands == 3 ? image.read(call, pixel, buffers[1]) : nullptr;
        walk.for_each_reader(pixel, [&](Int reader, Int tap) {
          const double* slopes = gradient.read(call, reader, buffers[2]);
          if (operands == 1) {
            const auto cells = static_cast<double>(cells_of(walk, reader));
            for (Int c = 0; c < channels; ++c) sums[c] += slopes[c] / cells;
            return;
          }
          const double* chosen = choice.read(call, reader, buffers[3]);
          for (Int c = 0; c < channels; ++c) {
            const bool wins = cell != nullptr ? std::abs(cell[c] - chosen[c]) < kTieTolerance
                                              : chosen[c] == static_cast<double>(tap);
            if (wins) sums[c] += slopes[c];
          }
        });
        result.write(call, pixel, sums);
      });
}

Routine prepare(const PoolSelect& op, Tensors tensors, Int threads) {
  return visit_compute_type(tensors[0].type.dtype, [&]<class T>(T) {
    const WindowWalk walk(op.window.fixed());
    const Rows<T> image(tensors, 0);
    const Rows<T> positions(tensors, 1);
    const Rows<T> result(tensors, 2);
    const Int channels = result.length();
    return routine_of_items<T>(threads, result.count(), std::array{channels, channels, channels},
                               [=](const Call& call, Int pixel, const auto& buffers) {
                                 const T* where = positions.read(call, pixel, buffers[0]);
                                 T* picked = buffers[1];
                                 std::fill_n(picked, channels, 0);
                                 walk.for_each_source(pixel, [&](Int source, Int tap) {
                                   const T* values = image.read(call, source, buffers[2]);
                                   for (Int c = 0; c < channels; ++c) {
                                     if (where[c] == static_cast<T>(tap)) picked[c] = values[c];
                                   }
                                 });
                                 result.write(call, pixel, picked);
                               });
  });
}

}  // namespace tfc::portable
