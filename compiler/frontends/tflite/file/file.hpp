// A .tflite file as plain values. Each number that refers to a tensor or a subgraph here is valid.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schema/types.hpp"
#include "support/file.hpp"

namespace tfc::tflite {

/// Stands for an optional input that is left out.
inline constexpr Int kAbsent = -1;

struct ElementType {
  std::string_view name;
  /// Nothing if tfc lacks it. Integers of fewer than 8 bits are unpacked to bytes.
  std::optional<DType> dtype;
  /// Of such integers, and else 0.
  Int packed_bits = 0;
};

/// The type that has this number in the file.
ElementType element_type(Int number);

/// An integer q stands for (q - zero point) * scale.
struct Quantization {
  /// One, or one for each place along `axis`, or one for each block. There are as many zero points.
  std::vector<float> scales;
  Ints zero_points;
  Int axis = 0;
  /// Unless it is 0, each run of this many elements has a scale of its own.
  Int block = 0;

  bool is_per_tensor() const { return scales.size() == 1; }
  bool operator==(const Quantization&) const = default;
};

/// One level of the walk through a sparse tensor.
struct SparseLevel {
  /// Of a dense level.
  std::optional<Int> extent;
  /// Of a compressed one: where each parent's indices begin, and then their end.
  Ints segments;
  Ints indices;
};

struct Sparsity {
  /// The dimension of each level. Those from the tensor's rank on lie within a block.
  Ints order;
  /// The tensor's dimension for each of a block's.
  Ints block_dims;
  std::vector<SparseLevel> levels;
};

struct Tensor {
  std::string name;
  ElementType type;
  /// What it has in LiteRT until the inputs are resized.
  Shape shape;
  /// With -1 for each extent that is meant to be resized. Nothing if there is none.
  std::optional<Shape> shape_signature;
  /// If not, an empty shape may also be one that the converter did not know.
  bool has_rank = false;
  /// Empty unless it is a constant.
  Bytes data;
  /// Whether it is the state of a recurrent op.
  bool is_variable = false;
  std::optional<Quantization> quantization;
  std::optional<Sparsity> sparsity;
  /// Why it cannot be used, which matters only if an output needs it.
  std::string fault;

  /// Of an op's result.
  std::optional<Shape> declared_shape() const {
    if (shape.empty() && !has_rank) return std::nullopt;
    return shape_signature.value_or(shape);
  }
};

struct Operator {
  Int builtin_code = 0;
  std::string custom_code;
  /// The numbers of tensors. An input may be `kAbsent`.
  Ints inputs;
  Ints outputs;
  Ints intermediates;
  /// Where its table of builtin options lies in the file, if it has one.
  std::optional<Int> options_offset;
  Bytes custom_options;
};

struct Subgraph {
  std::vector<Tensor> tensors;
  Ints inputs;
  Ints outputs;
  /// In the order in which they run.
  std::vector<Operator> operators;
};

struct SignatureDef {
  struct Port {
    std::string key;
    Int tensor = 0;
  };

  std::string key;
  Int subgraph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct File {
  /// All spans here lie in it.
  std::shared_ptr<const Buffer> content;
  /// The first is the main one.
  std::vector<Subgraph> subgraphs;
  /// A file with none is given one for its main subgraph, with its tensors' names as keys.
  std::vector<SignatureDef> signatures;
  std::string description;
  std::map<std::string, Bytes> metadata;
};

/// Whether a file that starts so is meant to be one.
bool has_identifier(Bytes start);

/// It fails on a damaged file.
File read_file(std::shared_ptr<const Buffer> content);

}  // namespace tfc::tflite
