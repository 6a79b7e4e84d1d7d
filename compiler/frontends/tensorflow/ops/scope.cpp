#include "compiler/frontends/tensorflow/ops/scope.hpp"

#include <algorithm>

#include "compiler/ir/sizes.hpp"
#include "schema/size_table.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

ValueId content_of(const List& list) { return list.items ? list.items->id() : kNone; }

}  // namespace

Datum Scope::captured(const Datum& datum) {
  Exprs tensors = tensors_in(datum);
  for (Expr& tensor : tensors) tensor = captured(tensor);
  return with_tensors(datum, tensors);
}

Expr Scope::captured(Expr tensor) {
  if (&tensor.graph() == graph_) return tensor;
  const Expr outside = outer_->captured(tensor);
  if (const auto known = inner_values_.find(outside.id()); known != inner_values_.end())
    return known->second;
  if (const auto* sizes = outside.as<Sizes>()) {
    const Origin origin = graph_->origin();
    graph_->set_origin({.sources = outside.producer()->origin.sources});
    const Expr inside = size_tensor(*graph_, outside.type(), sizes->sizes);
    graph_->set_origin(origin);
    return inner_values_[outside.id()] = inside;
  }
  if (!outside.is_constant()) captures_.push_back(outside);
  const ValueId inside = outside.is_constant()
                             ? graph_->add_constant(outside.type(), outside.value().constant)
                             : graph_->add_input({}, outside.type());
  return inner_values_[outside.id()] = {*graph_, inside};
}

std::optional<Size> Scope::measured(Expr x) const {
  for (const ValueId guard : {graph_->origin().guard, kNone}) {
    if (const auto known = measured_.find({x.id(), guard}); known != measured_.end())
      return known->second;
  }
  return std::nullopt;
}

bool Scope::owns(Size size) const {
  const Ints symbols = SizeTable::of_this_thread()->symbols_of(size);
  return std::ranges::any_of(iota(graph_->mark().nodes), [&](NodeId id) {
    const auto* measure = graph_->node(id).op.as<Measure>();
    return measure != nullptr && std::ranges::contains(symbols, measure->size);
  });
}

std::optional<ValueRange> Scope::given_range(Expr x) const {
  if (ranges_.contains(x.id())) return ranges_.at(x.id());
  if (x.producer() != nullptr) return std::nullopt;
  for (const Expr outside : captures_) {
    if (inner_values_.at(outside.id()) == x) return range_of(*outer_, outside);
  }
  return std::nullopt;
}

void Scope::declare(const std::string& variable, Constant initial) {
  if (outer_ != nullptr) {
    outer_->declare(variable, std::move(initial));
  } else {
    initial_.emplace(variable, std::move(initial));
  }
}

const Constant& Scope::initial(const std::string& variable) const {
  return outer_ != nullptr ? outer_->initial(variable) : initial_.at(variable);
}

bool Scope::has_value(const std::string& variable) const {
  return values_.contains(variable) ||
         (outer_ != nullptr ? outer_->has_value(variable) : initial_.contains(variable));
}

Expr Scope::read(const std::string& variable) {
  if (const auto known = values_.find(variable); known != values_.end()) return known->second;
  if (outer_ != nullptr) return captured(outer_->read(variable));
  require(has_value(variable), "it reads '{}' before that has a value", variable);
  const Constant& saved = initial(variable);
  return values_[variable] = {*graph_, state_->contains(variable)
                                           ? graph_->add_input(variable, saved.type, saved.data)
                                           : graph_->add_constant(saved.type, saved.data)};
}

Datum Scope::dereferenced(const Datum& datum) {
  if (const auto* noise = std::get_if<Noise>(&datum); noise != nullptr && noise->values)
    return *noise->values;
  const auto* handle = std::get_if<Handle>(&datum);
  return handle != nullptr && handle->is_reference ? read(handle->variable) : datum;
}

void Scope::assign(const std::string& variable, Expr value) {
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

List Scope::latest(List array) const {
  // Each write is followed at most once.
  for (std::size_t rest = writes_.size(); rest > 0; --rest) {
    auto next = writes_.find({array.array, content_of(array), graph_->origin().guard});
    if (next == writes_.end()) next = writes_.find({array.array, content_of(array), kNone});
    if (next == writes_.end()) break;
    array = next->second;
  }
  return array;
}

void Scope::record_write(const List& before, const List& after) {
  writes_.insert_or_assign({before.array, content_of(before), graph_->origin().guard}, after);
}

void Scope::forget_writes(Int array) {
  std::erase_if(writes_, [&](const auto& write) { return std::get<0>(write.first) == array; });
}

bool Scope::add_deciding_inputs(Expr x, std::set<std::string>& names) const {
  std::set<ValueId> seen;
  for (Exprs pending = {x}; !pending.empty();) {
    const Expr next = pending.back();
    pending.pop_back();
    if (next.is_constant() || !seen.insert(next.id()).second) continue;
    if (next.as<Sizes>() != nullptr) return false;
    if (next.producer() != nullptr) {
      pending.append_range(next.operands());
    } else if (outer_ != nullptr) {
      const auto outside = std::ranges::find(
          captures_, next, [&](Expr each) { return inner_values_.at(each.id()); });
      if (outside == captures_.end() || !outer_->add_deciding_inputs(*outside, names)) return false;
    } else {
      const NamedValue& input = *std::ranges::find(graph_->inputs(), next.id(), &NamedValue::value);
      if (input.is_state()) return false;
      names.insert(input.name);
    }
  }
  return !names.empty();
}

std::string Scope::remedy_to_know(Expr x) const {
  std::set<std::string> names;
  if (!add_deciding_inputs(x, names))
    return "it changes with a size, a variable or a loop, so save the model with a constant there";
  return text("pin it with --set {}=VALUE", join(names, "=VALUE --set "));
}

}  // namespace tfc::tf
