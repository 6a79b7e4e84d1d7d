// Non-max suppression. It computes in float, as TensorFlow does: rounding decides what is kept.
#include <cmath>

#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

struct Candidate {
  /// The least and the greatest coordinate on each axis.
  std::array<float, 2> low;
  std::array<float, 2> high;
  float score;
  Int position;
  /// The chosen boxes that have lowered its score so far.
  Int compared;

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && position > other.position);
  }
};

/// The intersection over the union.
float overlap(const Candidate& a, const Candidate& b) {
  if (a.area() <= 0 || b.area() <= 0) return 0;
  const auto shared = [&](Int axis) {
    return std::max(std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]),
                    0.0F);
  };
  const float both = shared(0) * shared(1);
  return both / (a.area() + b.area() - both);
}

struct Limits {
  float overlap;
  float score;
  float sigma;
};

/// Moves the best of `waiting` to `chosen`, and returns how many there are.
Int choose(std::span<Candidate> waiting, std::span<Candidate> chosen, const Limits& limits) {
  std::ranges::make_heap(waiting, std::less());
  Int count = 0;
  while (count < std::ssize(chosen) && !waiting.empty()) {
    std::ranges::pop_heap(waiting, std::less());
    Candidate& next = waiting.back();
    const float before = next.score;
    bool stays = true;
    for (Int other = count - 1; stays && other >= next.compared; --other) {
      const float shared = overlap(next, chosen[other]);
      if (limits.sigma > 0) next.score *= std::exp(-0.5F / limits.sigma * shared * shared);
      stays = limits.sigma > 0 ? next.score > limits.score : !(shared > limits.overlap);
    }
    next.compared = count;
    if (stays && next.score != before) {
      std::ranges::push_heap(waiting, std::less());
      continue;
    }
    if (stays) chosen[count++] = next;
    waiting = waiting.first(waiting.size() - 1);
  }
  return count;
}

}  // namespace

Routine prepare(const Suppress& op, Tensors tensors, Int threads) {
  const Rows<float> boxes(tensors, 0);
  const Rows<float> scores(tensors, 1);
  const Rows<float> settings(tensors, 2);
  const Rows<Int> kept_positions(tensors, 3);
  const Rows<float> kept_scores(tensors, 4);
  const Int length = scores.length();
  const Int longer = std::max(length, op.count);
  return routine_of_items<Candidate>(
      threads, scores.count(), std::array{length, op.count, longer, op.count},
      [=](const Call& call, Int image, const auto& buffers) {
        auto* floats = reinterpret_cast<float*>(buffers[2]);
        auto* positions = reinterpret_cast<Int*>(buffers[3]);
        std::array<float, 4> row{};
        const float* given = settings.read(call, 0, row.data());
        const Limits limits{.overlap = given[0], .score = given[1], .sigma = given[2]};

        const float* score = scores.read(call, image, floats);
        std::size_t waiting = 0;
        for (Int i = 0; i < length; ++i) {
          if (!(score[i] > limits.score)) continue;
          const float* box = boxes.read(call, image * length + i, row.data());
          buffers[0][waiting++] = {.low = {std::min(box[0], box[2]), std::min(box[1], box[3])},
                                   .high = {std::max(box[0], box[2]), std::max(box[1], box[3])},
                                   .score = score[i],
                                   .position = i};
        }
        const std::span chosen(buffers[1], op.count);
        const Int count = choose({buffers[0], waiting}, chosen, limits);
        for (Int i = 0; i < op.count; ++i) {
          positions[i] = i < count ? chosen[i].position : -1;
          floats[i] = i < count ? chosen[i].score : 0;
        }
        kept_positions.write(call, image, positions);
        kept_scores.write(call, image, floats);
      });
}

}  // namespace tfc::portable
