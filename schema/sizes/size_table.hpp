// The formulas behind the sizes of one graph.
//
// A size is a polynomial in atoms. An atom is a symbol, which the caller or the data decide, or the
// quotient, the least or the greatest of two sizes. Equal polynomials share a record. So do all
// sizes that have the same value at each value of one symbol with a short range, however they are
// spelled.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <tuple>

#include "schema/sizes/dim.hpp"
#include "schema/sizes/polynomial.hpp"

namespace tfc {

struct Atom {
  SizeKind kind = SizeKind::Given;
  Dim left;
  Dim right;
  /// Of a symbol: the name that the user gave it, or the node that measures it.
  std::string name;
  /// Where a symbol with no name stands, such as "image[1]".
  std::string place;

  bool is_symbol() const { return kind <= SizeKind::Measured; }
};

/// One term of a size: a number times atoms.
struct Monomial {
  Int coefficient = 0;
  Dims factors;
};

/// Sizes point to their table, so a table never moves.
class SizeTable {
 public:
  SizeTable() = default;
  SizeTable(const SizeTable&) = delete;
  SizeTable& operator=(const SizeTable&) = delete;

  /// A new symbol, or the number if the bounds leave only one.
  Dim add_symbol(SizeKind kind, Int least, Int most, std::string name, std::string place = {});

  /// Lowers the bound of a size that is not negative, and of its multiples. The caller has proof.
  void bound_above(Dim size, Int most);
  /// `size * to / from`, if the polynomials divide with no remainder.
  std::optional<Dim> rescaled(Dim size, Dim from, Dim to);

  // Dim and the functions below call these, for sizes of which at least one varies.
  Dim combine(SizeKind kind, Dim left, Dim right);
  Interval bounds_of(Dim size) const { return record(size).bounds; }
  bool proves_at_most(Dim a, Dim b);

  /// Null unless the size is one atom.
  static const Atom* atom_of(Dim size);
  /// The terms whose sum is the size.
  static std::vector<Monomial> terms_of(Dim size);
  /// The symbols that the size depends on, in the order in which they were added.
  static Dims symbols_of(Dim size);

 private:
  struct Record {
    /// Its variables are the records of atoms.
    Polynomial polynomial;
    std::optional<Atom> atom;
    Interval bounds;
    /// The records of its symbols.
    Ints symbols;
    /// For each value of its only symbol, if that has a short range.
    Ints values;
  };

  const Record& record(Dim size) const { return records_[size.number_]; }
  Dim size_at(Int record) { return {*this, record}; }
  Polynomial polynomial_of(Dim size) const;
  Ints symbol_records(Dim left, Dim right) const;

  Dim add(Record record);
  /// Narrows the bounds of a new record by a search over the ranges of its symbols.
  void search_bounds(Dim size);
  Dim interned(const Polynomial& polynomial, Interval bounds);
  Dim interned(const Atom& atom, Interval bounds);
  /// The number or the simpler or earlier size that has these values.
  std::optional<Dim> with_values_of(const Record& record);

  Dim quotient(Dim dividend, Dim divisor);
  Dim quotient_by_number(const Polynomial& dividend, Int divisor);
  Dim extreme(SizeKind kind, Dim left, Dim right);

  /// At the `index`th value of its only symbol.
  Int value_at(Dim size, Int index) const;
  /// 0 unless there is one symbol, with a short range.
  Int value_count(const Ints& symbols) const;
  Interval bounds_of(const Polynomial& polynomial) const;
  bool proves_not_negative(const Polynomial& polynomial, Int& attempts);

  using Combination = std::tuple<SizeKind, bool, Int, bool, Int>;
  static Combination combination_of(SizeKind kind, Dim left, Dim right) {
    return {kind, left.varies(), left.number_, right.varies(), right.number_};
  }

  std::deque<Record> records_;
  std::map<Polynomial, Int> by_polynomial_;
  std::map<std::pair<Int, Ints>, Int> by_values_;
  std::map<Combination, Dim> combinations_;
  /// From `bound_above`, for polynomials whose coefficients have no common factor.
  std::map<Polynomial, Int> proved_bounds_;
  /// Of `search_bounds`, so that a huge graph cannot make it slow.
  Int search_work_ = 0;
};

/// The table of two sizes, of which at least one varies. Fails if they are of different graphs.
SizeTable& table_of(Dim a, Dim b);

/// The size with `replace(symbol)` in the place of each of its symbols.
Dim substituted(Dim size, const std::function<Dim(Dim)>& replace);
/// The size where each of its symbols has the value that `value_of_symbol` gives.
inline Int value_of(Dim size, const std::function<Int(Dim)>& value_of_symbol) {
  return substituted(size, value_of_symbol).fixed();
}

/// A symbol's greatest value, a middling one and a small one: where its costs are estimated.
std::array<Int, 3> probe_values(Dim symbol);

}  // namespace tfc
