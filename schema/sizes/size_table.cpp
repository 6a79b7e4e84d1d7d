#include "schema/sizes/size_table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "schema/sizes/range_search.hpp"
#include "schema/types.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr Int kMostRecords = Int{1} << 20;
constexpr Int kLongestShortRange = 4096;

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

Interval bounds_of_size(Dim size) { return from_to(size.least(), size.most()); }

Interval intersection(Interval a, Interval b) {
  return {.begin = std::max(a.begin, b.begin), .end = std::min(a.end, b.end)};
}

/// The greatest common factor of the coefficients, and the polynomial without it.
std::pair<Int, Polynomial> factored(const Polynomial& polynomial) {
  const Int common = std::ranges::fold_left(std::views::values(polynomial.terms()), Int{0},
                                            [](Int a, Int b) { return std::gcd(a, b); });
  return {common, polynomial.divided_by(Polynomial(common)).value()};
}

Ints united(Ints first, const Ints& second) {
  first.append_range(second);
  std::ranges::sort(first);
  first.erase(std::ranges::unique(first).begin(), first.end());
  return first;
}

Dim substituted(Dim size, const std::function<Dim(Dim)>& replace, DimMap<Dim>& known) {
  if (!size.varies()) return size;
  if (const auto found = known.find(size); found != known.end()) return found->second;
  const auto part = [&](Dim operand) { return substituted(operand, replace, known); };
  Dim result;
  if (const Atom* atom = SizeTable::atom_of(size); atom != nullptr && atom->is_symbol()) {
    result = replace(size);
  } else if (atom != nullptr) {
    const Dim left = part(atom->left);
    result = Dim::combine(atom->kind, left, part(atom->right));
  } else {
    for (const auto& [coefficient, factors] : SizeTable::terms_of(size)) {
      Dim term = coefficient;
      for (const Dim factor : factors) term *= part(factor);
      result += term;
    }
  }
  return known[size] = result;
}

}  // namespace

SizeTable& table_of(Dim a, Dim b) {
  require(!a.varies() || !b.varies() || a.table() == b.table(),
          "two sizes are of different graphs");
  return *(a.varies() ? a : b).table();
}

Dim substituted(Dim size, const std::function<Dim(Dim)>& replace) {
  DimMap<Dim> known;
  return substituted(size, replace, known);
}

const Atom* SizeTable::atom_of(Dim size) {
  if (!size.varies()) return nullptr;
  const std::optional<Atom>& atom = size.table_->record(size).atom;
  return atom ? &*atom : nullptr;
}

std::vector<Monomial> SizeTable::terms_of(Dim size) {
  if (!size.varies()) return {{.coefficient = size.number_}};
  std::vector<Monomial> terms;
  for (const auto& [variables, coefficient] : size.table_->record(size).polynomial.terms()) {
    Dims& factors = terms.emplace_back(coefficient).factors;
    for (const Int variable : variables) factors.push_back(size.table_->size_at(variable));
  }
  return terms;
}

Dims SizeTable::symbols_of(Dim size) {
  Dims symbols;
  for (const Int symbol : size.varies() ? size.table_->record(size).symbols : Ints())
    symbols.push_back(size.table_->size_at(symbol));
  return symbols;
}

Polynomial SizeTable::polynomial_of(Dim size) const {
  return size.varies() ? record(size).polynomial : Polynomial(size.number_);
}

Ints SizeTable::symbol_records(Dim left, Dim right) const {
  const auto of = [&](Dim size) { return size.varies() ? record(size).symbols : Ints(); };
  return united(of(left), of(right));
}

Int SizeTable::value_at(Dim size, Int index) const {
  return size.varies() ? record(size).values[index] : size.number_;
}

Int SizeTable::value_count(const Ints& symbols) const {
  return symbols.size() == 1 ? std::ssize(records_[symbols[0]].values) : 0;
}

Interval SizeTable::bounds_of(const Polynomial& polynomial) const {
  __int128 least = 0;
  __int128 most = 0;
  for (const auto& [variables, coefficient] : polynomial.terms()) {
    Interval term = from_to(coefficient, coefficient);
    for (const Int factor : variables) term = bounds_of_product(term, records_[factor].bounds);
    least += term.begin;
    most += term.end - 1;
  }
  return from_to(least, most);
}

