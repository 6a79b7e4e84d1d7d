#include "compiler/build/scope/variables.hpp"

#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc {

void VariableValues::declare(const std::string& variable, Constant initial) {
  if (outer_ != nullptr) {
    outer_->declare(variable, std::move(initial));
  } else {
    initial_.emplace(variable, std::move(initial));
  }
}

const Constant& VariableValues::initial(const std::string& variable) const {
  return outer_ != nullptr ? outer_->initial(variable) : initial_.at(variable);
}

bool VariableValues::has_value(const std::string& variable) const {
  return values_.contains(variable) ||
         (outer_ != nullptr ? outer_->has_value(variable) : initial_.contains(variable));
}

Expr VariableValues::read(const std::string& variable) {
  if (const auto known = values_.find(variable); known != values_.end()) return known->second;
  if (outer_ != nullptr) return captures_->inside(outer_->read(variable));
  require(has_value(variable), "it reads '{}' before that has a value", variable);
  const Constant& saved = initial(variable);
  return values_[variable] = {*graph_, state_->contains(variable)
                                           ? graph_->add_input(variable, saved.type, saved.data)
                                           : graph_->add_constant(saved.type, saved.data)};
}

void VariableValues::assign(const std::string& variable, Expr value) {
  require(is_loading_ || value.dtype() != DType::String,
          "it assigns strings to variable '{}', and state holds only numbers; give them as an "
          "output, and take them back as an input",
          variable);
  const Expr before = is_loading_ ? value : read(variable);
  if (value.type() != before.type()) {
    const std::string misfit = text(
        "it assigns {} to variable '{}', which is {}; state keeps its shape, so check the shapes "
        "given with --input",
        to_string(value.type()), variable, to_string(before.type()));
    require(value.dtype() == before.dtype(), "{}", misfit);
    value = conformed(value, before.shape(), misfit);
  }
  if (const Origin origin = graph_->origin(); origin.guard != kNone) {
    graph_->set_origin({.sources = origin.sources});
    value = select({*graph_, origin.guard}, value, before);
    graph_->set_origin(origin);
  }
  values_[variable] = value;
  assigned_.insert(variable);
}

}  // namespace tfc
