// LSTM, RNN and SVDF ops. Each keeps its state in variable tensors, from one run to the next.
// Quantized ones compute in float32, and round their state after each step as the file says.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/quantization.hpp"
#include "compiler/frontends/tflite/lowering/sequences.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {
namespace {

/// One direction of a layer, by the numbers of the op's inputs.
struct Direction {
  Int first_weight = 1;
  Int first_state = 0;
  /// Of the weights for a second sequence, in a bidirectional op.
  Int first_auxiliary = kAbsent;
  bool is_backward = false;
};

/// The sequences that a direction reads, as [steps, batch, inputs].
struct Sequences {
  Expr main;
  std::optional<Expr> auxiliary;
};

/// Gives a direction's outputs as [steps, batch, units].
using Layer = Expr (*)(OperatorContext&, const Direction&, const Sequences&);

/// The nearest reals that `tensor` can hold.
Expr rounded_as(const OperatorContext& op, const Tensor* tensor, Expr x) {
  if (tensor == nullptr || !tensor->quantization || op.keeps_fractions()) return x;
  const double scale = tensor->quantization->scales[0];
  const auto zero_point = static_cast<double>(tensor->quantization->zero_points[0]);
  const QuantizedLevels levels(tensor->type.dtype.value(), /*is_narrow=*/false);
  const Expr steps = apply(Function::Round, {x * (1 / scale)});
  return clamped(steps, levels.low - zero_point, levels.high - zero_point) * scale;
}

Expr clipped(Expr x, float limit) { return limit > 0 ? clamped(x, -limit, limit) : x; }

/// The inputs from `first` on that are there, one after another along their first dimension.
Expr stacked_inputs(OperatorContext& op, Int first, Int count) {
  Exprs parts;
  for (Int index = first; index < first + count; ++index) {
    if (op.has(index)) parts.push_back(op.real(index));
  }
  require(!parts.empty(), "it lacks input {}", first + count - 1);
  return concat(parts, 0);
}

/// The file's matrices are [outputs, inputs].
Expr as_factor(Expr weights) {
  expect_rank(weights, 2, "weights");
  return swapped(weights, 0, 1);
}

Expr times(Expr x, Expr factor) { return make(MatMul{}, {x, with_rank(factor, x.rank())}); }

/// The sequences' share of the gates' sums, for all steps at once.
Expr projected(OperatorContext& op, const Direction& direction, const Sequences& x, Int gates) {
  const Expr sums = times(x.main, as_factor(stacked_inputs(op, direction.first_weight, gates)));
  if (!x.auxiliary) return sums;
  return sums +
         times(*x.auxiliary, as_factor(stacked_inputs(op, direction.first_auxiliary, gates)));
}

Expr state_of(OperatorContext& op, Int index, Dim batch, Dim units) {
  const Expr state = op.real(index);
  require(state.count() == batch * units,
          "its state has shape {}, which does not fit a batch of {}; keep the file's batch size",
          to_string(state.shape()), to_string(batch));
  return reshape(state, {batch, units});
}

Expr run_rnn(OperatorContext& op, const Direction& direction, const Sequences& x) {
  const Expr rows = projected(op, direction, x, 1) + op.real(direction.first_weight + 2);
  const Expr recurrent = as_factor(op.real(direction.first_weight + 1));
  const Cell cell = [&](Expr row, const Exprs& state, const Capture& capture) -> Exprs {
    return {activation(op.integer("activation"), times(state[0], capture(recurrent)) + row)};
  };
  const Expr first = state_of(op, direction.first_state, rows.shape()[1], rows.shape()[2]);
  const Exprs results = run_cell(op.scope(), cell, rows, {first}, direction.is_backward);
  op.update(direction.first_state, results[1]);
  return results[0];
}

/// An LSTM with peepholes, a projection and layer norms, each of which may be absent. With no
/// weights for the input gate, that is 1 less the forget gate.
class LstmCell {
 public:
  LstmCell(OperatorContext& op, const Direction& direction)
      : op_(&op),
        first_(direction.first_weight),
        first_state_(direction.first_state),
        has_input_gate_(op.has(first_)),
        // A bidirectional op has other inputs there.
        has_norms_(direction.first_auxiliary == kAbsent && op.has(kNorms + kForget)),
        recurrent_(stacked_inputs(op, first_ + kRecurrent, kGates)) {
    if (recurrent_.rank() != 1) recurrent_ = as_factor(recurrent_);
    for (const Int index : iota(op.input_count())) {
      const bool is_read_in_steps = (index >= first_ + kPeepholes && index < first_ + kInputs) ||
                                    (has_norms_ && index >= kNorms);
      if (is_read_in_steps && op.has(index)) operands_[index] = op.real(index);
    }
    if (operands_.contains(first_ + kProjection))
      operands_[first_ + kProjection] = as_factor(operands_[first_ + kProjection]);
  }

