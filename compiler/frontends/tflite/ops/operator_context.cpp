#include "compiler/frontends/tflite/ops/operator_context.hpp"

#include <ranges>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/frontends/tflite/ops/quantized_values.hpp"

namespace tfc::tflite {
namespace {

enum Activation : std::uint8_t { kIdentity, kRelu, kReluWithinOne, kRelu6, kTanh };

/// Codes of fewer than 8 bits are kept in bytes, which would not saturate them.
Expr within_packed_range(const Tensor& tensor, Expr reals) {
  require(tensor.quantization && tensor.quantization->is_per_tensor(),
          "a result of dtype {} needs one scale", tensor.type.name);
  const Int levels = Int{1} << tensor.type.packed_bits;
  const Int least =
      (tensor.type.dtype == DType::I8 ? -levels / 2 : 0) - tensor.quantization->zero_points[0];
  const double scale = tensor.quantization->scales[0];
  return clamped(reals, static_cast<double>(least) * scale,
                 static_cast<double>(least + levels - 1) * scale);
}

/// `result` in the dtype and the quantization of `tensor`.
Expr stored_as(const Tensor& tensor, Expr result, bool keeps_fractions = false) {
  require(tensor.type.dtype.has_value(), "a result of dtype {} is not supported", tensor.type.name);
  const DType dtype = *tensor.type.dtype;
  if (tensor.type.packed_bits > 0 && is_float(result.dtype()))
    result = within_packed_range(tensor, result);
  if (is_float(result.dtype()) && tensor.quantization)
    return (keeps_fractions ? unrounded : quantized)(result, dtype, *tensor.quantization);
  const bool is_alike = (is_float(dtype) && is_float(result.dtype())) ||
                        (is_integer(dtype) && is_integer(result.dtype()));
  require(is_alike || keeps_fractions || dtype == result.dtype(),
          "it gives {}, but the file has {} for '{}'", name_of(result.dtype()), name_of(dtype),
          tensor.name);
  return cast(result, dtype);
}

}  // namespace

Expr activation(Int number, Expr x) {
  if (number == kIdentity) return x;
  if (number == kRelu) return is_float(x.dtype()) ? apply(Function::Relu, {x}) : maximum(x, 0);
  if (number == kReluWithinOne) return clamped(x, -1, 1);
  if (number == kRelu6) return is_float(x.dtype()) ? apply(Function::Relu6, {x}) : clamped(x, 0, 6);
  require(number == kTanh, "activation number {} is not supported", number);
  return apply(Function::Tanh, {x});
}

OperatorContext::OperatorContext(tf::NodeContext& node, const PlacedOperator& placed)
    : node_(&node), placed_(&placed) {
  for (Int place = 0; const Int tensor : placed.op->inputs)
    places_.push_back(tensor == kAbsent ? kAbsent : place++);
  // An op may have inputs that only restate what its others say.
  node.inputs(0, 0);
}

Int OperatorContext::place_of(Int index) const {
  require(has(index), "it lacks input {}", index);
  return places_[index];
}

const Tensor& OperatorContext::input_tensor(Int index) const {
  place_of(index);
  return placed_->subgraph->tensors[placed_->op->inputs[index]];
}

const Tensor& OperatorContext::output_tensor(Int index) const {
  require(index < std::ssize(placed_->op->outputs), "it lacks output {}", index);
  return placed_->subgraph->tensors[placed_->op->outputs[index]];
}

DType OperatorContext::output_dtype(Int index) const {
  const ElementType& type = output_tensor(index).type;
  require(type.dtype.has_value(), "dtype {} is not supported", type.name);
  return *type.dtype;
}

const Tensor* OperatorContext::intermediate(Int index) const {
  const Ints& numbers = placed_->op->intermediates;
  return index < std::ssize(numbers) && numbers[index] != kAbsent
             ? &placed_->subgraph->tensors[numbers[index]]
             : nullptr;
}

Reading OperatorContext::reading() const {
  return keeps_fractions() ? Reading::kReals : placed_->reading;
}

bool OperatorContext::moves_codes() const {
  return reading() == Reading::kCodes && output_tensor().quantization &&
         output_dtype() == DType::I8;
}

Expr OperatorContext::input(Int index) {
  const Expr x = stored(index);
  if (moves_codes()) return codes_of(x);
  // Converters leave scales on some tensors of indices.
  const Tensor& tensor = input_tensor(index);
  const bool is_quantized = tensor.quantization && size_of(tensor.type.dtype.value()) <= 2;
  return reading() == Reading::kReals && is_quantized ? real(index) : x;
}

Exprs OperatorContext::inputs() {
  Exprs all;
  for (const Int index : iota(input_count())) all.push_back(input(index));
  return all;
}

Expr OperatorContext::real(Int index) {
  const Expr x = stored(index);
  if (const auto& quantization = input_tensor(index).quantization)
    return dequantized(x, *quantization);
  return x.dtype() == DType::F16 || x.dtype() == DType::BF16 ? cast(x, DType::F32) : x;
}

const tf::Attribute& OperatorContext::find(std::string_view option) const {
  const auto found = options().find(option);
  require(found != options().end(), "it lacks option '{}'", option);
  return found->second;
}

Int OperatorContext::integer(std::string_view option) const {
  require(find(option).ints.size() == 1, "option '{}' must be an integer", option);
  return find(option).ints[0];
}

float OperatorContext::number(std::string_view option) const {
  require(find(option).floats.size() == 1, "option '{}' must be a number", option);
  return find(option).floats[0];
}

Expr OperatorContext::activated(Expr x) const {
  // Outside its recurrent ops, LiteRT's kernels only clamp, and pass over any other activation.
  require(integer("activation") <= kRelu6,
          "its fused activation, number {}, is one that LiteRT does not apply here; convert the "
          "model again",
          integer("activation"));
  return activation(integer("activation"), x);
}

void OperatorContext::update(Int index, Expr reals) {
  updates_[index] = reshape(stored_as(input_tensor(index), reals), stored(index).shape());
}

Exprs OperatorContext::outputs_for(const Exprs& results) const {
  const Int count = std::ssize(placed_->op->outputs);
  require(count <= std::ssize(results), "it has {} outputs, but gives {}", count, results.size());
  Exprs outputs;
  for (const Int index : iota(count)) {
    const Expr result = results[index];
    outputs.push_back(moves_codes() && result.dtype() == DType::U8
                          ? int8_of(result)
                          : stored_as(output_tensor(index), result, keeps_fractions()));
  }
  return outputs;
}

Exprs OperatorContext::updates() {
  Exprs values;
  for (const Int index : iota(input_count())) {
    if (!has(index) || !input_tensor(index).is_variable) continue;
    values.push_back(updates_.contains(index) ? updates_.at(index) : stored(index));
  }
  return values;
}

}  // namespace tfc::tflite
