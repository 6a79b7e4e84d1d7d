// Attention whose mask lets each query see only a band of keys around itself.
//
// The queries of a frame attend to a history of the keys and the values. The model's own ops make
// the scores and the mask, for just those positions.

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/streams/any_length/excerpt.hpp"
#include "compiler/streams/any_length/rules.hpp"
#include "support/failure.hpp"

namespace tfc::streams {
namespace {

/// The furthest that a query may look, to either side.
constexpr Int kWidestBand = 8192;
/// A mask lowers a score by at least so much, which leaves its weight exactly 0.
constexpr double kMaskDepth = 1000;

bool has_pairs(const Translation& signal, ValueId id) {
  return signal.sizes().time_axes(signal.shape_of(id)).size() == 2;
}

/// The softmax behind the weights. The ops between the two keep a weight of 0 as it is.
const Node& softmax_behind(const Translation& signal, ValueId weights) {
  for (const Node* node = signal.producer_of(weights); node != nullptr;) {
    if (node->op.is<Softmax>() && !node->op.as<Softmax>()->log) return *node;
    const bool keeps_zeros = node->op.is_view() || node->op.is<Copy>() ||
                             node->op.is(Function::Cast) || node->op.is(Function::Mul);
    const auto next = std::ranges::find_if(
        node->inputs, [&](ValueId id) { return signal.has_data(id) && has_pairs(signal, id); });
    node = keeps_zeros && next != node->inputs.end() ? signal.producer_of(*next) : nullptr;
  }
  fail("it sums over all of time, with weights that are no masked softmax");
}

/// The keys that a query sees, and the streams that its scores are made of.
struct Band {
  Int past = 0;
  Int ahead = 0;
  /// The steps after which the mask repeats.
  Int period = 1;
  ValueIds queries;
  ValueIds keys;
};

/// Computes the scores of some queries with zeros for the products, and sees which of them the mask
/// sinks. It looks twice as far as `widest`.
Band probed_band(Translation& signal, ValueId scores, Int queries, Int widest) {
  const Ints axes = signal.sizes().time_axes(signal.shape_of(scores));
  require(axes[1] == std::ssize(signal.shape_of(scores)) - 1, "its softmax is not over the keys");
  Band band;
  Graph scratch = signal.whole().new_sibling();
  Excerpt probe(signal, scratch, [&](ValueId id, const PositionsByAxis& at) -> std::optional<Expr> {
    const Node* node = signal.producer_of(id);
    if (at.size() == 1 && signal.has_data(id)) fail("its mask depends on the data");
    const Int rows = std::ssize(signal.shape_of(id)) - 2;
    if (node == nullptr || !node->op.is<MatMul>() || !at.contains(rows) || !at.contains(rows + 1))
      return std::nullopt;
    for (const auto& [side, operand] : std::views::enumerate(node->inputs))
      (at.at(rows + side).are_keys ? band.keys : band.queries).push_back(operand);
    const Type scalar{signal.whole().value(id).type.dtype, {}};
    return broadcast_to(constant(scratch, scalar, Ints{0}), shape_at(signal, id, at));
  });
  const Int first = 2 * widest;
  const Int keys = 2 * first + queries;
  const Drifting excerpt = probe.of(scores, {{axes[0], {.start = first, .count = queries}},
                                             {axes[1], {.count = keys, .are_keys = true}}});
  require(excerpt.drift == 0 && excerpt.value.is_constant(),
          "its mask depends on positions in the signal, and not only on their distances");
  band.period = probe.period();

  const Int rows_of_a_query =
      product(std::span(excerpt.value.shape()).subspan(axes[0] + 1)).fixed() / keys;
  bool sees_itself = true;
  const std::vector<double> all = excerpt.value.doubles();
  for (const auto& [number, row] : std::views::enumerate(std::views::chunk(all, keys))) {
    const Int query = first + number / rows_of_a_query % queries;
    const double floor = std::ranges::max(row) - kMaskDepth;
    sees_itself &= row[query] > floor;
    for (const auto& [key, score] : std::views::enumerate(row)) {
      if (score <= floor) continue;
      band.past = std::max(band.past, query - key);
      band.ahead = std::max(band.ahead, key - query);
    }
  }
  require(band.ahead <= widest, "its mask lets a step attend to all that follow it");
  require(band.past <= widest,
          "its mask lets a step attend to all of the past, or to more than {} steps of it", widest);
  // At an end of the signal a step would then see no key, and TensorFlow would average them all.
  require(sees_itself, "its mask hides a step from itself");
  return band;
}

Band band_of(Translation& signal, const Node& softmax) {
  Band band = probed_band(signal, softmax.inputs[0], 1, kWidestBand);
  if (band.period == 1) return band;
  // Each query of a period has a band of its own. That takes more memory, so the search is shorter.
  const Int widest = std::min(2 * (std::max(band.past, band.ahead) + band.period), kWidestBand);
  return probed_band(signal, softmax.inputs[0], band.period, widest);
}

class Attention {
 public:
  Attention(Translation& signal, const Node& node)
      : signal_(&signal),
        node_(&node),
        side_(has_pairs(signal, node.inputs[0]) ? 0 : 1),
        softmax_(&softmax_behind(signal, node.inputs[side_])),
        band_(band_of(signal, *softmax_)),
        excerpt_(signal, signal.frame().graph(),
                 [this](ValueId id, const PositionsByAxis& at) { return shortcut(id, at); }) {}

