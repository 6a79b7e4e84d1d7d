#include "compiler/frontends/tensorflow/files/flattening.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <set>

#include "compiler/build/scope/constant.hpp"
#include "compiler/contract/limits.hpp"
#include "compiler/frontends/tensorflow/files/library.hpp"
#include "compiler/frontends/tensorflow/files/output_names.hpp"
#include "compiler/frontends/tensorflow/ops/model_builder.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"

namespace tfc::tf {
namespace {

using Tensors = std::vector<TensorRef>;
using StoredNodes = google::protobuf::RepeatedPtrField<proto::NodeDef>;

constexpr Int kMaxNamedResults = Int{1} << 14;

/// The names of a graph or of one copy of a function.
struct NameScope {
  std::string prefix;
  /// The nodes that a function lists as stateful. It lists all their effects with them.
  std::set<std::string_view> stateful;
  /// In a function, the node that those without inputs wait for.
  Int start = kNone;
  std::unordered_map<std::string_view, Int> nodes;
  AttributeBindings bindings;
  bool runs_in_xla = false;
};

/// A call, with the attributes of the function that it lies in.
struct PlacedCall : Call {
  const AttributeBindings* bindings = nullptr;
  bool runs_in_xla = false;
};

/// Ops that pass on a reference to a variable are the plain ones here.
std::string plain_op(const std::string& op) {
  const bool is_ref_form =
      op.starts_with("Ref") && (facts_of(op.substr(3)).roles & kHasRefForm) != 0;
  return is_ref_form ? op.substr(3) : op;
}

/// For the attributes of a function or of a call.
bool asks_for_xla(const google::protobuf::RepeatedPtrField<proto::NodeDef::Attribute>& attributes) {
  return std::ranges::any_of(attributes, [](const proto::NodeDef::Attribute& attribute) {
    return attribute.key() == "_XlaMustCompile" && attribute.value().b();
  });
}

class Flattener {
 public:
  Flattener(const proto::GraphDef& graph, std::shared_ptr<const void> owner,
            const proto::OpList& ops)
      : graph_(&graph), owner_(std::move(owner)), library_(graph.library()) {
    for (const proto::OpDef& op : ops.op()) definitions_[op.name()] = &op;
    for (const proto::FunctionDef& function : graph.library().function())
      definitions_[function.signature().name()] = &function.signature();
  }

  Model run(const proto::GraphDef& additions) {
    NameScope top;
    add_nodes(graph_->node(), top);
    add_nodes(additions.node(), top);
    for (NodeDef& node : model().nodes) {
      for (TensorRef& input : node.inputs) input = model().resolved(input);
    }
    return std::move(model());
  }

 private:
  Model& model() { return builder_.model(); }
  const Model& model() const { return builder_.model(); }

  std::shared_ptr<const Attributes> shared_attributes(const proto::NodeDef& stored,
                                                      const NameScope& scope) {
    // Before this version, a placeholder's empty shape meant an unknown one.
    constexpr int kFirstWithScalarPlaceholders = 22;
    std::shared_ptr<const Attributes>& known = attributes_[&stored];
    const auto is_placeholder = [](const auto& entry) { return entry.value().has_placeholder(); };
    if (known && std::ranges::none_of(stored.attr(), is_placeholder)) return known;
    if (known) builder_.count_name_bytes(static_cast<Int>(stored.ByteSizeLong()));
    Attributes attributes = attributes_of(stored, scope.bindings, owner_);
    if (stored.op() == "Placeholder" &&
        graph_->versions().producer() < kFirstWithScalarPlaceholders &&
        attributes["shape"].shapes == std::vector<PartialShape>{Shape{}}) {
      attributes.erase("shape");
    }
    return known = std::make_shared<Attributes>(std::move(attributes));
  }

  static bool names_whole_output(const NameScope& scope, std::string_view written) {
    return scope.start != kNone && std::ranges::count(written, ':') == 1 &&
           written.find_first_not_of("0123456789", written.find(':') + 1) != std::string_view::npos;
  }

  /// "x", "x:1", or in a function "x:output:1" or "x:output".
  TensorRef find(const NameScope& scope, std::string_view written) {
    const std::size_t first = std::min(written.find(':'), written.size());
    const auto found = scope.nodes.find(written.substr(0, first));
    require(found != scope.nodes.end(), "it reads '{}', which does not exist; save the model again",
            written);
    if (first == written.size()) return {.node = found->second};

    if (names_whole_output(scope, written))
      return result_in(found->second, written.substr(first + 1), 0);

    const std::size_t last = written.rfind(':');
    int place = 0;
    const auto [end, error] =
        std::from_chars(written.data() + last + 1, written.data() + written.size(), place);
    require(error == std::errc() && end == written.data() + written.size() && place >= 0,
            "'{}' is not a tensor's name", written);
    if (first == last) return {.node = found->second, .index = place};
    return result_in(found->second, written.substr(first + 1, last - first - 1), place);
  }

