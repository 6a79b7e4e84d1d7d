#include "schema/functions.hpp"

namespace tfc {

bool FunctionSignature::accepts(DType dtype) const {
  switch (domain) {
    case Domain::kFloats: return is_float(dtype);
    case Domain::kIntegers: return is_integer(dtype);
    case Domain::kNumbers: return dtype != DType::Bool;
    case Domain::kBools: return dtype == DType::Bool;
    case Domain::kAnything: return true;
  }
  std::unreachable();
}

FunctionSignature signature_of(schema::Function function) {
  using enum schema::Function;
  using enum FunctionSignature::Domain;
  switch (function) {
    case Cast: return {.arity = 1, .domain = kAnything};
    case Neg:
    case Abs:
    case Sign:
    case Square:
    case Round:
    case Relu:
    case Relu6: return {.arity = 1, .domain = kNumbers};
    case IsNan:
    case IsInf:
    case IsFinite: return {.arity = 1, .domain = kFloats, .gives_bool = true};
    case Not: return {.arity = 1, .domain = kBools};
    case Add:
    case Sub:
    case Mul:
    case Div:
    case FloorDiv:
    case Mod:
    case FloorMod:
    case Pow:
    case Maximum:
    case Minimum:
    case SquaredDifference: return {.arity = 2, .domain = kNumbers};
    case Atan2:
    case NextAfter:
    case Igamma:
    case Igammac:
    case Polygamma:
    case Zeta: return {.arity = 2, .domain = kFloats};
    case Equal:
    case NotEqual: return {.arity = 2, .domain = kAnything, .gives_bool = true};
    case Less:
    case LessEqual: return {.arity = 2, .domain = kNumbers, .gives_bool = true};
    case And:
    case Or: return {.arity = 2, .domain = kBools};
    case Select: return {.arity = 3, .domain = kAnything};
    case BitAnd:
    case BitOr:
    case BitXor:
    case LeftShift:
    case RightShift: return {.arity = 2, .domain = kIntegers};
    case Ones: return {.arity = 1, .domain = kIntegers};
    case Betainc:
    case MulAdd: return {.arity = 3, .domain = kFloats};
    default: return {.arity = 1, .domain = kFloats};
  }
}

}  // namespace tfc