  Stream run() {
    const Int last = std::ssize(signal_->shape_of(node_->outputs[0])) - 1;
    const Int query_axis = last - 1 + side_;
    const Int key_axis = last - side_;
    const ValueId values = node_->inputs[1 - side_];
    require(signal_->sizes().time_axes(signal_->shape_of(node_->inputs[side_])) ==
                    Ints{last - 1, last} &&
                signal_->stream(values).time == TimeAxis{query_axis},
            "it relates each step of the signal to every other, and is not attention");
    keys_ = signal_->stream(values);
    result_ = signal_->result(node_->outputs[0], {query_axis}, keys_.rate);
    require(result_.excess <= keys_.excess, "it has more queries than keys");
    band_.keys.push_back(values);
    choose_delay();
    if (band_.period > 1) {
      const Expr first_key =
          signal_->frame().elapsed() * result_.rate - (result_.delay + band_.past);
      excerpt_.shift_by(binary(Function::FloorMod, first_key, band_.period));
    }

    // A weight of 0 does not undo a stray's NaN.
    const Expr seen = recalled(tamed(signal_->frame(), signal_->stream(values)), true);
    const Dim count = signal_->frame().granules() * result_.rate;
    const Positions keys{.count = count + band_.past + band_.ahead, .are_keys = true};
    const Drifting weights =
        excerpt_.of(node_->inputs[side_],
                    {{query_axis, {.start = band_.past, .count = count}}, {key_axis, keys}});
    result_.frame =
        make(node_->op, side_ == 0 ? Exprs{weights.value, seen} : Exprs{seen, weights.value});
    return result_;
  }

 private:
  void choose_delay() {
    const auto wait_for = [&](const ValueIds& streams, Int ahead) {
      for (const ValueId id : streams) {
        const Stream& stream = signal_->stream(id);
        require(stream.rate == result_.rate, "its queries and its keys have different rates");
        result_.delay = std::max(result_.delay, stream.delay + ahead);
      }
    };
    wait_for(band_.queries, 0);
    wait_for(band_.keys, band_.ahead);
    // The last key of a frame must not lie beyond an end that is not known yet.
    result_.delay = std::max(result_.delay, keys_.delay - keys_.tail() + band_.ahead);
  }

  Expr recalled(const Stream& stream, bool are_keys) {
    const Int past = are_keys ? band_.past : 0;
    return recall(signal_->frame(), stream,
                  {.start = stream.delay - result_.delay - past,
                   .count = stream.count() + past + (are_keys ? band_.ahead : 0)});
  }

  std::optional<Expr> shortcut(ValueId id, const PositionsByAxis& at) {
    const Positions& last = at.rbegin()->second;
    const bool is_factor =
        std::ranges::contains(band_.queries, id) || std::ranges::contains(band_.keys, id);
    if (at.size() == 1 && (is_factor || signal_->has_data(id))) {
      require(is_factor, "its weights depend on the data after the softmax");
      return recalled(tamed(signal_->frame(), signal_->stream(id)), last.are_keys);
    }
    if (id != softmax_->outputs[0]) return std::nullopt;
    require(last.are_keys, "its softmax is not over the keys");
    const Expr scores = excerpt_.of(softmax_->inputs[0], at).value;
    Stream keys = keys_;
    keys.frame = scores;
    keys.time = {scores.rank() - 1};
    keys.delay = result_.delay + band_.past;
    // With no key ahead, a real query never sees one that lies after the end.
    keys = masked(signal_->frame(), keys, band_.ahead > 0 ? Ends::kBoth : Ends::kStart,
                  finite_limit(scores, false));
    return make(softmax_->op, {keys.frame});
  }

  Translation* signal_;
  const Node* node_;
  /// Which of its operands the weights are.
  Int side_;
  const Node* softmax_;
  Band band_;
  Excerpt excerpt_;
  /// The values, which have the keys' length.
  Stream keys_;
  Stream result_;
};

}  // namespace

bool is_attention(const Translation& signal, const Node& node) {
  return node.op.is<MatMul>() && !has_pairs(signal, node.outputs[0]) &&
         std::ranges::any_of(node.inputs, [&](ValueId id) { return has_pairs(signal, id); });
}

Stream stream_attention(Translation& signal, const Node& node) {
  return Attention(signal, node).run();
}

}  // namespace tfc::streams
