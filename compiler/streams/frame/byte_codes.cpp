#include "compiler/streams/frame/byte_codes.hpp"

#include <algorithm>
#include <ranges>

namespace tfc::streams {
namespace {

/// A cast of bytes, and then sums and products with numbers.
struct Widening {
  struct Link {
    Function function;
    double number;
    bool operator==(const Link&) const = default;
  };

  DType narrow{};
  DType wide{};
  std::vector<Link> links;

  Expr applied_to(Expr bytes) const {
    Expr value = cast(bytes, wide);
    for (const auto& [function, number] : links) value = binary(function, value, number);
    return value;
  }
  bool operator==(const Widening&) const = default;
};

struct Widened {
  Expr bytes;
  Widening widening;
};

std::optional<Widened> as_widened(Expr value, Int most_steps = 8) {
  if (value.producer() == nullptr || most_steps == 0) return std::nullopt;
  const Expr first = value.operand(0);
  if (value.is(Function::Cast)) {
    const bool is_byte = first.dtype() == DType::U8 || first.dtype() == DType::I8;
    const bool is_wide = value.dtype() == DType::F32 || value.dtype() == DType::I32;
    if (!is_byte || !is_wide) return std::nullopt;
    return Widened{first, {.narrow = first.dtype(), .wide = value.dtype()}};
  }
  const bool is_view = value.producer()->op.is_view();
  const bool is_link =
      (value.is(Function::Add) || value.is(Function::Sub) || value.is(Function::Mul)) &&
      value.operand(1).scalar();
  std::optional<Widened> inner =
      is_view || is_link ? as_widened(first, most_steps - 1) : std::nullopt;
  if (!inner) return std::nullopt;
  if (is_view) {
    inner->bytes = make(value.producer()->op, {inner->bytes});
  } else {
    inner->widening.links.push_back(
        {value.as<Elementwise>()->function, value.operand(1).scalar().value()});
  }
  return inner;
}

/// The bytes that widen to the constant `value`, if there are such.
std::optional<Expr> narrowed(Expr value, const Widening& widening) {
  constexpr Int kCodes = 256;
  const Expr codes = constant(value.graph(), {widening.narrow, {kCodes}}, iota(kCodes));
  const std::vector<double> meanings = widening.applied_to(codes).doubles();
  std::map<double, Int> code_of;
  for (const auto& [code, meaning] : std::views::enumerate(meanings)) code_of[meaning] = code;
  Ints bytes;
  for (const double element : value.doubles()) {
    const auto found = code_of.find(element);
    if (found == code_of.end() || found->first != element) return std::nullopt;
    bytes.push_back(found->second);
  }
  return constant(value.graph(), {widening.narrow, value.shape().fixed()}, bytes);
}

}  // namespace

Expr moved(const Exprs& parts, const std::function<Expr(const Exprs&)>& move) {
  const auto computed = std::ranges::find_if_not(parts, &Expr::is_constant);
  const std::optional<Widened> first =
      computed != parts.end() ? as_widened(*computed) : std::nullopt;
  if (!first) return move(parts);
  const auto bytes_of = [&](Expr part) -> std::optional<Expr> {
    if (part.is_constant()) return narrowed(part, first->widening);
    const std::optional<Widened> its = as_widened(part);
    return its && its->widening == first->widening ? std::optional(its->bytes) : std::nullopt;
  };
  Exprs bytes;
  for (const Expr part : parts) {
    const std::optional<Expr> its = bytes_of(part);
    if (!its) return move(parts);
    bytes.push_back(*its);
  }
  return first->widening.applied_to(move(bytes));
}

}  // namespace tfc::streams
