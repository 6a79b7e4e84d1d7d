// The fused recurrent cells of TensorFlow 1.

#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/lowering/formulas.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Expr sigmoid(Expr x) { return apply(Function::Sigmoid, {x}); }
Expr hyperbolic_tangent(Expr x) { return apply(Function::Tanh, {x}); }

Expr affine(Expr x, Expr weights, Expr bias) {
  const Expr products = make(MatMul{}, {x, weights});
  return products + per_channel(bias, products);
}

/// Part `index` of `gates`, which holds `count` of the shape of `state` side by side.
Expr gate(Expr gates, Int index, Int count, Expr state) {
  expect_rank(state, 2, "state");
  const Size width = state.shape()[1];
  gates = conformed(gates, {state.shape()[0], count * width}, "its weights do not fit its state");
  return slice_along(gates, 1, index * width, width);
}

class LstmCell {
 public:
  static constexpr Int kState = 1;
  static constexpr Int kOutput = 6;

  /// The three peephole weights are the inputs from `first_peephole` on.
  LstmCell(NodeContext& node, Int first_peephole)
      : is_second_version_(node.op().ends_with("V2")),
        forget_bias_(is_second_version_ ? 0 : node.real("forget_bias", 1)),
        clip_(node.real("cell_clip", is_second_version_ ? 0 : 3)) {
    if (!node.flag("use_peephole")) return;
    for (Int i = 0; i < 3; ++i) peepholes_.push_back(node.input(first_peephole + i));
  }

  /// TensorFlow's i, cs, f, o, ci, co and h.
  Exprs step(Expr gates, Expr before) const {
    const auto peeking = [&](Int index, Int peephole, Expr state) {
      const Expr sum = gate(gates, index, 4, before);
      return peepholes_.empty() ? sum : sum + state * per_channel(peepholes_[peephole], state);
    };
    const Expr input = sigmoid(peeking(0, 0, before));
    const Expr forget = sigmoid(peeking(is_second_version_ ? 1 : 2, 1, before) + forget_bias_);
    const Expr candidate = hyperbolic_tangent(gate(gates, is_second_version_ ? 2 : 1, 4, before));
    Expr state = candidate * input + before * forget;
    if (clip_ > 0) state = clamped(state, -clip_, clip_);
    const Expr output = sigmoid(peeking(3, 2, state));
    const Expr squashed = hyperbolic_tangent(state);
    return {input, state, forget, output, candidate, squashed, squashed * output};
  }

 private:
  bool is_second_version_;
  float forget_bias_;
  float clip_;
  Exprs peepholes_;
};

Exprs lower_lstm_cell(NodeContext& node) {
  return LstmCell(node, 4).step(
      affine(concat({node.input(0), node.input(2)}, 1), node.input(3), node.input(7)),
      node.input(1));
}

/// Unrolled, with the inputs of all steps projected at once. Steps past the length give zeros.
Exprs lower_lstm_sequence(NodeContext& node) {
  const Expr x = node.input(1);
  const Expr weights = node.input(4);
  expect_rank(x, 3, "input");
  expect_rank(weights, 2, "weights");
  const auto [steps, batch, depth] = std::tuple(x.shape()[0], Size(x.shape()[1]), x.shape()[2]);
  expect_fixed({steps, depth, weights.shape()[0]}, "the length or the depth of its sequence");
  require(steps > 0, "its sequence is empty");
  check_unrolled(steps);
  const Expr length = reshape(cast(node.input(0), DType::I64), {});
  check_all(is_within(length, 0, steps), text("seq_len_max is not in [0, {}]", steps));
  const Expr projected =
      affine(reshape(x, {steps * batch, depth}), slice_along(weights, 0, 0, depth), node.input(8));
  const Expr recurrent = slice_along(weights, 0, depth, weights.shape()[0] - depth);

  const LstmCell cell(node, 5);
  Expr state = node.input(2);
  Expr output = node.input(3);
  std::vector<Exprs> history(LstmCell::kOutput + 1);
  for (Int step = 0; step < steps; ++step) {
    const Exprs values = cell.step(
        make(MatMul{}, {output, recurrent}) + slice_along(projected, 0, step * batch, batch),
        state);
    state = values[LstmCell::kState];
    output = values[LstmCell::kOutput];
    for (std::size_t i = 0; i < values.size(); ++i) history[i].push_back(with_rank(values[i], 3));
  }
  const Expr is_reached = less(counting(node.graph(), steps, 2), length);
  Exprs results;
  for (const Exprs& values : history) results.push_back(select(is_reached, concat(values, 0), 0));
  return results;
}

Exprs lower_gru_cell(NodeContext& node) {
  const Expr x = node.input(0);
  const Expr before = node.input(1);
  const Expr gates = sigmoid(affine(concat({x, before}, 1), node.input(2), node.input(4)));
  const Expr reset = gate(gates, 0, 2, before);
  const Expr update = gate(gates, 1, 2, before);
  const Expr candidate = hyperbolic_tangent(
      gate(affine(concat({x, before * reset}, 1), node.input(3), node.input(5)), 0, 1, before));
  return {reset, update, candidate, update * (before - candidate) + candidate};
}

}  // namespace

OpFamily recurrent_ops() {
  return {"Recurrent cells", all_following_sizes({
                                 {{"LSTMBlockCell"}, lower_lstm_cell},
                                 {{"BlockLSTM", "BlockLSTMV2"},
                                  lower_lstm_sequence,
                                  "a fixed number of steps, up to 4096"},
                                 {{"GRUBlockCell"}, lower_gru_cell},
                             })};
}

}  // namespace tfc::tf
