// Attention to the first positions of a cache, one query at a time and in double.

#include <cmath>
#include <numeric>
#include <optional>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

/// An operand whose matrices broadcast to those of the result.
class Matrices {
 public:
  Matrices(Tensors tensors, Int index)
      : rows_(tensors, index), shape_(tensors[index].shape()), result_(tensors.back().shape()) {}

  const double* row(const Call& call, Int matrix, Int row, double* buffer) const {
    const Int height = shape_.end()[-2];
    return rows_.read(call, broadcast_batch(shape_, result_, matrix) * height + row % height,
                      buffer);
  }

 private:
  Rows<double> rows_;
  Shape shape_;
  Shape result_;
};

/// The bias or the mask.
std::optional<Matrices> optional_operand(Tensors tensors, DType dtype) {
  for (Int index = 4; index < std::ssize(tensors) - 1; ++index) {
    if (tensors[index].type.dtype == dtype) return Matrices(tensors, index);
  }
  return std::nullopt;
}

void take_softmax(std::span<double> scores) {
  if (scores.empty()) return;
  const double largest = std::ranges::max(scores);
  for (double& score : scores) score = std::exp(score - largest);
  const double sum = std::accumulate(scores.begin(), scores.end(), 0.0);
  for (double& score : scores) score /= sum;
}

}  // namespace

Routine prepare(const Attend& op, Tensors tensors, Int threads) {
  const Rows<double> queries(tensors, 0);
  const Matrices keys(tensors, 1);
  const Matrices values(tensors, 2);
  const std::optional<Matrices> bias = optional_operand(tensors, DType::F32);
  const std::optional<Matrices> mask = optional_operand(tensors, DType::Bool);
  const Rows<double> result(tensors, std::ssize(tensors) - 1);
  const Int height = tensors[0].shape().end()[-2];
  const Int positions = tensors[1].shape().end()[-2];
  const Int depth = queries.length();
  const Int width = result.length();
  return routine_of_items<double>(
      threads, result.count(),
      std::array{std::max(depth, width), std::max({depth, width, positions}), positions},
      [=](const Call& call, Int item, const auto& buffers) {
        const Int matrix = item / height;
        const Int length =
            std::clamp<Int>(*reinterpret_cast<const std::int32_t*>(call.tensors[3]), 0, positions);
        const std::span scores(buffers[2], length);
        const double* query = queries.read(call, item, buffers[0]);
        for (Int t = 0; t < length; ++t) {
          scores[t] = op.scale * std::inner_product(query, query + depth,
                                                    keys.row(call, matrix, t, buffers[1]), 0.0);
        }
        if (bias) {
          // A bias of -1e9 must swallow its score, as it does in float32.
          const double* terms = bias->row(call, matrix, item, buffers[1]);
          for (Int t = 0; t < length; ++t) scores[t] = static_cast<float>(scores[t] + terms[t]);
        }
        if (mask) {
          const double* keeps = mask->row(call, matrix, item, buffers[1]);
          for (Int t = 0; t < length; ++t) scores[t] = keeps[t] != 0 ? scores[t] : op.fill;
        }
        take_softmax(scores);
        double* const sums = buffers[0];
        std::fill_n(sums, width, 0);
        for (Int t = 0; t < length; ++t) {
          const double* value = values.row(call, matrix, t, buffers[1]);
          for (Int i = 0; i < width; ++i) sums[i] += scores[t] * value[i];
        }
        result.write(call, item, sums);
      });
}

}  // namespace tfc::portable
