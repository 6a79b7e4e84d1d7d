#include "tests/compiler/random_signal_graph.hpp"

#include <cmath>

#include "compiler/build/formulas/constants.hpp"
#include "compiler/ir/sizes.hpp"

namespace tfc::test {
namespace {

Expr times_matrix(TestGraph& g, Expr x, Int columns) {
  const Dims& shape = x.shape();
  const Expr rows = reshape(x, {shape[0] * shape[1], shape[2]});
  const double size = 1.5 / std::sqrt(static_cast<double>(shape[2].fixed()));
  return reshape(make(MatMul{}, {rows, g.weights({shape[2], columns}, size)}),
                 {shape[0], shape[1], columns});
}

class SignalLayers {
 public:
  explicit SignalLayers(TestGraph& g) : g_(&g) {}

  Int pick(Int least, Int most) {
    return std::uniform_int_distribution<Int>(least, most)(g_->generator());
  }

  Expr any(Expr x) {
    switch (pick(0, 15)) {
      case 0: return transposed_convolution(x);
      case 1: return pool(x);
      case 2: return padding(x);
      case 3: return crop(x);
      case 4: return x + convolution(x, channels(x), pick(0, 1) == 0 ? kCausal : kCentred, 1);
      case 5: return skip_to_valid(x);
      case 6: return apply(Function::Tanh, {times_matrix(*g_, x, pick(1, 9))});
      case 7: return regrouped(x);
      case 8: return running_sum(x);
      case 9: return recurrent_layer(*g_, x)[0];
      case 10: return attention(x);
      case 11: return frames(x);
      case 12: return with_own_edges(x);
      default: return convolution(x, pick(1, 3) * 2, static_cast<Padding>(pick(0, 2)), stride());
    }
  }

  /// A result with no time axis.
  Expr summary(Expr x) {
    switch (pick(0, 3)) {
      case 0: return reduce(x, Reduction::Mean, {1});
      case 1: return reduce(x, Reduction::Max, {1, 2});
      case 2: return slice_along(x, 1, x.shape()[1] - pick(1, 2), 1);
      default: return recurrent_layer(*g_, x)[1];
    }
  }

 private:
  enum Padding : std::uint8_t { kCausal, kCentred, kValid };

  static Int channels(Expr x) { return x.shape()[2].fixed(); }

  /// All strides together divide kSignalGranule.
  Int stride() {
    const Int wanted = pick(1, 3);
    if (strides_left_ % wanted != 0) return 1;
    strides_left_ /= wanted;
    items_left_ /= wanted;
    return wanted;
  }

  /// At most `wanted` items to drop, so that the shortest signal keeps some.
  Int droppable(Int wanted) {
    const Int count = std::clamp<Int>(items_left_ - 8, 0, wanted);
    items_left_ -= count;
    return count;
  }

  /// Time becomes the height or the width, and some channels the other one.
  Expr as_image(Expr x) {
    const Dims& shape = x.shape();
    is_height_ = pick(0, 1) == 0;
    const Int width = is_height_ && channels(x) % 2 == 0 ? pick(1, 2) : 1;
    return reshape(x, is_height_ ? Dims{shape[0], shape[1], width, shape[2] / width}
                                 : Dims{shape[0], 1, shape[1], shape[2]});
  }
  Expr as_signal(Expr image) const {
    const Dims& shape = image.shape();
    return reshape(image, is_height_ ? Dims{shape[0], shape[1], shape[2] * shape[3]}
                                     : Dims{shape[0], shape[2], shape[3]});
  }
  Ints along_time(Int number) const {
    return is_height_ ? Ints{1, number, 1, 1} : Ints{1, 1, number, 1};
  }

