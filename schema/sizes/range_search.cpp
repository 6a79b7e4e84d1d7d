#include "schema/sizes/range_search.hpp"

#include <array>
#include <cmath>
#include <queue>

#include "schema/sizes/size_table.hpp"

namespace tfc {
namespace {

ValueRange range_of(Interval values) {
  return {static_cast<double>(values.begin), static_cast<double>(values.end - 1)};
}

Interval whole_range(Dim size) { return {size.least(), size.most() + 1}; }

ValueRange times(ValueRange a, ValueRange b) {
  const auto [least, most] =
      std::minmax({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
  return {least, most};
}

/// As `combined` divides.
ValueRange quotient(ValueRange a, ValueRange b) {
  if (b.most <= 0) return {0, 0};
  const double smallest = std::max(b.least, 1.0);
  const ValueRange range{std::floor(std::min(a.least / smallest, a.least / b.most)),
                         std::floor(std::max(a.most / smallest, a.most / b.most))};
  return b.least > 0 ? range : ValueRange{std::min(range.least, 0.0), std::max(range.most, 0.0)};
}

/// Errors go by the ratio of a range's ends, so that is what the cut halves.
std::array<Interval, 2> halves_of(Interval range) {
  const auto [least, most] = range_of(range);
  const double middle = least >= 0 ? std::sqrt((least + 1) * (most + 1)) : (least + most) / 2;
  const Int cut = std::clamp(static_cast<Int>(middle), range.begin + 1, range.end - 1);
  return {{{range.begin, cut}, {cut, range.end}}};
}

double spread_of(Interval range) {
  return static_cast<double>(range.size()) / static_cast<double>(std::abs(range.begin) + 1);
}

class MaximumSearch {
 public:
  MaximumSearch(const Dims& symbols, std::function<double(const Box&)> bound_in)
      : bound_in_(std::move(bound_in)) {
    Box whole;
    for (const Dim symbol : symbols) whole[symbol] = whole_range(symbol);
    boxes_.push({bound_in_(whole), whole});
  }

  double run(Int most_cuts) {
    constexpr double kCloseEnough = 0.03;
    for (Int cuts = 0; cuts < most_cuts; ++cuts) {
      const Bounded worst = boxes_.top();
      note_corners(worst.box);
      if (worst.bound <= reached_ + kCloseEnough * std::abs(reached_)) break;
      const std::optional<std::array<Bounded, 2>> halves = best_halves(worst);
      if (!halves) break;
      boxes_.pop();
      for (const Bounded& half : *halves) boxes_.push(half);
    }
    return boxes_.top().bound;
  }

 private:
  struct Bounded {
    double bound;
    Box box;

    bool operator<(const Bounded& other) const { return bound < other.bound; }
  };

  /// No bound can come below that of a single point.
  void note_corners(const Box& box) {
    for (const bool is_top : {false, true}) {
      Box corner = box;
      for (auto& [symbol, range] : corner)
        range =
            is_top ? Interval{range.end - 1, range.end} : Interval{range.begin, range.begin + 1};
      reached_ = std::max(reached_, bound_in_(corner));
    }
  }

  /// The cut that lowers the bounds most, or else that of the widest range. Nothing for a point.
  std::optional<std::array<Bounded, 2>> best_halves(const Bounded& whole) const {
    std::optional<std::array<Bounded, 2>> best;
    std::pair<double, double> best_score;
    for (const auto& [symbol, range] : whole.box) {
      if (range.size() < 2) continue;
      std::array halves = {whole, whole};
      double total = 0;
      for (const int side : {0, 1}) {
        halves[side].box[symbol] = halves_of(range)[side];
        halves[side].bound = std::min(whole.bound, bound_in_(halves[side].box));
        total += std::max(halves[side].bound, reached_);
      }
      const std::pair score(total, -spread_of(range));
      if (best && best_score <= score) continue;
      best = std::move(halves);
      best_score = score;
    }
    return best;
  }

  std::function<double(const Box&)> bound_in_;
  std::priority_queue<Bounded> boxes_;
  double reached_ = -std::numeric_limits<double>::max();
};

}  // namespace

ValueRange search_range(const Dims& symbols, const std::function<ValueRange(const Box&)>& range_in,
                        Int most_cuts) {
  return {
      -MaximumSearch(symbols, [&](const Box& box) { return -range_in(box).least; }).run(most_cuts),
      MaximumSearch(symbols, [&](const Box& box) { return range_in(box).most; }).run(most_cuts)};
}

Int SizeFormula::add(Dim size) {
  if (const auto known = places_.find(size); known != places_.end()) return known->second;
  Operation operation{.size = size};
  if (const Atom* atom = SizeTable::atom_of(size)) {
    operation.kind = atom->kind;
    if (!atom->is_symbol()) {
      operation.left = add(atom->left);
      operation.right = add(atom->right);
    }
    divides_by_a_size_ |= atom->kind == SizeKind::Quotient && atom->right.varies();
  } else {
    for (const auto& [coefficient, factors] : SizeTable::terms_of(size)) {
      ScaledProduct product{.coefficient = static_cast<double>(coefficient)};
      for (const Dim factor : factors) product.factors.push_back(add(factor));
      length_ += std::ssize(factors);
      operation.products.push_back(std::move(product));
    }
  }
  ++length_;
  operations_.push_back(std::move(operation));
  return places_[size] = std::ssize(operations_) - 1;
}

ValueRange SizeFormula::range_in(const Box& box) const {
  // Doubles hold each integer up to here, and so each sum and product exactly.
  constexpr double kExact = 0x1p52;
  std::vector<ValueRange> ranges;
  ranges.reserve(operations_.size());
  for (const auto& [size, kind, left, right, products] : operations_) {
    const ValueRange own = range_of(whole_range(size));
    ValueRange range{0, 0};
    double magnitude = 0;
    if (!kind) {
      for (const auto& [coefficient, factors] : products) {
        ValueRange term{coefficient, coefficient};
        for (const Int factor : factors) term = times(term, ranges[factor]);
        range = {range.least + term.least, range.most + term.most};
        magnitude += std::max(-term.least, term.most);
      }
    } else if (*kind <= SizeKind::Measured) {
      const auto given = box.find(size);
      range = given != box.end() ? range_of(given->second) : own;
    } else {
      const auto [a, b] = std::pair(ranges[left], ranges[right]);
      range = *kind == SizeKind::Quotient ? quotient(a, b)
              : *kind == SizeKind::Least
                  ? ValueRange{std::min(a.least, b.least), std::min(a.most, b.most)}
                  : ValueRange{std::max(a.least, b.least), std::max(a.most, b.most)};
      magnitude = std::max({-a.least, a.most, -b.least, b.most});
    }
    const double rounding = magnitude < kExact ? 0 : std::ceil(magnitude * 0x1p-32);
    ranges.push_back({std::clamp(range.least - rounding, own.least, own.most),
                      std::clamp(range.most + rounding, own.least, own.most)});
  }
  return ranges.back();
}

}  // namespace tfc
