// A size in the compiler: a number, or a formula in sizes that vary from run to run within bounds.
//
// A Dim never turns into a number unasked, and cannot be compared with one. Code must say whether
// it asks about every run (`is`, `is_at_most`) or about some run (`may_equal`, `may_be_at_most`).
// Kernels know only numbers, and a plan stores a size that varies as a tag: see tag.hpp.
#pragma once

#include <algorithm>
#include <concepts>
#include <format>
#include <optional>
#include <span>
#include <string>

#include "schema/ops_generated.h"
#include "support/integers.hpp"

namespace tfc {

using schema::SizeKind;

/// The arithmetic of sizes, which the compiler and the runtime share. For a kind with two operands.
constexpr Int combined(SizeKind kind, Int left, Int right) {
  switch (kind) {
    case SizeKind::Sum: return left + right;
    case SizeKind::Product: return left * right;
    case SizeKind::Quotient: return right > 0 ? floor_div(left, right) : 0;
    case SizeKind::Least: return std::min(left, right);
    default: return std::max(left, right);
  }
}

class SizeTable;

class Dim {
 public:
  constexpr Dim() = default;
  template <std::integral Number>
  constexpr Dim(Number number) : number_(number) {}  // NOLINT(google-explicit-constructor)

  bool varies() const { return table_ != nullptr; }
  std::optional<Int> as_fixed() const { return varies() ? std::nullopt : std::optional(number_); }
  /// The number. If the size varies, this fails with a message that names it.
  Int fixed() const { return varies() ? refuse_as_varying() : number_; }

  // These hold only if they are known to in every run.
  bool is(Int number) const { return !varies() && number_ == number; }
  bool is_multiple_of(Dim factor) const { return (*this % factor).is(0); }
  friend bool operator==(Dim, Dim) = default;
  friend bool operator==(Dim, std::integral auto) = delete;

  // No run goes beyond these two, though none may reach them.
  Int least() const { return varies() ? bounds().begin : number_; }
  Int most() const { return varies() ? bounds().end - 1 : number_; }
  /// For estimates: the value in the middle of the ranges that the size depends on.
  Int typical() const;

  /// The table that holds the formula, which the graph owns. Null for a fixed size.
  SizeTable* table() const { return table_; }

  static Dim combine(SizeKind kind, Dim left, Dim right) {
    return left.varies() || right.varies() ? combine_in_table(kind, left, right)
                                           : Dim(combined(kind, left.number_, right.number_));
  }
  friend Dim operator+(Dim a, Dim b) { return combine(SizeKind::Sum, a, b); }
  friend Dim operator*(Dim a, Dim b) { return combine(SizeKind::Product, a, b); }
  friend Dim operator-(Dim a) { return a * -1; }
  friend Dim operator-(Dim a, Dim b) { return a + -b; }
  /// The quotient is rounded down, and is 0 unless the divisor is positive.
  friend Dim operator/(Dim a, Dim b) { return combine(SizeKind::Quotient, a, b); }
  friend Dim operator%(Dim a, Dim b) { return a - a / b * b; }
  friend Dim ceil_div(Dim a, Dim b) { return (a + b - 1) / b; }
  Dim& operator+=(Dim other) { return *this = *this + other; }
  Dim& operator-=(Dim other) { return *this = *this - other; }
  Dim& operator*=(Dim other) { return *this = *this * other; }

  /// An order for containers, which says nothing about which size is greater.
  struct Order {
    bool operator()(Dim a, Dim b) const {
      return std::pair(a.varies(), a.number_) < std::pair(b.varies(), b.number_);
    }
  };
  /// Equal sizes of one table give the same number.
  Int hash() const { return varies() ? ~number_ : number_; }

 private:
  friend class SizeTable;
  Dim(SizeTable& table, Int record) : table_(&table), number_(record) {}

  [[noreturn]] Int refuse_as_varying() const;
  Interval bounds() const;
  static Dim combine_in_table(SizeKind kind, Dim left, Dim right);

  SizeTable* table_ = nullptr;
  /// The size itself, or its record in the table.
  Int number_ = 0;
};

inline Dim least_of(Dim a, Dim b) { return Dim::combine(SizeKind::Least, a, b); }
inline Dim greatest_of(Dim a, Dim b) { return Dim::combine(SizeKind::Greatest, a, b); }
inline Dim distance(Dim a, Dim b) { return greatest_of(a - b, b - a); }
/// 1 in the runs in which `a` is positive, and 0 in the others.
inline Dim is_positive(Dim a) { return least_of(greatest_of(a, 0), 1); }

/// Whether a <= b is known for every run.
bool is_at_most(Dim a, Dim b);
/// Whether nothing known rules out a <= b.
inline bool may_be_at_most(Dim a, Dim b) {
  return a.varies() || b.varies() ? !is_at_most(b + 1, a) : a.fixed() <= b.fixed();
}
inline bool may_equal(Dim a, Dim b) { return may_be_at_most(a, b) && may_be_at_most(b, a); }

/// Whether the size is one number, which is at most `most`.
inline bool is_fixed_within(Dim size, Int most) { return !size.varies() && size.fixed() <= most; }

template <class Value>
using DimMap = std::map<Dim, Value, Dim::Order>;

/// A shape, or any other list of sizes.
class Dims : public Vector<Dim> {
 public:
  using Vector<Dim>::Vector;
  // NOLINTNEXTLINE(google-explicit-constructor): every number is a size
  Dims(const Ints& numbers) : Vector<Dim>(numbers.begin(), numbers.end()) {}

  bool varies() const { return std::ranges::any_of(*this, &Dim::varies); }
  /// Whether each is known to be `number`.
  bool are_all(Int number) const;
  /// The numbers. If a size varies, this fails with a message that names it.
  Ints fixed() const;
  Ints most() const;
};

Dim product(std::span<const Dim> sizes);
/// The sizes that vary among `sizes`, each once, in the order of Dim::Order.
Dims varying_among(Dims sizes);

/// "224", or a formula and its range, as in "2 * n + 1 = 3..9".
std::string to_string(Dim size);
/// "1x224x224x3", "[n = 1..8, 128]", or "scalar".
std::string to_string(const Dims& shape);

/// Lets `text` and `fail` take a value that has a `to_string`, which runs only if it is needed.
template <class T>
struct FormatterByToString {
  constexpr auto parse(std::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, auto& context) const {
    return std::ranges::copy(to_string(value), context.out()).out;
  }
};

}  // namespace tfc

template <>
struct std::formatter<tfc::Dim> : tfc::FormatterByToString<tfc::Dim> {};
template <>
struct std::formatter<tfc::Dims> : tfc::FormatterByToString<tfc::Dims> {};
