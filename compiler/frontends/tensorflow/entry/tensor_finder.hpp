// The tensors that the names in an entry's flags mean, and the names that tensors get as ports.
#pragma once

#include "compiler/frontends/tensorflow/entry/ports.hpp"

namespace tfc::tf {

/// For the inputs or for the outputs. A name is a key of the signature, or else a tensor's, or else
/// that of a feature which the model parses, or else one that `--rename` gives.
class TensorFinder {
 public:
  /// `keys` are the signature's inputs or its outputs.
  TensorFinder(const Model& model, const ImportRequest& request, const Signature& signature,
               std::vector<SignaturePort> keys);

  /// One port, or the parts of a ragged or a sparse tensor. It fails if there is no such name.
  std::vector<Port> find(const std::string& name) const;
  Port port_of(const SignaturePort& key) const;
  /// Named after its feature, if it is one and that name means nothing else.
  Port port_of(TensorRef tensor) const;
  /// The names that `port_of` takes from features.
  const std::map<TensorRef, std::string>& feature_names() const { return feature_names_; }

 private:
  std::vector<Port> find_in_model(const std::string& name) const;
  [[noreturn]] void refuse(const std::string& name) const;

  const Model* model_;
  const ImportRequest* request_;
  std::vector<SignaturePort> keys_;
  /// A name may be in several parsers.
  std::multimap<std::string, TensorRef> features_;
  std::map<TensorRef, std::string> feature_names_;
};

}  // namespace tfc::tf
