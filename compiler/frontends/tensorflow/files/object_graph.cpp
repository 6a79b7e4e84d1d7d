#include "compiler/frontends/tensorflow/files/object_graph.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/frontends/tensorflow/files/composites.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

/// The tensors in a Python value, in the order of TensorFlow's `nest`.
struct Leaves {
  struct Leaf {
    /// Of the innermost dictionary that holds it, if any.
    std::string key;
    const proto::StructuredValue* value;
  };
  std::vector<Leaf> tensors;

  void add(const proto::StructuredValue& value, const std::string& key = {}) {
    if (value.has_tensor_spec_value() || value.has_type_spec_value())
      tensors.push_back({key, &value});
    for (const auto& item : value.list_value().values()) add(item);
    for (const auto& item : value.tuple_value().values()) add(item);
    for (const auto& pair : value.named_tuple_value().values()) add(pair.value(), pair.key());
    std::map<std::string, const proto::StructuredValue*> fields;
    for (const auto& pair : value.dict_value().fields()) fields[pair.key()] = &pair.value();
    for (const auto& [name, field] : fields) add(*field, name);
  }

  bool are_plain() const {
    return std::ranges::all_of(
        tensors, [](const Leaf& leaf) { return leaf.value->has_tensor_spec_value(); });
  }
  bool have_parts() const {
    return std::ranges::none_of(tensors,
                                [](const Leaf& leaf) { return parts_of({}, *leaf.value).empty(); });
  }
};

proto::AttrValue& add_attribute(proto::NodeDef& node, const std::string& key) {
  proto::NodeDef::Attribute& added = *node.add_attr();
  added.set_key(key);
  return *added.mutable_value();
}

/// `name`, or with a number after it if that is taken.
std::string unique(const std::string& name, std::set<std::string>& taken) {
  std::string chosen = name;
  for (auto number = taken.size(); !taken.insert(chosen).second; ++number)
    chosen = text("{}_{}", name, number);
  return chosen;
}

struct ExportedTrace {
  TraceArguments arguments;
  /// Nothing if it cannot be called on tensors.
  std::optional<Signature> signature;
  /// Whether none of its tensors is ragged or sparse.
  bool is_plain = true;
};

bool has_only_plain_tensors(const proto::SavedConcreteFunction& trace) {
  Leaves all;
  all.add(trace.canonicalized_input_signature());
  all.add(trace.output_signature());
  return all.are_plain();
}

/// The trace that the function's name alone means. Null if the user has to choose.
const ExportedTrace* default_trace(const std::vector<ExportedTrace>& traces) {
  std::vector<const ExportedTrace*> left;
  for (const ExportedTrace& trace : traces) left.push_back(&trace);
  const auto prefer = [&](bool TraceArguments::* quality) {
    const auto lacks = [&](const ExportedTrace* trace) { return !(trace->arguments.*quality); };
    if (!std::ranges::all_of(left, lacks)) std::erase_if(left, lacks);
  };
  prefer(&TraceArguments::has_defaults);
  std::erase_if(left, [](const ExportedTrace* trace) { return !trace->signature; });
  if (std::ranges::any_of(left, &ExportedTrace::is_plain))
    std::erase_if(left, [](const ExportedTrace* trace) { return !trace->is_plain; });
  prefer(&TraceArguments::has_default_training);
  return left.size() == 1 ? left[0] : nullptr;
}

}  // namespace

/// A call's last arguments are the objects that its function has captured.
ObjectGraph::ObjectGraph(const proto::MetaGraphDef& graph) : graph_(&graph) {
  for (const auto& trace : graph.object_graph_def().concrete_functions())
    traces_[trace.key()] = &trace.value();
  for (const proto::NodeDef& node : graph.graph_def().node()) {
    if (traces_.empty()) break;
    names_.insert(node.name());
    const auto callee = std::ranges::find(node.attr(), "f", &proto::NodeDef::Attribute::key);
    if (callee == node.attr().end() || !traces_.contains(callee->value().func().name())) continue;
    auto arguments =
        node.input() | std::views::reverse |
        std::views::filter([](const std::string& input) { return !input.starts_with('^'); });
    const auto& captured = traces_.at(callee->value().func().name())->bound_inputs();
    for (const auto& [number, argument] : std::views::zip(std::views::reverse(captured), arguments))
      tensors_.emplace(number, argument);
  }
}

const proto::SavedObject& ObjectGraph::object(Int number) const {
  const auto& objects = graph_->object_graph_def().nodes();
  require(0 <= number && number < objects.size(), "it lacks object {}; save the model again",
          number);
  return objects[static_cast<int>(number)];
}