  Dim units() const { return operand(first_ + kBiases + kOutput).count(); }
  Dim outputs() const { return recurrent_.rank() == 1 ? units() : recurrent_.shape()[0]; }

  /// A norm comes before the bias, which else can be added for all steps at once.
  Expr with_biases(Expr sums) const {
    return has_norms_ ? sums : sums + stacked_inputs(*op_, first_ + kBiases, kGates);
  }

  Exprs operator()(Expr row, const Exprs& state, const Capture& capture) const {
    const Int squashing = op_->integer("activation");
    const Expr sums = recalled(state[0], capture(recurrent_)) + row;
    const auto sigmoid_gate = [&](Int gate, Expr memory) {
      return apply(Function::Sigmoid, {gate_sum(sums, gate, memory, capture)});
    };
    const Expr forget = sigmoid_gate(kForget, state[1]);
    const Expr input = has_input_gate_ ? sigmoid_gate(kInput, state[1]) : 1 - forget;
    const Expr candidate = activation(squashing, gate_sum(sums, kCandidate, state[1], capture));
    const Expr memory =
        rounded_as(*op_, &op_->input_tensor(first_state_ + 1),
                   clipped(forget * state[1] + input * candidate, op_->number("cell_clip")));
    const Expr output = sigmoid_gate(kOutput, memory) * activation(squashing, memory);
    return {rounded_as(*op_, &op_->input_tensor(first_state_), after_projection(output, capture)),
            memory};
  }

  static constexpr Int kGates = 4;

 private:
  enum Gate : std::uint8_t { kInput, kForget, kCandidate, kOutput };
  // Among a direction's inputs. The candidate has no peephole.
  static constexpr Int kRecurrent = 4;
  static constexpr Int kPeepholes = 8;
  static constexpr Int kBiases = 11;
  static constexpr Int kProjection = 15;
  static constexpr Int kInputs = 17;
  /// Among the op's inputs.
  static constexpr Int kNorms = 20;

  Expr operand(Int index) const {
    require(operands_.contains(index), "it lacks input {}", index);
    return operands_.at(index);
  }

  /// Recurrent weights that are vectors stand for diagonal matrices.
  Expr recalled(Expr output, Expr recurrent) const {
    if (recurrent.rank() != 1) return times(output, recurrent);
    return concat(Exprs(has_input_gate_ ? kGates : kGates - 1, output), 1) * recurrent;
  }

  Expr gate_sum(Expr sums, Int gate, Expr memory, const Capture& capture) const {
    constexpr float kEpsilon = 1e-8F;
    Expr sum = slice_along(sums, 1, (has_input_gate_ ? gate : gate - 1) * units(), units());
    const Int peephole = first_ + kPeepholes + std::min<Int>(gate, kCandidate);
    if (gate != kCandidate && operands_.contains(peephole))
      sum = sum + memory * capture(operand(peephole));
    if (!has_norms_) return sum;
    return make(Normalize{.epsilon = kEpsilon}, {sum}) * capture(operand(kNorms + gate)) +
           capture(operand(first_ + kBiases + gate));
  }

