// A handle on a value, for reading graphs and for building them as formulas.
#pragma once

#include <limits>
#include <optional>

#include "compiler/ir/graph.hpp"

namespace tfc {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Expr {
 public:
  Expr() = default;
  Expr(Graph& graph, ValueId id) : graph_(&graph), id_(id) {}

  Graph& graph() const { return *graph_; }
  ValueId id() const { return id_; }
  const Value& value() const { return graph_->value(id_); }
  const SymbolicType& type() const { return value().type; }
  DType dtype() const { return type().dtype; }
  const Dims& shape() const { return type().shape; }
  Int rank() const { return type().rank(); }
  Dim count() const { return type().count(); }
  /// Whether the value has no elements in any run.
  bool is_empty() const { return count().is(0); }

  /// Null for an input or a constant.
  const Node* producer() const {
    return value().producer == kNone ? nullptr : &graph_->node(value().producer);
  }
  /// The attributes of the op that makes this value, if it is of that kind.
  template <class Attributes>
  const Attributes* as() const {
    return producer() != nullptr ? producer()->op.as<Attributes>() : nullptr;
  }
  bool is(Function function) const { return producer() != nullptr && producer()->op.is(function); }
  Expr operand(Int index) const { return {*graph_, producer()->inputs[index]}; }
  std::vector<Expr> operands() const;
  /// Graph outputs and guards count as readers.
  bool has_one_reader() const { return value().readers.size() == 1; }

  bool is_constant() const { return value().constant != nullptr; }
  /// The elements of a constant.
  Ints ints() const;
  std::vector<double> doubles() const;
  /// The value of a constant of one element.
  std::optional<double> scalar() const;
  /// The one element of a constant whose elements are all alike, with the constant's rank.
  std::optional<Expr> uniform() const;

  bool operator==(const Expr&) const = default;

 private:
  Graph* graph_ = nullptr;
  ValueId id_ = kNone;
};

using Exprs = std::vector<Expr>;

/// Adds `op` to the graph of its operands, with the checks of `agreeing` in sizes.hpp.
Exprs add_op(const Op& op, const Exprs& operands);
inline Expr make(const Op& op, const Exprs& operands) { return add_op(op, operands)[0]; }

Expr constant(Graph& graph, const Type& type, std::span<const Int> elements);
Expr constant(Graph& graph, const Type& type, std::span<const double> elements);
/// A scalar of the dtype of `model`.
Expr scalar_like(Expr model, double value);

// Elementwise ops. They broadcast as NumPy does.
Expr apply(const Elementwise& op, Exprs operands);
inline Expr apply(Function function, const Exprs& operands) {
  return apply({.function = function}, operands);
}
Expr cast(Expr x, DType dtype);

/// An operand that may be written as a number, which takes the other operand's dtype.
struct Operand {
  std::optional<Expr> expr;
  double number = 0;
  /// In place of the number, if it varies.
  std::optional<Dim> size;

  // NOLINTBEGIN(google-explicit-constructor)
  Operand(Expr value) : expr(value) {}
  Operand(double value) : number(value) {}
  Operand(Dim value)
      : number(static_cast<double>(value.as_fixed().value_or(0))),
        size(value.varies() ? std::optional(value) : std::nullopt) {}
  Operand(std::integral auto value) : Operand(Dim(value)) {}
  // NOLINTEND(google-explicit-constructor)
};
Expr binary(Function function, const Operand& a, const Operand& b);
Expr select(Expr condition, const Operand& a, const Operand& b);

inline Expr operator+(const Operand& a, const Operand& b) { return binary(Function::Add, a, b); }
inline Expr operator-(const Operand& a, const Operand& b) { return binary(Function::Sub, a, b); }
inline Expr operator*(const Operand& a, const Operand& b) { return binary(Function::Mul, a, b); }
inline Expr operator/(const Operand& a, const Operand& b) { return binary(Function::Div, a, b); }
inline Expr operator-(Expr x) { return apply(Function::Neg, {x}); }
inline Expr less(const Operand& a, const Operand& b) { return binary(Function::Less, a, b); }
inline Expr less_equal(const Operand& a, const Operand& b) {
  return binary(Function::LessEqual, a, b);
}
inline Expr equal(const Operand& a, const Operand& b) { return binary(Function::Equal, a, b); }
inline Expr both(Expr a, Expr b) { return binary(Function::And, a, b); }
inline Expr maximum(const Operand& a, const Operand& b) { return binary(Function::Maximum, a, b); }
inline Expr minimum(const Operand& a, const Operand& b) { return binary(Function::Minimum, a, b); }

// These add nothing where the op would change nothing, and merge a view of a view.
Expr reshape(Expr x, const Dims& shape);
/// The same, where a check has shown already that the counts agree.
Expr reshape_unchecked(Expr x, const Dims& shape);
Expr transpose(Expr x, const Ints& order);
Expr slice(Expr x, Slice op);
Expr concat(Exprs parts, Int axis);
Expr pad(Expr x, Pad op, std::optional<Expr> fill = {});
Expr reduce(Expr x, Reduction reduction, Ints axes);

/// `x` with leading dimensions of extent 1.
Expr with_rank(Expr x, Int rank);
Expr broadcast_to(Expr x, const Dims& shape);
/// `count` elements along `axis`, from `start` on.
Expr slice_along(Expr x, Int axis, Dim start, Dim count, Dim step = 1);

}  // namespace tfc