Dim SizeTable::add_symbol(SizeKind kind, Int least, Int most, std::string name, std::string place) {
  if (least == most) return least;
  const Int number = std::ssize(records_);
  Record symbol{.polynomial = {{number}, 1},
                .atom = Atom{.kind = kind, .name = std::move(name), .place = std::move(place)},
                .bounds = from_to(least, most),
                .symbols = {number}};
  if (symbol.bounds.size() <= kLongestShortRange)
    symbol.values.assign_range(std::views::iota(least, most + 1));
  return add(std::move(symbol));
}

Dim SizeTable::add(Record record) {
  if (!record.values.empty()) {
    const auto [least, most] = std::ranges::minmax(record.values);
    record.bounds = from_to(least, most);
  }
  if (record.bounds.size() == 1) return record.bounds.begin;
  const Dim size = size_at(std::ssize(records_));
  const Record& added = records_.emplace_back(std::move(record));
  if (added.values.empty()) search_bounds(size);
  if (const Interval bounds = added.bounds; bounds.size() == 1) {
    records_.pop_back();
    return bounds.begin;
  }
  require(size.number_ < kMostRecords && added.bounds.begin > -Polynomial::kLargest &&
              added.bounds.end <= Polynomial::kLargest,
          "a size may get too large; give smaller ranges, or lower bounds with --bound");
  by_polynomial_[added.polynomial] = size.number_;
  if (!added.values.empty()) by_values_[{added.symbols[0], added.values}] = size.number_;
  return size;
}

void SizeTable::search_bounds(Dim size) {
  constexpr Int kMostWork = 50'000'000;
  if (search_work_ > kMostWork) return;
  const SizeFormula formula(size);
  const auto range_in = [&](const Box& box) {
    search_work_ += formula.length() + std::ssize(box);
    return formula.range_in(box);
  };
  // Only a quotient of two sizes makes ranges wrong by a large factor, which then compounds.
  const Int most_cuts = formula.divides_by_a_size() ? 256 : 8;
  const auto [least, most] = search_range(symbols_of(size), range_in, most_cuts);
  // A double is too coarse for bounds beyond this.
  constexpr double kExact = 0x1p52;
  Interval& bounds = records_[size.number_].bounds;
  if (std::abs(least) < kExact) bounds.begin = static_cast<Int>(least);
  if (std::abs(most) < kExact) bounds.end = static_cast<Int>(most) + 1;
}

void SizeTable::bound_above(Dim size, Int most) {
  if (!size.varies() || most >= size.most() || most <= size.least()) return;
  records_[size.number_].bounds.end = most + 1;
  const auto [common, rest] = factored(record(size).polynomial);
  proved_bounds_[rest] = most / common;
}

std::optional<Dim> SizeTable::rescaled(Dim size, Dim from, Dim to) {
  const auto [common, rest] = factored(polynomial_of(from));
  const std::optional<Polynomial> times = polynomial_of(size).divided_by(rest);
  if (!times) return std::nullopt;
  return (*times * polynomial_of(to))
      .divided_by(Polynomial(common))
      .transform([&](const Polynomial& result) { return interned(result, bounds_of(result)); });
}

std::optional<Dim> SizeTable::with_values_of(const Record& record) {
  const Ints& values = record.values;
  if (values.empty()) return std::nullopt;
  const Int symbol = record.symbols[0];
  if (const auto known = by_values_.find({symbol, values}); known != by_values_.end())
    return size_at(known->second);
  const Int slope = values[1] - values[0];
  const auto bends = [&](Int value, Int next) { return next - value != slope; };
  if (std::ranges::adjacent_find(values, bends) != values.end()) return std::nullopt;
  const Polynomial line =
      Polynomial({symbol}, slope) + Polynomial(values[0] - slope * size_at(symbol).least());
  return add({.polynomial = line, .symbols = {symbol}, .values = values});
}

