#include "compiler/import/inputs.hpp"

#include <algorithm>
#include <charconv>

#include "schema/size_table.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

bool is_placeholder(const Node& node) { return node.op.starts_with("Placeholder"); }

bool fits(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared,
                            [](Int extent, Int wanted) { return wanted < 0 || extent == wanted; });
}

Shape completed(const PartialShape& declared, const std::string& name,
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

template <class T>
Expr parsed(Graph& graph, DType dtype, std::string_view written) {
  T value{};
  const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), value);
  const std::string problem = text("'{}' is not a value of dtype {}", written, name_of(dtype));
  require(error == std::errc() && end == written.data() + written.size(), "{}", problem);
  const Expr result = constant(graph, {dtype, {}}, std::span<const T>(&value, 1));
  if constexpr (std::is_integral_v<T>) require(result.ints()[0] == value, "{}", problem);
  return result;
}

Expr pinned_value(Graph& graph, DType dtype, std::string written) {
  std::ranges::transform(written, written.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  if (written == "true" || written == "false") written = written == "true" ? "1" : "0";
  return is_float(dtype) ? parsed<double>(graph, dtype, written)
                         : parsed<Int>(graph, dtype, written);
}

}  // namespace

std::optional<DataType> declared_dtype(const Model& model, TensorRef tensor) {
  for (const std::string_view name :
       {"dtype", "output_types", "component_types", "Tout", "DstT", "out_type", "T"}) {
    const Attribute* attribute = model.nodes[tensor.node].find(name);
    if (attribute == nullptr || attribute->types.empty()) continue;
    return attribute->types[std::min(tensor.index, std::ssize(attribute->types) - 1)];
  }
  return std::nullopt;
}

PartialShape declared_shape(const Model& model, TensorRef tensor) {
  const Node& node = model.nodes[tensor.node];
  for (const std::string_view name :
       {is_placeholder(node) ? "shape" : "output_shapes", "_output_shapes"}) {
    const Attribute* attribute = node.find(name);
    if (attribute != nullptr && tensor.index < std::ssize(attribute->shapes) &&
        attribute->shapes[tensor.index])
      return attribute->shapes[tensor.index];
  }
  return std::nullopt;
}

Expr add_input(const Model& model, const Port& port, const std::optional<Type>& computed,
               Graph& graph, std::map<std::string, Size>& named_sizes,
               std::vector<std::string>& notes) {
  const Node& node = model.nodes[port.tensor.node];
  const InputRequest request = port.request.value_or(InputRequest{});
  require(!is_placeholder(node) || port.tensor.index == 0, "a placeholder has only one result");
  const DType dtype =
      computed
          ? computed->dtype
          : declared_dtype(model, port.tensor).value_or(DataType{.dtype = DType::F32}).supported();
  const PartialShape declared = port.declared ? port.declared
                                : computed    ? without_tags(computed->shape)
                                              : declared_shape(model, port.tensor);
  const PartialShape wanted =
      request.shape ? PartialShape(shape_of(*request.shape, named_sizes)) : std::nullopt;
  if (wanted && declared && is_placeholder(node) && node.find("shape") != nullptr &&
      !fits(*wanted, *declared)) {
    fail("shape {} does not fit the model's {}; only a dimension marked ? can be chosen",
         to_string(*wanted), to_string(*declared));
  }
  const Shape shape = wanted                        ? *wanted
                      : request.pinned && !declared ? Shape{}
                                                    : completed(declared, port.name, notes);
  if (request.pinned) return broadcast_to(pinned_value(graph, dtype, *request.pinned), shape);
  return {graph, graph.add_input(port.name, {dtype, shape})};
}

}  // namespace tfc::tf