proto::NodeDef& ObjectGraph::add_node(const std::string& name, const std::string& op) {
  std::string plain = name;
  std::ranges::replace(plain, ':', '_');
  proto::NodeDef& node = *additions_.add_node();
  node.set_name(unique(plain, names_));
  node.set_op(op);
  return node;
}

std::string ObjectGraph::tensor_for(Int number) {
  if (tensors_.contains(number)) return tensors_.at(number);
  const proto::SavedObject& saved = object(number);
  if (saved.has_constant()) return saved.constant().operation();
  if (!saved.has_variable()) return add_node("object", "CapturedObject").name();
  proto::NodeDef& node = add_node(
      saved.variable().name().empty() ? "variable" : saved.variable().name(), "VarHandleOp");
  add_attribute(node, "dtype").set_type(saved.variable().dtype());
  return tensors_[number] = node.name();
}

std::optional<Signature> ObjectGraph::export_trace(const std::string& key,
                                                   const std::string& function,
                                                   const TraceArguments& given) {
  const proto::SavedConcreteFunction& trace = *traces_.at(function);
  Leaves arguments;
  Leaves results;
  for (const auto& [name, value] : given.given) arguments.add(*value, name);
  results.add(trace.output_signature());
  if (!arguments.have_parts() || !results.have_parts() || results.tensors.empty())
    return std::nullopt;

  Signature signature;
  std::vector<std::string> inputs;
  std::set<std::string> keys;
  for (const auto& [field, value] : arguments.tensors) {
    // Only a plain tensor's spec has a name.
    const std::string& name =
        value->has_tensor_spec_value() ? value->tensor_spec_value().name() : field;
    for (const auto& spec : parts_of(unique(name.empty() ? "input" : name, keys), *value)) {
      proto::NodeDef& node = add_node(text("{}_{}", key, spec.name()), "Placeholder");
      add_attribute(node, "dtype").set_type(spec.dtype());
      *add_attribute(node, "shape").mutable_shape() = spec.shape();
      signature.inputs.push_back(
          {spec.name(), inputs.emplace_back(node.name()), partial_shape(spec.shape())});
    }
  }
  for (const int number : trace.bound_inputs()) inputs.push_back(tensor_for(number));
  proto::NodeDef& call = add_node(key, "StatefulPartitionedCall");
  add_attribute(call, "f").mutable_func()->set_name(function);
  for (const std::string& input : inputs) call.add_input(input);

  keys.clear();
  for (const auto& [place, leaf] : std::views::enumerate(results.tensors)) {
    const std::string name = unique(leaf.key.empty() ? text("output_{}", place) : leaf.key, keys);
    for (const auto& spec : parts_of(name, *leaf.value)) {
      signature.outputs.push_back({spec.name(),
                                   text("{}:{}", call.name(), signature.outputs.size()),
                                   partial_shape(spec.shape())});
    }
  }
  for (auto* ports : {&signature.inputs, &signature.outputs})
    std::ranges::sort(*ports, {}, &SignaturePort::key);
  return signature;
}

std::map<std::string, Signature> ObjectGraph::export_function(
    const std::string& key, const proto::SavedObject::Function& function) {
  std::vector<ExportedTrace> traces;
  for (const std::string& name : function.concrete_functions()) {
    require(traces_.contains(name), "it lacks function '{}'; save the model again", name);
    ExportedTrace trace{.arguments = arguments_of(*traces_.at(name), function.function_spec()),
                        .is_plain = has_only_plain_tensors(*traces_.at(name))};
    if (trace.arguments.is_for_training) continue;
    trace.signature = export_trace(key, name, trace.arguments);
    if (trace.signature) trace.signature->arguments = trace.arguments.written;
    traces.push_back(std::move(trace));
  }
  // Users' commands name traces by number, so this order must not change.
  std::ranges::stable_partition(
      traces, [](const ExportedTrace& trace) { return !trace.arguments.has_true; });
  std::ranges::stable_partition(traces, &ExportedTrace::is_plain);

  std::map<std::string, Signature> signatures;
  for (const ExportedTrace& trace : traces) {
    if (trace.signature)
      signatures.emplace(text("{}/{}", key, signatures.size()), *trace.signature);
  }
  if (const ExportedTrace* chosen = default_trace(traces)) {
    if (signatures.size() == 1) signatures.clear();
    signatures[key] = chosen->signature.value();
  }
  return signatures;
}

std::map<std::string, Signature> ObjectGraph::export_functions() {
  std::map<std::string, Signature> signatures;
  if (traces_.empty()) return signatures;
  for (const auto& child : object(0).children())
    signatures.merge(export_function(child.local_name(), object(child.node_id()).function()));
  return signatures;
}

}  // namespace tfc::tf
