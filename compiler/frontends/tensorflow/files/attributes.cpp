#include "compiler/frontends/tensorflow/files/attributes.hpp"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>

#include "compiler/contract/limits.hpp"
#include "compiler/ir/string_constants.hpp"

namespace tfc::tf {
namespace {

/// The last value repeats to the end, no value at all means zeros, and any beyond the end are
/// dropped.
template <class T, class Values>
void fill_from(const Values& values, const Buffer& data) {
  const std::span<T> elements = data.as<T>();
  if (elements.empty()) return;
  const auto rest =
      std::ranges::transform(values | std::views::take(elements.size()), elements.begin(),
                             [](auto value) { return static_cast<T>(value); })
          .out;
  std::fill(rest, elements.end(), values.empty() ? T{} : rest[-1]);
}

std::uint64_t bits_of_pair(std::tuple<float, float> parts) {
  return std::bit_cast<std::uint64_t>(std::array{std::get<0>(parts), std::get<1>(parts)});
}

/// The content has each string's length as a varint, and then their bytes.
std::vector<std::string_view> strings_in_content(std::string_view content, Int count) {
  require(count <= std::ssize(content), "the tensor has too few bytes for its strings");
  google::protobuf::io::CodedInputStream lengths(
      reinterpret_cast<const std::uint8_t*>(content.data()), static_cast<int>(content.size()));
  std::vector<std::uint32_t> all(count);
  for (std::uint32_t& length : all)
    require(lengths.ReadVarint32(&length), "the tensor has too few bytes for its strings");
  content.remove_prefix(lengths.CurrentPosition());
  std::vector<std::string_view> strings;
  for (const std::uint32_t length : all) {
    require(length <= content.size(), "the tensor has too few bytes for its strings");
    strings.push_back(content.substr(0, length));
    content.remove_prefix(length);
  }
  return strings;
}

Constant decode_strings(const proto::TensorProto& tensor, const Type& type) {
  check_limit(2 * type.bytes(), kMaxFoldedBytes, "bytes in a constant of strings");
  std::vector<std::string_view> strings =
      tensor.tensor_content().empty()
          ? std::vector<std::string_view>(std::from_range, tensor.string_val())
          : strings_in_content(tensor.tensor_content(), type.count());
  const bool is_expanded = std::ssize(strings) < type.count();
  strings.resize(type.count(), strings.empty() ? std::string_view() : strings.back());
  return {.type = type, .data = packed_strings(strings), .is_expanded = is_expanded};
}

Constant decode(const proto::TensorProto& tensor) {
  const Type type = tensor_type(tensor.dtype(), tensor.tensor_shape());
  if (type.dtype == DType::String) return decode_strings(tensor, type);
  const std::string& content = tensor.tensor_content();
  require(content.empty() || std::ssize(content) == type.bytes(),
          "the tensor has {} bytes, but its shape needs {}", content.size(), type.bytes());
  if (content.empty())
    check_limit(type.bytes(), kMaxFoldedBytes, "bytes in a constant that repeats a value");
  const auto data = std::make_shared<Buffer>(type.bytes());
  if (!content.empty()) {
    std::memcpy(data->data(), content.data(), content.size());
    return {.type = type, .data = data};
  }
  switch (type.dtype) {
    case DType::C64:
      fill_from<std::uint64_t>(tensor.scomplex_val() | std::views::adjacent<2> |
                                   std::views::stride(2) | std::views::transform(bits_of_pair) |
                                   std::ranges::to<std::vector>(),
                               *data);
      break;
    case DType::F32: fill_from<float>(tensor.float_val(), *data); break;
    case DType::F64: fill_from<double>(tensor.double_val(), *data); break;
    case DType::F16:
    case DType::BF16: fill_from<std::uint16_t>(tensor.half_val(), *data); break;
    case DType::I64: fill_from<std::int64_t>(tensor.int64_val(), *data); break;
    case DType::U32: fill_from<std::uint32_t>(tensor.uint32_val(), *data); break;
    case DType::U64: fill_from<std::uint64_t>(tensor.uint64_val(), *data); break;
    case DType::Bool: fill_from<std::uint8_t>(tensor.bool_val(), *data); break;
    default: visit_dtype(type.dtype, [&]<class T>(T) { fill_from<T>(tensor.int_val(), *data); });
  }
  return {.type = type, .data = data, .is_expanded = true};
}

Attribute attribute_of(const proto::AttrValue& value, const std::shared_ptr<const void>& owner) {
  Attribute attribute;
  const auto& list = value.list();
  attribute.ints.assign(list.i().begin(), list.i().end());
  attribute.ints.insert(attribute.ints.end(), list.b().begin(), list.b().end());
  attribute.floats.assign(list.f().begin(), list.f().end());
  attribute.strings.assign(list.s().begin(), list.s().end());
  for (const int type : list.type()) attribute.types.push_back(data_type(type));
  for (const auto& shape : list.shape()) attribute.shapes.push_back(partial_shape(shape));
  for (const auto& function : list.func()) attribute.strings.push_back(function.name());
  attribute.strings.append_range(value.tensor().string_val());
  if (value.has_func()) attribute.strings = {value.func().name()};
  if (value.has_i()) attribute.ints = {value.i()};
  if (value.has_b()) attribute.ints = {value.b() ? 1 : 0};
  if (value.has_f()) attribute.floats = {value.f()};
  if (value.has_s()) attribute.strings = {value.s()};
  if (value.has_type()) attribute.types = {data_type(value.type())};
  if (value.has_shape()) attribute.shapes = {partial_shape(value.shape())};
  if (value.has_tensor()) attribute.tensor = [owner, &value] { return decode(value.tensor()); };
  return attribute;
}

}  // namespace

DataType data_type(int number) {
  // Quantized dtypes are stored as plain integers.
  static const std::map<int, DType> kKnown = {
      {proto::DT_FLOAT, DType::F32},     {proto::DT_DOUBLE, DType::F64},
      {proto::DT_HALF, DType::F16},      {proto::DT_BFLOAT16, DType::BF16},
      {proto::DT_INT8, DType::I8},       {proto::DT_INT16, DType::I16},
      {proto::DT_INT32, DType::I32},     {proto::DT_INT64, DType::I64},
      {proto::DT_UINT8, DType::U8},      {proto::DT_UINT16, DType::U16},
      {proto::DT_UINT32, DType::U32},    {proto::DT_UINT64, DType::U64},
      {proto::DT_BOOL, DType::Bool},     {proto::DT_QINT8, DType::I8},
      {proto::DT_QUINT8, DType::U8},     {proto::DT_QINT16, DType::I16},
      {proto::DT_QUINT16, DType::U16},   {proto::DT_QINT32, DType::I32},
      {proto::DT_COMPLEX64, DType::C64}, {proto::DT_STRING, DType::String}};
  // A reference to a variable is the variable's dtype plus 100.
  constexpr int kReference = 100;
  if (number > kReference) number -= kReference;
  const auto found = kKnown.find(number);
  return {.name = proto::DataType_IsValid(number) ? std::string(proto::DataType_Name(number))
                                                  : text("number {}", number),
          .dtype = found != kKnown.end() ? std::optional(found->second) : std::nullopt};
}

PartialShape partial_shape(const proto::TensorShapeProto& stored) {
  if (stored.unknown_rank()) return std::nullopt;
  Shape shape;
  for (const auto& dim : stored.dim()) shape.push_back(std::max<Int>(dim.size(), -1));
  return shape;
}

Type tensor_type(int dtype, const proto::TensorShapeProto& shape) {
  Type type{data_type(dtype).supported(), partial_shape(shape).value_or(Shape{-1})};
  check_type(type);
  return type;
}

const proto::AttrValue* bound_value(const proto::AttrValue& value,
                                    const AttributeBindings& bindings) {
  if (!value.has_placeholder()) return &value;
  const auto found = bindings.find(value.placeholder());
  return found != bindings.end() ? found->second : nullptr;
}

Attributes attributes_of(const proto::NodeDef& node, const AttributeBindings& bindings,
                         const std::shared_ptr<const void>& owner) {
  Attributes attributes;
  for (const auto& entry : node.attr()) {
    const proto::AttrValue* value = bound_value(entry.value(), bindings);
    require(value != nullptr, "node '{}' needs attribute '{}' from its call; save the model again",
            node.name(), entry.value().placeholder());
    attributes[entry.key()] = attribute_of(*value, owner);
  }
  return attributes;
}

}  // namespace tfc::tf
