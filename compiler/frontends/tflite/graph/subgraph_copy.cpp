#include "compiler/frontends/tflite/graph/subgraph_copy.hpp"

#include <ranges>

#include "compiler/contract/limits.hpp"
#include "compiler/frontends/tensorflow/files/serialized_node.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"
#include "compiler/frontends/tflite/file/constants.hpp"
#include "compiler/frontends/tflite/ops/quantized_values.hpp"

namespace tfc::tflite {
namespace {

constexpr tf::OpFacts kOperatorFacts{.ignored = "output_types"};

Expr as_scalar(Expr x) { return reshape(x, {}); }

/// Within a model, integers of fewer than 8 bits are bytes.
tf::DataType unpacked_type_of(const Tensor& tensor) {
  return {.name = std::string(tensor.type.name), .dtype = tensor.type.dtype};
}

/// A variable holds int8 as codes, which spares two conversions in each run.
Constant zeros_in_variable(const Tensor& like) {
  Constant zeros = zeros_like(like);
  if (zeros.type.dtype != DType::I8) return zeros;
  zeros.type.dtype = DType::U8;
  for (std::uint8_t& code : zeros.data->as<std::uint8_t>()) code += kCodeOfZero;
  return zeros;
}

}  // namespace

tf::DataType data_type_of(const Tensor& tensor) {
  const ElementType& type = tensor.type;
  return {.name = std::string(type.name),
          .dtype = type.packed_bits == 0 ? type.dtype : std::nullopt};
}

std::string Translation::unused_name(const std::string& wanted) {
  std::string name = wanted.empty() ? "tensor" : wanted;
  while (model().node_numbers.contains(name) || model().named_tensors.contains(name))
    name = text("{}_{}", name, model().nodes.size());
  return name;
}

std::string Translation::short_name(const std::string& prefix, const Tensor& tensor) {
  std::string name = prefix + tensor.name.substr(0, tensor.name.find(';'));
  if (name != prefix + tensor.name && stored_names.contains(name)) name += "_fused";
  return unused_name(name);
}

void Translation::publish(tf::TensorRef added, const std::string& name, const Tensor& tensor) {
  builder.count_name_bytes(2 * std::ssize(name));
  model().name_tensor(name, added);
  if (tensor.name.contains(';')) {
    builder.count_name_bytes(std::ssize(tensor.name));
    model().name_tensor(tensor.name, added);
  }
  const std::optional<Quantization>& quantization = tensor.quantization;
  if (quantization && quantization->is_per_tensor())
    model().quantizations[added] = {quantization->scales[0], quantization->zero_points[0]};
}

Int Translation::variable(const std::string& name) {
  const auto [found, is_new] = variables.try_emplace(name);
  if (!is_new) return found->second;
  const auto attributes =
      std::make_shared<tf::Attributes>(tf::Attributes{{"shared_name", tf::of_string(name)}});
  return found->second = builder.add({.name = unused_name("variable " + name),
                                      .op = "VarHandleOp",
                                      .attributes = attributes});
}

void Translation::give_zeros_to_variables() {
  for (const Int node : std::views::values(variables)) {
    if (!model().nodes[node].inputs.empty()) continue;
    if (!assigned.contains(node)) {
      model().nodes[node].fault = "nothing gives this variable a value; convert the model again";
      continue;
    }
    const Int zeros = model().add_constant(
        unused_name(model().nodes[node].name + "/zeros"),
        [owner = file, like = assigned.at(node)] { return zeros_in_variable(*like); });
    model().nodes[node].inputs = {{.node = zeros}};
  }
}

SubgraphCopy::SubgraphCopy(Translation& all, Int number, std::string prefix,
                           const Tensors& arguments, Int start)
    : all_(&all), number_(number), prefix_(std::move(prefix)), start_(start), last_effect_(start) {
  require(number >= 0 && number < std::ssize(all.file->subgraphs), "the file has no subgraph {}",
          number);
  subgraph_ = &all.file->subgraphs[number];
  require(arguments.size() == subgraph_->inputs.size(), "subgraph {} takes {} inputs, not {}",
          number, subgraph_->inputs.size(), arguments.size());
  check_limit(++all.depth, kMaxCallDepth, "nested calls");
  for (const auto& [tensor, argument] : std::views::zip(subgraph_->inputs, arguments)) {
    values_[tensor] = start == kNone
                          ? argument
                          : all.builder.add(all.unused_name(prefix_ + tensor_at(tensor).name),
                                            "Identity", {argument}, {start});
  }
  for (const Operator& op : subgraph_->operators) add_operator(op);
  --all.depth;
}

tf::TensorRef SubgraphCopy::result(Int tensor, const std::string& name) {
  const tf::TensorRef value = value_of(tensor);
  const std::string unused = all_->unused_name(prefix_ + name);
  const tf::TensorRef ready = all_->builder.add(unused, "Identity", {value}, after(last_effect_));
  all_->publish(ready, unused, tensor_at(tensor));
  return ready;
}

tf::Inlined SubgraphCopy::results() {
  tf::Inlined inlined;
  for (const Int tensor : subgraph_->outputs)
    inlined.results.push_back(result(tensor, text("result_{}", inlined.results.size())));
  inlined.done =
      all_->builder.add(all_->unused_name(prefix_ + "done"), "NoOp", {}, after(last_effect_)).node;
  return inlined;
}

/// A tensor that no operator has written is a constant or a variable.
tf::TensorRef SubgraphCopy::value_of(Int tensor) {
  if (const auto known = values_.find(tensor); known != values_.end()) return known->second;
  const Tensor& stored = tensor_at(tensor);
  if (stored.is_variable)
    return read(prefix_ + stored.name, {.node = state_variable(tensor)}, stored);
  const tf::Attributes attributes = {
      {"value", {.tensor = [owner = all_->file, &stored] { return constant_of(stored); }}},
      {"_dtype", {.types = {unpacked_type_of(stored)}}}};
  const std::string name = all_->short_name(prefix_, stored);
  const tf::TensorRef added{
      .node = all_->builder.add({.name = name,
                                 .op = "Const",
                                 .control_inputs = after(start_),
                                 .attributes = std::make_shared<tf::Attributes>(attributes)})};
  all_->publish(added, name, stored);
  return values_[tensor] = added;
}

Int SubgraphCopy::state_variable(Int tensor) {
  const Int node = all_->variable(
      text("{} (tensor {} of subgraph {})", tensor_at(tensor).name, tensor, number_));
  all_->assigned[node] = &tensor_at(tensor);
  return node;
}

tf::TensorRef SubgraphCopy::add_conversion(const std::string& name, tf::TensorRef input,
                                           const std::function<Expr(Expr)>& convert) {
  const auto lower = [convert](tf::NodeContext& node) { return Exprs{convert(node.input(0))}; };
  return {.node = all_->builder.add({.name = all_->unused_name(name),
                                     .op = "Cast",
                                     .inputs = {input},
                                     .row = tf::own_row(lower)})};
}

tf::TensorRef SubgraphCopy::add_effect(const std::string& name, const char* op, Tensors inputs) {
  ++all_->effects;
  const tf::TensorRef added =
      all_->builder.add(all_->unused_name(name), op, std::move(inputs), after(last_effect_));
  last_effect_ = added.node;
  return added;
}

tf::TensorRef SubgraphCopy::read(const std::string& name, tf::TensorRef handle,
                                 const Tensor& like) {
  const tf::TensorRef value = add_effect(name + "/value", "ReadVariableOp", {handle});
  return like.type.dtype == DType::I8 ? add_conversion(name + "/int8", value, int8_of) : value;
}

void SubgraphCopy::assign(const std::string& name, tf::TensorRef handle, tf::TensorRef value,
                          const Tensor& like) {
  // Even an import that keeps fractions must give a variable its own dtype.
  const auto stored = [dtype = like.type.dtype](Expr x) {
    return codes_of(cast(x, dtype.value_or(x.dtype())));
  };
  add_effect(name + "/assign", "AssignVariableOp",
             {handle, add_conversion(name + "/codes", value, stored)});
}

/// With its name, its inputs and what the file says of its results.
tf::NodeDef SubgraphCopy::node_for(const Operator& op) {
  tf::NodeDef node{.op = name_of_op(op), .control_inputs = after(start_)};
  const auto check = [&](const Tensor& tensor) {
    if (!tensor.fault.empty()) node.fault = text("tensor '{}': {}", tensor.name, tensor.fault);
  };
  for (const Int tensor : op.inputs) {
    if (tensor == kAbsent) continue;
    node.inputs.push_back(value_of(tensor));
    check(tensor_at(tensor));
  }
  tf::Attributes attributes;
  for (const Int number : op.outputs) {
    const Tensor& tensor = tensor_at(number);
    check(tensor);
    attributes["output_types"].types.push_back(unpacked_type_of(tensor));
    attributes["_output_shapes"].shapes.emplace_back(tensor.declared_shape());
    all_->builder.count_name_bytes(std::ssize(tensor.shape) * Int{sizeof(Int)});
  }
  all_->builder.count_name_bytes(std::ssize(op.inputs) * Int{sizeof(tf::TensorRef)});
  node.attributes = std::make_shared<tf::Attributes>(std::move(attributes));
  node.name = op.outputs.empty() ? all_->unused_name(prefix_ + node.op)
                                 : all_->short_name(prefix_, tensor_at(op.outputs[0]));
  return node;
}

/// What cannot be read of an operator matters only if an output needs it.
void SubgraphCopy::add_operator(const Operator& op) {
  tf::NodeDef node = node_for(op);
  const OpRow* row = find_row(op);
  tf::Attributes options;
  try {
    if (row != nullptr) options = options_of(*all_->file, op, *row);
  } catch (const Failure& failure) {
    if (!row->lower)
      fail(failure.cause(), "node '{}' ({}): {}", node.name, node.op, failure.what());
    node.fault = failure.what();
  }

  Int number = kNone;
  if (row == nullptr) {
    number = is_flex(op) ? add_flex(op, std::move(node)) : all_->builder.add(std::move(node));
  } else if (row->lower) {
    number = add_lowered(op, *row, std::move(node), std::move(options));
  } else {
    // The node is added first, so that its parts leave its name to it.
    number = all_->builder.add({.name = node.name, .op = node.op, .attributes = node.attributes});
    Tensors results = structure_results(op, *row, node, options);
    require(results.size() == op.outputs.size(), "node '{}' ({}) has {} outputs, but gives {}",
            node.name, node.op, op.outputs.size(), results.size());
    all_->model().nodes[number].stand_ins = std::move(results);
  }

  for (const auto [index, tensor] : std::views::enumerate(op.outputs)) {
    const tf::TensorRef result{.node = number, .index = index};
    const std::string name = index == 0 ? all_->model().nodes[number].name
                                        : all_->short_name(prefix_, tensor_at(tensor));
    all_->publish(result, name, tensor_at(tensor));
    values_[tensor] = all_->model().resolved(result);
  }
}

Int SubgraphCopy::add_flex(const Operator& op, tf::NodeDef node) {
  tf::NodeDef stored = in_context([&] { return text("node '{}' ({})", node.name, node.op); },
                                  [&] { return tf::parse_node(flex_node_of(op)); });
  all_->builder.count_name_bytes(std::ssize(op.custom_options));
  tf::Attributes attributes = *stored.attributes;
  if (const tf::Attribute* shapes = node.find("_output_shapes"))
    attributes["_output_shapes"] = *shapes;
  node.op = std::move(stored.op);
  node.attributes = std::make_shared<tf::Attributes>(std::move(attributes));
  if (node.op == "VarHandleOp") {
    node.inputs = {{.node = all_->variable(tf::variable_name(node))}};
    node.op = "Identity";
    node.attributes = nullptr;
  }
  using enum tf::Role;
  if (has_role(node, kReadsTextFile))
    node.fault = "it reads a file that the model does not hold; compile the SavedModel";
  const bool has_effect =
      has_role(node, kUsesVariable | kAssigns | kScatters | kHasEffect | kOnlyReads | kFillsTable);
  if (!has_effect) return all_->builder.add(std::move(node));
  ++all_->effects;
  node.control_inputs = after(last_effect_);
  return last_effect_ = all_->builder.add(std::move(node));
}

/// A recurrent op's node has the next values of its variable tensors as further results.
Int SubgraphCopy::add_lowered(const Operator& op, const OpRow& row, tf::NodeDef node,
                              tf::Attributes options) {
  for (const tf::Attribute& option : std::views::values(options))
    all_->builder.count_name_bytes(std::ssize(option.ints) + std::ssize(option.floats));
  const PlacedOperator placed{all_->file, subgraph_, &op, std::move(options), row.reading};
  const bool updates = row.behaviour == Behaviour::kRecurrent;
  const auto lower = [placed, &row, updates](tf::NodeContext& context) {
    OperatorContext each(context, placed);
    Exprs results = each.outputs_for(row.lower(each));
    if (updates) results.append_range(each.updates());
    return results;
  };
  node.row = tf::own_row(lower, kOperatorFacts);
  const std::string name = node.name;
  const Int number = all_->builder.add(std::move(node));
  for (Int index = std::ssize(op.outputs); const Int tensor : updates ? op.inputs : Ints()) {
    if (tensor == kAbsent || !tensor_at(tensor).is_variable) continue;
    assign(name, {.node = state_variable(tensor)}, {.node = number, .index = index++},
           tensor_at(tensor));
  }
  return number;
}

void SubgraphCopy::expect_tensors(const Operator& op, const tf::NodeDef& node, std::size_t inputs,
                                  std::size_t outputs) {
  require(
      node.inputs.size() == inputs && op.inputs.size() == inputs && op.outputs.size() == outputs,
      "node '{}' ({}) must have {} inputs and {} outputs", node.name, node.op, inputs, outputs);
}

SubgraphCopy::Tensors SubgraphCopy::structure_results(const Operator& op, const OpRow& row,
                                                      const tf::NodeDef& node,
                                                      const tf::Attributes& options) {
  if (row.behaviour == Behaviour::kTable) {
    return {{.node = all_->table(options.at("table_id").ints[0],
                                 element_type(options.at("key_dtype").ints[0]))}};
  }
  if (row.behaviour == Behaviour::kFillTable || row.behaviour == Behaviour::kFindInTable ||
      row.behaviour == Behaviour::kSizeOfTable)
    return table_results(op, row.behaviour, node);
  if (row.behaviour == Behaviour::kVariable) {
    const std::string container = options.at("container").strings[0];
    const Int handle = all_->variable((container.empty() ? "" : container + "/") +
                                      options.at("shared_name").strings[0]);
    return {{.node = handle}};
  }
  if (row.behaviour == Behaviour::kRead) {
    expect_tensors(op, node, 1, 1);
    return {read(node.name, node.inputs[0], tensor_at(op.outputs[0]))};
  }
  if (row.behaviour == Behaviour::kAssign) {
    expect_tensors(op, node, 2, 0);
    all_->assigned.emplace(all_->model().source_of(node.inputs[0]).node, &tensor_at(op.inputs[1]));
    assign(node.name, node.inputs[0], node.inputs[1], tensor_at(op.inputs[1]));
    return {};
  }
  Ints callees;
  for (const Option& option : row.options) {
    if (option.kind != Option::kIgnored)
      callees.append_range(options.find(option.name)->second.ints);
  }
  if (row.behaviour != Behaviour::kCallOnce) return add_call(node, row.behaviour, callees);
  add_initializer(node.name, callees[0]);
  return {};
}

SubgraphCopy::Tensors SubgraphCopy::add_call(const tf::NodeDef& node, Behaviour behaviour,
                                             const Ints& callees) {
  const bool is_loop = behaviour == Behaviour::kWhile;
  const tf::Inliner inline_callee = [&](Int which, const std::string& name,
                                        const Tensors& arguments, Int start) {
    tf::Inlined inlined =
        SubgraphCopy(*all_, callees[which], name + "/", arguments, start).results();
    // A condition may have any shape with one element.
    if (is_loop && which == 0 && !inlined.results.empty())
      inlined.results[0] = add_conversion(name + "/scalar", inlined.results[0], as_scalar);
    return inlined;
  };
  const Int effects_before = all_->effects;
  const Int start =
      all_->builder.add(all_->unused_name(node.name + "/start"), "NoOp", {}, after(start_)).node;
  require(!callees.empty() && (behaviour == Behaviour::kCall || !node.inputs.empty()),
          "node '{}' ({}) lacks its inputs or its subgraphs", node.name, node.op);
  tf::Inlined inlined;
  if (behaviour == Behaviour::kCall) {
    inlined = inline_callee(0, node.name, node.inputs, start);
  } else if (is_loop) {
    inlined = all_->builder.add_loop(node, start, inline_callee);
  } else {
    tf::NodeDef choice = node;
    choice.inputs[0] = add_conversion(node.name + "/scalar", node.inputs[0], as_scalar);
    inlined = all_->builder.add_branches(
        choice, behaviour == Behaviour::kIf ? tf::CallKind::kIf : tf::CallKind::kCase,
        std::ssize(callees), start, inline_callee);
  }
  // A call that uses no variable stays out of their order, so that a cut can leave it out.
  if (all_->effects > effects_before) {
    all_->model().nodes[start].control_inputs = after(last_effect_);
    last_effect_ = inlined.done;
  }
  return inlined.results;
}

void SubgraphCopy::add_initializer(const std::string& name, Int callee) {
  if (!all_->initializers.insert(callee).second) return;
  const Int effects_before = all_->effects;
  const Int done = SubgraphCopy(*all_, callee, name + "/", {}, kNone).results().done;
  all_->init_ops.push_back({.node = done});
  all_->effects = effects_before;
}

}  // namespace tfc::tflite
