// How messages write sizes: by name or formula, and then with their range.

#include <ranges>

#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// A formula of more symbols and numbers than this would tell a reader less than its range does.
constexpr Int kLongestFormula = 12;

std::string name_of_symbol(const Atom& symbol) {
  if (symbol.kind == SizeKind::Measured) return text("size of '{}'", symbol.name);
  return symbol.name.empty() ? symbol.place : symbol.name;
}

class FormulaWriter {
 public:
  /// Nothing if it is too long.
  std::optional<std::string> formula_of(Dim size) {
    std::string formula = sum(size);
    return room_ >= 0 ? std::optional(std::move(formula)) : std::nullopt;
  }

 private:
  std::string sum(Dim size) {
    if (const Atom* own = SizeTable::atom_of(size)) return atom(*own);
    std::string formula;
    for (const auto& [coefficient, factors] : std::views::reverse(SizeTable::terms_of(size))) {
      if (room_ < 0) break;
      std::vector<std::string> words;
      if (std::abs(coefficient) != 1 || factors.empty()) {
        words.push_back(std::to_string(std::abs(coefficient)));
        --room_;
      }
      const bool is_alone = words.empty() && factors.size() == 1 && coefficient > 0;
      for (const Dim factor : std::views::reverse(factors))
        words.push_back(is_alone ? sum(factor) : operand(factor));
      const std::string_view sign =
          formula.empty() ? (coefficient < 0 ? "-" : "") : (coefficient < 0 ? " - " : " + ");
      formula.append(sign).append(join(words, " * "));
    }
    return formula;
  }

  std::string atom(const Atom& own) {
    if (own.is_symbol()) --room_;
    if (own.is_symbol() || room_ < 0) return name_of_symbol(own);
    if (own.kind == SizeKind::Quotient) {
      const std::string dividend = operand(own.left);
      return text("{} / {}", dividend, operand(own.right));
    }
    const std::string first = sum(own.right);
    return text("{}({}, {})", own.kind == SizeKind::Least ? "min" : "max", first, sum(own.left));
  }

  /// In brackets, where an operator next to it would bind more tightly.
  std::string operand(Dim size) {
    const Atom* own = SizeTable::atom_of(size);
    const bool is_closed = !size.varies() || (own != nullptr && own->kind != SizeKind::Quotient);
    return is_closed ? sum(size) : text("({})", sum(size));
  }

  Int room_ = kLongestFormula;
};

}  // namespace

std::string to_string(Dim size) {
  if (!size.varies()) return std::to_string(size.fixed());
  std::optional<std::string> formula = FormulaWriter().formula_of(size);
  if (!formula) {
    std::vector<std::string> names;
    for (const Dim symbol : SizeTable::symbols_of(size) | std::views::take(kLongestFormula))
      names.push_back(name_of_symbol(*SizeTable::atom_of(symbol)));
    formula = text("a function of {}", join(names, " and "));
  }
  return text("{} = {}..{}", *formula, size.least(), size.most());
}

std::string to_string(const Dims& shape) {
  std::vector<std::string> extents;
  for (const Dim extent : shape) extents.push_back(extent.is(-1) ? "?" : to_string(extent));
  if (shape.varies()) return text("[{}]", join(extents));
  return shape.empty() ? "scalar" : join(extents, "x");
}

}  // namespace tfc
