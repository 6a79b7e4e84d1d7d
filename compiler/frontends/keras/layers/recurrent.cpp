// Recurrent layers: their sequences, masks and states, in one direction or in both.

#include <cstring>
#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/frontends/keras/layers/cells.hpp"
#include "compiler/frontends/keras/layers/formulas.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {
namespace {

/// Keras 2 puts them after the sequence, in the first argument.
Exprs given_states(LayerCall& call) {
  if (call.has("initial_state #1")) return call.tensors("initial_state #1");
  const Exprs inputs = call.tensors("#0");
  return {inputs.begin() + 1, inputs.end()};
}

/// Keras 3 hands a recurrent layer its input's mask only if the call has no other tensors.
std::optional<Expr> mask_of_sequence(LayerCall& call) {
  const bool has_states = !operands_in(call.value("initial_state #1")).empty();
  const bool is_lost = call.release().is_keras_3() && has_states && !call.has("mask");
  return is_lost ? std::nullopt : call.mask();
}

/// One recurrent layer, which may have a stack of cells.
class Recurrence {
 public:
  /// `given` has the first states, or is empty.
  Recurrence(LayerCall& call, Exprs given)
      : call_(&call),
        order_(call),
        is_time_major_(call.flag("time_major")),
        given_(std::move(given)) {}

  /// The output, and then the last states. Within a Bidirectional, steps keep their order.
  Exprs run(bool is_half_of_pair) {
    LayerCall& call = *call_;
    Expr x = cast(call.tensors("#0")[0], call.float_dtype());
    require(x.rank() >= 3, "its input is not a batch of sequences");
    x = steps_first(order_.is_first() ? moved_axis(x, 2, -1) : x);
    Traversal last{.is_backward = call.flag("go_backwards"),
                   .keeps_order = is_half_of_pair,
                   .gives_all_steps = call.flag("return_sequences"),
                   .is_unrolled = call.flag("unroll"),
                   .gives_zeros_if_masked = call.flag("zero_output_for_mask")};
    if (is_half_of_pair) last.gives_zeros_if_masked = last.gives_all_steps;
    if (const std::optional<Expr> mask = mask_of_sequence(call)) {
      require(mask->rank() == 2 || mask->rank() == 3, "its mask must have one value for each step");
      last.mask = steps_first(*mask);
      last.mask = reshape(*last.mask, dims_of(x, 0, 2));
    }
    // A cell in a stack depends only on the one before, so each can have a loop of its own.
    Traversal inner = last;
    inner.keeps_order = inner.gives_all_steps = true;
    std::vector<LayerCall> cells = cell_calls();
    if (cells.empty()) x = run_one(call, x, last);
    for (LayerCall& cell : cells) {
      x = run_one(cell, x, &cell == &cells.back() ? last : inner);
      cell.check_all_used();
    }
    require(given_.empty() || given_.size() == states_.size(), "it has {} states, but is given {}",
            states_.size(), given_.size());
    if (last.gives_all_steps) x = steps_first(x);
    Exprs results = {order_.is_first() ? moved_axis(x, -1, last.gives_all_steps ? 2 : 1) : x};
    if (call.flag("return_state")) results.append_range(states_);
    return results;
  }

 private:
  /// It is its own inverse.
  Expr steps_first(Expr x) const { return is_time_major_ ? x : swapped(x, 0, 1); }

  /// None if the layer's own config describes its cell.
  std::vector<LayerCall> cell_calls() const {
    std::vector<LayerCall> cells;
    for (const Layer& part : call_->layer().parts) {
      LayerCall outer = call_->call_of(part, /*passes_arguments=*/false);
      for (const Layer& inner : part.parts) cells.push_back(outer.call_of(inner, false));
      if (part.parts.empty()) {
        cells.push_back(std::move(outer));
      } else {
        outer.check_all_used();
      }
    }
    return cells;
  }

  std::string variable(Int part) const {
    return text("{}/state_{}", call_->state_name(), std::ssize(states_) + part);
  }

  /// A stateful layer's state starts as zeros.
  Exprs kept_states(const Cell& cell) const {
    expect_fixed(cell.state_shape, "the batch size of a stateful layer");
    VariableValues& variables = call_->scope().variables();
    const Type type{cell.projected.dtype(), cell.state_shape.fixed()};
    check_table_size(type.count());
    const auto zeros = std::make_shared<Buffer>(type.bytes());
    std::ranges::fill(zeros->bytes(), std::byte{0});
    Exprs kept;
    for (const Int part : iota(cell.state_parts)) {
      variables.declare(variable(part), {.type = type, .data = zeros});
      kept.push_back(conformed(variables.read(variable(part)), cell.state_shape,
                               "its calls differ in the shape of their state"));
    }
    return kept;
  }

