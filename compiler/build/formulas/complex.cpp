#include "compiler/build/formulas/complex.hpp"

#include <algorithm>

#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/ir/sizes.hpp"
#include "schema/functions.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

using enum Function;

ComplexParts narrowed(const ComplexParts& z) {
  return z.each([](Expr x) { return cast(x, DType::F32); });
}

/// The square of any float32 fits a float64.
ComplexParts widened(const ComplexParts& z) {
  return z.each([](Expr x) { return cast(x, DType::F64); });
}

ComplexParts polar(Expr radius, Expr angle) {
  return {radius * apply(Cos, {angle}), radius * apply(Sin, {angle})};
}

ComplexParts exponential(const ComplexParts& z) { return polar(apply(Exp, {z.real}), z.imaginary); }

ComplexParts logarithm(const ComplexParts& z) { return {apply(Log, {modulus(z)}), angle(z)}; }

ComplexParts square_root(const ComplexParts& z) {
  return polar(apply(Sqrt, {modulus(z)}), angle(z) * 0.5);
}

ComplexParts one(Expr model) { return {scalar_like(model, 1), scalar_like(model, 0)}; }

ComplexParts times(const ComplexParts& a, const ComplexParts& b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

ComplexParts quotient(const ComplexParts& a, const ComplexParts& b) {
  const ComplexParts divisor = widened(b);
  return narrowed(times(widened(a), {divisor.real, -divisor.imaginary}).each([&](Expr x) {
    return x / divisor.squared_magnitude();
  }));
}

ComplexParts power(const ComplexParts& base, const ComplexParts& exponent) {
  const Expr is_zero = equal(modulus(base), 0);
  const Expr at_zero = cast(equal(modulus(exponent), 0), DType::F32);
  const ComplexParts result =
      narrowed(exponential(times(widened(exponent), logarithm(widened(base)))));
  return {select(is_zero, at_zero, result.real), select(is_zero, 0, result.imaginary)};
}

ComplexParts of_one(Function function, const ComplexParts& z) {
  const auto products = [&](Function a, Function b, Function c, Function d) -> ComplexParts {
    return {apply(a, {z.real}) * apply(b, {z.imaginary}),
            apply(c, {z.real}) * apply(d, {z.imaginary})};
  };
  switch (function) {
    case Neg: return {-z.real, -z.imaginary};
    case Square: return times(z, z);
    case Reciprocal: return quotient(one(z.real), z);
    case Exp: return exponential(z);
    case Log: return logarithm(z);
    case Sqrt: return square_root(z);
    case Rsqrt: return quotient(one(z.real), square_root(z));
    case Sign:
      return z.each([size = modulus(z)](Expr x) { return select(equal(size, 0), 0, x / size); });
    case Sin: return products(Sin, Cosh, Cos, Sinh);
    case Cos: return of_one(Cosh, {-z.imaginary, z.real});
    case Sinh: return products(Sinh, Cos, Cosh, Sin);
    case Cosh: return products(Cosh, Cos, Sinh, Sin);
    default: fail("it is not supported for complex64; work on the real and imaginary parts");
  }
}

ComplexParts of_two(Function function, const ComplexParts& a, const ComplexParts& b) {
  switch (function) {
    case Add:
    case Sub: return {binary(function, a.real, b.real), binary(function, a.imaginary, b.imaginary)};
    case Mul: return times(a, b);
    case Div: return quotient(a, b);
    case Pow: return power(a, b);
    case SquaredDifference: return {of_two(Sub, a, b).squared_magnitude(), scalar_like(a.real, 0)};
    default: fail("it is not supported for complex64; work on the real and imaginary parts");
  }
}

Expr of_strings(Function function, const Exprs& operands) {
  if (function == Add) return map_strings(StringFunction::Concatenate, operands);
  require(function == Equal || function == NotEqual, "strings are not supported here");
  const Expr are_equal = map_strings(StringFunction::Equal, operands);
  return function == Equal ? are_equal : apply(Not, {are_equal});
}

}  // namespace