  std::optional<OutputResults> results_in(Int number, std::string_view output) const {
    const NodeDef& node = model().nodes[number];
    const auto found = definitions_.find(node.op);
    return results_of_output(node, output, found != definitions_.end() ? found->second : nullptr);
  }

  TensorRef result_in(Int number, std::string_view output, Int place) {
    if (const std::optional<OutputResults> results = results_in(number, output))
      return {.node = number, .index = results->first + place};
    const std::string name = place == 0 ? std::string(output) : text("{}:{}", output, place);
    std::vector<std::string>& names = model().nodes[number].named_results;
    const Int at = std::ranges::find(names, name) - names.begin();
    if (at == std::ssize(names)) {
      builder_.count_name_bytes(std::ssize(name));
      check_limit(at + 1, kMaxNamedResults, "results of an op that the file does not define");
      names.push_back(name);
    }
    return {.node = number, .index = kFirstNamedResult + at};
  }

  void add_nodes(const StoredNodes& stored, NameScope& scope) {
    const Int first = std::ssize(model().nodes);
    for (const proto::NodeDef& node : stored) {
      const Int number = builder_.add({.name = scope.prefix + node.name(),
                                       .op = plain_op(node.op()),
                                       .attributes = shared_attributes(node, scope),
                                       .is_top_level = scope.start == kNone,
                                       .runs_in_xla = scope.runs_in_xla});
      require(scope.nodes.emplace(node.name(), number).second, "two nodes are named '{}'",
              model().nodes[number].name);
    }
    for (const auto& [offset, node] : std::views::enumerate(stored)) {
      connect(node, first + offset, scope);
      NodeDef& added = model().nodes[first + offset];
      if (scope.stateful.contains(node.name()) && library_.only_reads(node))
        added.reads_after = added.control_inputs;
    }

    const bool has_branches =
        std::any_of(model().nodes.begin() + first, model().nodes.end(),
                    [](const NodeDef& node) { return has_role(node, kSwitch); });
    for (const auto& [offset, node] : std::views::enumerate(stored)) {
      const bool runs_in_xla = scope.runs_in_xla || asks_for_xla(node.attr());
      if (const std::optional<Call> call = library_.call_of(node))
        expand(first + offset, {*call, &scope.bindings, runs_in_xla}, has_branches);
    }
  }

  void connect(const proto::NodeDef& stored, Int number, const NameScope& scope) {
    NodeDef& node = model().nodes[number];
    // An edge takes about as much memory as a short name.
    builder_.count_name_bytes(stored.input_size() * Int{sizeof(Int)});
    in_context([&] { return text("the file is incomplete at node '{}'", node.name); },
               [&] {
                 for (const std::string_view input : stored.input()) {
                   if (input.starts_with('^')) {
                     node.control_inputs.push_back(find(scope, input.substr(1)).node);
                     continue;
                   }
                   const TensorRef first = find(scope, input);
                   const Int count = names_whole_output(scope, input)
                                         ? results_in(first.node, input.substr(input.find(':') + 1))
                                               .value_or(OutputResults{})
                                               .count
                                         : 1;
                   check_limit(count, kMaxNodes, "results");
                   builder_.count_name_bytes(count * Int{sizeof(TensorRef)});
                   for (Int place = 0; place < count; ++place)
                     node.inputs.push_back({first.node, first.index + place});
                 }
               });
    if (node.inputs.empty() && scope.start != kNone) node.control_inputs.push_back(scope.start);
  }

  /// A fault in a call matters only if an output needs it.
  void expand(Int number, const PlacedCall& call, bool may_lie_in_branch) {
    const NodeDef node = model().nodes[number];
    try {
      check_limit(std::ssize(model().nodes) + library_.expansion_of(call), kMaxNodes,
                  "nodes with its functions inlined");
      Ints before = node.control_inputs;
      // The call's constants and effects then belong to the branch that its arguments are in.
      for (const TensorRef input : may_lie_in_branch ? node.inputs : Tensors{}) {
        before.push_back(builder_.add(node.name + "/argument", "Identity", {input}).node);
      }
      const Int start = builder_.add(node.name + "/start", "NoOp", {}, before).node;
      require(call.kind == CallKind::kPlain || !node.inputs.empty(), "it has no inputs");
      const Inliner inliner = std::bind_front(&Flattener::inline_function, this, call);
      const Int count = std::ssize(call.functions);
      require(call.kind != CallKind::kWhile || count == 2, "it needs a condition and a body");
      Inlined inlined = call.kind == CallKind::kPlain ? inliner(0, node.name, node.inputs, start)
                        : call.kind == CallKind::kWhile
                            ? builder_.add_loop(node, start, inliner)
                            : builder_.add_branches(node, call.kind, count, start, inliner);
      NodeDef& replaced = model().nodes[number];
      replaced.inputs.clear();
      replaced.control_inputs = {inlined.done};
      replaced.stand_ins = std::move(inlined.results);
    } catch (const Failure& failure) {
      model().nodes[number].fault = failure.what();
    }
  }

