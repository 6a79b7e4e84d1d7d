#include "compiler/frontends/tflite/file/file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>

#include "compiler/frontends/tflite/file/constants.hpp"
#include "compiler/frontends/tflite/file/lists.hpp"
#include "compiler/frontends/tflite/file/verifier.hpp"
#include "compiler/frontends/tflite/schema_generated.h"
#include "support/failure.hpp"

namespace tfc::tflite {
namespace {

/// Those that stand for no tensor have TensorFlow's names, by which the importer knows them.
constexpr auto kElementTypes = std::to_array<ElementType>({
    {"float32", DType::F32},   {"float16", DType::F16}, {"int32", DType::I32},
    {"uint8", DType::U8},      {"int64", DType::I64},   {"string", DType::String},
    {"bool", DType::Bool},     {"int16", DType::I16},   {"complex64", DType::C64},
    {"int8", DType::I8},       {"float64", DType::F64}, {"complex128"},
    {"uint64", DType::U64},    {"DT_RESOURCE"},         {"DT_VARIANT"},
    {"uint32", DType::U32},    {"uint16", DType::U16},  {"int4", DType::I8, 4},
    {"bfloat16", DType::BF16}, {"int2", DType::I8, 2},  {"uint4", DType::U8, 4},
    {"float8_e4m3fn"},         {"float8_e5m2"},
});

Int checked_index(Int index, Int count, std::string_view what) {
  require(index >= 0 && index < count, "{}: it has no {} number {}", kDamaged, what, index);
  return index;
}

SignatureDef signature_of_main(const File& file) {
  SignatureDef signature{.key = "serving_default"};
  const Subgraph& main = file.subgraphs[0];
  const auto ports_of = [&](const Ints& tensors, std::string_view kind) {
    std::vector<SignatureDef::Port> ports;
    std::set<std::string> keys;
    for (const Int tensor : tensors) {
      std::string key = main.tensors[tensor].name;
      if (key.empty() || keys.contains(key))
        key = text("{}_{}", key.empty() ? kind : key, keys.size());
      keys.insert(key);
      ports.push_back({key, tensor});
    }
    return ports;
  };
  signature.inputs = ports_of(main.inputs, "input");
  signature.outputs = ports_of(main.outputs, "output");
  return signature;
}

class FileReader {
 public:
  explicit FileReader(Bytes content)
      : content_(content),
        model_(stored::GetModel(content.data())),
        budget_(kCopiesPerByte * std::ssize(content)) {}

  void read_into(File& file) {
    constexpr std::uint32_t kVersion = 3;
    require(model_->version() == kVersion,
            "its schema has version {}, and only version {} is known; convert the model again",
            model_->version(), kVersion);
    for (const stored::SubGraph& subgraph : tables_in(model_->subgraphs()))
      file.subgraphs.push_back(subgraph_of(subgraph));
    require(!file.subgraphs.empty(), "{}: it has no subgraph", kDamaged);
    for (const stored::SignatureDef& signature : tables_in(model_->signature_defs()))
      file.signatures.push_back(signature_of(signature, file.subgraphs));
    if (file.signatures.empty()) file.signatures.push_back(signature_of_main(file));
    file.description = string_of(model_->description());
    for (const stored::Metadata& entry : tables_in(model_->metadata()))
      file.metadata[string_of(entry.name())] = buffer_at(entry.buffer());
  }

 private:
  /// Tables may share their lists, so a small file could otherwise stand for huge ones.
  static constexpr Int kCopiesPerByte = 8;

  void spend(Int elements) {
    budget_ -= elements;
    require(budget_ >= 0, "{}: it repeats its lists too often", kDamaged);
  }

  std::string string_of(const flatbuffers::String* stored) {
    spend(length_of<char>(stored));
    return stored != nullptr ? stored->str() : "";
  }

  /// A list of 64-bit numbers need not be aligned to their size, so it is read as bytes.
  template <class List = Ints, class T>
  List numbers_of(const flatbuffers::Vector<T>* stored) {
    spend(length_of(stored));
    List numbers;
    for (Int index = 0; index < length_of(stored); ++index) {
      T number{};
      std::memcpy(&number, stored->Data() + index * sizeof(T), sizeof(T));
      numbers.push_back(number);
    }
    return numbers;
  }

  Bytes bytes_of(const flatbuffers::Vector<std::uint8_t>* inside, std::uint64_t offset,
                 std::uint64_t size) const {
    if (offset <= 1)
      return inside != nullptr ? std::as_bytes(std::span(inside->data(), inside->size())) : Bytes();
    require(offset <= content_.size() && size <= content_.size() - offset,
            "{}: a buffer lies past its end", kDamaged);
    return content_.subspan(offset, size);
  }