Dim SizeTable::interned(const Polynomial& polynomial, Interval bounds) {
  if (polynomial.is_constant()) return polynomial.constant();
  if (!proved_bounds_.empty()) {
    const auto [common, rest] = factored(polynomial);
    if (const auto proved = proved_bounds_.find(rest); proved != proved_bounds_.end())
      bounds = intersection(bounds, from_to(bounds.begin, __int128{common} * proved->second));
  }
  if (const auto known = by_polynomial_.find(polynomial); known != by_polynomial_.end()) {
    // Another way to the same size may know its bounds better.
    Interval& own = records_[known->second].bounds;
    own = intersection(own, bounds);
    return size_at(known->second);
  }
  Record made{.polynomial = polynomial, .bounds = intersection(bounds, bounds_of(polynomial))};
  for (const auto& [variables, coefficient] : polynomial.terms()) {
    for (const Int factor : variables)
      made.symbols = united(made.symbols, records_[factor].symbols);
  }
  made.values.resize(value_count(made.symbols));
  for (const auto& [index, value] : std::views::enumerate(made.values)) {
    for (const auto& [variables, coefficient] : polynomial.terms()) {
      Int term = coefficient;
      for (const Int factor : variables) term *= records_[factor].values[index];
      value += term;
    }
  }
  const std::optional<Dim> same = with_values_of(made);
  return same ? *same : add(std::move(made));
}

Dim SizeTable::interned(const Atom& atom, Interval bounds) {
  const Combination key = combination_of(atom.kind, atom.left, atom.right);
  if (const auto known = combinations_.find(key); known != combinations_.end())
    return known->second;
  Record made{.polynomial = {{std::ssize(records_)}, 1},
              .atom = atom,
              .bounds = bounds,
              .symbols = symbol_records(atom.left, atom.right)};
  for (Int index = 0; index < value_count(made.symbols); ++index)
    made.values.push_back(
        combined(atom.kind, value_at(atom.left, index), value_at(atom.right, index)));
  const std::optional<Dim> same = with_values_of(made);
  const Dim size = same ? *same : add(std::move(made));
  return combinations_[key] = size;
}

