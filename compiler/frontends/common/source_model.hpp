// What each front end gives the compiler: a model that can be described and imported.
#pragma once

#include <map>
#include <optional>

#include "compiler/build/scope/constant.hpp"
#include "compiler/contract/quantized_parts.hpp"
#include "compiler/frontends/common/request.hpp"

namespace tfc {

struct TensorDescription {
  std::string name;
  /// tfc's name for the dtype, or the format's own if tfc lacks it. Empty if the file does not say.
  std::string dtype;
  PartialShape shape;
  std::optional<PortQuantization> quantization;
};

struct SignatureDescription {
  std::vector<TensorDescription> inputs;
  std::vector<TensorDescription> outputs;
  /// For one that is made from a trace of a function: what that was called with.
  std::optional<std::string> arguments;
};

struct OpDescription {
  /// The names of the model's nodes that have this op.
  std::vector<std::string> nodes;
  bool is_supported = false;
};

/// What a model's files say of it, with nothing computed.
struct ModelDescription {
  std::map<std::string, SignatureDescription> signatures;
  /// The key that a request with no signature gets. The model may have none of that name.
  std::string default_signature;
  /// For a model with no signatures: its likely inputs and outputs.
  SignatureDescription likely_ports;
  /// The ops that its outputs may need, by the format's names for them.
  std::map<std::string, OpDescription> ops;
};

class SourceModel {
 public:
  SourceModel() = default;
  SourceModel(const SourceModel&) = delete;
  SourceModel& operator=(const SourceModel&) = delete;
  virtual ~SourceModel() = default;

  virtual ModelDescription describe() const = 0;
  /// Builds a graph of what each request's outputs need. It fails with all the unsupported ops
  /// among that. A variable that any of them assigns is state in all, and any other is a constant.
  virtual std::vector<Imported> import(const std::vector<ImportRequest>& requests) const = 0;

  virtual QuantizedParts quantized_parts() const = 0;

  /// All the files that the model is read from.
  virtual std::vector<std::string> files() const = 0;
  virtual bool has_signature(const std::string& key) const = 0;
  /// The names of the tensors that `tensor` is computed from directly.
  virtual std::vector<std::string> operands_of(const std::string& tensor) const = 0;
};

}  // namespace tfc
