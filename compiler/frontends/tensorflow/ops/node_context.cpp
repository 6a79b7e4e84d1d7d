#include "compiler/frontends/tensorflow/ops/node_context.hpp"

#include <algorithm>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/build/scope/remedy.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/reshaping.hpp"
#include "compiler/frontends/tensorflow/ops/datum_scope.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {

NodeContext::NodeContext(DatumScope& scope, const Model& model, Int number, Data inputs)
    : scope_(&scope),
      model_(&model),
      number_(number),
      node_(&model.nodes[number]),
      inputs_(std::move(inputs)) {}

Graph& NodeContext::graph() const { return scope_->graph(); }

const Datum& NodeContext::datum(Int index) {
  require(index >= 0 && index < input_count(), "it has only {} inputs", input_count());
  inputs_read_ = std::max(inputs_read_, index + 1);
  return inputs_[index];
}

Exprs NodeContext::lower_as(std::string_view op, Expr first) {
  inputs_[0] = first;
  return find_op(op)->lower(*this);
}

Exprs NodeContext::call(std::string_view op, const Exprs& inputs, Attributes attributes) const {
  const OpRow* row = find_op(op);
  require(row != nullptr && (row->lower || row->lower_data), "op {} is not supported", op);
  for (const Expr input : row->follows_sizes ? Exprs() : inputs)
    expect_fixed(input.shape(), "the shape of an input");
  const NodeDef part{.name = node_->name,
                     .op = std::string(op),
                     .attributes = std::make_shared<Attributes>(std::move(attributes))};
  NodeContext context(*scope_, *model_, number_, Data(std::from_range, inputs));
  context.node_ = &part;
  Exprs results;
  if (row->lower) {
    results = row->lower(context);
  } else {
    for (const Datum& datum : row->lower_data(context)) {
      const Datum result = scope_->dereferenced(datum);
      if (!std::holds_alternative<Expr>(result)) fail("{} gives {}", op, describe(result));
      results.push_back(std::get<Expr>(result));
    }
  }
  context.check_all_read();
  return results;
}

Expr NodeContext::input(Int index) {
  const Datum value = scope_->dereferenced(datum(index));
  if (!std::holds_alternative<Expr>(value))
    fail("input {} is {}, but must be a tensor", index, describe(value));
  return std::get<Expr>(value);
}

Exprs NodeContext::inputs(Int first, Int least) {
  require(first + least <= input_count(), "it has only {} inputs", input_count());
  Exprs tensors;
  for (Int index = first; index < input_count(); ++index) tensors.push_back(input(index));
  inputs_read_ = input_count();
  return tensors;
}

Expr NodeContext::indices(Int index) {
  require(is_integer(input(index).dtype()), "input {} must hold integers", index);
  return cast(input(index), DType::I64);
}

Expr NodeContext::known(Int index) {
  const Expr value = input(index);
  require(value.as<Sizes>() == nullptr && !value.shape().varies(),
          "input {} depends on a size that varies, but must be known at compile time; give that "
          "size one value with --input",
          index);
  if (!value.is_constant() && !value.is_empty())
    fail("input {} must be known at compile time; {}", index, remedy_to_know(*scope_, value));
  return value.is_constant() ? value : make(Copy{}, {value});
}

Ints NodeContext::known_ints(Int index) {
  require(is_integer(input(index).dtype()), "input {} must hold integers", index);
  return known(index).ints();
}

Int NodeContext::known_int(Int index) {
  const Ints values = known_ints(index);
  require(values.size() == 1, "input {} must be one number", index);
  return values[0];
}

std::vector<std::string> NodeContext::known_strings(Int index) {
  strings(index);
  const std::vector<std::string_view> all = strings_in(known(index));
  return {all.begin(), all.end()};
}

Expr NodeContext::strings(Int index) {
  require(is_string(input(index)), "input {} must hold strings", index);
  return input(index);
}

Dims NodeContext::sizes(Int index) {
  if (input(index).is_constant()) {
    require(is_integer(input(index).dtype()), "input {} must hold integers", index);
    return sizes_in(input(index)).value();
  }
  Dims all;
  for (const Expr element : elements_of(input(index)))
    all.push_back(element.is_constant() ? size_in(element).value()
                                        : measured_size(*scope_, element));
  return all;
}

Dim NodeContext::size(Int index) {
  require(input(index).count().is(1), "input {} must be one number", index);
  return sizes(index)[0];
}

Dims NodeContext::sizes(Int index, Dim most, const std::string& excess) {
  Dims all = input(index).is_constant() ? sizes(index) : Dims();
  for (const Dim size : all) check_at_most(graph(), size, most, excess);
  if (input(index).is_constant()) return all;
  for (const Expr element : elements_of(input(index)))
    all.push_back(size_up_to(*scope_, element, most, excess));
  return all;
}

Dim NodeContext::size(Int index, Dim most, const std::string& excess) {
  require(input(index).count().is(1), "input {} must be one number", index);
  return sizes(index, most, excess)[0];
}

bool NodeContext::may_leave_open(Int index) {
  if (input(index).is_constant()) return false;
  const Exprs elements = elements_of(input(index));
  return !std::ranges::contains(elements, -1, &Expr::scalar) &&
         std::ranges::any_of(elements, [&](Expr each) { return may_be_open(*scope_, each); });
}

const Attribute& NodeContext::attribute(std::string_view name) {
  static const Attribute kAbsent;
  if (!node_->attributes) return kAbsent;
  const auto found = node_->attributes->find(name);
  if (found == node_->attributes->end()) return kAbsent;
  read_.insert(found->first);
  return found->second;
}

template <class T>
T NodeContext::single(std::string_view name, std::span<const T> values,
                      std::optional<T> otherwise) const {
  if (node_->find(name) == nullptr && otherwise) return *otherwise;
  require(values.size() == 1, "attribute '{}' is missing or of the wrong kind", name);
  return values[0];
}

Int NodeContext::integer(std::string_view name, std::optional<Int> otherwise) {
  return single<Int>(name, attribute(name).ints, otherwise);
}

float NodeContext::real(std::string_view name, float otherwise) {
  return single<float>(name, attribute(name).floats, otherwise);
}

std::string NodeContext::string(std::string_view name, std::optional<std::string> otherwise) {
  return single<std::string>(name, attribute(name).strings, std::move(otherwise));
}

std::string NodeContext::choice(std::string_view name,
                                std::initializer_list<std::string_view> choices) {
  std::string value = string(name, std::string(*choices.begin()));
  require(std::ranges::contains(choices, value), "{} '{}' is not supported; use one of: {}", name,
          value, join(choices));
  return value;
}

DType NodeContext::dtype(std::string_view name, std::optional<DType> otherwise) {
  return single<DataType>(name, attribute(name).types,
                          otherwise.transform([](DType known) { return DataType{.dtype = known}; }))
      .supported();
}

void NodeContext::check_all_read() const {
  require(inputs_read_ == input_count(), "it has {} inputs, but takes {}", input_count(),
          inputs_read_);
  if (!node_->attributes) return;
  const std::vector<std::string_view> ignored = words_in(facts_of(*node_).ignored);
  for (const auto& [name, value] : *node_->attributes) {
    require(name.starts_with('_') || read_.contains(name) || name == "T" ||
                std::ranges::contains(ignored, name),
            "attribute '{}' is not supported, and may change the result; save the model without it",
            name);
  }
}

}  // namespace tfc::tf
