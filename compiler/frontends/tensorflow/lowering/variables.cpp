// Variables. The scope keeps their values, so that these ops leave only arithmetic.

#include "compiler/build/formulas/indexing.hpp"
#include "compiler/frontends/tensorflow/lowering/scatter_update.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

std::string variable_of(NodeContext& node) {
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

Data lower_variable(NodeContext& node, bool is_reference) {
  const std::string name = variable_name(node.model().nodes[node.number()]);
  const Handle handle{.variable = name, .is_reference = is_reference};
  if (node.scope().variables().is_loading() && node.input_count() == 0) return {handle};
  require(node.input_count() > 0,
          "this graph is not frozen, so it lacks the variable's value; compile the SavedModel, or "
          "freeze the graph with its checkpoint "
          "(tf.compat.v1.graph_util.convert_variables_to_constants)");
  const Expr initial = node.known(0);
  require(node.dtype("dtype", initial.dtype()) == initial.dtype(),
          "its dtype is not that of its saved value");
  node.scope().variables().declare(
      name, {.type = initial.type().fixed(), .data = initial.value().constant});
  return {handle};
}

/// Freezing leaves reads of constants.
Exprs lower_read(NodeContext& node) {
  if (!std::holds_alternative<Expr>(node.datum(0))) return {value_of(node)};
  return {node.input(0)};
}

Data lower_assign(NodeContext& node) { return assigned(node, node.input(1)); }

Data lower_compound_assign(NodeContext& node, Function function) {
  const Expr value = node.input(1);
  return assigned(node, binary(function, value_of(node), value));
}

Exprs lower_resource_gather(NodeContext& node) {
  const Int written = node.integer("batch_dims", 0);
  const Int batch_dims = written < 0 ? written + node.input(1).rank() : written;
  return {make(Gather{.axis = batch_dims, .batch_dims = batch_dims},
               {lower_read(node)[0], node.input(1)})};
}

Data lower_scatter(NodeContext& node, ScatterUpdate update) {
  const Expr table = value_of(node);
  const Expr indices = node.input(1);
  require(table.rank() > 0, "its variable is a scalar");
  const std::span<const Dim> row = std::span(table.shape()).subspan(1);
  Dims shape = indices.shape();
  shape.append_range(row);
  Expr rows = node.input(2);
  require(rows.rank() == 0 || rows.shape() == shape, "its updates do not fit its indices");
  rows = reshape(broadcast_to(rows, shape), {indices.count(), product(row)});

  const Expr result =
      make(Scatter{.update = update.kind},
           {reshape(table, {table.shape()[0], product(row)}), reshape(indices, {indices.count()}),
            update.negates ? -rows : without_nan_extremes(rows, update.kind)});
  return assigned(node, reshape(result, table.shape()));
}

/// Does `op` on a variable's value.
Exprs lower_on_value(NodeContext& node, const char* op) {
  return node.lower_as(op, value_of(node));
}

/// The same, and assigns the result.
Data lower_update(NodeContext& node, const char* op) {
  NodeContext on_value = node;
  const Expr result = lower_on_value(on_value, op)[0];
  Data results = assigned(node, result);
  // The copy knows which inputs and attributes have been read.
  node = on_value;
  return results;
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
  constexpr std::string_view kVarHandleOpNote = "in a SavedModel";
  std::vector<OpRow> rows = {
      {{"VarHandleOp"},
       with(lower_variable, /*is_reference=*/false),
       {.ignored = "allowed_devices container debug_name dtype shape shared_name",
        .roles = kVariable,
        .note = kVarHandleOpNote}},
      {{"VariableV2", "Variable"},
       with(lower_variable, /*is_reference=*/true),
       {.ignored = "container dtype shape shared_name",
        .roles = kVariable | kUsesVariable,
        .note = kVarHandleOpNote}},
      {{"ReadVariableOp"}, lower_read, {.ignored = "dtype", .roles = kUsesVariable | kOnlyReads}},
      {{"ResourceGather"},
       lower_resource_gather,
       {.ignored = "Tindices dtype validate_indices",
        .input_dtypes = "- Tindices",
        .roles = kOnlyReads}},
      {{"ResourceGatherNd"},
       with(lower_on_value, "GatherNd"),
       {.ignored = "Tindices dtype", .input_dtypes = "- Tindices", .roles = kOnlyReads}},
      {{"VariableShape"}, with(lower_on_value, "Shape"), {.roles = kUsesVariable | kOnlyReads}},
      {{"Assign"},
       lower_assign,
       {.ignored = "use_locking validate_shape",
        .roles = kPassesHandle | kAssigns | kRestores | kNeverOutput}},
      {{"AssignAdd"},
       with(lower_compound_assign, Function::Add),
       {.ignored = "use_locking", .roles = kPassesHandle | kAssigns}},
      {{"AssignSub"},
       with(lower_compound_assign, Function::Sub),
       {.ignored = "use_locking", .roles = kPassesHandle | kAssigns}},
      {{"AssignVariableOp"},
       lower_assign,
       {.ignored = "dtype validate_shape",
        .roles = kUsesVariable | kAssigns | kRestores | kNeverOutput}},
      {{"AssignAddVariableOp"},
       with(lower_compound_assign, Function::Add),
       {.ignored = "dtype", .roles = kUsesVariable | kAssigns}},
      {{"AssignSubVariableOp"},
       with(lower_compound_assign, Function::Sub),
       {.ignored = "dtype", .roles = kUsesVariable | kAssigns}},
      {{"ScatterUpdate"},
       with(lower_scatter, kScatterReplace),
       {.ignored = "Tindices use_locking", .roles = kScatters}},
      {{"ScatterAdd"},
       with(lower_scatter, kScatterAdd),
       {.ignored = "Tindices use_locking", .roles = kScatters}},
      {{"ScatterSub"},
       with(lower_scatter, kScatterSub),
       {.ignored = "Tindices use_locking", .roles = kScatters}},
      {{"ScatterMul"},
       with(lower_scatter, kScatterMul),
       {.ignored = "Tindices use_locking", .roles = kScatters}},
      {{"ScatterMax"},
       with(lower_scatter, kScatterMax),
       {.ignored = "Tindices use_locking", .roles = kScatters}},
      {{"ScatterMin"},
       with(lower_scatter, kScatterMin),
       {.ignored = "Tindices use_locking", .roles = kScatters}},
      {{"ResourceScatterUpdate"},
       with(lower_scatter, kScatterReplace),
       {.ignored = "Tindices dtype", .roles = kScatters | kHasEffect}},
      {{"ResourceScatterAdd"},
       with(lower_scatter, kScatterAdd),
       {.ignored = "Tindices dtype", .roles = kScatters | kHasEffect}},
      {{"ResourceScatterSub"},
       with(lower_scatter, kScatterSub),
       {.ignored = "Tindices dtype", .roles = kScatters | kHasEffect}},
      {{"ResourceScatterMul"},
       with(lower_scatter, kScatterMul),
       {.ignored = "Tindices dtype", .roles = kScatters | kHasEffect}},
      {{"ResourceScatterMax"},
       with(lower_scatter, kScatterMax),
       {.ignored = "Tindices dtype", .roles = kScatters | kHasEffect}},
      {{"ResourceScatterMin"},
       with(lower_scatter, kScatterMin),
       {.ignored = "Tindices dtype", .roles = kScatters | kHasEffect}},
      {{"ScatterNdUpdate"},
       with(lower_update, "TensorScatterUpdate"),
       {.ignored = "Tindices use_locking", .roles = kScatters}},
      {{"ResourceScatterNdUpdate"},
       with(lower_update, "TensorScatterUpdate"),
       {.ignored = "Tindices use_locking", .roles = kScatters | kHasEffect}},
      {{"ScatterNdAdd"},
       with(lower_update, "TensorScatterAdd"),
       {.ignored = "Tindices use_locking", .roles = kScatters}},
      {{"ResourceScatterNdAdd"},
       with(lower_update, "TensorScatterAdd"),
       {.ignored = "Tindices use_locking", .roles = kScatters | kHasEffect}},
      {{"ScatterNdSub"},
       with(lower_update, "TensorScatterSub"),
       {.ignored = "Tindices use_locking", .roles = kScatters}},
      {{"ResourceScatterNdSub"},
       with(lower_update, "TensorScatterSub"),
       {.ignored = "Tindices use_locking", .roles = kScatters | kHasEffect}},
      {{"StridedSliceAssign", "ResourceStridedSliceAssign"},
       with(lower_update, "TensorStridedSliceUpdate"),
       {.ignored = "Index", .roles = kAssigns}},
      {{"VarIsInitializedOp"}, lower_is_initialized, {.roles = kOnlyReads}},
      {{"IsVariableInitialized"},
       lower_is_initialized,
       {.ignored = "dtype", .roles = kUsesVariable}},
      {{"DisableCopyOnRead"}, lower_hint, {.roles = kOnlyReads}},
  };
  return {.title = "Variables", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
