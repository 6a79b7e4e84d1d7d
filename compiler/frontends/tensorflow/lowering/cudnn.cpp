// The recurrent layers that Keras saves on a machine with a GPU.
//
// Their parameters are one vector. For each layer and direction it has the gates' input weights and
// then their recurrent ones, each as [units, inputs]. After all those come the biases, in that
// order.

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/recurrent.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// The kind of cell. Attributes that ask for more than a plain one refuse the node.
CellKind mode_of(NodeContext& node) {
  node.choice("input_mode", {"linear_input"});
  require(node.integer("num_proj", 0) == 0,
          "a projection is not supported; export the model on a machine with no GPU");
  const std::string mode = node.choice("rnn_mode", {"lstm", "gru", "rnn_tanh", "rnn_relu"});
  return mode == "lstm"       ? CellKind::kLstm
         : mode == "gru"      ? CellKind::kGru
         : mode == "rnn_tanh" ? CellKind::kTanh
                              : CellKind::kRelu;
}

std::vector<RecurrentCell> cells_of(NodeContext& node, Dim count, Int directions, Dim inputs,
                                    Dim units) {
  const CellKind kind = mode_of(node);
  const Dim width = units * (kind == CellKind::kLstm ? 4 : kind == CellKind::kGru ? 3 : 1);
  const Expr parameters = flattened(node.input(3));
  expect_fixed({count, inputs, units, parameters.count()}, "the size of its layers");
  check_unrolled(count.fixed());
  Dim used;
  const auto take = [&](const Dims& shape) {
    check_type({parameters.dtype(), shape});
    require(is_at_most(product(shape), parameters.count() - used),
            "it has too few parameters for its layers");
    return reshape(
        slice_along(parameters, 0, std::exchange(used, used + product(shape)), product(shape)),
        shape);
  };
  std::vector<RecurrentCell> cells(count.fixed());
  for (Int number = 0; RecurrentCell& cell : cells) {
    cell.kind = kind;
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

Exprs lower_rnn(NodeContext& node, Version version) {
  const bool is_time_major = node.flag("time_major", true);
  const auto time_major = [&](Expr x) { return is_time_major ? x : swapped(x, 0, 1); };
  expect_rank(node.input(0), 3, "input");
  expect_rank(node.input(1), 3, "state");
  Expr x = time_major(node.input(0));
  const Dim batch = x.shape()[1];
  const Dims given = time_major(node.input(1)).shape();
  const Int directions =
      node.choice("direction", {"unidirectional", "bidirectional"}) == "bidirectional" ? 2 : 1;
  const std::vector<RecurrentCell> cells =
      cells_of(node, given[0], directions, x.shape()[2], given[2]);
  require(!cells.empty() && given[0].is_multiple_of(directions),
          "it needs a state for each layer and direction");
  const bool drops = node.real("dropout", 0) > 0 && given[0].fixed() > directions;
  require(!node.flag("is_training", true) || !drops,
          "it applies dropout; export the model with training=False");
  const Expr lengths = version == kV3 ? reshape(node.indices(4), {batch, 1})
                                      : size_scalar(node.graph(), x.shape()[0]);
  const Int parts = cells[0].kind == CellKind::kLstm ? 2 : 1;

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
        run_over_sequence(node.scope(), cell, x, lengths, first, number++ % directions == 1);
    outputs.push_back(results[0]);
    for (Int part = 0; part < parts; ++part)
      states[part].push_back(with_rank(results[1 + part], 3));
    if (std::ssize(outputs) == directions) x = concat(std::exchange(outputs, {}), 2);
  }
  const Expr unused = filled(x, {0}, 0);
  return {time_major(x), time_major(concat(states[0], 0)),
          parts == 2 ? time_major(concat(states[1], 0)) : unused, unused, cast(unused, DType::I8)};
}

/// The first three inputs are sizes, and the rest the weights and then the biases.
Exprs lower_to_parameters(NodeContext& node) {
  mode_of(node);
  Exprs parts = node.inputs(3);
  for (Expr& part : parts) part = flattened(part);
  return {concat(parts, 0)};
}

}  // namespace

OpFamily cudnn_ops() {
  constexpr std::string_view kCudnnRNNNote = "`linear_input`, with no projection";
  std::vector<OpRow> rows = {
      {{"CudnnRNN"},
       with(lower_rnn, kV1),
       {.outputs = "output output_h output_c reserve_space",
        .ignored = "seed seed2",
        .note = kCudnnRNNNote}},
      {{"CudnnRNNV2"},
       with(lower_rnn, kV1),
       {.outputs = "output output_h output_c reserve_space host_reserved",
        .ignored = "seed seed2",
        .note = kCudnnRNNNote}},
      {{"CudnnRNNV3"},
       with(lower_rnn, kV3),
       {.outputs = "output output_h output_c reserve_space host_reserved",
        .ignored = "seed seed2",
        .note = kCudnnRNNNote}},
      {{"CudnnRNNCanonicalToParams", "CudnnRNNCanonicalToParamsV2"},
       lower_to_parameters,
       {.ignored = "direction dropout num_params num_params_biases num_params_weights seed seed2"}},
  };
  return {.title = "Recurrent layers of GPUs", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
