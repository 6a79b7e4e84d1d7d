#include "schema/sizes/size_table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "support/failure.hpp"

namespace tfc {
namespace {

/// Tags lie further apart than any extent, so that plain arithmetic on one gives neither.
constexpr Int kTagSpacing = 2 * kMaxElements;
constexpr Int kMostTags = kFirstTag / kTagSpacing;
constexpr Int kLongestShortRange = 4096;

std::weak_ptr<SizeTable>& table_of_this_thread() {
  thread_local std::weak_ptr<SizeTable> table;
  return table;
}

Interval from_to(__int128 least, __int128 most) {
  constexpr __int128 kLargest = Polynomial::kLargest;
  return {.begin = static_cast<Int>(std::clamp(least, -kLargest, kLargest)),
          .end = static_cast<Int>(std::clamp(most, -kLargest, kLargest)) + 1};
}

Interval bounds_of_product(Interval a, Interval b) {
  const auto [least, most] =
      std::minmax({__int128{a.begin} * b.begin, __int128{a.begin} * (b.end - 1),
                   __int128{a.end - 1} * b.begin, __int128{a.end - 1} * (b.end - 1)});
  return from_to(least, most);
}

Interval bounds_of_size(Size size) { return from_to(size.least(), size.most()); }

Interval intersection(Interval a, Interval b) {
  return {.begin = std::max(a.begin, b.begin), .end = std::min(a.end, b.end)};
}

Ints united(Ints first, const Ints& second) {
  first.append_range(second);
  std::ranges::sort(first);
  first.erase(std::ranges::unique(first).begin(), first.end());
  return first;
}

}  // namespace

std::shared_ptr<SizeTable> SizeTable::hold() {
  std::shared_ptr<SizeTable> table = table_of_this_thread().lock();
  if (!table) table_of_this_thread() = table = std::make_shared<SizeTable>();
  return table;
}

SizeTable* SizeTable::of_this_thread() { return table_of_this_thread().lock().get(); }

bool SizeTable::has(Int tag) const {
  return is_tag(tag) && tag < next_tag() && tag % kTagSpacing == 0;
}

const SizeTable::Entry& SizeTable::entry(Int tag) const {
  return entries_[(tag - kFirstTag) / kTagSpacing];
}

Int SizeTable::next_tag() const { return kFirstTag + std::ssize(entries_) * kTagSpacing; }

Polynomial SizeTable::polynomial_of(Size size) const {
  return size.varies() ? entry(size).polynomial : Polynomial(Int{size});
}

const SizeTable::Atom* SizeTable::atom_of(Size size) const {
  if (!size.varies()) return nullptr;
  const std::optional<Atom>& atom = entry(size).atom;
  return atom ? &*atom : nullptr;
}

Ints SizeTable::symbols_of(Size size) const { return size.varies() ? entry(size).symbols : Ints{}; }

Int SizeTable::value_of(Size size, const std::function<Int(Size)>& value_of_symbol) const {
  std::map<Int, Int> known;
  return value_of(size, value_of_symbol, known);
}

Int SizeTable::value_of(Size size, const std::function<Int(Size)>& value_of_symbol,
                        std::map<Int, Int>& known) const {
  if (!size.varies()) return size;
  if (known.contains(size)) return known[size];
  const auto value = [&](Size part) { return value_of(part, value_of_symbol, known); };
  Int result = 0;
  if (const Atom* atom = atom_of(size)) {
    result = atom->is_symbol() ? value_of_symbol(size)
                               : combined(atom->kind, value(atom->left), value(atom->right));
  } else {
    for (auto [monomial, term] : entry(size).polynomial.terms()) {
      for (const Int factor : monomial) term *= value(factor);
      result += term;
    }
  }
  return known[size] = result;
}

Int SizeTable::value_at(Size size, Int index) const {
  return size.varies() ? entry(size).values[index] : Int{size};
}

Int SizeTable::value_count(const Ints& symbols) const {
  return symbols.size() == 1 ? std::ssize(entry(symbols[0]).values) : 0;
}

Interval SizeTable::bounds_of(const Polynomial& polynomial) const {
  __int128 least = 0;
  __int128 most = 0;
  for (const auto& [monomial, coefficient] : polynomial.terms()) {
    Interval term = from_to(coefficient, coefficient);
    for (const Int factor : monomial) term = bounds_of_product(term, entry(factor).bounds);
    least += term.begin;
    most += term.end - 1;
  }
  return from_to(least, most);
}

Size SizeTable::add_symbol(SizeKind kind, Int least, Int most, std::string name) {
  if (least == most) return least;
  Entry symbol{.polynomial = {{next_tag()}, 1},
               .atom = Atom{.kind = kind, .name = std::move(name)},
               .bounds = from_to(least, most),
               .symbols = {next_tag()}};
  if (symbol.bounds.size() <= kLongestShortRange)
    symbol.values.assign_range(std::views::iota(least, most + 1));
  return add(std::move(symbol));
}

Size SizeTable::add(Entry entry) {
  if (!entry.values.empty()) {
    const auto [least, most] = std::ranges::minmax(entry.values);
    entry.bounds = from_to(least, most);
  }
  if (entry.bounds.size() == 1) return entry.bounds.begin;
  require(std::ssize(entries_) < kMostTags && entry.bounds.begin > -Polynomial::kLargest &&
              entry.bounds.end <= Polynomial::kLargest,
          "a size may get too large; give smaller ranges, or lower bounds with --bound");
  const Int tag = next_tag();
  by_polynomial_[entry.polynomial] = tag;
  if (!entry.values.empty()) by_values_[{entry.symbols[0], entry.values}] = tag;
  entries_.push_back(std::move(entry));
  return tag;
}

std::optional<Size> SizeTable::with_values_of(const Entry& entry) {
  const Ints& values = entry.values;
  if (values.empty()) return std::nullopt;
  const Int symbol = entry.symbols[0];
  if (const auto known = by_values_.find({symbol, values}); known != by_values_.end())
    return known->second;
  const Int slope = values[1] - values[0];
  const auto bends = [&](Int value, Int next) { return next - value != slope; };
  if (std::ranges::adjacent_find(values, bends) != values.end()) return std::nullopt;
  const Polynomial line =
      Polynomial({symbol}, slope) + Polynomial(values[0] - slope * Size(symbol).least());
  return add({.polynomial = line, .symbols = {symbol}, .values = values});
}

Size SizeTable::interned(const Polynomial& polynomial, Interval bounds) {
  if (polynomial.is_constant()) return polynomial.constant();
  if (const auto known = by_polynomial_.find(polynomial); known != by_polynomial_.end()) {
    // Another way to the same size may know its bounds better.
    Interval& own = entries_[(known->second - kFirstTag) / kTagSpacing].bounds;
    own = intersection(own, bounds);
    return known->second;
  }
  Entry made{.polynomial = polynomial, .bounds = intersection(bounds, bounds_of(polynomial))};
  for (const auto& [monomial, coefficient] : polynomial.terms()) {
    for (const Int factor : monomial) made.symbols = united(made.symbols, entry(factor).symbols);
  }
  made.values.resize(value_count(made.symbols));
  for (const auto& [index, value] : std::views::enumerate(made.values)) {
    for (const auto& [monomial, coefficient] : polynomial.terms()) {
      Int term = coefficient;
      for (const Int factor : monomial) term *= entry(factor).values[index];
      value += term;
    }
  }
  const std::optional<Size> same = with_values_of(made);
  return same ? *same : add(std::move(made));
}

Size SizeTable::interned(const Atom& atom, Interval bounds) {
  const std::tuple key(atom.kind, atom.left, atom.right);
  if (const auto known = combinations_.find(key); known != combinations_.end())
    return known->second;
  Entry made{.polynomial = {{next_tag()}, 1},
             .atom = atom,
             .bounds = bounds,
             .symbols = united(symbols_of(atom.left), symbols_of(atom.right))};
  for (Int index = 0; index < value_count(made.symbols); ++index)
    made.values.push_back(
        combined(atom.kind, value_at(atom.left, index), value_at(atom.right, index)));
  const std::optional<Size> same = with_values_of(made);
  return combinations_[key] = same ? *same : add(std::move(made));
}

Size SizeTable::combine(SizeKind kind, Size left, Size right) {
  const std::tuple<SizeKind, Int, Int> key(kind, left, right);
  if (const auto known = combinations_.find(key); known != combinations_.end())
    return known->second;
  const Interval a = bounds_of_size(left);
  const Interval b = bounds_of_size(right);
  Size result;
  if (kind == SizeKind::Sum) {
    result = interned(polynomial_of(left) + polynomial_of(right),
                      from_to(a.begin + b.begin, a.end + b.end - 2));
  } else if (kind == SizeKind::Product) {
    result = interned(polynomial_of(left) * polynomial_of(right), bounds_of_product(a, b));
  } else {
    result = kind == SizeKind::Quotient ? quotient(left, right) : extreme(kind, left, right);
  }
  return combinations_[key] = result;
}

Size SizeTable::extreme(SizeKind kind, Size left, Size right) {
  const bool is_least = kind == SizeKind::Least;
  if (is_at_most(left, right)) return is_least ? left : right;
  if (is_at_most(right, left)) return is_least ? right : left;
  return interned({kind, std::min<Int>(left, right), std::max<Int>(left, right)},
                  from_to(combined(kind, left.least(), right.least()),
                          combined(kind, left.most(), right.most())));
}

Size SizeTable::quotient(Size dividend, Size divisor) {
  if (divisor.most() <= 0) return 0;
  const Int smallest = std::max<Int>(divisor.least(), 1);
  const Interval bounds = from_to(
      std::min(floor_div(dividend.least(), smallest),
               divisor.least() > 0 ? floor_div(dividend.least(), divisor.most()) : 0),
      std::max({floor_div(dividend.most(), smallest), floor_div(dividend.most(), divisor.most()),
                divisor.least() > 0 ? -Polynomial::kLargest : 0}));
  if (!divisor.varies())
    return interned(polynomial_of(quotient_by_number(polynomial_of(dividend), divisor)), bounds);
  // Where both are 0, this is what TensorFlow's Reshape makes of a -1.
  if (const auto exact = polynomial_of(dividend).divided_by(polynomial_of(divisor)))
    return interned(*exact, divisor.least() > 0 ? bounds : bounds_of(*exact));
  return interned({SizeKind::Quotient, dividend, divisor}, bounds);
}

/// Takes all whole multiples out, so that quotients which differ only by those share an atom.
Size SizeTable::quotient_by_number(const Polynomial& dividend, Int divisor) {
  Polynomial whole(floor_div(dividend.constant(), divisor));
  Polynomial rest;
  Int common = divisor;
  for (const auto& [monomial, coefficient] : dividend.terms()) {
    if (monomial.empty()) continue;
    if (coefficient % divisor == 0) {
      whole.add(monomial, coefficient / divisor);
    } else {
      rest.add(monomial, coefficient);
      common = std::gcd(common, coefficient);
    }
  }
  const Size outside = interned(whole, bounds_of(whole));
  if (rest.is_constant()) return outside;
  const Int remainder = dividend.constant() - whole.constant() * divisor;
  const Polynomial varying = rest.divided_by(Polynomial(common)).value();
  rest = varying + Polynomial(remainder / common);
  divisor /= common;

  // (p / a + c) / b is (p + c * a) / (a * b).
  const Atom* inner = atom_of(interned(varying, bounds_of(varying)));
  if (inner != nullptr && inner->kind == SizeKind::Quotient && !Size(inner->right).varies() &&
      inner->right < kMaxElements / divisor)
    return outside +
           (inner->left + Size(inner->right) * rest.constant()) / (inner->right * divisor);
  const Size inside = interned(rest, bounds_of(rest));
  return outside +
         interned({SizeKind::Quotient, inside, divisor},
                  from_to(floor_div(inside.least(), divisor), floor_div(inside.most(), divisor)));
}

bool SizeTable::proves_at_most(Size a, Size b) const {
  if (const Int count = value_count(united(symbols_of(a), symbols_of(b))); count > 0) {
    return std::ranges::all_of(std::views::iota(Int{0}, count),
                               [&](Int index) { return value_at(a, index) <= value_at(b, index); });
  }
  Int attempts = 200;
  return proves_not_negative(polynomial_of(b) - polynomial_of(a), attempts);
}

/// Replaces the latest atom by what bounds it, until the ranges of those that are left tell.
bool SizeTable::proves_not_negative(const Polynomial& polynomial, Int& attempts) const {
  const Interval bounds = bounds_of(polynomial);
  if (bounds.begin >= 0) return true;
  if (bounds.end <= 0 || --attempts < 0) return false;
  if (const auto known = by_polynomial_.find(polynomial);
      known != by_polynomial_.end() && entry(known->second).bounds.begin >= 0)
    return true;

  // The polynomial is rest + factor * latest.
  const Int latest = polynomial.terms().rbegin()->first[0];
  Polynomial rest;
  Polynomial factor;
  for (const auto& [monomial, coefficient] : polynomial.terms()) {
    if (monomial.empty() || monomial[0] != latest) {
      rest.add(monomial, coefficient);
    } else {
      factor.add({monomial.begin() + 1, monomial.end()}, coefficient);
    }
  }
  const bool rises = proves_not_negative(factor, attempts);
  if (!rises && !proves_not_negative(factor * -1, attempts)) return false;
  const auto holds_at = [&](Size value) {
    return proves_not_negative(rest + factor * polynomial_of(value), attempts);
  };
  const Atom& atom = entry(latest).atom.value();
  if (atom.kind == SizeKind::Least || atom.kind == SizeKind::Greatest) {
    const bool one_is_enough = rises == (atom.kind == SizeKind::Greatest);
    return one_is_enough ? holds_at(atom.left) || holds_at(atom.right)
                         : holds_at(atom.left) && holds_at(atom.right);
  }
  if (atom.kind == SizeKind::Quotient && !Size(atom.right).varies()) {
    // The divisor's multiple of the polynomial need only exceed minus the divisor.
    const Polynomial slack(atom.right - 1);
    const Polynomial multiple = polynomial_of(atom.left) - (rises ? slack : Polynomial());
    if (proves_not_negative(rest * atom.right + factor * multiple + slack, attempts)) return true;
  }
  return holds_at(rises ? Size(latest).least() : Size(latest).most());
}

std::array<Int, 3> probe_values(Size symbol) {
  constexpr Int kRatio = 16;
  const Int most = symbol.most();
  if (most <= 1) return {most, most, most};
  const Int small = std::max({symbol.least(), most / kRatio, Int{1}});
  return {most, std::lround(std::sqrt(static_cast<double>(small) * static_cast<double>(most))),
          small};
}

}  // namespace tfc