  /// Buffer 0 is empty by convention, even in a file with no buffers.
  Bytes buffer_at(Int number) const {
    if (number == 0) return {};
    checked_index(number, length_of(model_->buffers()), "buffer");
    const stored::Buffer& buffer = *model_->buffers()->Get(number);
    return bytes_of(buffer.data(), buffer.offset(), buffer.size());
  }

  Ints sparse_indices_of(stored::SparseIndexVector kind, const void* list) {
    using enum stored::SparseIndexVector;
    if (list == nullptr) return {};
    if (kind == Int32Vector)
      return numbers_of(static_cast<const stored::Int32Vector*>(list)->values());
    if (kind == Uint16Vector)
      return numbers_of(static_cast<const stored::Uint16Vector*>(list)->values());
    if (kind == Uint8Vector)
      return numbers_of(static_cast<const stored::Uint8Vector*>(list)->values());
    return {};
  }

  Sparsity sparsity_of(const stored::SparsityParameters& stored) {
    Sparsity sparsity{.order = numbers_of(stored.traversal_order()),
                      .block_dims = numbers_of(stored.block_map())};
    for (const stored::DimensionMetadata& level : tables_in(stored.dim_metadata())) {
      spend(1);
      sparsity.levels.push_back(
          {.extent = level.format() == 0 ? std::optional<Int>(level.dense_size()) : std::nullopt,
           .segments = sparse_indices_of(level.array_segments_type(), level.array_segments()),
           .indices = sparse_indices_of(level.array_indices_type(), level.array_indices())});
    }
    return sparsity;
  }

  Tensor tensor_of(const stored::Tensor& stored) {
    Tensor tensor{.name = string_of(stored.name()),
                  .type = element_type(stored.type()),
                  .shape = numbers_of(stored.shape()),
                  .has_rank = stored.has_rank(),
                  .data = buffer_at(stored.buffer()),
                  .is_variable = stored.is_variable()};
    if (const Shape signature = numbers_of(stored.shape_signature());
        signature.size() == tensor.shape.size() && std::ranges::contains(signature, -1))
      tensor.shape_signature = signature;
    if (stored.sparsity() != nullptr) tensor.sparsity = sparsity_of(*stored.sparsity());
    if (stored.external_buffer() != 0)
      tensor.fault = "its values lie in another file; convert the model with its weights inside";
    return tensor;
  }

  Quantization in_blocks(const stored::BlockwiseQuantization& stored, const Tensor& tensor,
                         const std::vector<Tensor>& all) {
    const auto values_of = [&](Int number) {
      const Tensor& holder = all[checked_index(number, std::ssize(all), "tensor")];
      require(!holder.sparsity, "its scales are sparse");
      spend(std::ssize(holder.data));
      return numbers_in(constant_of(holder));
    };
    Quantization quantization{.block = stored.block_size()};
    quantization.scales.assign_range(values_of(stored.scales()));
    if (stored.zero_points() > 0) {
      for (const float zero_point : values_of(stored.zero_points()))
        quantization.zero_points.push_back(std::lround(zero_point));
    }
    const Ints block_shape = numbers_of(stored.block_shape());
    if (!block_shape.empty()) quantization.block = block_shape.back();
    check_type({DType::I8, tensor.shape});
    require(quantization.block > 0 && !tensor.shape.empty() &&
                tensor.shape.back() % quantization.block == 0 &&
                std::ssize(quantization.scales) == product(tensor.shape) / quantization.block,
            "its blocks do not lie along its last dimension, with one scale each");
    return quantization;
  }

  std::optional<Quantization> quantization_of(const stored::QuantizationParameters& stored,
                                              const Tensor& tensor,
                                              const std::vector<Tensor>& all) {
    // A float may have kept the range that it had in training.
    if (!tensor.type.dtype || !is_integer(*tensor.type.dtype)) return std::nullopt;
    const stored::BlockwiseQuantization* blocks = stored.details_as_BlockwiseQuantization();
    require(blocks != nullptr || stored.details_type() == stored::QuantizationDetails::NONE,
            "its kind of quantization is not supported; quantize by tensor, channel or block");
    Quantization quantization =
        blocks != nullptr ? in_blocks(*blocks, tensor, all)
                          : Quantization{.scales = numbers_of<std::vector<float>>(stored.scale()),
                                         .zero_points = numbers_of(stored.zero_point())};
    const Int count = std::ssize(quantization.scales);
    if (count == 0 || (count == 1 && quantization.scales[0] == 0)) return std::nullopt;

    Ints& zero_points = quantization.zero_points;
    if (zero_points.size() <= 1)
      zero_points.resize(count, zero_points.empty() ? 0 : zero_points[0]);
    if (blocks == nullptr && count > 1) {
      // Old converters give a bias the axis of its filter.
      quantization.axis = tensor.shape.size() == 1 ? 0 : stored.quantized_dimension();
      require(quantization.axis >= 0 && quantization.axis < std::ssize(tensor.shape) &&
                  tensor.shape[quantization.axis] == count,
              "its {} scales do not fit its shape", count);
    }
    require(std::ssize(zero_points) == count &&
                std::ranges::all_of(zero_points, std::in_range<std::int32_t, Int>) &&
                std::ranges::all_of(quantization.scales,
                                    [](float scale) { return std::isfinite(scale) && scale >= 0; }),
            "its scales or its zero points are not valid");
    return quantization;
  }

