#include "compiler/rewrite/normal_form.hpp"

#include <algorithm>
#include <cmath>

namespace tfc {
namespace {

/// No pattern is larger, and long chains are not walked again for each of their links.
constexpr std::size_t kMostParts = 8;

}  // namespace

bool is_close(double value, double wanted) {
  return std::abs(value - wanted) <= 5e-7 * std::abs(wanted);
}

bool is_moderate(double number) {
  constexpr double kLargest = 0x1p32;
  return number == 0 || (std::abs(number) <= kLargest && std::abs(number) >= 1 / kLargest);
}

Product::Product(Expr value) { include(value); }

void Product::include(Expr value) {
  Exprs pending = {value};
  for (std::size_t opened = 0; !pending.empty();) {
    const Expr next = pending.back();
    pending.pop_back();
    const bool opens = (next == value || next.has_one_reader()) && opened++ < 2 * kMostParts;
    if (const std::optional<double> number = next.scalar()) {
      coefficient *= *number;
    } else if (opens && next.is(Function::Mul)) {
      pending.append_range(next.operands());
    } else if (opens && next.is(Function::Square)) {
      factors.insert(factors.end(), 2, next.operand(0));
    } else if (opens &&
               (next.is(Function::Neg) || (next.is(Function::Div) && next.operand(1).scalar()))) {
      coefficient /= next.is(Function::Neg) ? -1 : next.operand(1).doubles()[0];
      pending.push_back(next.operand(0));
    } else {
      factors.push_back(next);
    }
  }
}

bool Product::take(Expr factor) {
  const auto found = std::ranges::find(factors, factor);
  if (found == factors.end()) return false;
  factors.erase(found);
  return true;
}

Expr Product::times(Expr first) const {
  for (const Expr factor : factors) first = first * factor;
  return first;
}

std::optional<Expr> Product::only(double wanted) const {
  return factors.size() == 1 && is_close(coefficient, wanted) ? std::optional(factors[0])
                                                              : std::nullopt;
}

Sum::Sum(Expr value) {
  std::vector<std::pair<Expr, double>> pending = {{value, 1}};
  for (std::size_t opened = 0; !pending.empty();) {
    const auto [next, factor] = pending.back();
    pending.pop_back();
    const bool is_sum = next.is(Function::Add) || next.is(Function::Sub);
    const bool opens = next == value || next.has_one_reader();
    if (const std::optional<double> number = next.scalar()) {
      constant += factor * *number;
    } else if (is_sum && opens && opened++ < kMostParts) {
      pending.emplace_back(next.operand(1), next.is(Function::Sub) ? -factor : factor);
      pending.emplace_back(next.operand(0), factor);
    } else {
      Product& term = terms.emplace_back(next);
      if (!opens) {
        term.coefficient = 1;
        term.factors = {next};
      }
      term.coefficient *= factor;
    }
  }
}

}  // namespace tfc