Dim SizeTable::combine(SizeKind kind, Dim left, Dim right) {
  const Combination key = combination_of(kind, left, right);
  if (const auto known = combinations_.find(key); known != combinations_.end())
    return known->second;
  const Interval a = bounds_of_size(left);
  const Interval b = bounds_of_size(right);
  Dim result;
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

Dim SizeTable::extreme(SizeKind kind, Dim left, Dim right) {
  const bool is_least = kind == SizeKind::Least;
  if (is_at_most(left, right)) return is_least ? left : right;
  if (is_at_most(right, left)) return is_least ? right : left;
  const auto [first, second] = std::minmax(left, right, Dim::Order());
  return interned({kind, first, second}, from_to(combined(kind, left.least(), right.least()),
                                                 combined(kind, left.most(), right.most())));
}

Dim SizeTable::quotient(Dim dividend, Dim divisor) {
  if (divisor.most() <= 0) return 0;
  const Int smallest = std::max<Int>(divisor.least(), 1);
  Interval bounds = from_to(
      std::min(floor_div(dividend.least(), smallest),
               divisor.least() > 0 ? floor_div(dividend.least(), divisor.most()) : 0),
      std::max({floor_div(dividend.most(), smallest), floor_div(dividend.most(), divisor.most()),
                divisor.least() > 0 ? -Polynomial::kLargest : 0}));
  if (!divisor.varies())
    return interned(polynomial_of(quotient_by_number(polynomial_of(dividend), divisor.fixed())),
                    bounds);
  // Where both are 0, this is what TensorFlow's Reshape makes of a -1.
  if (const auto exact = polynomial_of(dividend).divided_by(polynomial_of(divisor)))
    return interned(*exact, divisor.least() > 0 ? bounds : bounds_of(*exact));
  if (divisor.least() > 0 && is_at_most(divisor, dividend))
    bounds.begin = std::max<Int>(bounds.begin, 1);
  return interned({SizeKind::Quotient, dividend, divisor}, bounds);
}

/// Takes all whole multiples out, so that quotients which differ only by those share an atom.
Dim SizeTable::quotient_by_number(const Polynomial& dividend, Int divisor) {
  Polynomial whole(floor_div(dividend.constant(), divisor));
  Polynomial rest;
  Int common = divisor;
  for (const auto& [variables, coefficient] : dividend.terms()) {
    if (variables.empty()) continue;
    if (coefficient % divisor == 0) {
      whole.add(variables, coefficient / divisor);
    } else {
      rest.add(variables, coefficient);
      common = std::gcd(common, coefficient);
    }
  }
  const Dim outside = interned(whole, bounds_of(whole));
  if (rest.is_constant()) return outside;
  const Int remainder = dividend.constant() - whole.constant() * divisor;
  const Polynomial varying = rest.divided_by(Polynomial(common)).value();
  rest = varying + Polynomial(remainder / common);
  divisor /= common;

  // (p / a + c) / b is (p + c * a) / (a * b).
  const Atom* inner = atom_of(interned(varying, bounds_of(varying)));
  if (inner != nullptr && inner->kind == SizeKind::Quotient && !inner->right.varies() &&
      inner->right.fixed() < kMaxElements / divisor)
    return outside + (inner->left + inner->right * rest.constant()) / (inner->right * divisor);
  const Dim inside = interned(rest, bounds_of(rest));
  return outside +
         interned({SizeKind::Quotient, inside, divisor},
                  from_to(floor_div(inside.least(), divisor), floor_div(inside.most(), divisor)));
}

bool SizeTable::proves_at_most(Dim a, Dim b) {
  if (const Int count = value_count(symbol_records(a, b)); count > 0) {
    return std::ranges::all_of(std::views::iota(Int{0}, count),
                               [&](Int index) { return value_at(a, index) <= value_at(b, index); });
  }
  Int attempts = 200;
  return proves_not_negative(polynomial_of(b) - polynomial_of(a), attempts);
}

/// Replaces the latest atom by what bounds it, until the ranges of those that are left tell.
bool SizeTable::proves_not_negative(const Polynomial& polynomial, Int& attempts) {
  const Interval bounds = bounds_of(polynomial);
  if (bounds.begin >= 0) return true;
  if (bounds.end <= 0 || --attempts < 0) return false;
  if (const auto known = by_polynomial_.find(polynomial);
      known != by_polynomial_.end() && records_[known->second].bounds.begin >= 0)
    return true;

  // The polynomial is rest + factor * latest.
  const Int latest = polynomial.terms().rbegin()->first[0];
  Polynomial rest;
  Polynomial factor;
  for (const auto& [variables, coefficient] : polynomial.terms()) {
    if (variables.empty() || variables[0] != latest) {
      rest.add(variables, coefficient);
    } else {
      factor.add({variables.begin() + 1, variables.end()}, coefficient);
    }
  }
  const bool rises = proves_not_negative(factor, attempts);
  if (!rises && !proves_not_negative(factor * -1, attempts)) return false;
  const auto holds_at = [&](Dim value) {
    return proves_not_negative(rest + factor * polynomial_of(value), attempts);
  };
  const Atom& atom = records_[latest].atom.value();
  if (atom.kind == SizeKind::Least || atom.kind == SizeKind::Greatest) {
    const bool one_is_enough = rises == (atom.kind == SizeKind::Greatest);
    return one_is_enough ? holds_at(atom.left) || holds_at(atom.right)
                         : holds_at(atom.left) && holds_at(atom.right);
  }
  if (atom.kind == SizeKind::Quotient && !atom.right.varies()) {
    // The divisor's multiple of the polynomial need only exceed minus the divisor.
    const Polynomial slack(atom.right.fixed() - 1);
    const Polynomial multiple = polynomial_of(atom.left) - (rises ? slack : Polynomial());
    if (proves_not_negative(rest * atom.right.fixed() + factor * multiple + slack, attempts))
      return true;
  }
  return holds_at(rises ? size_at(latest).least() : size_at(latest).most());
}

std::array<Int, 3> probe_values(Dim symbol) {
  constexpr Int kRatio = 16;
  const Int most = symbol.most();
  if (most <= 1) return {most, most, most};
  const Int small = std::max({symbol.least(), most / kRatio, Int{1}});
  return {most, std::lround(std::sqrt(static_cast<double>(small) * static_cast<double>(most))),
          small};
}

}  // namespace tfc