  Ints tensor_numbers(const flatbuffers::Vector<std::int32_t>* stored, const Subgraph& subgraph,
                      bool may_be_absent = false) {
    Ints numbers = numbers_of(stored);
    for (const Int number : numbers) {
      if (number != kAbsent || !may_be_absent)
        checked_index(number, std::ssize(subgraph.tensors), "tensor");
    }
    return numbers;
  }

  Operator operator_of(const stored::Operator& stored, const Subgraph& subgraph) {
    const Int code_number =
        checked_index(stored.opcode_index(), length_of(model_->operator_codes()), "op");
    const stored::OperatorCode& code = *model_->operator_codes()->Get(code_number);
    Operator op{
        .builtin_code = std::max<Int>(code.builtin_code(), code.deprecated_builtin_code()),
        .custom_code = string_of(code.custom_code()),
        .inputs = tensor_numbers(stored.inputs(), subgraph, true),
        .outputs = tensor_numbers(stored.outputs(), subgraph),
        .intermediates = tensor_numbers(stored.intermediates(), subgraph, true),
        .custom_options = bytes_of(stored.custom_options(), stored.large_custom_options_offset(),
                                   stored.large_custom_options_size())};
    const stored::Options* options = stored.builtin_options_type() != 0 ? stored.builtin_options()
                                     : stored.builtin_options_2_type() != 0
                                         ? stored.builtin_options_2()
                                         : nullptr;
    if (options != nullptr)
      op.options_offset = reinterpret_cast<const std::byte*>(options) - content_.data();
    return op;
  }

  Subgraph subgraph_of(const stored::SubGraph& stored) {
    Subgraph subgraph;
    spend(1 + length_of(stored.tensors()) + length_of(stored.operators()));
    for (const stored::Tensor& tensor : tables_in(stored.tensors()))
      subgraph.tensors.push_back(tensor_of(tensor));
    for (const auto& [tensor, source] :
         std::views::zip(subgraph.tensors, tables_in(stored.tensors()))) {
      if (source.quantization() == nullptr) continue;
      try {
        tensor.quantization = quantization_of(*source.quantization(), tensor, subgraph.tensors);
      } catch (const Failure& failure) {
        tensor.fault = failure.what();
      }
    }
    subgraph.inputs = tensor_numbers(stored.inputs(), subgraph);
    subgraph.outputs = tensor_numbers(stored.outputs(), subgraph);
    for (const stored::Operator& op : tables_in(stored.operators()))
      subgraph.operators.push_back(operator_of(op, subgraph));
    return subgraph;
  }

  SignatureDef signature_of(const stored::SignatureDef& stored,
                            const std::vector<Subgraph>& subgraphs) {
    const Int number = checked_index(stored.subgraph_index(), std::ssize(subgraphs), "subgraph");
    const auto ports_of = [&](const auto* maps) {
      std::vector<SignatureDef::Port> ports;
      spend(length_of(maps));
      for (const stored::TensorMap& map : tables_in(maps)) {
        ports.push_back(
            {string_of(map.name()),
             checked_index(map.tensor_index(), std::ssize(subgraphs[number].tensors), "tensor")});
      }
      return ports;
    };
    return {.key = string_of(stored.signature_key()),
            .subgraph = number,
            .inputs = ports_of(stored.inputs()),
            .outputs = ports_of(stored.outputs())};
  }

  Bytes content_;
  const stored::Model* model_;
  Int budget_;
};

}  // namespace

ElementType element_type(Int number) {
  return number >= 0 && number < std::ssize(kElementTypes) ? kElementTypes[number]
                                                           : ElementType{"of a later LiteRT"};
}

bool has_identifier(Bytes start) {
  return start.size() >= 2 * sizeof(flatbuffers::uoffset_t) &&
         stored::ModelBufferHasIdentifier(start.data());
}

File read_file(std::shared_ptr<const Buffer> content) {
  File file{.content = std::move(content)};
  flatbuffers::Verifier verifier = verifier_of(file.content->bytes());
  require(stored::VerifyModelBuffer(verifier), "{}; get the model again", kDamaged);
  FileReader(file.content->bytes()).read_into(file);
  return file;
}

}  // namespace tfc::tflite