  Expr after_projection(Expr output, const Capture& capture) const {
    constexpr Int kHiddenIntermediate = 4;
    if (!operands_.contains(first_ + kProjection)) return output;
    if (op_->input_tensor(0).quantization)
      output = rounded_as(*op_, op_->intermediate(kHiddenIntermediate), output);
    output = times(output, capture(operand(first_ + kProjection)));
    if (operands_.contains(first_ + kProjection + 1))
      output = output + capture(operand(first_ + kProjection + 1));
    return clipped(output, op_->number("projection_clip"));
  }

  OperatorContext* op_;
  Int first_;
  Int first_state_;
  bool has_input_gate_;
  bool has_norms_;
  Expr recurrent_;
  /// By the number of their input.
  std::map<Int, Expr> operands_;
};

Expr run_lstm(OperatorContext& op, const Direction& direction, const Sequences& x) {
  const LstmCell cell(op, direction);
  const Expr rows = cell.with_biases(projected(op, direction, x, LstmCell::kGates));
  const Dim batch = rows.shape()[1];
  const Exprs first = {state_of(op, direction.first_state, batch, cell.outputs()),
                       state_of(op, direction.first_state + 1, batch, cell.units())};
  const Exprs results = run_cell(op.scope(), cell, rows, first, direction.is_backward);
  op.update(direction.first_state, results[1]);
  op.update(direction.first_state + 1, results[2]);
  return results[0];
}

/// To and from [steps, batch, width].
Expr in_time_order(const OperatorContext& op, Expr sequence) {
  expect_rank(sequence, 3, "sequence");
  return op.flag("time_major") ? sequence : swapped(sequence, 0, 1);
}

Exprs lower_one_step(OperatorContext& op, Layer layer, Direction direction) {
  const Expr x = op.input(0);
  expect_rank(x, 2, "input");
  return {without_dims(layer(op, direction, {with_rank(x, 3)}), {0})};
}

Exprs lower_sequence(OperatorContext& op, Layer layer, Direction direction) {
  return {in_time_order(op, layer(op, direction, {in_time_order(op, op.input(0))}))};
}

/// Input `second` may be a further sequence. With weights of its own it adds to the sums of both
/// directions. With none, the backward direction reads it in place of the first.
Exprs lower_both_ways(OperatorContext& op, Layer layer, std::array<Direction, 2> directions,
                      Int second) {
  Sequences forward{in_time_order(op, op.input(0))};
  Sequences backward = forward;
  if (op.has(second) && op.input(second).rank() > 0 && !op.input(second).is_empty()) {
    const Expr other = in_time_order(op, op.input(second));
    if (op.has(op.input_count() - 1) && !op.input(op.input_count() - 1).is_empty()) {
      forward.auxiliary = backward.auxiliary = other;
    } else {
      backward.main = other;
    }
  }
  const Exprs outputs = {in_time_order(op, layer(op, directions[0], forward)),
                         in_time_order(op, layer(op, directions[1], backward))};
  return op.flag("merge_outputs") ? Exprs{concat(outputs, 2)} : outputs;
}

/// The inputs are x, the last output, one matrix for both, a bias and the last memory. The results
/// are the output, the memory and the two tensors that LiteRT works in.
Exprs lower_basic_lstm(OperatorContext& op) {
  const Expr both_inputs = concat({op.input(0), op.input(1)}, 1);
  const Expr sums = times(both_inputs, as_factor(op.real(2))) + op.real(3);
  const Dim units = sums.shape().back() / LstmCell::kGates;
  const auto gate = [&](Function function, Int place) {
    return apply(function, {slice_along(sums, 1, place * units, units)});
  };
  using enum Function;
  const Expr memory = gate(Sigmoid, 0) * gate(Tanh, 1) + gate(Sigmoid, 2) * op.input(4);
  const Expr output = gate(Sigmoid, 3) * apply(Tanh, {memory});
  op.update(1, output);
  op.update(4, memory);
  return {output, memory, both_inputs, sums};
}

constexpr Direction kRnnInputs{.first_state = 4};
constexpr Direction kLstmInputs{.first_state = 18};

Exprs lower_lstm(OperatorContext& op) {
  return op.integer("kernel") == 0 ? lower_one_step(op, run_lstm, kLstmInputs)
                                   : lower_basic_lstm(op);
}

/// Each filter weighs the inputs, and then its own last values. A unit sums `rank` filters.
Exprs lower_svdf(OperatorContext& op) {
  const Expr x = op.input(0);
  const Expr over_time = op.real(2);
  expect_rank(x, 2, "input");
  expect_rank(over_time, 2, "weights");
  const auto [batch, filters, memory] =
      std::tuple(x.shape()[0], over_time.shape()[0], over_time.shape()[1]);
  const Int rank = op.integer("rank");
  require(rank > 0 && filters.is_multiple_of(rank), "its rank must divide its filters");

  const Expr before = reshape(state_of(op, 4, batch, filters * memory), {batch, filters, memory});
  const Expr newest = rounded_as(op, &op.input_tensor(4), times(x, as_factor(op.real(1))));
  const Expr history =
      concat({slice_along(before, 2, 1, memory - 1), reshape(newest, {batch, filters, 1})}, 2);
  op.update(4, history);
  const Expr terms = reshape(history * over_time, {batch, filters / rank, rank * memory});
  Expr sums = without_dims(reduce(terms, Reduction::Sum, {2}), {2});
  if (op.has(3)) sums = sums + op.real(3);
  // LiteRT's integer kernel only saturates.
  return {op.input_tensor(0).quantization ? sums : activation(op.integer("activation"), sums)};
}

}  // namespace

