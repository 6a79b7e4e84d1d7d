// The inputs and the outputs of an entry, by the names that its callers use.
#pragma once

#include "compiler/build/scope/constant.hpp"
#include "compiler/frontends/common/request.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

struct Port {
  /// Before `--rename`.
  std::string name;
  /// As it is written, so it may have a stand-in.
  TensorRef tensor;
  /// What the signature says.
  PartialShape declared;
  /// Set for an input that the user has named.
  std::optional<InputRequest> request;
};

struct Ports {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Whether they are all that a signature has, so that callers will bind each input.
  bool is_whole_signature = false;
  /// Whether any input is not the signature's.
  bool has_cut = false;
  /// What `--output` calls the results of the parsers of examples.
  std::map<TensorRef, std::string> feature_names;
};

/// The only signature or function, or else the default of TensorFlow Serving, of TensorFlow Hub or
/// of Python. The model may have no signature of that name.
std::string default_signature(const Model& model);

/// The ports that the user or the signature names. A signature's come first, in its order.
Ports find_ports(const Model& model, const ImportRequest& request);

}  // namespace tfc::tf
