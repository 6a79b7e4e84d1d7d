// Sizes that vary from run to run, within bounds.
//
// Such a size is a tag: a number far above any extent, which lies in a shape, a stride or an op
// like any other. In the compiler it stands for a formula of size_table.hpp, and in a plan for one
// of the entry's sizes. Kernels never meet one. Tags may be copied, and are equal if their sizes
// are known to be; all arithmetic on them goes through Size.
#pragma once

#include <algorithm>
#include <concepts>
#include <string>

#include "schema/ops_generated.h"
#include "schema/tag.hpp"

namespace tfc {

using schema::SizeKind;

/// For a kind that has two operands.
constexpr Int combined(SizeKind kind, Int left, Int right) {
  switch (kind) {
    case SizeKind::Sum: return left + right;
    case SizeKind::Product: return left * right;
    case SizeKind::Quotient: return right > 0 ? floor_div(left, right) : 0;
    case SizeKind::Least: return std::min(left, right);
    default: return std::max(left, right);
  }
}

/// A number, or one of the compiler's tags.
class Size {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it lives in shapes as an Int
  constexpr Size(Int number = 0) : number_(number) {}
  constexpr operator Int() const { return number_; }
  operator double() const = delete;
  // NOLINTEND(google-explicit-constructor)

  bool varies() const { return is_tag(number_) && is_in_table(); }
  /// No run goes beyond these, though none may reach them.
  Int least() const { return varies() ? bounds().begin : number_; }
  Int most() const { return varies() ? bounds().end - 1 : number_; }
  /// For estimates: its value in the middle of the ranges that it depends on.
  Int typical() const;

  static Size combine(SizeKind kind, Size left, Size right) {
    return left.varies() || right.varies() ? combine_in_table(kind, left, right)
                                           : Size(combined(kind, left, right));
  }

 private:
  bool is_in_table() const;
  Interval bounds() const;
  static Size combine_in_table(SizeKind kind, Size left, Size right);

  Int number_;
};

/// A size, and a size or an integer.
template <class A, class B>
concept SizeOperands = (std::same_as<A, Size> && (std::same_as<B, Size> || std::integral<B>)) ||
                       (std::integral<A> && std::same_as<B, Size>);

template <class A, class B>
  requires SizeOperands<A, B>
Size operator+(A a, B b) {
  return Size::combine(SizeKind::Sum, a, b);
}
template <class A, class B>
  requires SizeOperands<A, B>
Size operator*(A a, B b) {
  return Size::combine(SizeKind::Product, a, b);
}
inline Size operator-(Size a) { return a * -1; }
template <class A, class B>
  requires SizeOperands<A, B>
Size operator-(A a, B b) {
  return a + -Size(b);
}
/// It rounds down, and the divisor must be positive.
template <class A, class B>
  requires SizeOperands<A, B>
Size operator/(A a, B b) {
  return Size::combine(SizeKind::Quotient, a, b);
}
template <class A, class B>
  requires SizeOperands<A, B>
Size operator%(A a, B b) {
  return a - a / b * b;
}
template <class A, class B>
  requires SizeOperands<A, B>
Size ceil_div(A a, B b) {
  return (Size(a) + b - 1) / b;
}
inline Size least_of(Size a, Size b) { return Size::combine(SizeKind::Least, a, b); }
inline Size greatest_of(Size a, Size b) { return Size::combine(SizeKind::Greatest, a, b); }

inline Size distance(Size a, Size b) { return greatest_of(a - b, b - a); }
/// 1 or 0.
inline Size is_positive(Size a) { return least_of(greatest_of(a, 0), 1); }

/// Whether they are known to be equal in every run.
template <class A, class B>
  requires SizeOperands<A, B>
bool operator==(A a, B b) {
  return static_cast<Int>(a) == static_cast<Int>(b);
}
/// Sizes have no order. Say which of the next two is meant.
template <class A, class B>
  requires SizeOperands<A, B>
auto operator<=>(A a, B b) = delete;

/// Whether a <= b is known for every run.
bool is_at_most(Size a, Size b);
/// Whether nothing known rules out a <= b.
inline bool may_be_at_most(Size a, Size b) {
  return a.varies() || b.varies() ? !is_at_most(b + 1, a) : Int{a} <= Int{b};
}
inline bool may_equal(Size a, Size b) { return may_be_at_most(a, b) && may_be_at_most(b, a); }

/// "224", or "1..8".
std::string to_string(Size size);

}  // namespace tfc
