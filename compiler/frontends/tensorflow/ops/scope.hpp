#pragma once

#include <map>
#include <set>
#include <string>

#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/frontends/tensorflow/ops/datum.hpp"

namespace tfc::tf {

/// The tensors that a model rounds to a fixed grid of at most 8 bits, as training for integers
/// does.
struct FakeQuantization {
  /// Whether they are to pass through bytes, whose ties round to even.
  bool makes_bytes = false;
  Int tensors = 0;
};

/// The graph that is being built, which is an entry's or a loop's body, the values that the model's
/// variables have there, and what is known there of sizes.
class Scope {
 public:
  /// The variables in `state` become inputs of `graph`, and the others constants.
  Scope(Graph& graph, const std::set<std::string>& state, BoundsInUse& bounds)
      : graph_(&graph), bounds_(&bounds), state_(&state) {}
  Scope(Graph& body, Scope& outer, bool takes_any_size)
      : graph_(&body), outer_(&outer), bounds_(outer.bounds_), takes_any_size_(takes_any_size) {}

  Graph& graph() const { return *graph_; }
  FakeQuantization& fake_quantization() { return fake_quantization_; }

  /// Brings in something from a scope around this one, as a constant or as one more input.
  Datum captured(const Datum& datum);
  /// What the inputs added by that stand for, in the next scope out.
  const Exprs& captures() const { return captures_; }

  /// As the model loads, variables may lack a value or change their shape, and loops are unrolled.
  void begin_loading() { is_loading_ = true; }
  bool is_loading() const { return is_loading_; }
  bool has_value(const std::string& variable) const;
  void declare(const std::string& variable, Constant initial);
  const Constant& initial(const std::string& variable) const;
  Expr read(const std::string& variable);
  /// The tensor for a reference to a variable or for seeded noise, and anything else as it is.
  Datum dereferenced(const Datum& datum);
  /// It takes effect only under the guard of the graph's origin.
  void assign(const std::string& variable, Expr value);
  /// Gives a variable the value that it has at the start of a loop's body.
  void carry(const std::string& variable, Expr value) { values_[variable] = value; }
  const std::set<std::string>& assigned() const { return assigned_; }

  /// A TensorArray is changed in place, so a flow that has been written through stands for all
  /// that has been written since.
  List latest(List array) const;
  void record_write(const List& before, const List& after);
  void forget_writes(Int array);

  /// What would make `x` known at compile time.
  std::string remedy_to_know(Expr x) const;

  BoundsInUse& bounds() const { return *bounds_; }
  /// False in a loop that can still be unrolled, which may make its sizes known.
  bool takes_any_size() const { return takes_any_size_; }
  /// The size that has been measured from `x` wherever the graph's origin runs.
  std::optional<Size> measured(Expr x) const;
  void remember(Expr x, Size size) { measured_[{x.id(), graph_->origin().guard}] = size; }
  /// Whether the size has a value only within this scope.
  bool owns(Size size) const;
  /// What a loop's counter, or an input from the scope around this one, can be.
  std::optional<ValueRange> given_range(Expr x) const;
  void give_range(Expr x, ValueRange range) { ranges_[x.id()] = range; }

 private:
  Expr captured(Expr tensor);
  /// Adds the names of the inputs that decide `x`. False if anything else does too.
  bool add_deciding_inputs(Expr x, std::set<std::string>& names) const;

  Graph* graph_;
  Scope* outer_ = nullptr;
  BoundsInUse* bounds_;
  bool takes_any_size_ = true;
  bool is_loading_ = false;
  /// By an array, its items before a write, and that write's guard.
  std::map<std::tuple<Int, ValueId, ValueId>, List> writes_;
  /// By a value and the guard under which it was measured.
  std::map<std::pair<ValueId, ValueId>, Size> measured_;
  std::map<ValueId, ValueRange> ranges_;
  Exprs captures_;
  std::map<ValueId, Expr> inner_values_;
  std::map<std::string, Expr> values_;
  std::set<std::string> assigned_;
  // Only in the outermost scope.
  const std::set<std::string>* state_ = nullptr;
  std::map<std::string, Constant> initial_;
  FakeQuantization fake_quantization_;
};

}  // namespace tfc::tf
