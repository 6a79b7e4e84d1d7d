#include "compiler/frontends/tensorflow/files/composites.hpp"

#include <ranges>

#include "compiler/frontends/common/port_names.hpp"
#include "compiler/frontends/tensorflow/files/attributes.hpp"
#include "support/failure.hpp"

namespace tfc::tf {
namespace {

using TensorSpec = proto::StructuredValue::TensorSpec;
using TypeSpec = proto::StructuredValue::TypeSpec;

PartialShape shape_in(const proto::TensorInfo& info) {
  return info.has_tensor_shape() ? partial_shape(info.tensor_shape()) : std::nullopt;
}

std::vector<Shape> sparse_part_shapes(const PartialShape& shape) {
  const Int rank = shape ? std::ssize(*shape) : -1;
  return {{-1, rank}, {-1}, {rank}};
}

std::vector<std::string> component_names(const std::string& key, const TypeSpec& spec, Int count) {
  if (spec.type_spec_class() == TypeSpec::RAGGED_TENSOR_SPEC)
    return ragged_part_names(key, count - 1);
  if (spec.type_spec_class() == TypeSpec::SPARSE_TENSOR_SPEC && count == 3)
    return sparse_part_names(key);
  std::vector<std::string> names;
  for (const Int number : iota(count)) names.push_back(text("{}.{}", key, number));
  return names;
}

TensorSpec part_spec(const std::string& name, proto::DataType dtype, const PartialShape& shape) {
  TensorSpec spec;
  spec.set_name(name);
  spec.set_dtype(dtype);
  spec.mutable_shape()->set_unknown_rank(!shape);
  for (const Int extent : shape.value_or(Shape()))
    spec.mutable_shape()->add_dim()->set_size(extent);
  return spec;
}

/// Its state is its shape and its dtype.
std::vector<TensorSpec> sparse_specs(const std::string& name,
                                     const proto::StructuredValue::Sequence& state) {
  if (state.values_size() != 2) return {};
  const std::vector<std::string> names = sparse_part_names(name);
  const std::vector<Shape> shapes =
      sparse_part_shapes(partial_shape(state.values(0).tensor_shape_value()));
  return {part_spec(names[0], proto::DT_INT64, shapes[0]),
          part_spec(names[1], state.values(1).tensor_dtype_value(), shapes[1]),
          part_spec(names[2], proto::DT_INT64, shapes[2])};
}

/// Its state is its shape, its dtype, its ragged rank and the dtype of its splits.
std::vector<TensorSpec> ragged_specs(const std::string& name,
                                     const proto::StructuredValue::Sequence& state) {
  if (state.values_size() != 4) return {};
  PartialShape shape = partial_shape(state.values(0).tensor_shape_value());
  const Int ragged_rank = state.values(2).int64_value();
  if (ragged_rank < 1 || ragged_rank >= (shape ? std::ssize(*shape) : kMaxRank)) return {};
  const Int rows = shape ? shape->front() : -1;
  if (shape) {
    shape->erase(shape->begin(), shape->begin() + ragged_rank);
    shape->front() = -1;
  }
  const std::vector<std::string> names = ragged_part_names(name, ragged_rank);
  std::vector<TensorSpec> specs = {
      part_spec(names[0], state.values(1).tensor_dtype_value(), shape)};
  for (const Int level : iota(ragged_rank)) {
    specs.push_back(part_spec(names[level + 1], state.values(3).tensor_dtype_value(),
                              Shape{level == 0 && rows >= 0 ? saturating_sum(rows, 1) : -1}));
  }
  return specs;
}

}  // namespace

std::vector<SignaturePort> ports_for(const std::string& key, const proto::TensorInfo& info) {
  std::vector<SignaturePort> ports;
  if (info.has_coo_sparse()) {
    const proto::TensorInfo::CooSparse& sparse = info.coo_sparse();
    const std::array tensors = {sparse.indices_tensor_name(), sparse.values_tensor_name(),
                                sparse.dense_shape_tensor_name()};
    for (const auto& [name, tensor, shape] :
         std::views::zip(sparse_part_names(key), tensors, sparse_part_shapes(shape_in(info))))
      ports.push_back({name, tensor, shape});
    return ports;
  }
  const proto::TensorInfo::CompositeTensor& composite = info.composite_tensor();
  if (composite.components().empty()) return {{key, info.name(), shape_in(info)}};
  for (const auto& [name, component] :
       std::views::zip(component_names(key, composite.type_spec(), composite.components_size()),
                       composite.components()))
    ports.push_back({name, component.name(), shape_in(component)});
  return ports;
}

std::vector<TensorSpec> parts_of(const std::string& name, const proto::StructuredValue& value) {
  if (value.has_tensor_spec_value()) {
    TensorSpec spec = value.tensor_spec_value();
    spec.set_name(name);
    return {spec};
  }
  const TypeSpec& spec = value.type_spec_value();
  switch (spec.type_spec_class()) {
    case TypeSpec::SPARSE_TENSOR_SPEC: return sparse_specs(name, spec.type_state().tuple_value());
    case TypeSpec::RAGGED_TENSOR_SPEC: return ragged_specs(name, spec.type_state().tuple_value());
    default: return {};
  }
}

}  // namespace tfc::tf