OpFamily recurrent_ops() {
  using enum Option::Kind;
  constexpr Option kCellClip{kFloat, "cell_clip"};
  constexpr Option kProjectionClip{kFloat, "projection_clip"};
  constexpr Option kTimeMajor{kBool, "time_major"};
  constexpr Option kMerges{kBool, "merge_outputs"};
  // How LiteRT rounds the inputs of a hybrid op, and whether the recurrent weights are vectors.
  constexpr Option kInputRounding;
  constexpr Option kRestated;
  constexpr std::array kBothRnns = {Direction{1, 4, 10}, Direction{5, 8, 11, true}};
  constexpr std::array kBothLstms = {Direction{1, 35, 40}, Direction{18, 37, 44, true}};
  std::vector<OpRow> rows = {
      {"RNN", with(lower_one_step, run_rnn, kRnnInputs), {kActivationOption, kInputRounding}},
      {"UNIDIRECTIONAL_SEQUENCE_RNN",
       with(lower_sequence, run_rnn, kRnnInputs),
       {kTimeMajor, kActivationOption, kInputRounding}},
      {"BIDIRECTIONAL_SEQUENCE_RNN",
       with(lower_both_ways, run_rnn, kBothRnns, 9),
       {kTimeMajor, kActivationOption, kMerges, kInputRounding}},
      {"LSTM",
       lower_lstm,
       {kActivationOption, kCellClip, kProjectionClip, {kByte, "kernel"}, kInputRounding}},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM",
       with(lower_sequence, run_lstm, kLstmInputs),
       {kActivationOption, kCellClip, kProjectionClip, kTimeMajor, kInputRounding, kRestated}},
      {"BIDIRECTIONAL_SEQUENCE_LSTM",
       with(lower_both_ways, run_lstm, kBothLstms, 39),
       {kActivationOption,
        kCellClip,
        kProjectionClip,
        kMerges,
        {kBool, "time_major", 1},
        kInputRounding}},
      {"SVDF", lower_svdf, {{kInt, "rank"}, kActivationOption, kInputRounding}},
  };
  for (OpRow& row : rows) row.behaviour = Behaviour::kRecurrent;
  return {.title = "Recurrent", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
