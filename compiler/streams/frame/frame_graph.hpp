// The graph that runs on one frame, while it is built from the graph of a whole signal.
//
// Time is counted in *granules*. A granule is the shortest stretch of the signal in which every
// value has a whole number of items. That number is the value's *rate*.
#pragma once

#include "compiler/contract/stream.hpp"
#include "compiler/streams/frame/ratio.hpp"
#include "compiler/streams/frame/time_axis.hpp"

namespace tfc::streams {

/// The items that `input` has for each item of the first streamed input.
Ratio share_of_frame(const StreamedInput& input, std::span<const StreamedInput> inputs);

/// The value of a streamed input in the graph of the whole signal, and its length there.
ValueId signal_of(const Graph& whole, const StreamedInput& input);
inline Dim length_of(const Graph& whole, const StreamedInput& input) {
  return whole.value(signal_of(whole, input)).type.shape[input.axis];
}

/// For messages, as in "node 'conv1/Conv2D'".
std::string name_of(const Node& node);

/// The results of a node of another graph, with this op and these operands.
Exprs add_copy(const Node& node, const Op& op, const Exprs& operands);

class FrameGraph {
 public:
  /// A granule has `granule` items of the first of `inputs`. A frame that is no whole number of
  /// granules is refused.
  FrameGraph(const Graph& whole, std::string entry, std::span<const StreamedInput> inputs,
             Int granule);
  FrameGraph(const FrameGraph&) = delete;
  FrameGraph& operator=(const FrameGraph&) = delete;
  ~FrameGraph() = default;

  Graph& graph() { return graph_; }
  /// Those of one frame.
  Dim granules() const { return granules_; }

  /// The frame of a streamed input, whose timing it records.
  Expr add_frame(const NamedValue& input, Int axis, Int rate);
  /// Any other input, or a constant, as it is in the whole graph.
  Expr add_input(const NamedValue& input);
  Expr add_constant(const Value& value);

  /// A state variable that starts as the constant `initial`, and is named after its `purpose`.
  Expr add_variable(std::string_view purpose, Expr initial);
  void assign(Expr variable, Expr next);

  /// The granules before this frame, as int64.
  Expr elapsed();
  /// The granules from the start of this frame to the end of the signal, as int64. It starts too
  /// large to run out, and the caller sets it once the end is known.
  Expr remaining();

  /// What is known so far.
  StreamTiming& timing() { return timing_; }
  void note_span(Int items, Int rate) {
    timing_.span_granules = std::max(timing_.span_granules, ceil_div(items, rate));
  }

  /// Results by the numbers that decide them, so that two readers share one history.
  std::map<Ints, Expr>& recalled() { return recalled_; }

  /// Leaves out the variables that no output needs.
  Graph finish();

 private:
  struct Variable {
    NamedValue input;
    Expr next;
  };

  Expr add_counter(std::string_view purpose, Int first, Dim change);

  const Graph* whole_;
  Graph graph_;
  std::string entry_;
  Int granule_;
  /// Of the first streamed input.
  Dim frame_;
  Dim granules_;
  std::map<ValueId, Variable> variables_;
  std::optional<Expr> elapsed_;
  std::optional<Expr> remaining_;
  StreamTiming timing_;
  std::map<Ints, Expr> recalled_;
};

}  // namespace tfc::streams
