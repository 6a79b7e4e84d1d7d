#include "compiler/frontends/tensorflow/entry/inputs.hpp"

#include <algorithm>

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/common/pinning.hpp"
#include "compiler/frontends/common/whole_signals.hpp"
#include "compiler/frontends/tensorflow/analysis/declarations.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

bool fits(const Dims& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared,
                            [](Dim extent, Int wanted) { return wanted < 0 || extent.is(wanted); });
}

Shape default_shape(const NodeDef& node, const PartialShape& declared, const std::string& name,
                    std::vector<std::string>& notes) {
  if (const Attribute* stored = node.find("_default_shape");
      stored != nullptr && !stored->shapes.empty() && stored->shapes[0]) {
    notes.push_back(
        text("input '{0}' has shape {1}, and is taken as {2}, as the file has it; change "
             "it with --input {0}=SHAPE, where a ? may be a range such as 1..512",
             name, to_string(declared.value_or(Shape())), to_string(*stored->shapes[0])));
    return *stored->shapes[0];
  }
  if (!declared)
    fail(
        "its shape is unknown; give it, as in --input {0}=1x224x224x3 or --input {0}=scalar, or "
        "pin it with --set {0}=VALUE",
        name);
  Shape shape = *declared;
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  if (std::ranges::contains(shape, -1)) {
    fail(
        "its shape {} has unknown dimensions; give them, as in --input {}={} with a number for "
        "each ?, or a range such as 1..512",
        to_string(*declared), name, to_string(shape));
  }
  if (shape != *declared) {
    notes.push_back(text(
        "input '{}' has an unknown batch size, and is taken as {}; change it with --input {}=SHAPE",
        name, to_string(shape), name));
  }
  return shape;
}

Dims shape_of(const std::string& input, const std::vector<Dimension>& dimensions, Graph& graph,
              std::map<std::string, Dim>& named_sizes) {
  Dims shape;
  for (const auto& [least, most, name] : dimensions) {
    check_type({DType::F32, {most}});
    if (name.empty() || !named_sizes.contains(name))
      named_sizes[name] = graph.sizes().add_symbol(SizeKind::Given, least, most, name,
                                                   text("{}[{}]", input, shape.size()));
    shape.push_back(named_sizes[name]);
  }
  return shape;
}

/// `shape` with -1 for each size that varies.
Shape as_declared(const Dims& shape) {
  Shape declared;
  for (const Dim extent : shape) declared.push_back(extent.as_fixed().value_or(-1));
  return declared;
}

DType dtype_of(const Model& model, const Port& port, const std::optional<SymbolicType>& computed) {
  const std::optional<DataType> known =
      computed ? DataType{.dtype = computed->dtype} : declared_dtype(model, port.tensor);
  const std::optional<DType> wanted = port.request ? port.request->dtype : std::nullopt;
  if (!known && wanted) return *wanted;
  if (!known && has_role(model.nodes[port.tensor.node], kPlaceholder)) return DType::F32;
  if (!known)
    fail("the model does not tell its dtype; give that, as in --input {}=SHAPE:float32", port.name);
  require(!wanted || wanted == known->supported(), "it is {0}; write :{0}, or no dtype",
          name_of(known->supported()));
  return known->supported();
}

}  // namespace

Expr add_input(const Model& model, const Port& port, const std::string& plan_name,
               const std::optional<SymbolicType>& computed, Graph& graph,
               std::map<std::string, Dim>& named_sizes, std::vector<std::string>& notes) {
  const NodeDef& node = model.nodes[port.tensor.node];
  const InputRequest request = port.request.value_or(InputRequest{});
  require(!has_role(node, kPlaceholder) || port.tensor.index == 0,
          "a placeholder has only one result");
  const DType dtype = dtype_of(model, port, computed);
  const PartialShape declared = port.declared ? port.declared
                                : computed    ? as_declared(computed->shape)
                                              : declared_shape(model, port.tensor);
  const std::optional<Dims> wanted = request.shape.transform([&](const auto& given) {
    return shape_of(plan_name, request.stream ? whole_signal_shape(request, declared) : given,
                    graph, named_sizes);
  });
  if (wanted && declared && has_role(node, kPlaceholder) && node.find("shape") != nullptr &&
      !fits(*wanted, *declared)) {
    fail("shape {} does not fit the model's {}; only a dimension marked ? can be chosen",
         to_string(*wanted), to_string(*declared));
  }
  if (!request.pinned)
    return {graph,
            graph.add_input(
                plan_name,
                {dtype, wanted ? *wanted : Dims(default_shape(node, declared, port.name, notes))})};
  const Expr value = pinned_value(graph, dtype, *request.pinned);
  if (!declared || fits(value.shape(), *declared)) return value;
  require(value.rank() == 0, "its value has shape {}, not {}", to_string(value.shape()),
          to_string(*declared));
  return broadcast_to(value, default_shape(node, declared, port.name, notes));
}

}  // namespace tfc::tf
