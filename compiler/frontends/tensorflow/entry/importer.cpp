#include "compiler/frontends/tensorflow/entry/importer.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/build/control/branches.hpp"
#include "compiler/build/scope/bounds.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/common/port_names.hpp"
#include "compiler/frontends/tensorflow/entry/diagnosis.hpp"
#include "compiler/frontends/tensorflow/entry/inputs.hpp"
#include "compiler/frontends/tensorflow/entry/port_flags.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "schema/integer_weights.hpp"
#include "schema/plan_file.hpp"

namespace tfc::tf {
namespace {

std::optional<SymbolicType> computed_type(const Model& model, TensorRef tensor);
bool needs_randomness(const Model& model, ImportRequest request,
                      const std::vector<InputRequest>& pins);

bool draws_values(const Graph& graph) {
  return std::ranges::any_of(graph.ordered_nodes(), [&](NodeId id) {
    return graph.node(id).op.is<Philox>() ||
           (graph.node(id).body && draws_values(*graph.node(id).body));
  });
}

/// The core ops let floats meet narrower weights, but only once the rewrites are over.
void refuse_mixed_products(const Graph& entry) {
  visit_with_bodies(entry, [](const Graph& graph) {
    for (const NodeId id : graph.ordered_nodes()) {
      const Node& node = graph.node(id);
      if (!node.op.is_product()) continue;
      const Vector<SymbolicType> types = graph.types(node.inputs);
      require(!is_narrower(types[1].dtype, types[0].dtype),
              "node '{}' multiplies float32 by {}; save the model again", join(node.origin.sources),
              name_of(types[1].dtype));
    }
  });
}

class EntryImporter {
 public:
  /// `run` adds the variables that the entry assigns to `state`.
  EntryImporter(const Model& model, Ports ports, std::set<std::string>& state, BoundsInUse& bounds)
      : model_(&model),
        ports_(std::move(ports)),
        state_(&state),
        scope_(imported_.graph, state, bounds) {
    for (const Port& port : ports_.outputs) outputs_.push_back(model.resolved(port.tensor));
  }

  /// With no request this is a trial, which throws a Fault with no advice added.
  Imported run(const ImportRequest* request = nullptr) {
    scope_.fake_quantization().makes_bytes = request != nullptr && request->makes_bytes;
    scope_.fake_quantization().keeps_fractions = request != nullptr && request->keeps_fractions;
    switches_.leave_randomness = [&](const std::vector<InputRequest>& pins) {
      return needs_randomness(*model_, *request, pins);
    };
    add_placeholders();
    if (request != nullptr) {
      new_names_ = request->new_names;
      limit_strings(*request, ports_.inputs, graph().string_limits());
    }
    const Dependencies dependencies = Dependencies(*model_, cuts()).narrowed_to(outputs_);
    const Frames frames = find_frames(dependencies, outputs_);
    Lowerer lowerer(dependencies, frames, scope_, add_inputs());
    lowerer.lower(frames.top_level);
    for (const FrameMember member : frames.top_level) {
      if (!member.is_loop) record(member.number, lowerer);
    }
    for (const auto& [port, tensor] : std::views::zip(ports_.outputs, outputs_)) {
      Flow flow = lowerer.flow_of(tensor);
      if (const auto* noise = std::get_if<Noise>(&flow.value); noise != nullptr && !noise->values)
        flow.meet(
            {.fate = Fate::kFailed,
             .fault = std::make_shared<Fault>(lowerer.random_fault(noise->source, tensor.node))});
      if (flow.fate == Fate::kFailed && request == nullptr) throw Fault(*flow.fault);
      if (flow.fate == Fate::kFailed) report(*flow.fault, lowerer, dependencies, ports_, switches_);
      add_output(port, flow);
    }
    add_state();
    remove_unneeded();
    if (request != nullptr) check_flags(*request);
    graph().string_limits().heap_bytes = scope_.strings().heap_bytes();
    refuse_mixed_products(graph());
    if (draws_values(graph()))
      imported_.notes.push_back(
          text("the model draws random values from a seed; {}", kAugmentationAdvice));
    imported_.fake_quantized_tensors = scope_.fake_quantization().tensors;
    return std::move(imported_);
  }

 private:
  struct Input {
    ValueId value = kNone;
    bool is_optional = false;
    std::vector<std::string> notes;
  };

  Graph& graph() { return imported_.graph; }
  std::string plan_name(const Port& port) const { return renamed(port.name, new_names_); }

  std::set<TensorRef> cuts() const {
    std::set<TensorRef> tensors;
    for (const Port& port : ports_.inputs) tensors.insert(model_->resolved(port.tensor));
    return tensors;
  }

