// The Python objects that TensorFlow 2 saves beside a graph. Its loader takes the variables and the
// functions from these.
#pragma once

#include <set>

#include "compiler/frontends/tensorflow/files/attributes.hpp"
#include "compiler/frontends/tensorflow/files/traces.hpp"
#include "compiler/saved_model.pb.h"

namespace tfc::tf {

class ObjectGraph {
 public:
  explicit ObjectGraph(const proto::MetaGraphDef& graph);

  /// Makes a signature of each function of the model's root, for a model that has none.
  std::map<std::string, Signature> export_functions();
  /// The nodes that those need.
  const proto::GraphDef& additions() const { return additions_; }
  /// The tensor that stands for each object in the graph, by the object's number.
  const std::map<Int, std::string>& tensors() const { return tensors_; }

 private:
  const proto::SavedObject& object(Int number) const;
  std::string tensor_for(Int number);
  /// The function's default trace is named `key`, and several are also "key/0", "key/1" and so on.
  std::map<std::string, Signature> export_function(const std::string& key,
                                                   const proto::SavedObject::Function& function);
  /// Nothing for a trace that takes or gives more than plain, ragged and sparse tensors.
  std::optional<Signature> export_trace(const std::string& key, const std::string& function,
                                        const TraceArguments& given);
  proto::NodeDef& add_node(const std::string& name, const std::string& op);

  const proto::MetaGraphDef* graph_;
  std::map<std::string, const proto::SavedConcreteFunction*> traces_;
  std::map<Int, std::string> tensors_;
  proto::GraphDef additions_;
  std::set<std::string> names_;
};

}  // namespace tfc::tf
