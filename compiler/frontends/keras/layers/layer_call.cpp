#include "compiler/frontends/keras/layers/layer_call.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/strings.hpp"
#include "compiler/frontends/keras/layers/layer_table.hpp"

namespace tfc::keras {
namespace {

/// Numbers or strings in nested lists.
struct Literal {
  Shape shape;
  std::vector<const Json*> elements;

  explicit Literal(const Json& value) {
    for (const Json* inner = &value; inner->is_array(); inner = &inner->front()) {
      shape.push_back(std::ssize(*inner));
      if (inner->empty()) break;
    }
    require(std::ssize(shape) <= kMaxRank, "a constant has over {} dimensions", kMaxRank);
    add(value, 0);
  }

  void add(const Json& value, std::size_t depth) {
    const bool fits = depth == shape.size() ? number_in(value) || elements_in(value).is_string()
                                            : value.is_array() && std::ssize(value) == shape[depth];
    if (!fits) fail("{} stands where numbers of a tensor must", excerpt_of(value));
    if (depth == shape.size()) {
      elements.push_back(&elements_in(value));
      return;
    }
    for (const Json& inner : value) add(inner, depth + 1);
  }

  bool is_integral() const {
    return std::ranges::all_of(elements,
                               [](const Json* each) { return each->is_number_integer(); });
  }

  /// Some strings stand for numbers that JSON lacks.
  bool has_text() const {
    return std::ranges::any_of(elements, [](const Json* each) { return !number_in(*each); });
  }

  Expr as_strings(Graph& graph) const {
    std::vector<std::string_view> strings;
    for (const Json* each : elements) {
      if (!each->is_string()) fail("{} stands where a string must", excerpt_of(*each));
      strings.emplace_back(each->get_ref<const std::string&>());
    }
    return string_constant(graph, shape, strings);
  }

  DType natural_dtype() const {
    if (has_text()) return DType::String;
    if (!elements.empty() && elements[0]->is_boolean()) return DType::Bool;
    if (!is_integral()) return DType::F32;
    const auto is_narrow = [](const Json* each) {
      return std::in_range<std::int32_t>(each->get<Int>());
    };
    return std::ranges::all_of(elements, is_narrow) ? DType::I32 : DType::I64;
  }

