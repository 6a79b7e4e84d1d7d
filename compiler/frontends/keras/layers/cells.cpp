#include "compiler/frontends/keras/layers/cells.hpp"

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/activations.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/windows.hpp"

namespace tfc::keras {
namespace {

/// `count` gates from gate `first` on, of those that lie side by side in the last dimension.
Expr gates_in(Expr all, Int units, Int first, Int count = 1) {
  return slice_along(all, all.rank() - 1, first * units, count * units);
}

struct CellWeights {
  Int units = 0;
  Expr kernel;
  Expr recurrent;
  std::optional<Expr> bias;
  /// Only where it cannot be added to the other.
  std::optional<Expr> recurrent_bias;

  Expr projected(Expr x) const {
    return bias ? times_matrix(x, kernel) + *bias : times_matrix(x, kernel);
  }
};

/// cuDNN has each gate's matrix transposed, under the same shape.
Expr from_cudnn(Expr matrix, Int units) {
  const Dim depth = matrix.shape()[0];
  Exprs gates;
  for (const Int gate : iota(matrix.shape()[1].fixed() / units))
    gates.push_back(swapped(reshape(gates_in(matrix, units, gate), {units, depth}), 0, 1));
  return concat(gates, 1);
}

CellWeights weights_of_cell(LayerCall& call, Expr x, Int gates, bool has_two_biases = false) {
  expect_rank(x, 3, "input");
  const Int units = call.count("units");
  CellWeights weights{.units = units};
  weights.kernel = call.weight({x.shape().back(), gates * units});
  weights.recurrent = call.weight({units, gates * units});
  if (!call.flag("use_bias", true)) return weights;
  const bool is_from_cudnn = gates > 1 && call.next_weight() != nullptr &&
                             call.next_weight()->value.type.shape == Shape{2 * gates * units};
  if (!is_from_cudnn && !has_two_biases) {
    weights.bias = call.weight({gates * units});
    return weights;
  }
  const Expr both =
      flattened(call.weight(is_from_cudnn ? Dims{2 * gates * units} : Dims{2, gates * units}));
  weights.bias = gates_in(both, units, 0, gates);
  weights.recurrent_bias = gates_in(both, units, gates, gates);
  if (!has_two_biases) weights.bias = *weights.bias + *std::exchange(weights.recurrent_bias, {});
  if (is_from_cudnn) {
    weights.kernel = from_cudnn(weights.kernel, units);
    weights.recurrent = from_cudnn(weights.recurrent, units);
  }
  return weights;
}

Cell simple_cell(LayerCall& call, Expr x) {
  const CellWeights weights = weights_of_cell(call, x, 1);
  const Activation activation = activation_of(call, "activation", "tanh");
  return {.projected = weights.projected(x),
          .state_shape = {x.shape()[1], weights.units},
          .step = [=](Expr projected, const Exprs& state, const Cell::Inside& inside) {
            return Exprs{activation(projected + times_matrix(state[0], inside(weights.recurrent)))};
          }};
}

/// The gates are update, reset and candidate.
Cell gru_cell(LayerCall& call, Expr x) {
  const bool resets_after = call.flag("reset_after", call.layer().class_name == "CuDNNGRU");
  const CellWeights weights = weights_of_cell(call, x, 3, resets_after);
  const Activation activation = activation_of(call, "activation", "tanh");
  const Activation gating = activation_of(call, "recurrent_activation", "sigmoid");
  const Int units = weights.units;
  const Expr early = resets_after ? weights.recurrent : gates_in(weights.recurrent, units, 0, 2);
  const Expr late = gates_in(weights.recurrent, units, 2);
  return {.projected = weights.projected(x),
          .state_shape = {x.shape()[1], units},
          .step = [=](Expr projected, const Exprs& state, const Cell::Inside& inside) {
            Expr recalled = times_matrix(state[0], inside(early));
            if (weights.recurrent_bias) recalled = recalled + inside(*weights.recurrent_bias);
            const auto gate = [&](Int index) {
              return gating(gates_in(projected, units, index) + gates_in(recalled, units, index));
            };
            const Expr update = gate(0);
            const Expr reset = resets_after ? gate(1) * gates_in(recalled, units, 2)
                                            : times_matrix(gate(1) * state[0], inside(late));
            const Expr candidate = activation(gates_in(projected, units, 2) + reset);
            return Exprs{update * state[0] + (1 - update) * candidate};
          }};
}

/// The gates are input, forget, candidate and output. `recall` gives the last output's share.
Cell lstm_cell_around(LayerCall& call, Expr projected,
                      const std::function<Expr(Expr, const Cell::Inside&)>& recall) {
  const Int units = projected.shape().back().fixed() / 4;
  const Activation activation = activation_of(call, "activation", "tanh");
  const Activation gating = activation_of(call, "recurrent_activation", "sigmoid");
  return {.projected = projected,
          .state_shape = joined(dims_of(projected, 1, -1), {units}),
          .state_parts = 2,
          .step = [=](Expr share, const Exprs& state, const Cell::Inside& inside) {
            const Expr sums = share + recall(state[0], inside);
            const auto gate = [&](Int index) { return gating(gates_in(sums, units, index)); };
            const Expr memory = gate(1) * state[1] + gate(0) * activation(gates_in(sums, units, 2));
            return Exprs{gate(3) * activation(memory), memory};
          }};
}

Cell lstm_cell(LayerCall& call, Expr x) {
  const CellWeights weights = weights_of_cell(call, x, 4);
  return lstm_cell_around(call, weights.projected(x), [=](Expr output, const Cell::Inside& inside) {
    return times_matrix(output, inside(weights.recurrent));
  });
}

Cell convolutional_lstm_cell(LayerCall& call, Expr x) {
  require(x.rank() > 3, "its input has no dimension of space");
  const Sliding sliding = Sliding::of_convolution(call, call.counts("kernel_size", x.rank() - 3));
  const Int filters = call.count("filters");
  const Expr kernel = kernel_of(call, sliding.sizes, {x.shape().back(), 4 * filters});
  const Expr recurrent = kernel_of(call, sliding.sizes, {filters, 4 * filters});
  const Dims steps = dims_of(x, 0, 2);
  Expr projected = sliding.convolved(reshape(x, joined({product(steps)}, dims_of(x, 2))), kernel);
  if (call.flag("use_bias", true)) projected = projected + call.weight({4 * filters});
  return lstm_cell_around(
      call, reshape(projected, joined(steps, dims_of(projected, 1))),
      [=](Expr output, const Cell::Inside& inside) {
        return Sliding::centred(sliding.sizes).convolved(output, inside(recurrent));
      });
}

}  // namespace

Cell cell_of(LayerCall& call, Expr x) {
  const std::string& kind = call.layer().class_name;
  if (kind.starts_with("Conv")) return convolutional_lstm_cell(call, x);
  if (kind.contains("LSTM")) return lstm_cell(call, x);
  return kind.contains("GRU") ? gru_cell(call, x) : simple_cell(call, x);
}

}  // namespace tfc::keras
