// What a lowering sees of its operator.
#pragma once

#include "compiler/frontends/tensorflow/ops/attribute_values.hpp"
#include "compiler/frontends/tensorflow/ops/node_context.hpp"
#include "compiler/frontends/tflite/file/file.hpp"

namespace tfc::tflite {

/// How an op reads its quantized inputs.
enum class Reading : std::uint8_t {
  /// As the reals that they stand for.
  kReals,
  /// As codes, since it only moves them.
  kCodes,
  /// As the integers that they are.
  kIntegers,
};

/// One operator of a file, with its options read.
struct PlacedOperator {
  std::shared_ptr<const File> file;
  const Subgraph* subgraph = nullptr;
  const Operator* op = nullptr;
  tf::Attributes options;
  Reading reading = Reading::kReals;
};

class OperatorContext {
 public:
  /// The node's inputs are those of the operator that are not absent.
  OperatorContext(tf::NodeContext& node, const PlacedOperator& placed);

  Graph& graph() const { return node_->graph(); }
  Scope& scope() const { return node_->scope(); }
  const File& file() const { return *placed_->file; }
  /// See `ImportRequest::keeps_fractions`.
  bool keeps_fractions() const { return node_->scope().fake_quantization().keeps_fractions; }

  Int input_count() const { return std::ssize(places_); }
  /// False for an optional input that is left out.
  bool has(Int index) const { return index < input_count() && places_[index] != kAbsent; }
  const Tensor& input_tensor(Int index) const;
  const Tensor& output_tensor(Int index = 0) const;
  DType output_dtype(Int index = 0) const;
  /// Null if it has none of that number.
  const Tensor* intermediate(Int index) const;

  /// As the file has it.
  Expr stored(Int index) { return node_->input(place_of(index)); }
  /// As its row reads it.
  Expr input(Int index);
  Exprs inputs();
  std::optional<Expr> optional_input(Int index) {
    return has(index) ? std::optional(input(index)) : std::nullopt;
  }
  /// Dequantized, even if it is int32, as a bias is. 16-bit floats are widened.
  Expr real(Int index);
  /// An input that must be known at compile time.
  Ints known_ints(Int index) { return node_->known_ints(place_of(index)); }

  const tf::Attributes& options() const { return placed_->options; }
  Int integer(std::string_view option) const;
  bool flag(std::string_view option) const { return integer(option) != 0; }
  float number(std::string_view option) const;
  const Ints& integers(std::string_view option) const { return find(option).ints; }

  /// `x` after the activation that is fused into the op.
  Expr activated(Expr x) const;

  /// The results of one of TensorFlow's ops.
  Exprs call(std::string_view op, const Exprs& inputs, tf::Attributes attributes = {}) const {
    return node_->call(op, inputs, std::move(attributes));
  }

  /// Gives the variable tensor that is this input its next value.
  void update(Int index, Expr reals);

  /// The operator's outputs for the `results` of its lowering.
  Exprs outputs_for(const Exprs& results) const;
  /// The next value of each input that is a variable tensor.
  Exprs updates();

 private:
  Int place_of(Int index) const;
  const tf::Attribute& find(std::string_view option) const;
  Reading reading() const;
  bool moves_codes() const;

  tf::NodeContext* node_;
  const PlacedOperator* placed_;
  /// For each of the operator's inputs, the node's, or `kAbsent`.
  Ints places_;
  std::map<Int, Expr> updates_;
};

/// The activation that has this number in the file.
Expr activation(Int number, Expr x);

}  // namespace tfc::tflite
