// Single TensorFlow ops on a given value, with random attributes and further operands.
#pragma once

#include "tests/support/test_graph.hpp"

namespace tfc::test {

/// An op that does not fit its value throws a Failure.
class RandomOps {
 protected:
  explicit RandomOps(TestGraph& g) : g_(&g) {}

  Expr unary(Expr x);
  Expr binary(Expr x);
  Expr jumping(Expr x);
  Expr convolution(Expr x);
  Expr pooling(Expr x);
  Expr normalization(Expr x);
  Expr product(Expr x);
  Expr resizing(Expr x);
  Expr reduction(Expr x);
  Expr view(Expr x);
  Expr joining(Expr x);
  Expr slicing(Expr x);

  TestGraph& g() const { return *g_; }
  Int between(Int low, Int high) const {
    return low + static_cast<Int>(g().generator()() % (high - low + 1));
  }
  bool chance(Int one_in) const { return between(1, one_in) == 1; }
  template <class Items>
  Items::value_type any(const Items& items) const {
    return items[between(0, std::ssize(items) - 1)];
  }
  const char* any(std::initializer_list<const char*> names) const {
    return any(std::vector(names));
  }

  static Expr bounded(Expr x) { return apply(Function::Tanh, {x}); }

  /// Those made so far, which later ops may read again.
  Exprs values_;

 private:
  static Expr positive(Expr x) { return apply(Function::Sigmoid, {x}) * 0.6 + 0.2; }
  /// A tensor of the shape of `x` that no plan has rounded.
  Expr exact(Expr x) const { return g().input(x.shape()); }
  /// An earlier value or a new one that broadcasts to `x`.
  Expr partner(Expr x) const;
  /// A list with a random value for each spatial dimension of `x`.
  Ints over_space(Expr x, Int most) const;

  TestGraph* g_;
};

}  // namespace tfc::test
