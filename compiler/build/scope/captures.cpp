#include "compiler/build/scope/captures.hpp"

#include "compiler/ir/sizes.hpp"

namespace tfc {

Expr Captures::inside(Expr tensor) {
  if (&tensor.graph() == graph_) return tensor;
  const Expr outside = outer_->inside(tensor);
  if (const auto known = inner_values_.find(outside.id()); known != inner_values_.end())
    return known->second;
  if (const auto* sizes = outside.as<Sizes>()) {
    const Origin origin = graph_->origin();
    graph_->set_origin({.sources = outside.producer()->origin.sources});
    const Expr inner = size_tensor(*graph_, outside.type().fixed(), sizes->sizes);
    graph_->set_origin(origin);
    return inner_values_[outside.id()] = inner;
  }
  if (!outside.is_constant()) operands_.push_back(outside);
  const ValueId inner = outside.is_constant()
                            ? graph_->add_constant(outside.type().fixed(), outside.value().constant)
                            : graph_->add_input({}, outside.type());
  return inner_values_[outside.id()] = {*graph_, inner};
}

std::optional<Expr> Captures::operand_for(Expr input) const {
  for (const Expr outside : operands_) {
    if (inner_values_.at(outside.id()) == input) return outside;
  }
  return std::nullopt;
}

}  // namespace tfc