  Expr convolution(Expr x, Int outputs, Padding padding, Int step) {
    Int taps = pick(1, 5);
    Int dilation = step == 1 && pick(0, 1) == 0 ? pick(1, 4) * pick(1, 20) : 1;
    if (padding == kValid) {
      dilation = std::min<Int>(dilation, 3);
      taps = droppable((taps - 1) * dilation) / dilation + 1;
    }
    if (padding == kCausal) x = pad(x, {.before = {0, (taps - 1) * dilation, 0}, .after = Dims(3)});
    const Expr image = as_image(x);
    const Int width = is_height_ ? image.shape()[2].fixed() : 1;
    if (outputs % width != 0) outputs *= width;
    const Int inputs = image.shape()[3].fixed();
    const Int groups = inputs % 2 == 0 && outputs / width % 2 == 0 ? pick(1, 2) : 1;
    const Int across = padding == kCentred ? width : 1;
    const Expr filter = g_->weights(
        {is_height_ ? taps : 1, is_height_ ? across : taps, inputs / groups, outputs / width},
        1.5 / std::sqrt(static_cast<double>(taps * inputs)));
    const Expr sums = g_->op("Conv2D", {image, filter},
                             {{"strides", along_time(step)},
                              {"dilations", along_time(dilation)},
                              {"padding", padding == kCentred ? "SAME" : "VALID"}});
    return apply(Function::Tanh, {as_signal(sums + g_->weights({outputs / width}))});
  }

  Expr transposed_convolution(Expr x) {
    const Int step = std::exchange(has_grown_, true) ? 1 : pick(1, 3);
    const Int taps = pick(1, 5);
    const bool is_same = pick(0, 1) == 0;
    const Expr image = as_image(x);
    Dims shape = image.shape();
    Dim& length = shape[is_height_ ? 1 : 2];
    length = length * step + (is_same ? 0 : std::max<Int>(taps - step, 0));
    shape[3] = pick(1, 4);
    const Expr filter =
        g_->weights({is_height_ ? taps : 1, is_height_ ? 1 : taps, shape[3], image.shape()[3]});
    return as_signal(
        g_->op("Conv2DBackpropInput", {integers(g_->graph(), shape), filter, image},
               {{"strides", along_time(step)}, {"padding", is_same ? "SAME" : "VALID"}}));
  }

  Expr pool(Expr x) {
    const bool is_same = pick(0, 1) == 0;
    const Int step = stride();
    const Int size = is_same ? pick(1, 5) : droppable(pick(0, 4)) + 1;
    const Expr image = as_image(x);
    return as_signal(g_->op(pick(0, 1) == 0 ? "MaxPool" : "AvgPool", {image},
                            {{"ksize", along_time(size)},
                             {"strides", along_time(step)},
                             {"padding", is_same ? "SAME" : "VALID"}}));
  }

  Expr padding(Expr x) {
    const auto mode = static_cast<PadMode>(std::max<Int>(pick(-2, 2), 0));
    const Int most = mode == PadMode::Constant ? 12 : 3;
    const Int before = pick(0, most);
    const Int after = pick(0, 1) * pick(0, most);
    const Int more_channels = mode == PadMode::Constant ? pick(0, 1) : 0;
    return pad(x, {.mode = mode, .before = {0, before, more_channels}, .after = {0, after, 0}},
               scalar_like(x, 0.25 * static_cast<double>(pick(0, 2))));
  }

  Expr crop(Expr x) {
    const Int first = droppable(pick(0, 5));
    const Int last = droppable(pick(0, 1) * pick(0, 5));
    const Int step = stride();
    return slice_along(x, 1, first, ceil_div(x.shape()[1] - first - last, step), step);
  }

  Expr skip_to_valid(Expr x) {
    const Expr branch = convolution(x, 2, kValid, 1);
    const Int lost = (x.shape()[1] - branch.shape()[1]).fixed();
    return concat({branch, slice_along(x, 1, pick(0, 2) * lost / 2, branch.shape()[1])}, 2);
  }

  Expr regrouped(Expr x) {
    const Dims& shape = x.shape();
    if (channels(x) % 2 == 0 && !std::exchange(has_grown_, true))
      return reshape(x, {shape[0], shape[1] * 2, shape[2] / 2});
    const Int group = stride();
    const Dim count = shape[1] / group;
    return reshape(slice_along(x, 1, 0, count * group), {shape[0], count, shape[2] * group});
  }

  Expr running_sum(Expr x) {
    const Expr sums = g_->op("Cumsum", {x, g_->integer(1)}, {{"exclusive", pick(0, 1)}});
    return sums / cast(counting(g_->graph(), x.shape()[1], 1) + 1, DType::F32);
  }

