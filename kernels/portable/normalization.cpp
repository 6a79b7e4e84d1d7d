// The ops that normalize along the last dimension.

#include <cmath>
#include <numeric>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

/// A routine that calls `body(values, length, results)` for each row.
template <class Body>
Routine map_rows(Tensors tensors, Int threads, Body body) {
  const Rows<double> operand(tensors, 0);
  const Rows<double> result(tensors, 1);
  return routine_of_items<double>(
      threads, result.count(), std::array{result.length(), result.length()},
      [=](const Call& call, Int row, const auto& buffers) {
        body(operand.read(call, row, buffers[0]), result.length(), buffers[1]);
        result.write(call, row, buffers[1]);
      });
}

Routine normalize_groups(const Normalize& op, Tensors tensors, Int threads) {
  const Rows<double> operand(tensors, 0);
  const Rows<double> result(tensors, 1);
  const Int images = tensors[0].shape()[0];
  const Int pixels = result.count() / images;
  const Int size = result.length() / op.groups;
  return routine_of_items<double>(
      threads, images, std::array{result.length(), op.groups, op.groups},
      [=](const Call& call, Int image, const auto& buffers) {
        double* row = buffers[0];
        double* means = buffers[1];
        double* variances = buffers[2];
        const auto average = [&](double* averages, const auto& term) {
          std::fill_n(averages, op.groups, 0);
          for (Int pixel = image * pixels; pixel < (image + 1) * pixels; ++pixel) {
            const double* x = operand.read(call, pixel, row);
            for (Int c = 0; c < result.length(); ++c) averages[c / size] += term(x[c], c / size);
          }
          for (Int group = 0; group < op.groups; ++group)
            averages[group] /= static_cast<double>(pixels * size);
        };
        average(means, [](double x, Int /*group*/) { return x; });
        average(variances,
                [&](double x, Int group) { return (x - means[group]) * (x - means[group]); });
        for (Int pixel = image * pixels; pixel < (image + 1) * pixels; ++pixel) {
          const double* x = operand.read(call, pixel, row);
          for (Int c = 0; c < result.length(); ++c)
            row[c] = (x[c] - means[c / size]) / std::sqrt(variances[c / size] + op.epsilon);
          result.write(call, pixel, row);
        }
      });
}

Interval neighbours(Int channel, Int radius, Int channels) {
  return {.begin = std::max<Int>(channel - radius, 0),
          .end = std::min(channel + radius + 1, channels)};
}

}  // namespace

Routine prepare(const Softmax& op, Tensors tensors, Int threads) {
  return map_rows(tensors, threads, [log = op.log](const double* x, Int length, double* y) {
    const double largest = *std::max_element(x, x + length);
    for (Int i = 0; i < length; ++i) y[i] = std::exp(x[i] - largest);
    const double sum = std::accumulate(y, y + length, 0.0);
    const double log_sum = std::log(sum);
    for (Int i = 0; i < length; ++i) y[i] = log ? x[i] - largest - log_sum : y[i] / sum;
  });
}

Routine prepare(const Normalize& op, Tensors tensors, Int threads) {
  if (op.groups > 0) return normalize_groups(op, tensors, threads);
  return map_rows(tensors, threads, [op](const double* x, Int length, double* y) {
    const auto count = static_cast<double>(length);
    const double mean = op.skips_mean ? 0 : std::accumulate(x, x + length, 0.0) / count;
    for (Int i = 0; i < length; ++i) y[i] = x[i] - mean;
    const double deviation =
        std::sqrt(std::inner_product(y, y + length, y, 0.0) / count + op.epsilon);
    for (Int i = 0; i < length; ++i) y[i] /= deviation;
  });
}

Routine prepare(const Lrn& op, Tensors tensors, Int threads) {
  const Rows<float> image(tensors, 0);
  const Rows<float> result(tensors, 1);
  const Rows<float> kept_norms(tensors, std::ssize(tensors) - 1);
  const Int channels = result.length();
  return routine_of_items<float>(
      threads, result.count(), std::array{channels, channels, channels},
      [=](const Call& call, Int pixel, const auto& buffers) {
        const auto [row, y, norms] = buffers;
        const float* x = image.read(call, pixel, row);
        for (Int c = 0; c < channels; ++c) {
          const auto [first, end] = neighbours(c, op.radius, channels);
          norms[c] = op.bias + op.alpha * std::inner_product(x + first, x + end, x + first, 0.0F);
          y[c] = x[c] * std::pow(norms[c], -op.beta);
        }
        result.write(call, pixel, y);
        if (op.norms) kept_norms.write(call, pixel, norms);
      });
}

Routine prepare(const LrnGradient& op, Tensors tensors, Int threads) {
  const std::array rows = {Rows<float>(tensors, 0), Rows<float>(tensors, 1),
                           Rows<float>(tensors, 2), Rows<float>(tensors, 3),
                           Rows<float>(tensors, 4)};
  const Int channels = rows[0].length();
  return routine_of_items<float>(threads, rows[0].count(),
                                 std::array{channels, channels, channels, channels, channels},
                                 [=](const Call& call, Int pixel, const auto& buffers) {
                                   const float* slopes = rows[0].read(call, pixel, buffers[0]);
                                   const float* x = rows[1].read(call, pixel, buffers[1]);
                                   const float* y = rows[2].read(call, pixel, buffers[2]);
                                   const float* norms = rows[3].read(call, pixel, buffers[3]);
                                   for (Int c = 0; c < channels; ++c) {
                                     const auto [first, end] = neighbours(c, op.radius, channels);
                                     float through_norms = 0;
                                     for (Int i = first; i < end; ++i)
                                       through_norms += slopes[i] * y[i] / norms[i];
                                     buffers[4][c] = slopes[c] * std::pow(norms[c], -op.beta) -
                                                     2 * op.alpha * op.beta * x[c] * through_norms;
                                   }
                                   rows[4].write(call, pixel, buffers[4]);
                                 });
}

}  // namespace tfc::portable