  /// A Defun lists no effects, and has those of all its nodes.
  Ints effects_of_defun(const proto::FunctionDef& function, const NameScope& scope) const {
    const auto& stored = function.node_def();
    Ints effects;
    for (const proto::NodeDef& node : stored) {
      if ((facts_of(node.op()).roles & (kAssigns | kHasEffect)) != 0 || library_.call_of(node))
        effects.push_back(scope.nodes.at(node.name()));
    }
    if (!std::ranges::contains(stored, "Switch", &proto::NodeDef::op)) return effects;
    // Nothing may wait for a node in a branch, so those must be needed by the function's results.
    std::set<std::string_view> read;
    const auto add_read = [&](std::string_view input) {
      read.insert(input.substr(0, input.find(':')).substr(input.starts_with('^') ? 1 : 0));
    };
    for (const proto::NodeDef& node : stored) std::ranges::for_each(node.input(), add_read);
    for (const auto& binding : function.ret()) add_read(binding.value());
    for (const proto::NodeDef& node : stored) {
      require(read.contains(node.name()) ||
                  !std::ranges::contains(effects, scope.nodes.at(node.name())),
              "nothing waits for '{}' in a function that has branches; add it to the control "
              "dependencies of a result",
              node.name());
    }
    return {};
  }

  Inlined inline_function(const PlacedCall& call, Int which, const std::string& caller,
                          const Tensors& arguments, Int start) {
    const std::string& name = call.functions[which];
    const proto::FunctionDef& function = *library_.find(name);
    const proto::OpDef& signature = function.signature();
    require(signature.input_arg_size() == std::ssize(arguments),
            "function '{}' takes {} arguments, not {}", name, signature.input_arg_size(),
            arguments.size());
    NameScope scope{.prefix = caller + "/",
                    .start = start,
                    .runs_in_xla = call.runs_in_xla || asks_for_xla(function.attr())};
    for (const auto& attribute : signature.attr()) {
      if (attribute.has_default_value())
        scope.bindings[attribute.name()] = &attribute.default_value();
    }
    for (const auto& entry : *call.attributes[which])
      scope.bindings[entry.key()] = bound_value(entry.value(), *call.bindings);
    for (const auto& [parameter, argument] : std::views::zip(signature.input_arg(), arguments)) {
      scope.nodes[parameter.name()] =
          builder_.add(scope.prefix + parameter.name(), "Identity", {argument}, {start}).node;
    }
    for (const auto& binding : function.control_ret()) scope.stateful.insert(binding.value());
    add_nodes(function.node_def(), scope);

    Ints effects = call.is_direct && function.control_ret().empty()
                       ? effects_of_defun(function, scope)
                       : Ints();
    effects.push_back(start);
    for (const auto& binding : function.control_ret())
      effects.push_back(find(scope, binding.value()).node);
    Inlined inlined{.done = builder_.add(scope.prefix + "done", "NoOp", {}, effects).node};
    std::map<std::string_view, std::string_view> returned;
    for (const auto& binding : function.ret()) returned[binding.key()] = binding.value();
    for (const auto& output : signature.output_arg()) {
      inlined.results.push_back(
          builder_.add(text("{}result_{}", scope.prefix, inlined.results.size()), "Identity",
                       {find(scope, returned[output.name()])}, {inlined.done}));
    }
    return inlined;
  }

  const proto::GraphDef* graph_;
  std::shared_ptr<const void> owner_;
  Library library_;
  ModelBuilder builder_;
  std::unordered_map<const proto::NodeDef*, std::shared_ptr<const Attributes>> attributes_;
  /// The definitions of ops and of functions, by their names.
  std::unordered_map<std::string_view, const proto::OpDef*> definitions_;
};

}  // namespace

Model flatten(const proto::GraphDef& graph, const std::shared_ptr<const void>& owner,
              const proto::GraphDef& additions, const proto::OpList& ops) {
  return Flattener(graph, owner, ops).run(additions);
}

}  // namespace tfc::tf
