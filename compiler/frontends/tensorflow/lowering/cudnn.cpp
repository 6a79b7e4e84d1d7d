// The recurrent layers that Keras saves on a machine with a GPU.
//
// Their parameters are one vector. For each layer and direction it has the gates' input weights and
// then their recurrent ones, each as [units, inputs]. After all those come the biases, in that
// order.

#include "compiler/frontends/tensorflow/lowering/formulas.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "compiler/frontends/tensorflow/ops/scope.hpp"

namespace tfc::tf {
namespace {

using enum Function;

/// One direction of one layer. Its matrices are [inputs, gates * units].
struct RecurrentCell {
  std::string mode;
  Expr weights;
  Expr recurrent_weights;
  Expr bias;
  Expr recurrent_bias;

  /// The next output and, of an LSTM, its next cell state. `projected` is the input's share.
  Exprs step(Scope& scope, Expr projected, const Exprs& state) const {
    const auto inside = [&](Expr x) { return std::get<Expr>(scope.captured(Datum(x))); };
    const Expr recalled =
        make(MatMul{}, {state[0], inside(recurrent_weights)}) + inside(recurrent_bias);
    const Int units = state[0].shape()[1];
    const auto part = [&](Expr all, Int index) {
      return slice_along(all, 1, index * units, units);
    };
    const auto gate = [&](Function function, Int index) {
      return apply(function, {part(projected + recalled, index)});
    };
    if (mode == "lstm") {
      const Expr cell = gate(Sigmoid, 1) * state[1] + gate(Sigmoid, 0) * gate(Tanh, 2);
      return {gate(Sigmoid, 3) * apply(Tanh, {cell}), cell};
    }
    if (mode != "gru") return {gate(mode == "rnn_relu" ? Relu : Tanh, 0)};
    const Expr candidate = apply(Tanh, {part(projected, 2) + gate(Sigmoid, 0) * part(recalled, 2)});
    return {candidate + gate(Sigmoid, 1) * (state[0] - candidate)};
  }
};

/// The outputs of all steps, and then the last state. `x` is [steps, batch, inputs]. Past its
/// length, a sequence keeps its state and gives zeros.
Exprs run_over(Scope& outer, const RecurrentCell& cell, Expr x, Expr lengths, const Exprs& first,
               bool is_backward) {
  Graph& graph = outer.graph();
  const Size steps = x.shape()[0];
  const Expr projected = make(MatMul{}, {x, with_rank(cell.weights, 3)}) + cell.bias;
  Exprs operands = {size_scalar(graph, is_positive(steps), DType::Bool), size_scalar(graph, 0),
                    filled(x, joined({steps}, first[0].shape()), 0)};
  operands.append_range(first);

  Graph body = graph.new_body();
  body.set_origin({.sources = graph.origin().sources});
  Scope scope(body, outer, true);
  Exprs carried;
  for (const Expr operand : operands)
    carried.emplace_back(body, body.add_input({}, operand.type()));
  const auto inside = [&](Expr value) { return std::get<Expr>(scope.captured(Datum(value))); };
  const Expr done = carried[1];
  const Expr time = is_backward ? (steps - 1) - done : done;
  const Expr is_running = less(time, inside(lengths));
  const Exprs state(carried.begin() + 3, carried.end());
  const Exprs next = cell.step(scope, gather(inside(projected), time), state);
  Exprs results = {
      less(done + 1, steps), done + 1,
      scatter(carried[2], 1, time, select(is_running, next[0], 0), {.update = Update::Replace})};
  for (std::size_t i = 0; i < next.size(); ++i)
    results.push_back(select(is_running, next[i], state[i]));
  for (const Expr result : results) body.add_output({}, result.id());
  body.remove_unread({});

  operands.append_range(scope.captures());
  Ints ids;
  for (const Expr operand : operands) ids.push_back(operand.id());
  Exprs last;
  for (const ValueId id : graph.add_loop(std::move(body), ids)) last.emplace_back(graph, id);
  return {last.begin() + 2, last.end()};
}

/// Reads the attributes that all of these ops have, and returns the kind of cell.
std::string mode_of(NodeContext& node) {
  node.ignore({"seed", "seed2"});
  node.choice("input_mode", {"linear_input"});
  require(node.integer("num_proj", 0) == 0,
          "a projection is not supported; export the model on a machine with no GPU");
  return node.choice("rnn_mode", {"lstm", "gru", "rnn_tanh", "rnn_relu"});
}

std::vector<RecurrentCell> cells_of(NodeContext& node, Int count, Int directions, Int inputs,
                                    Int units) {
  const std::string mode = mode_of(node);
  const Int width = units * (mode == "lstm" ? 4 : mode == "gru" ? 3 : 1);
  const Expr parameters = flattened(node.input(3));
  expect_fixed({count, inputs, units, parameters.count()}, "the size of its layers");
  check_unrolled(count);
  Int used = 0;
  const auto take = [&](const Shape& shape) {
    check_type({parameters.dtype(), shape});
    require(product(shape) <= parameters.count() - used,
            "it has too few parameters for its layers");
    return reshape(
        slice_along(parameters, 0, std::exchange(used, used + product(shape)), product(shape)),
        shape);
  };
  std::vector<RecurrentCell> cells(count);
  for (Int number = 0; RecurrentCell& cell : cells) {
    cell.mode = mode;
    cell.weights =
        swapped(take({width, number++ < directions ? inputs : directions * units}), 0, 1);
    cell.recurrent_weights = swapped(take({width, units}), 0, 1);
  }
  for (RecurrentCell& cell : cells) {
    cell.bias = take({width});
    cell.recurrent_bias = take({width});
  }
  require(used == parameters.count(), "it has too many parameters for its layers");
  return cells;
}

Exprs lower_rnn(NodeContext& node) {
  const bool is_time_major = node.flag("time_major", true);
  const auto time_major = [&](Expr x) { return is_time_major ? x : swapped(x, 0, 1); };
  expect_rank(node.input(0), 3, "input");
  expect_rank(node.input(1), 3, "state");
  Expr x = time_major(node.input(0));
  const Size batch = x.shape()[1];
  const Shape given = time_major(node.input(1)).shape();
  const Int directions =
      node.choice("direction", {"unidirectional", "bidirectional"}) == "bidirectional" ? 2 : 1;
  const std::vector<RecurrentCell> cells =
      cells_of(node, given[0], directions, x.shape()[2], given[2]);
  require(!cells.empty() && given[0] % directions == 0,
          "it needs a state for each layer and direction");
  const bool drops = node.real("dropout", 0) > 0 && given[0] > directions;
  require(!node.flag("is_training", true) || !drops,
          "it applies dropout; export the model with training=False");
  const Expr lengths = node.op().ends_with("V3") ? reshape(indices_at(node, 4), {batch, 1})
                                                 : size_scalar(node.graph(), x.shape()[0]);
  const Int parts = cells[0].mode == "lstm" ? 2 : 1;

  Exprs outputs;
  std::array<Exprs, 2> states;
  for (Int number = 0; const RecurrentCell& cell : cells) {
    Exprs first;
    for (Int part = 0; part < parts; ++part) {
      const Expr all = conformed(time_major(node.input(1 + part)), {given[0], batch, given[2]},
                                 "its state does not fit its input");
      first.push_back(reshape(slice_along(all, 0, number, 1), {batch, given[2]}));
    }
    const Exprs results =
        run_over(node.scope(), cell, x, lengths, first, number++ % directions == 1);
    outputs.push_back(results[0]);
    for (Int part = 0; part < parts; ++part)
      states[part].push_back(with_rank(results[1 + part], 3));
    if (std::ssize(outputs) == directions) x = concat(std::exchange(outputs, {}), 2);
  }
  const Expr unused = filled(x, {0}, 0);
  return {time_major(x), time_major(concat(states[0], 0)),
          parts == 2 ? time_major(concat(states[1], 0)) : unused, unused, cast(unused, DType::I8)};
}

/// Its first three inputs are sizes, and the rest the weights and then the biases.
Exprs lower_to_parameters(NodeContext& node) {
  mode_of(node);
  node.ignore({"direction", "dropout", "num_params", "num_params_weights", "num_params_biases"});
  Exprs parts = node.inputs(3);
  for (Expr& part : parts) part = flattened(part);
  return {concat(parts, 0)};
}

}  // namespace

OpFamily cudnn_ops() {
  return {"Recurrent layers of GPUs",
          all_following_sizes({
              {{"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"},
               lower_rnn,
               "`linear_input`, with no projection"},
              {{"CudnnRNNCanonicalToParams", "CudnnRNNCanonicalToParamsV2"}, lower_to_parameters},
          })};
}

}  // namespace tfc::tf
