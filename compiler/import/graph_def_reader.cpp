// The one file that knows protobuf.

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <filesystem>

#include "compiler/graph_def.pb.h"
#include "compiler/import/model.hpp"
#include "schema/plan_file.hpp"
#include "support/failure.hpp"
#include "support/file.hpp"

namespace tfc::tf {
namespace {

using GraphDefPointer = std::shared_ptr<const proto::GraphDef>;

DataType data_type(int number) {
  // Quantized dtypes are stored as plain integers.
  static const std::map<int, DType> kKnown = {
      {proto::DT_FLOAT, DType::F32},   {proto::DT_DOUBLE, DType::F64},
      {proto::DT_HALF, DType::F16},    {proto::DT_BFLOAT16, DType::BF16},
      {proto::DT_INT8, DType::I8},     {proto::DT_INT16, DType::I16},
      {proto::DT_INT32, DType::I32},   {proto::DT_INT64, DType::I64},
      {proto::DT_UINT8, DType::U8},    {proto::DT_UINT16, DType::U16},
      {proto::DT_UINT32, DType::U32},  {proto::DT_UINT64, DType::U64},
      {proto::DT_BOOL, DType::Bool},   {proto::DT_QINT8, DType::I8},
      {proto::DT_QUINT8, DType::U8},   {proto::DT_QINT16, DType::I16},
      {proto::DT_QUINT16, DType::U16}, {proto::DT_QINT32, DType::I32}};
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

/// The last value repeats to the end, and no value at all means zeros.
template <class T, class Values>
void fill_from(const Values& values, const Buffer& data) {
  const std::span<T> elements = data.as<T>();
  require(values.size() <= std::ssize(elements), "the tensor has more values than its shape holds");
  const auto rest = std::ranges::transform(values, elements.begin(), [](auto value) {
                      return static_cast<T>(value);
                    }).out;
  std::fill(rest, elements.end(), values.empty() ? T{} : rest[-1]);
}

Constant decode(const proto::TensorProto& tensor) {
  const Type type{data_type(tensor.dtype()).supported(),
                  partial_shape(tensor.tensor_shape()).value_or(Shape{-1})};
  check_type(type);
  const std::string& content = tensor.tensor_content();
  require(content.empty() || std::ssize(content) == type.bytes(),
          "the tensor has {} bytes, but its shape needs {}", content.size(), type.bytes());
  const auto data = std::make_shared<Buffer>(type.bytes());
  if (!content.empty()) {
    std::memcpy(data->data(), content.data(), content.size());
    return {.type = type, .data = data};
  }
  switch (type.dtype) {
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
  return {.type = type, .data = data};
}

Attribute attribute_of(const proto::AttrValue& value, const GraphDefPointer& owner) {
  Attribute attribute;
  const auto& list = value.list();
  attribute.ints.assign(list.i().begin(), list.i().end());
  attribute.ints.insert(attribute.ints.end(), list.b().begin(), list.b().end());
  attribute.floats.assign(list.f().begin(), list.f().end());
  attribute.strings.assign(list.s().begin(), list.s().end());
  for (const int type : list.type()) attribute.types.push_back(data_type(type));
  for (const auto& shape : list.shape()) attribute.shapes.push_back(partial_shape(shape));
  if (value.has_i()) attribute.ints = {value.i()};
  if (value.has_b()) attribute.ints = {value.b() ? 1 : 0};
  if (value.has_f()) attribute.floats = {value.f()};
  if (value.has_s()) attribute.strings = {value.s()};
  if (value.has_type()) attribute.types = {data_type(value.type())};
  if (value.has_shape()) attribute.shapes = {partial_shape(value.shape())};
  if (value.has_tensor()) attribute.tensor = [owner, &value] { return decode(value.tensor()); };
  return attribute;
}

struct FirstError : google::protobuf::io::ErrorCollector {
  std::string message;

  void RecordError(int line, google::protobuf::io::ColumnNumber /*column*/,
                   absl::string_view what) override {
    if (message.empty()) message = text("line {}: {}", line + 1, std::string(what));
  }
};

GraphDefPointer parse(const std::string& path) {
  const std::filesystem::path name(path);
  require(!std::filesystem::is_directory(name) && name.stem() != "saved_model",
          "this is a folder or a SavedModel, and tfc reads frozen graphs; freeze it with "
          "TensorFlow's convert_variables_to_constants_v2");
  const MappedFile file(path);
  require(file.bytes().size() < INT_MAX, "a GraphDef cannot be over 2 GB");
  std::string_view content(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
  auto graph = std::make_shared<proto::GraphDef>();
  if (name.extension() == ".pbtxt") {
    if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
        content.starts_with(kByteOrderMark))
      content.remove_prefix(kByteOrderMark.size());
    FirstError errors;
    google::protobuf::TextFormat::Parser parser;
    parser.AllowUnknownField(true);
    parser.RecordErrorsTo(&errors);
    const bool is_parsed = parser.ParseFromString(content, graph.get());
    require(is_parsed, "this is not a GraphDef in text form ({})", errors.message);
  } else {
    require(!is_plan_file(file.bytes()),
            "this is a plan already; give the model that it was compiled from");
    require(graph->ParseFromString(content),
            "this is not a TensorFlow GraphDef, or it is truncated; give a whole frozen graph, and "
            "name one in text form .pbtxt");
  }
  require(graph->node_size() > 0,
          "this is not a TensorFlow GraphDef, or it has no nodes; give a frozen graph");
  return graph;
}

Model model_of(const GraphDefPointer& graph) {
  // Before this version, a placeholder's empty shape meant an unknown one.
  constexpr int kFirstWithScalarPlaceholders = 22;
  Model model;
  for (const proto::NodeDef& stored : graph->node()) {
    require(!stored.name().empty() && !stored.op().empty(),
            "this is not a TensorFlow GraphDef; give a frozen graph");
    require(model.node_numbers.emplace(stored.name(), model.nodes.size()).second,
            "two nodes are named '{}'", stored.name());
    Node& node = model.nodes.emplace_back(stored.name(), stored.op());
    for (const auto& entry : stored.attr())
      node.attributes[entry.key()] = attribute_of(entry.value(), graph);
    const Attribute* shape = node.find("shape");
    if (node.op == "Placeholder" && graph->versions().producer() < kFirstWithScalarPlaceholders &&
        shape != nullptr && shape->shapes == std::vector<PartialShape>{Shape{}}) {
      node.attributes.erase("shape");
    }
  }
  for (int number = 0; number < graph->node_size(); ++number) {
    Node& node = model.nodes[number];
    for (const std::string_view input : graph->node(number).input()) {
      in_context([&] { return text("the file is incomplete at node '{}'", node.name); },
                 [&] {
                   if (input.starts_with('^')) {
                     node.control_inputs.push_back(model.find_tensor(input.substr(1)).node);
                   } else {
                     node.inputs.push_back(model.find_tensor(input));
                   }
                 });
    }
  }
  return model;
}

}  // namespace

Model read_model(const std::string& path) {
  try {
    return model_of(parse(path));
  } catch (const Failure& failure) {
    if (failure.cause() == Cause::kFile) throw;
    fail("{}: {}", path, failure.what());
  }
}

}  // namespace tfc::tf