  Exprs first_states(const Cell& cell) const {
    const bool is_stateful = call_->flag("stateful");
    Exprs first = is_stateful
                      ? kept_states(cell)
                      : Exprs(cell.state_parts, filled(cell.projected, cell.state_shape, 0));
    if (given_.empty()) return first;
    require(std::ssize(given_) >= std::ssize(states_) + cell.state_parts,
            "it is given too few states");
    // A stateful layer of Keras 2 takes the given state only while its own is all zeros.
    std::optional<Expr> has_begun;
    for (const Expr part : is_stateful && !call_->release().is_keras_3() ? first : Exprs()) {
      const Expr any = reduce(negated(equal(part, 0)), Reduction::Max, iota(part.rank()));
      has_begun = has_begun ? either(*has_begun, any) : any;
    }
    for (const auto [index, part] : std::views::enumerate(first)) {
      const Expr given = conformed(order_.in(cast(given_[states_.size() + index], part.dtype())),
                                   cell.state_shape, "its initial state does not fit it");
      part = has_begun ? select(*has_begun, part, given) : given;
    }
    return first;
  }

  Expr run_one(LayerCall& cell_call, Expr x, const Traversal& traversal) {
    const Cell cell = cell_of(cell_call, cast(x, cell_call.float_dtype()));
    const Exprs results = run_cell(call_->scope(), cell, first_states(cell), traversal);
    for (const Int part : iota(call_->flag("stateful") ? cell.state_parts : 0))
      call_->scope().variables().assign(variable(part), results[1 + part]);
    for (const Expr state : results | std::views::drop(1)) states_.push_back(order_.out(state));
    return results[0];
  }

  LayerCall* call_;
  ChannelOrder order_;
  bool is_time_major_;
  Exprs given_;
  /// The last states of the cells that have run.
  Exprs states_;
};

Exprs lower_recurrent(LayerCall& call) {
  return Recurrence(call, given_states(call)).run(/*is_half_of_pair=*/false);
}

Exprs lower_bidirectional(LayerCall& call) {
  const Exprs given = given_states(call);
  const auto middle = given.begin() + std::ssize(given) / 2;
  Exprs outputs;
  Exprs states;
  for (const Layer& part : call.layer().parts) {
    LayerCall half = call.call_of(part);
    // Keras reverses the second layer's steps, whichever way that layer runs.
    const bool is_second = !outputs.empty();
    const bool is_backward = part.has("go_backwards");
    Exprs results =
        Recurrence(half, is_second ? Exprs(middle, given.end()) : Exprs(given.begin(), middle))
            .run(/*is_half_of_pair=*/true);
    half.check_all_used();
    if (part.has("return_sequences") && is_backward != is_second)
      results[0] = reversed(results[0], {part.has("time_major") ? 0 : 1});
    outputs.push_back(results[0]);
    states.insert(states.end(), results.begin() + 1, results.end());
  }
  if (call.has("merge_mode") || !call.layer().config.contains("merge_mode")) {
    const std::string mode = call.choice("merge_mode", {"concat", "sum", "ave", "mul"});
    const auto [first, second] = std::pair(outputs[0], outputs[1]);
    outputs = {mode == "concat" ? concat(outputs, first.rank() - 1)
               : mode == "mul"  ? first * second
               : mode == "sum"  ? first + second
                                : (first + second) / 2};
  }
  outputs.append_range(states);
  return outputs;
}

/// A cell that is a layer of the model makes one step.
Exprs lower_single_step(LayerCall& call) {
  const Cell cell = cell_of(call, with_axis(call.float_input(2), 0));
  Exprs state = call.tensors("states #1");
  require(std::ssize(state) == cell.state_parts, "it has {} states", cell.state_parts);
  for (Expr& part : state)
    part = conformed(cast(part, call.float_dtype()), cell.state_shape, "its state does not fit it");
  return run_cell(call.scope(), cell, state, {});
}

Exprs refuse_stack_alone(LayerCall& /*call*/) {
  fail("it is supported only as the cell of an RNN");
}

}  // namespace

LayerFamily recurrent_layers() {
  constexpr std::string_view kIgnored =
      "dropout recurrent_dropout unit_forget_bias implementation use_cudnn enable_caching_device "
      "num_constants constants initial_state #1 mask input_dim input_length";
  return {
      .title = "Recurrent",
      .rows = {{.names = "SimpleRNN GRU LSTM CuDNNGRU CuDNNLSTM ConvLSTM1D ConvLSTM2D ConvLSTM3D",
                .lower = lower_recurrent,
                .weights = kernels_and_bias(2),
                .ignored = kIgnored,
                .masks = MaskRule::kSequence,
                .reads_masks = true},
               {.names = "RNN",
                .lower = lower_recurrent,
                .ignored = kIgnored,
                .parts = "cell",
                .masks = MaskRule::kSequence,
                .reads_masks = true},
               {.names = "Bidirectional",
                .lower = lower_bidirectional,
                .ignored = kIgnored,
                .parts = "layer backward_layer",
                .masks = MaskRule::kSequence,
                .reads_masks = true},
               {.names = "SimpleRNNCell GRUCell LSTMCell",
                .lower = lower_single_step,
                .weights = kernels_and_bias(2),
                .ignored = kIgnored},
               {.names = "StackedRNNCells", .lower = refuse_stack_alone, .parts = "cells"}}};
}

}  // namespace tfc::keras
