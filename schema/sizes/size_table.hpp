// The formulas behind the compiler's sizes.
//
// A size is a polynomial in atoms. An atom is a symbol, which the caller or the data decide, or the
// quotient, the least or the greatest of two sizes. Equal polynomials share a tag. So do all sizes
// that have the same value at each value of one symbol with a short range, however they are
// spelled.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <tuple>

#include "schema/sizes/polynomial.hpp"
#include "schema/types.hpp"

namespace tfc {

class SizeTable {
 public:
  struct Atom {
    SizeKind kind = SizeKind::Given;
    Int left = 0;
    Int right = 0;
    std::string name;

    bool is_symbol() const { return kind <= SizeKind::Measured; }
  };

  /// A thread has a table, and its tags have a meaning, as long as one of these is kept.
  static std::shared_ptr<SizeTable> hold();
  /// Null if it has none.
  static SizeTable* of_this_thread();

  /// A new symbol, or the number if the bounds leave only one.
  Size add_symbol(SizeKind kind, Int least, Int most, std::string name);
  Size combine(SizeKind kind, Size left, Size right);

  bool has(Int tag) const;
  Interval bounds_of(Int tag) const { return entry(tag).bounds; }
  /// Its variables are the tags of atoms.
  Polynomial polynomial_of(Size size) const;
  /// Null unless the size is one atom.
  const Atom* atom_of(Size size) const;
  /// The symbols that it depends on, in the order in which they were added.
  Ints symbols_of(Size size) const;
  Int value_of(Size size, const std::function<Int(Size)>& value_of_symbol) const;
  bool proves_at_most(Size a, Size b) const;

 private:
  struct Entry {
    Polynomial polynomial;
    std::optional<Atom> atom;
    Interval bounds;
    Ints symbols;
    /// For each value of its only symbol, if that has a short range.
    Ints values;
  };

  const Entry& entry(Int tag) const;
  Int next_tag() const;
  Size add(Entry entry);
  Size interned(const Polynomial& polynomial, Interval bounds);
  Size interned(const Atom& atom, Interval bounds);
  /// The number or the simpler or earlier size that has these values.
  std::optional<Size> with_values_of(const Entry& entry);

  Size quotient(Size dividend, Size divisor);
  Size quotient_by_number(const Polynomial& dividend, Int divisor);
  Size extreme(SizeKind kind, Size left, Size right);

  Int value_of(Size size, const std::function<Int(Size)>& value_of_symbol,
               std::map<Int, Int>& known) const;
  /// At the `index`th value of its only symbol.
  Int value_at(Size size, Int index) const;
  /// 0 unless there is one symbol, with a short range.
  Int value_count(const Ints& symbols) const;
  Interval bounds_of(const Polynomial& polynomial) const;
  bool proves_not_negative(const Polynomial& polynomial, Int& attempts) const;

  std::deque<Entry> entries_;
  std::map<Polynomial, Int> by_polynomial_;
  std::map<std::pair<Int, Ints>, Int> by_values_;
  std::map<std::tuple<SizeKind, Int, Int>, Int> combinations_;
};

/// A symbol's greatest value, a middling one and a small one: where its costs are estimated.
std::array<Int, 3> probe_values(Size symbol);

}  // namespace tfc
