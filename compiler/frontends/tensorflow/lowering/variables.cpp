// Variables. The scope keeps their values, so that these ops leave only arithmetic.

#include "compiler/build/formulas/indexing.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

std::string variable_of(NodeContext& node) {
  node.ignore({"dtype", "use_locking", "validate_shape", "validate_indices"});
  const auto* handle = std::get_if<Handle>(&node.datum(0));
  if (handle == nullptr)
    fail(
        "its first input is {}, not a variable; compile the SavedModel that this graph was made "
        "from",
        describe(node.datum(0)));
  return handle->variable;
}

Expr value_of(NodeContext& node) { return node.scope().variables().read(variable_of(node)); }

/// An op on a reference gives the reference.
Data assigned(NodeContext& node, Expr value) {
  node.scope().variables().assign(variable_of(node), value);
  return std::get<Handle>(node.datum(0)).is_reference ? Data{node.datum(0)} : Data{};
}

Data lower_variable(NodeContext& node) {
  node.ignore({"container", "shared_name", "debug_name", "shape", "allowed_devices"});
  const std::string name = variable_name(node.model().nodes[node.number()]);
  const Handle handle{.variable = name, .is_reference = node.op() != "VarHandleOp"};
  if (node.scope().variables().is_loading() && node.input_count() == 0) {
    node.ignore({"dtype"});
    return {handle};
  }
  require(node.input_count() > 0,
          "this graph is not frozen, so it lacks the variable's value; compile the SavedModel, or "
          "freeze the graph with its checkpoint "
          "(tf.compat.v1.graph_util.convert_variables_to_constants)");
  const Expr initial = node.known(0);
  require(node.dtype("dtype") == initial.dtype(), "its dtype is not that of its saved value");
  node.scope().variables().declare(name,
                                   {.type = initial.type(), .data = initial.value().constant});
  return {handle};
}

/// Freezing leaves reads of constants.
Exprs lower_read(NodeContext& node) {
  if (!std::holds_alternative<Expr>(node.datum(0))) return {value_of(node)};
  node.ignore({"dtype"});
  return {node.input(0)};
}

Data lower_assign(NodeContext& node) {
  const Expr value = node.input(1);
  if (node.op().starts_with("AssignAdd")) return assigned(node, value_of(node) + value);
  return assigned(node, node.op().starts_with("AssignSub") ? value_of(node) - value : value);
}

Exprs lower_resource_gather(NodeContext& node) {
  const Int written = node.integer("batch_dims", 0);
  const Int batch_dims = written < 0 ? written + node.input(1).rank() : written;
  return {make(Gather{.axis = batch_dims, .batch_dims = batch_dims},
               {lower_read(node)[0], node.input(1)})};
}

Data lower_scatter(NodeContext& node) {
  const Expr table = value_of(node);
  const Expr indices = node.input(1);
  require(table.rank() > 0, "its variable is a scalar");
  const std::span<const Int> row = std::span(table.shape()).subspan(1);
  Shape shape = indices.shape();
  shape.append_range(row);
  Expr rows = node.input(2);
  require(rows.rank() == 0 || rows.shape() == shape, "its updates do not fit its indices");
  rows = reshape(broadcast_to(rows, shape), {indices.count(), product(row)});
  const std::string& op = node.op();
  const Update update = op.ends_with("Update") ? Update::Replace
                        : op.ends_with("Mul")  ? Update::Multiply
                        : op.ends_with("Max")  ? Update::Max
                        : op.ends_with("Min")  ? Update::Min
                                               : Update::Add;
  const Expr result =
      make(Scatter{.update = update},
           {reshape(table, {table.shape()[0], product(row)}), reshape(indices, {indices.count()}),
            op.ends_with("Sub") ? -rows : without_nan_extremes(rows, update)});
  return assigned(node, reshape(result, table.shape()));
}

/// The row of ops that do `op` on a variable's value.
OpRow reading(std::vector<std::string_view> ops, const char* op) {
  return {std::move(ops), [op](NodeContext& node) { return node.lower_as(op, value_of(node)); }};
}

/// The same for ops that assign the result.
OpRow updating(std::vector<std::string_view> ops, const char* op) {
  return {.ops = std::move(ops), .lower_data = [op](NodeContext& node) {
            NodeContext on_value = node;
            const Expr result = on_value.lower_as(op, value_of(on_value))[0];
            Data results = assigned(node, result);
            // It knows which inputs and attributes have been read.
            node = on_value;
            return results;
          }};
}

Exprs lower_is_initialized(NodeContext& node) {
  return {size_scalar(node.graph(), node.scope().variables().has_value(variable_of(node)) ? 1 : 0,
                      DType::Bool)};
}

Exprs lower_hint(NodeContext& node) {
  variable_of(node);
  return {};
}

}  // namespace

OpFamily variable_ops() {
  return {"Variables",
          all_following_sizes({
              {.ops = {"VarHandleOp", "VariableV2", "Variable"},
               .note = "in a SavedModel",
               .lower_data = lower_variable},
              {{"ReadVariableOp"}, lower_read},
              {{"ResourceGather"}, lower_resource_gather},
              reading({"ResourceGatherNd"}, "GatherNd"),
              reading({"VariableShape"}, "Shape"),
              {.ops = {"Assign", "AssignAdd", "AssignSub", "AssignVariableOp",
                       "AssignAddVariableOp", "AssignSubVariableOp"},
               .lower_data = lower_assign},
              {.ops = {"ScatterUpdate", "ScatterAdd", "ScatterSub", "ScatterMul", "ScatterMax",
                       "ScatterMin", "ResourceScatterUpdate", "ResourceScatterAdd",
                       "ResourceScatterSub", "ResourceScatterMul", "ResourceScatterMax",
                       "ResourceScatterMin"},
               .lower_data = lower_scatter},
              updating({"ScatterNdUpdate", "ResourceScatterNdUpdate"}, "TensorScatterUpdate"),
              updating({"ScatterNdAdd", "ResourceScatterNdAdd"}, "TensorScatterAdd"),
              updating({"ScatterNdSub", "ResourceScatterNdSub"}, "TensorScatterSub"),
              updating({"StridedSliceAssign", "ResourceStridedSliceAssign"},
                       "TensorStridedSliceUpdate"),
              {{"VarIsInitializedOp", "IsVariableInitialized"}, lower_is_initialized},
              {{"DisableCopyOnRead"}, lower_hint},
          })};
}

}  // namespace tfc::tf
