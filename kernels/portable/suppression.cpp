// Non-max suppression. It computes in float, as TensorFlow does: rounding decides what is kept.
#include <bit>
#include <cmath>

#include "kernels/machine/vectors.hpp"
#include "kernels/portable/rows.hpp"

namespace tfc::portable {
namespace {

using Floats = BaseVector<float>;
constexpr Int kLanes = kBaseLanes<float>;

struct Candidate {
  float score;
  std::int32_t position;
  /// The chosen boxes that have lowered its score so far.
  std::int32_t compared;

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && position > other.position);
  }
};

// As std::min and std::max, also for NaN.
Floats least(Floats a, Floats b) { return b < a ? b : a; }
Floats greatest(Floats a, Floats b) { return a < b ? b : a; }

/// One box in each lane.
struct Boxes {
  /// The least and the greatest coordinate on each axis.
  std::array<Floats, 2> low;
  std::array<Floats, 2> high;
  Floats area;

  static Boxes all_at(const float* corners) {
    const auto spread = [&](Int i) { return Floats{1, 1, 1, 1} * corners[i]; };
    Boxes boxes{.low = {least(spread(0), spread(2)), least(spread(1), spread(3))},
                .high = {greatest(spread(0), spread(2)), greatest(spread(1), spread(3))}};
    boxes.area = (boxes.high[0] - boxes.low[0]) * (boxes.high[1] - boxes.low[1]);
    return boxes;
  }

  void take_lane(Int lane, const Boxes& other) {
    for (const Int axis : {0, 1}) {
      low[axis][lane] = other.low[axis][lane];
      high[axis][lane] = other.high[axis][lane];
    }
    area[lane] = other.area[lane];
  }
};

/// The intersection over the union.
Floats overlap(const Boxes& a, const Boxes& b) {
  const auto shared = [&](Int axis) {
    return greatest(least(a.high[axis], b.high[axis]) - greatest(a.low[axis], b.low[axis]),
                    Floats{});
  };
  const Floats both = shared(0) * shared(1);
  return ((a.area <= 0) | (b.area <= 0)) != 0 ? Floats{} : both / (a.area + b.area - both);
}

struct Limits {
  float overlap;
  float score;
  float sigma;
};

/// The boxes that are kept. Spare lanes repeat one of them.
class Chosen {
 public:
  explicit Chosen(Boxes* room) : boxes_(room) {}

  Int count() const { return count_; }

  void add(const Boxes& box) {
    if (count_ % kLanes == 0) boxes_[count_ / kLanes] = box;
    boxes_[count_ / kLanes].take_lane(count_ % kLanes, box);
    ++count_;
  }

  bool suppress(const Boxes& box, const Limits& limits) const {
    for (const Boxes& others : std::span(boxes_, ceil_div(count_, kLanes))) {
      const auto excess =
          std::bit_cast<BaseVector<std::int64_t>>(overlap(box, others) > limits.overlap);
      if ((excess[0] | excess[1]) != 0) return true;
    }
    return false;
  }

  /// The candidate's score after the boxes that it has not met, the latest first.
  float lowered_score(const Candidate& candidate, const Boxes& box, const Limits& limits) const {
    float score = candidate.score;
    Floats exponents{};
    for (Int other = count_ - 1; other >= candidate.compared && score > limits.score; --other) {
      if (other == count_ - 1 || other % kLanes == kLanes - 1) {
        const Floats shared = overlap(box, boxes_[other / kLanes]);
        exponents = -0.5F / limits.sigma * shared * shared;
      }
      if (const float exponent = exponents[other % kLanes]; exponent != 0)
        score *= std::exp(exponent);
    }
    return score;
  }

 private:
  Boxes* boxes_;
  Int count_ = 0;
};

}  // namespace

Routine prepare(const Suppress& op, Tensors tensors, Int threads) {
  const Rows<float> boxes(tensors, 0);
  const Rows<float> scores(tensors, 1);
  const Rows<float> settings(tensors, 2);
  const Rows<Int> kept_positions(tensors, 3);
  const Rows<float> kept_scores(tensors, 4);
  const Int length = scores.length();
  const Int most = op.count.fixed();
  const std::array bytes{length * Int{sizeof(Candidate)},
                         ceil_div(std::min(length, most), kLanes) * Int{sizeof(Boxes)},
                         std::max(length, most) * Int{sizeof(float)}, most * Int{sizeof(Int)}};
  const auto run = [=](const Call& call, Int image, const auto& buffers) {
    auto* const heap = reinterpret_cast<Candidate*>(buffers[0]);
    Chosen chosen(reinterpret_cast<Boxes*>(buffers[1]));
    auto* const floats = reinterpret_cast<float*>(buffers[2]);
    auto* const positions = reinterpret_cast<Int*>(buffers[3]);
    std::array<float, 4> row{};
    const float* given = settings.read(call, 0, row.data());
    const Limits limits{.overlap = given[0], .score = given[1], .sigma = given[2]};

    const float* score = scores.read(call, image, floats);
    Candidate* end = heap;
    for (Int i = 0; i < length; ++i) {
      *end = {.score = score[i], .position = static_cast<std::int32_t>(i)};
      end += score[i] > limits.score ? 1 : 0;
    }
    // A heap sorts only those that get their turn, and only their boxes are read.
    std::make_heap(heap, end);
    while (chosen.count() < most && end != heap) {
      std::pop_heap(heap, end);
      const Candidate next = *--end;
      const Boxes box = Boxes::all_at(boxes.read(call, image * length + next.position, row.data()));
      if (limits.sigma > 0) {
        const float lowered = chosen.lowered_score(next, box, limits);
        if (!(lowered > limits.score)) continue;
        if (lowered != next.score) {
          *end++ = {lowered, next.position, static_cast<std::int32_t>(chosen.count())};
          std::push_heap(heap, end);
          continue;
        }
      } else if (chosen.suppress(box, limits)) {
        continue;
      }
      positions[chosen.count()] = next.position;
      floats[chosen.count()] = next.score;
      chosen.add(box);
    }
    std::fill(positions + chosen.count(), positions + most, -1);
    std::fill(floats + chosen.count(), floats + most, 0);
    kept_positions.write(call, image, positions);
    kept_scores.write(call, image, floats);
  };
  return routine_of_items<std::byte>(std::min(threads, scores.count()), scores.count(), bytes, run);
}

}  // namespace tfc::portable