/// Scaled by a power of two, so that no square leaves float32's range.
Expr modulus(const ComplexParts& z) {
  const Expr size = maximum(apply(Abs, {z.real}), apply(Abs, {z.imaginary}));
  const Expr scale = select(less(0x1p40, size), 0x1p-70,
                            select(less(size, 0x1p-40), 0x1p90, scalar_like(size, 1)));
  return apply(Sqrt, {z.each([&](Expr x) { return x * scale; }).squared_magnitude()}) / scale;
}

Expr angle(const ComplexParts& z) { return apply(Atan2, {z.imaginary, z.real}); }

ComplexParts ComplexParts::of(Expr complex) {
  require(is_complex(complex), "expected complex64, not {}", name_of(complex.dtype()));
  // What was just put together is taken apart for free.
  if (complex.as<Reshape>() != nullptr && complex.operand(0).as<Bitcast>() != nullptr) {
    return of(complex.operand(0)).each([&](Expr part) { return reshape(part, complex.shape()); });
  }
  const bool is_packed =
      complex.as<Bitcast>() != nullptr && complex.operand(0).dtype() == DType::F32;
  return of_pairs(is_packed ? complex.operand(0) : make(Bitcast{.dtype = DType::F32}, {complex}));
}

ComplexParts ComplexParts::of_pairs(Expr pairs) {
  const auto* joint = pairs.as<Concat>();
  const bool is_joined =
      joint != nullptr && joint->axis == pairs.rank() - 1 && pairs.operands().size() == 2;
  const auto part = [&](Int index) {
    return reshape(is_joined ? pairs.operand(index) : channel(pairs, index), dims_of(pairs, 0, -1));
  };
  return {part(0), part(1)};
}

Expr ComplexParts::pairs() const {
  const Int rank = std::max(real.rank(), imaginary.rank());
  const Exprs parts = agreeing(Elementwise{}, {with_rank(real, rank), with_rank(imaginary, rank)});
  const Dims shape = broadcast_shapes(parts[0].shape(), parts[1].shape());
  const auto column = [&](Expr part) {
    return reshape(broadcast_to(part, shape), joined(shape, {1}));
  };
  return concat({column(parts[0]), column(parts[1])}, rank);
}

Expr compute(Function function, const Exprs& operands) {
  if (is_string(operands[0])) return of_strings(function, operands);
  if (!is_complex(operands[0])) return apply(function, operands);
  const Int arity = signature_of(function).arity;
  require(std::ssize(operands) == arity, "it has {} inputs, but takes {}", operands.size(), arity);
  const ComplexParts a = ComplexParts::of(operands[0]);
  if (arity == 1) return of_one(function, a).complex();
  const ComplexParts b = ComplexParts::of(operands[1]);
  if (function != Equal && function != NotEqual) return of_two(function, a, b).complex();
  return binary(function == Equal ? And : Or, binary(function, a.real, b.real),
                binary(function, a.imaginary, b.imaginary));
}

Expr convert(Expr x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (is_complex(x)) return cast(ComplexParts::of(x).real, dtype);
  if (dtype != DType::C64) return cast(x, dtype);
  const Expr real = cast(x, DType::F32);
  return ComplexParts{real, scalar_like(real, 0)}.complex();
}

Expr conjugate(Expr x) {
  if (!is_complex(x)) return x;
  const ComplexParts z = ComplexParts::of(x);
  return ComplexParts{z.real, -z.imaginary}.complex();
}

Expr multiply_matrices(Expr left, Expr right) {
  const auto times = [](Expr a, Expr b) { return make(MatMul{}, {a, b}); };
  if (!is_complex(left)) return times(left, right);
  const ComplexParts a = ComplexParts::of(left);
  const ComplexParts b = ComplexParts::of(right);
  return ComplexParts{times(a.real, b.real) - times(a.imaginary, b.imaginary),
                      times(a.real, b.imaginary) + times(a.imaginary, b.real)}
      .complex();
}

}  // namespace tfc
