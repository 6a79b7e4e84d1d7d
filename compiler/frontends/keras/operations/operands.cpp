#include "compiler/frontends/keras/operations/operands.hpp"

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/shapes.hpp"

namespace tfc::keras {
namespace {

DType common_dtype(DType first, DType second) {
  if (first == second || second == DType::Bool) return first;
  if (first == DType::Bool) return second;
  if (is_float(first) != is_float(second)) return is_float(first) ? first : second;
  if (size_of(first) < size_of(second)) std::swap(first, second);
  if (is_float(first)) return size_of(first) == size_of(second) ? DType::F32 : first;
  if (is_signed_integer(first) == is_signed_integer(second)) return first;
  if (is_signed_integer(first) && size_of(first) > size_of(second)) return first;
  return size_of(first) == 1 ? DType::I16 : size_of(first) == 2 ? DType::I32 : DType::I64;
}

bool is_plain_number(const Json& value) { return operands_in(value).empty() && !value.is_object(); }

}  // namespace

Expr as_floats(Expr x) {
  return is_integer(x.dtype()) || x.dtype() == DType::Bool ? cast(x, DType::F32) : x;
}

Exprs promoted(Exprs tensors) {
  DType dtype = tensors.at(0).dtype();
  for (const Expr each : tensors) dtype = common_dtype(dtype, each.dtype());
  for (Expr& each : tensors) each = cast(each, dtype);
  return tensors;
}

Exprs operand_pair(LayerCall& call, std::string_view first, std::string_view second) {
  const auto beside = [&](std::string_view keys, Expr other) {
    const Expr own = call.tensor(keys);
    const bool gives_way =
        is_plain_number(call.value(keys)) && other.dtype() != DType::Bool &&
        (is_float(other.dtype()) || other.dtype() == DType::String || !is_float(own.dtype()));
    return gives_way ? call.tensor(keys, other.dtype()) : own;
  };
  const bool leads = !is_plain_number(call.value(first));
  const Expr right = leads ? beside(second, call.tensor(first)) : call.tensor(second);
  return promoted({beside(first, right), right});
}

Expr integer_operand(LayerCall& call, std::string_view keys) {
  const Expr x = call.tensor(keys, DType::I32);
  return is_integer(x.dtype()) ? x : cast(x, DType::I32);
}

Expr integer_operand(LayerCall& call, std::string_view keys, Int otherwise) {
  return call.has(keys) ? integer_operand(call, keys)
                        : size_scalar(call.graph(), otherwise, DType::I32);
}

AlongAxis::AlongAxis(LayerCall& call, std::string_view keys) : x(first_operand(call)) {
  if (!call.has(keys)) x = flattened(x);
  axis = dimension_of(call.integer(keys, 0), x.rank());
}

}  // namespace tfc::keras
