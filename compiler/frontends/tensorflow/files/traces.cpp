#include "compiler/frontends/tensorflow/files/traces.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/tensorflow/files/attributes.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

using PythonValue = proto::StructuredValue;
using PythonValues = std::vector<const PythonValue*>;

/// The items of a list or a tuple.
PythonValues python_items(const PythonValue& value) {
  PythonValues items;
  for (const auto& item : value.list_value().values()) items.push_back(&item);
  for (const auto& item : value.tuple_value().values()) items.push_back(&item);
  return items;
}

/// The fields of a dictionary or a named tuple.
std::map<std::string, const PythonValue*> python_fields(const PythonValue& value) {
  std::map<std::string, const PythonValue*> fields;
  for (const auto& pair : value.dict_value().fields()) fields[pair.key()] = &pair.value();
  for (const auto& pair : value.named_tuple_value().values()) fields[pair.key()] = &pair.value();
  return fields;
}

/// Whether the value, or anything in it, passes the test.
bool python_holds(const PythonValue& value, bool (*test)(const PythonValue&)) {
  const auto holds = [&](const PythonValue* part) { return python_holds(*part, test); };
  return test(value) || std::ranges::any_of(python_items(value), holds) ||
         std::ranges::any_of(python_fields(value) | std::views::values, holds);
}

bool is_traced_tensor(const PythonValue& value) {
  return value.has_tensor_spec_value() || value.has_type_spec_value();
}

std::string python_dtype(int number) {
  const DataType type = data_type(number);
  return type.dtype ? std::string(name_of(*type.dtype)) : type.name;
}

std::string python_shape(const proto::TensorShapeProto& stored) {
  const PartialShape shape = partial_shape(stored);
  return text("[{}]", shape ? to_string(*shape) : "...");
}

std::string python_composite(const PythonValue::TypeSpec& spec) {
  const bool is_ragged = spec.type_spec_class() == PythonValue::TypeSpec::RAGGED_TENSOR_SPEC;
  const bool is_sparse = spec.type_spec_class() == PythonValue::TypeSpec::SPARSE_TENSOR_SPEC;
  const PythonValues state = python_items(spec.type_state());
  if ((!is_ragged && !is_sparse) || state.size() < 2) return "...";
  return text("{} {}{}", is_ragged ? "ragged" : "sparse",
              python_dtype(state[1]->tensor_dtype_value()),
              python_shape(state[0]->tensor_shape_value()));
}

/// Equal values have the same text, and so do a list and a tuple of the same items.
std::string python_text(const PythonValue& value) {
  std::vector<std::string> parts;
  switch (value.kind_case()) {
    case PythonValue::kNoneValue: return "None";
    case PythonValue::kFloat64Value: return text("{}", value.float64_value());
    case PythonValue::kInt64Value: return text("{}", value.int64_value());
    case PythonValue::kStringValue: return text("'{}'", value.string_value());
    case PythonValue::kBoolValue: return value.bool_value() ? "True" : "False";
    case PythonValue::kTensorShapeValue: return python_shape(value.tensor_shape_value());
    case PythonValue::kTensorDtypeValue: return python_dtype(value.tensor_dtype_value());
    case PythonValue::kTensorSpecValue:
      return python_dtype(value.tensor_spec_value().dtype()) +
             python_shape(value.tensor_spec_value().shape());
    case PythonValue::kListValue:
    case PythonValue::kTupleValue:
      for (const PythonValue* item : python_items(value)) parts.push_back(python_text(*item));
      return text("[{}]", join(parts));
    case PythonValue::kDictValue:
    case PythonValue::kNamedTupleValue:
      for (const auto& [key, field] : python_fields(value))
        parts.push_back(text("'{}': {}", key, python_text(*field)));
      return "{" + join(parts) + "}";
    case PythonValue::kTypeSpecValue: return python_composite(value.type_spec_value());
    default: return "...";
  }
}

/// The parameters of a Python function.
class PythonParameters {
 public:
  explicit PythonParameters(const proto::FunctionSpec& function) {
    const auto spec = python_fields(function.fullargspec());
    const auto part = [&](const std::string& name) -> const PythonValue& {
      return spec.contains(name) ? *spec.at(name) : PythonValue::default_instance();
    };
    for (const PythonValue* name : python_items(part("args")))
      positional_.push_back(name->string_value());
    if (function.is_method() && !positional_.empty()) positional_.erase(positional_.begin());

    defaults_ = python_fields(part("kwonlydefaults"));
    // The positional defaults belong to the last parameters.
    const PythonValues last = python_items(part("defaults"));
    for (const auto& [name, value] :
         std::views::zip(std::views::reverse(positional_), std::views::reverse(last)))
      defaults_[name] = value;
    for (const std::string& name : positional_) defaults_.emplace(name, nullptr);
    for (const PythonValue* name : python_items(part("kwonlyargs")))
      defaults_.emplace(name->string_value(), nullptr);
  }

  /// Empty for an argument that goes to *args.
  std::string name_at(Int place) const {
    return place < std::ssize(positional_) ? positional_[place] : "";
  }

  /// Whether a call that leaves out all that is optional could have this argument.
  bool is_default(const std::string& name, const PythonValue& value) const {
    const auto found = defaults_.find(name);
    // In *args and **kwargs, tensors are taken to be the inputs, and all else to be options.
    if (found == defaults_.end()) return python_holds(value, is_traced_tensor);
    const PythonValue* usual = found->second;
    if (usual == nullptr) return true;
    // A default that is an array is of no kind that is read, and is traced as a tensor.
    if (usual->kind_case() == PythonValue::KIND_NOT_SET) return is_traced_tensor(value);
    return python_text(*usual) == python_text(value);
  }

 private:
  std::vector<std::string> positional_;
  /// Null for a parameter that has none.
  std::map<std::string, const PythonValue*> defaults_;
};

}  // namespace

TraceArguments arguments_of(const proto::SavedConcreteFunction& trace,
                            const proto::FunctionSpec& function) {
  const PythonParameters parameters(function);
  // The value is a pair: the positional arguments and the keyword arguments.
  PythonValues pair = python_items(trace.canonicalized_input_signature());
  pair.resize(2, &PythonValue::default_instance());
  std::vector<std::pair<std::string, const PythonValue*>> given;
  for (const PythonValue* value : python_items(*pair[0]))
    given.emplace_back(parameters.name_at(std::ssize(given)), value);
  given.append_range(python_fields(*pair[1]));

  TraceArguments arguments{.given = given};
  std::vector<std::string> parts;
  for (const auto& [name, value] : given) {
    parts.push_back((name.empty() ? "" : name + "=") + python_text(*value));
    arguments.has_true |=
        python_holds(*value, [](const PythonValue& part) { return part.bool_value(); });
    if (name == "training") {
      arguments.is_for_training = value->bool_value() || value->int64_value() != 0;
      arguments.has_default_training = parameters.is_default(name, *value);
    } else {
      arguments.has_defaults &= parameters.is_default(name, *value);
    }
  }
  arguments.written = join(parts);
  return arguments;
}

}  // namespace tfc::tf
