// The fused recurrent cells of TensorFlow 1.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/layers/cells.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// The three peephole weights are the inputs from `first_peephole` on.
LstmCell lstm_cell_of(NodeContext& node, Int first_peephole, Version version) {
  const bool is_second_version = version == kV2;
  LstmCell cell{.forgets_second = is_second_version,
                .forget_bias = is_second_version ? 0 : node.real("forget_bias", 1),
                .clip = node.real("cell_clip", is_second_version ? 0 : 3)};
  for (Int i = 0; i < 3 && node.flag("use_peephole"); ++i)
    cell.peepholes.push_back(node.input(first_peephole + i));
  return cell;
}

Exprs lower_lstm_cell(NodeContext& node) {
  return lstm_cell_of(node, 4, kV1)
      .step(dense(concat({node.input(0), node.input(2)}, 1), node.input(3), node.input(7)),
            node.input(1));
}

/// Unrolled, with the inputs of all steps projected at once. Steps past the length give zeros.
Exprs lower_lstm_sequence(NodeContext& node, Version version) {
  const Expr x = node.input(1);
  const Expr weights = node.input(4);
  expect_rank(x, 3, "input");
  expect_rank(weights, 2, "weights");
  expect_fixed({x.shape()[0], x.shape()[2], weights.shape()[0]},
               "the length or the depth of its sequence");
  const auto [steps, batch, depth] = std::tuple(x.shape()[0].fixed(), x.shape()[1], x.shape()[2]);
  require(steps > 0, "its sequence is empty");
  check_unrolled(steps);
  const Expr length = reshape(cast(node.input(0), DType::I64), {});
  check_all(is_within(length, 0, steps), text("seq_len_max is not in [0, {}]", steps));
  const Expr projected =
      dense(reshape(x, {steps * batch, depth}), slice_along(weights, 0, 0, depth), node.input(8));
  const Expr recurrent = slice_along(weights, 0, depth, weights.shape()[0] - depth);

  const LstmCell cell = lstm_cell_of(node, 5, version);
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
  const Exprs weights = {node.input(2), node.input(3), node.input(4), node.input(5)};
  return gru_step(x, before, weights[0], weights[2], weights[1], weights[3]);
}

}  // namespace

OpFamily recurrent_ops() {
  constexpr std::string_view kBlockLSTMNote = "a fixed number of steps, up to 4096";
  std::vector<OpRow> rows = {
      {{"LSTMBlockCell"}, lower_lstm_cell, {.outputs = "i cs f o ci co h"}},
      {{"BlockLSTM"},
       with(lower_lstm_sequence, kV1),
       {.outputs = "i cs f o ci co h", .note = kBlockLSTMNote}},
      {{"BlockLSTMV2"},
       with(lower_lstm_sequence, kV2),
       {.outputs = "i cs f o ci co h", .note = kBlockLSTMNote}},
      {{"GRUBlockCell"}, lower_gru_cell, {.outputs = "r u c h"}},
  };
  return {.title = "Recurrent cells", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