  Expr as_constant(Graph& graph, DType dtype) const {
    if (dtype == DType::String) return as_strings(graph);
    require(!has_text(), "a string stands where numbers of a tensor must");
    if (is_integral()) {
      Ints numbers;
      for (const Json* each : elements) numbers.push_back(each->get<Int>());
      return cast(constant(graph, {DType::I64, shape}, numbers), dtype);
    }
    std::vector<double> numbers;
    for (const Json* each : elements) numbers.push_back(number_in(*each).value_or(0));
    return cast(constant(graph, {DType::F64, shape}, numbers), dtype);
  }
};

}  // namespace

LayerCall::LayerCall(tf::NodeContext& node, CallSite site)
    : Settings(site.layer->config, *site.arguments),
      node_(&node),
      site_(std::move(site)),
      inputs_(node.inputs(0, 0)) {
  require(layer().fault.empty(), "{}", layer().fault);
}

LayerCall LayerCall::call_of(const Layer& part, bool passes_arguments) const {
  CallSite site = site_;
  if (!passes_arguments) site.arguments = std::make_shared<Json>(Json::object());
  site.layer = &part;
  site.state_name += text("/{}", &part - layer().parts.data());
  return {*node_, std::move(site)};
}

DType LayerCall::policy_dtype() {
  const Json& policy = member(layer().config, "dtype");
  std::string name = policy.is_string() ? policy.get<std::string>()
                                        : string_member(member(policy, "config"), "name");
  if (policy.is_null() || name == "_infer")
    return !inputs_.empty() && is_float(inputs_[0].dtype()) ? inputs_[0].dtype() : DType::F32;
  require(!name.contains("_from_") && !member(policy, "config").contains("mode"),
          "Keras has quantized it; compile the model as it was before model.quantize, with "
          "--weights int8 or --weights int4");
  if (name.starts_with("mixed_")) name.erase(0, name.find('_') + 1);
  const std::optional<DType> dtype = dtype_named(name);
  if (!dtype) fail("its dtype policy {} is not supported", excerpt_of(policy));
  return *dtype;
}

DType LayerCall::float_dtype() { return is_float(policy_dtype()) ? policy_dtype() : DType::F32; }

Expr LayerCall::autocast(Expr x) {
  return is_float(x.dtype()) && is_float(policy_dtype()) && flag("autocast", true)
             ? cast(x, policy_dtype())
             : x;
}

Expr LayerCall::tensor_of(const Json& value, std::optional<DType> dtype) {
  const Ints operands = operands_in(value);
  if (value.contains(kOperandKey)) return inputs_.at(operands[0]);
  if (!operands.empty()) {
    require(value.is_array(), "it takes a tensor, not a dict");
    Exprs items;
    for (const Json& item : value)
      items.push_back(tensor_of(item, inputs_.at(operands[0]).dtype()));
    return op("Pack", items);
  }
  const Literal literal(elements_in(value));
  if (const auto own = dtype_named(string_member(member(value, "config"), "dtype"))) dtype = own;
  return literal.as_constant(graph(), dtype.value_or(literal.natural_dtype()));
}

Expr LayerCall::tensor(std::string_view keys, std::optional<DType> dtype) {
  require(has(keys), "it lacks the argument '{}'", tf::words_in(keys).front());
  return tensor_of(value(keys), dtype);
}

Exprs LayerCall::tensors(std::string_view keys) {
  const Json& list = value(keys);
  if (!list.is_array()) return {tensor(keys)};
  require(!list.empty(), "its list of tensors is empty");
  const Ints operands = operands_in(list);
  std::optional<DType> dtype;
  if (!operands.empty()) dtype = inputs_.at(operands[0]).dtype();
  Exprs items;
  for (const Json& item : list) items.push_back(tensor_of(item, dtype));
  return items;
}

Exprs LayerCall::inputs() {
  Exprs items = tensors("#0");
  for (Expr& item : items) item = autocast(item);
  return items;
}

Expr LayerCall::float_input(std::optional<Int> rank) {
  const Expr x = cast(tensor("#0"), float_dtype());
  if (rank) expect_rank(x, *rank, "input");
  require(x.rank() > 0, "its input is a scalar");
  return x;
}

std::optional<Expr> LayerCall::mask(std::string_view keys, Int index) {
  const Ints operands = operands_in(value(keys));
  if (index >= std::ssize(operands)) return std::nullopt;
  const Int place = site_.mask_inputs.at(operands[index]);
  if (place == kNone) return std::nullopt;
  return cast(inputs_.at(place), DType::Bool);
}

const Weight* LayerCall::next_weight() const {
  return weights_read_ < std::ssize(layer().weights) ? &layer().weights[weights_read_] : nullptr;
}

Expr LayerCall::weight(const Dims& shape, std::optional<DType> dtype) {
  const Weight* stored = next_weight();
  require(stored != nullptr,
          "the file has {} weights for it, which are too few; save the model after it is built, "
          "and with its own weights",
          layer().weights.size());
  ++weights_read_;
  const auto& [type, data, is_expanded] = stored->value;
  require(data != nullptr, "its weight '{}' holds no numbers", stored->name);
  expect_fixed(shape, "a dimension of its input that its weights depend on");
  const auto fits = [](Int wanted, Int own) { return wanted == kAnyExtent || wanted == own; };
  require(std::ranges::equal(shape.fixed(), type.shape, fits),
          "its weight '{}' has shape {}, but its config and its input need {}; check the shapes "
          "given with --input",
          stored->name, to_string(type.shape), to_string(shape.fixed()));
  graph().count_stored(type.bytes());
  return cast(Expr(graph(), graph().add_constant(type, data)), dtype.value_or(float_dtype()));
}

Exprs LayerCall::lower() {
  Exprs results = layer().row->lower(*this);
  check_all_used();
  return results;
}

Exprs LayerCall::lower_components() {
  gives_components_ = true;
  return lower();
}

void LayerCall::check_all_used() {
  const LayerRow& row = *layer().row;
  require(!site_.is_training || !(row.differs_in_training || layer().has("dropout") ||
                                  layer().has("recurrent_dropout")),
          "it is called with training=True, and so does not run as at inference; build the model "
          "without that, load these weights into it, and save it");
  check_all_read(row.ignored);
  require(next_weight() == nullptr,
          "the file has {} weights for it, but it takes {}; load the model in Keras, and save it "
          "as a .keras file",
          layer().weights.size(), weights_read_);
}

}  // namespace tfc::keras