  Expr frames(Expr x) {
    const Int step = stride();
    const Int size = droppable(pick(0, 3)) + 1;
    const Dim count = (x.shape()[1] - size) / step + 1;
    const Expr places = counting(g_->graph(), count, 1) * step + counting(g_->graph(), size);
    const Expr cut = make(Gather{.axis = 1}, {x, places});
    return times_matrix(*g_, reshape(cut, {x.shape()[0], count, size * channels(x)}), 4);
  }

  Expr attention(Expr x) {
    const Int past = pick(0, 9);
    const Int ahead = std::max<Int>(pick(-3, 3), 0);
    return banded_attention(*g_, x, past, ahead, std::max<Int>(pick(-3, 5), 1));
  }

  Expr with_own_edges(Expr x) {
    Exprs parts = {slice_along(x, 1, pick(0, 2), pick(1, 2)), x};
    if (pick(0, 1) == 0) parts[0] = g_->weights(parts[0].shape());
    if (pick(0, 1) == 0) parts.push_back(slice_along(x, 1, x.shape()[1] - 1, 1));
    return concat(parts, 1);
  }

  TestGraph* g_;
  Int strides_left_ = kSignalGranule / 2;
  /// No more than the shortest signal has at this point.
  Int items_left_ = kLeastSignal;
  bool has_grown_ = false;
  bool is_height_ = false;
};

}  // namespace

void build_random_signal_graph(TestGraph& g, Dim length) {
  SignalLayers layers(g);
  const Int batch = layers.pick(0, 2) == 0 ? layers.pick(2, 3) : 1;
  // Wide items make even a short history a ring.
  const Int channels = layers.pick(0, 3) == 0 ? 96 : layers.pick(1, 6);
  Expr x = g.input({batch, length, channels});
  Exprs outputs;
  for (Int left = layers.pick(1, 6); left > 0; --left) {
    x = layers.any(x);
    if (left > 1 && layers.pick(0, 7) == 0) outputs.push_back(x);
  }
  outputs.push_back(layers.pick(0, 4) == 0 ? layers.summary(x) : x);
  g.add_outputs(outputs);
}

Exprs recurrent_layer(TestGraph& g, Expr x) {
  constexpr Int kUnits = 3;
  Graph& graph = g.graph();
  const Dim batch = x.shape()[0];
  const Dim steps = x.shape()[1];
  const Expr recall = g.weights({kUnits, kUnits});
  const Exprs operands = {size_scalar(graph, 1, DType::Bool), size_scalar(graph, 0),
                          g.weights({batch, kUnits}), filled(x, {steps, batch * kUnits}, 0),
                          transpose(times_matrix(g, x, kUnits), {1, 0, 2})};
  Graph body = graph.new_body();
  Exprs in;
  ValueIds ids;
  for (const Expr operand : operands) {
    in.emplace_back(body, body.add_input({}, operand.type()));
    ids.push_back(operand.id());
  }
  const Expr weights(body, body.add_constant(recall.type().fixed(), recall.value().constant));
  const Expr state =
      apply(Function::Tanh, {make(Gather{}, {in[4], in[1]}) + make(MatMul{}, {in[2], weights})});
  const Expr list = make(Scatter{.update = Update::Replace},
                         {in[3], reshape(in[1], {1}), reshape(state, {1, batch * kUnits})});
  for (const Expr next : {less(in[1] + 1, steps), in[1] + 1, state, list})
    body.add_output({}, next.id());
  const ValueIds last = graph.add_loop(std::move(body), ids);
  return {transpose(reshape({graph, last[3]}, {steps, batch, kUnits}), {1, 0, 2}),
          {graph, last[2]}};
}

Expr banded_attention(TestGraph& g, Expr x, Int past, Int ahead, Int chunk) {
  const Dim steps = x.shape()[1];
  const Expr queries = times_matrix(g, x, 4);
  const Expr keys = times_matrix(g, x, 4);
  const Expr chunks = binary(Function::FloorDiv, counting(g.graph(), steps), chunk);
  const Expr back = reshape(chunks, {steps, 1}) - chunks;
  const Expr is_seen = both(less_equal(back, past), less_equal(-ahead, back));
  const Expr scores =
      make(MatMul{}, {queries, transpose(keys, {0, 2, 1})}) - 0.1 * cast(back, DType::F32);
  return make(MatMul{}, {make(Softmax{}, {select(is_seen, scores, -1e9)}), x});
}

}  // namespace tfc::test
