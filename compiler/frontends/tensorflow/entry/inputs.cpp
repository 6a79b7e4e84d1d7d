#include "compiler/frontends/tensorflow/entry/inputs.hpp"

#include <algorithm>

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/common/pinning.hpp"
#include "compiler/frontends/tensorflow/analysis/declarations.hpp"
#include "compiler/frontends/tensorflow/ops/op_facts.hpp"
#include "schema/sizes/size_table.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

bool fits(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared,
                            [](Int extent, Int wanted) { return wanted < 0 || extent == wanted; });
}

Shape default_shape(const PartialShape& declared, const std::string& name,
                    std::vector<std::string>& notes) {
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

Shape shape_of(const std::vector<Dimension>& dimensions, std::map<std::string, Size>& named_sizes) {
  Shape shape;
  for (const auto& [least, most, name] : dimensions) {
    check_type({DType::F32, {most}});
    if (name.empty() || !named_sizes.contains(name))
      named_sizes[name] =
          SizeTable::of_this_thread()->add_symbol(SizeKind::Given, least, most, name);
    shape.push_back(named_sizes[name]);
  }
  return shape;
}

Shape without_tags(Shape shape) {
  std::ranges::replace_if(shape, is_tag, -1);
  return shape;
}

DType dtype_of(const Model& model, const Port& port, const std::optional<Type>& computed) {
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

Expr add_input(const Model& model, const Port& port, const std::optional<Type>& computed,
               Graph& graph, std::map<std::string, Size>& named_sizes,
               std::vector<std::string>& notes) {
  const NodeDef& node = model.nodes[port.tensor.node];
  const InputRequest request = port.request.value_or(InputRequest{});
  require(!has_role(node, kPlaceholder) || port.tensor.index == 0,
          "a placeholder has only one result");
  const DType dtype = dtype_of(model, port, computed);
  const PartialShape declared = port.declared ? port.declared
                                : computed    ? without_tags(computed->shape)
                                              : declared_shape(model, port.tensor);
  const PartialShape wanted =
      request.shape ? PartialShape(shape_of(*request.shape, named_sizes)) : std::nullopt;
  if (wanted && declared && has_role(node, kPlaceholder) && node.find("shape") != nullptr &&
      !fits(*wanted, *declared)) {
    fail("shape {} does not fit the model's {}; only a dimension marked ? can be chosen",
         to_string(*wanted), to_string(*declared));
  }
  if (!request.pinned)
    return {graph,
            graph.add_input(port.name,
                            {dtype, wanted ? *wanted : default_shape(declared, port.name, notes)})};
  const Expr value = pinned_value(graph, dtype, *request.pinned);
  if (!declared || fits(value.shape(), *declared)) return value;
  require(value.rank() == 0, "its value has shape {}, not {}", to_string(value.shape()),
          to_string(*declared));
  return broadcast_to(value, default_shape(declared, port.name, notes));
}

}  // namespace tfc::tf