  /// The placeholders that no flag names follow the named inputs, in the file's order.
  void add_placeholders() {
    named_inputs_ = std::ssize(ports_.inputs);
    Ints needed = Dependencies(*model_, cuts()).narrowed_to(outputs_).needed(outputs_);
    std::ranges::sort(needed);
    for (const Int number : needed) {
      const NodeDef& node = model_->nodes[number];
      if (has_role(node, kRequiredInput))
        ports_.inputs.push_back({.name = node.name, .tensor = {.node = number}});
    }
  }

  std::map<TensorRef, Flow> add_inputs() {
    std::map<TensorRef, Flow> given;
    std::set<std::string> names;
    std::map<std::string, Dim> named_sizes;
    for (const auto& [place, port] : std::views::enumerate(ports_.inputs)) {
      Input input{.is_optional =
                      !port.request && (place >= named_inputs_ || !ports_.is_whole_signature)};
      Expr value;
      const Flow flow = attempt(
          [&] { return text("input '{}'", port.name); },
          [&] {
            require(names.insert(port.name).second,
                    "two inputs have this name; name one by its tensor with --input");
            value = add_input(*model_, port, plan_name(port), computed_type(*model_, port.tensor),
                              graph(), named_sizes, input.notes);
            input.value = value.id();
            add_quantization(port, value, imported_.quantized_ports.inputs);
            add_switch(port.tensor.node, port.name, value);
            if (port.request && port.request->stream) add_stream(port, *port.request);
          });
      if (port.request && !flow.is_live()) fail(flow.fault->cause(), "{}", flow.fault->what());
      // A cut after parsing is there to do without the examples.
      input.is_optional |=
          !port.request && ports_.has_cut && flow.is_live() && value.dtype() == DType::String;
      given[model_->resolved(port.tensor)] = flow.carrying(value);
      inputs_.push_back(std::move(input));
    }
    return given;
  }

  void add_stream(const Port& port, const InputRequest& request) {
    const Int axis = request.stream.value().axis;
    const Dimension& frame = request.shape.value()[axis];
    imported_.streamed_inputs.push_back(
        {plan_name(port), axis, frame.least, frame.most, request.name});
  }

  /// A port may have been given another dtype than the model's.
  void add_quantization(const Port& port, Expr value,
                        std::map<std::string, PortQuantization>& quantized) const {
    const std::optional<PortQuantization> quantization = model_->quantization_of(port.tensor);
    if (quantization && is_integer(value.dtype())) quantized[plan_name(port)] = *quantization;
  }

  void add_switch(Int node, const std::string& name, Expr value) {
    if (!value.count().is(1) || value.dtype() == DType::String) return;
    // A rate of dropout is off at 0, and a share to keep at 1.
    switches_.pins[node] = {{.name = name, .pinned = value.dtype() == DType::Bool ? "false" : "0"},
                            {.name = name, .pinned = value.dtype() == DType::Bool ? "true" : "1"}};
  }

  void record(Int number, const Lowerer& lowerer) {
    const NodeDef& node = model_->nodes[number];
    const std::optional<Expr> value = lowerer.unconditional_result(number);
    if (!value || model_->node_numbers.at(node.name) != number) return;
    if (!value->is_constant()) imported_.computed_tensors.push_back(node.name);
    if (!has_role(node, kPlaceholder) || has_role(node, kRequiredInput)) return;
    add_switch(number, node.name, *value);
    imported_.notes.push_back(
        text("input '{0}' takes its default; change that with --set {0}=VALUE or --input {0}",
             node.name));
  }

  void add_output(const Port& port, const Flow& flow) {
    require(flow.is_live(),
            "output '{}' lies in a branch that is never taken; choose another with --output",
            port.name);
    const Datum value = scope_.dereferenced(flow.value);
    if (!std::holds_alternative<Expr>(value))
      fail("output '{}' is {}, not a tensor; choose another with --output", port.name,
           describe(value));
    if (const std::optional<Expr> guard = guard_of(graph(), flow.conditions)) {
      graph().set_origin({.sources = {model_->nodes[port.tensor.node].name}});
      add_op(Check{.message = "this output lies in a branch that was not taken"}, {*guard});
    }
    graph().add_output(plan_name(port), std::get<Expr>(value).id());
    add_quantization(port, std::get<Expr>(value), imported_.quantized_ports.outputs);
  }

  void add_state() {
    for (const std::string& variable : scope_.variables().assigned()) {
      graph().add_output(variable, scope_.variables().read(variable).id(),
                         scope_.variables().initial(variable).data);
      state_->insert(variable);
    }
  }

  void remove_unneeded() {
    graph().set_origin({});
    graph().remove_unread({});
    remove_unused_measures(graph());
    std::set<ValueId> optional;
    std::vector<std::string> notes;
    for (const Input& input : inputs_) {
      if (input.value == kNone) continue;
      if (input.is_optional && graph().value(input.value).readers.empty()) {
        optional.insert(input.value);
      } else {
        notes.append_range(input.notes);
      }
    }
    graph().remove_inputs([&](ValueId value) { return optional.contains(value); });
    imported_.notes.insert_range(imported_.notes.begin(), notes);
  }

  void check_flags(const ImportRequest& request) {
    std::vector<std::string> inputs;
    std::vector<std::string> string_inputs;
    for (const auto& [port, input] : std::views::zip(ports_.inputs, inputs_)) {
      if (!std::ranges::contains(graph().inputs(), input.value, &NamedValue::value)) continue;
      inputs.push_back(port.name);
      if (graph().value(input.value).type.dtype == DType::String)
        string_inputs.push_back(port.name);
    }
    check_port_flags(request, inputs, string_inputs,
                     {std::from_range, ports_.outputs | std::views::transform(&Port::name)});
  }

  const Model* model_;
  Ports ports_;
  std::map<std::string, std::string> new_names_;
  std::set<std::string>* state_;
  Imported imported_;
  DatumScope scope_;
  std::vector<TensorRef> outputs_;
  Int named_inputs_ = 0;
  std::vector<Input> inputs_;
  Switches switches_;
};

/// The type that a tensor would have if the graph were not cut there.
std::optional<SymbolicType> computed_type(const Model& model, TensorRef tensor) {
  if (has_role(model.nodes[tensor.node], kPlaceholder)) return std::nullopt;
  try {
    std::set<std::string> state;
    BoundsInUse bounds;
    const Graph graph =
        EntryImporter(model, {.outputs = {{.tensor = tensor}}}, state, bounds).run().graph;
    return graph.value(graph.outputs()[0].value).type;
  } catch (const Failure&) {
    // Graphs are usually cut because what lies before the cut cannot be compiled.
    return std::nullopt;
  }
}

bool needs_randomness(const Model& model, ImportRequest request,
                      const std::vector<InputRequest>& pins) {
  for (const InputRequest& pin : pins) {
    std::erase_if(request.inputs, [&](const InputRequest& input) {
      return input.name == pin.name || canonical_port_name(input.name) == pin.name;
    });
    request.inputs.push_back(pin);
  }
  try {
    std::set<std::string> state;
    BoundsInUse bounds{.given = request.bounds};
    EntryImporter(model, find_ports(model, request), state, bounds).run();
    return false;
  } catch (const Fault& fault) {
    return fault.random_reader() != kNone;
  } catch (const Failure&) {
    return true;
  }
}

/// Imports again for as long as that gives more slices a fixed length, or more sizes a bound.
Imported import_entry(const Model& model, const ImportRequest& request,
                      std::set<std::string>& state, BoundsInUse& bounds,
                      std::vector<std::string>& notes) {
  while (true) {
    try {
      Imported entry =
          EntryImporter(model, find_ports(model, request), state, bounds).run(&request);
      if (!bounds.slice_lengths.learn_from(entry.graph)) return entry;
    } catch (const Failure& failure) {
      const std::optional<std::string> node = bounds.slice_lengths.keep_all_full();
      // The model's own bounds may be what is too large.
      if (!node && bounds.extend_general()) continue;
      if (!node) throw;
      notes.push_back(
          text("a slice such as '{}' keeps its length, and fails a run in which it reaches past "
               "the edge, where TensorFlow would shorten it. With a length that varies: {}",
               *node, failure.what()));
    }
  }
}

}  // namespace

std::vector<Imported> import_graphs(const Model& model,
                                    const std::vector<ImportRequest>& requests) {
  // Variables count as constants until an entry turns out to assign them.
  std::set<std::string> state;
  BoundsInUse bounds;
  std::vector<std::string> notes;
  while (true) {
    const std::size_t known = state.size();
    std::vector<Imported> entries;
    for (const ImportRequest& request : requests) {
      bounds.given = request.bounds;
      entries.push_back(import_entry(model, request, state, bounds, notes));
    }
    if (state.size() > known) continue;
    if (bounds.extend_general()) continue;
    for (const auto& [node, bound] : bounds.given.by_node) {
      if (!bounds.used_nodes.contains(node))
        entries[0].notes.push_back(
            text("--bound {}={} has no effect: no node of that name takes a size from the data",
                 node, bound));
    }
    entries[0].notes.append_range(model.notes);
    entries[0].notes.append_range(notes);
    for (Imported& entry : entries) {
      if (const std::optional<std::string> advice = advice_on_bounds(entry.graph, bounds))
        entry.notes.push_back(*advice);
    }
    return entries;
  }
}

}  // namespace tfc::tf
