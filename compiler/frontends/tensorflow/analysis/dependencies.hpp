// Which of a model's nodes need which.
#pragma once

#include <functional>
#include <set>
#include <span>

#include "compiler/frontends/tensorflow/model/model.hpp"

namespace tfc::tf {

class Dependencies {
 public:
  /// Nothing is needed to make the tensors in `cuts`.
  explicit Dependencies(const Model& model, std::set<TensorRef> cuts = {})
      : model_(&model), cuts_(std::move(cuts)) {}

  /// The same without the reads whose results `outputs` do not need.
  Dependencies narrowed_to(const std::vector<TensorRef>& outputs) const;

  const Model& model() const { return *model_; }

  /// The inputs that a node's results depend on, unlike the text of a message.
  std::span<const TensorRef> data_inputs(Int node) const;
  Ints control_inputs(Int node) const;
  /// The nodes behind both kinds of input.
  Ints sources(Int node) const;
  /// Whether `source` gives `node` its value for the next iteration of a loop.
  bool leads_back(Int source, Int node) const;

  /// The nodes that `roots` depend on through nodes that are `wanted`. Each comes after its
  /// sources, except those that lead back.
  Ints needed(
      const std::vector<TensorRef>& roots,
      const std::function<bool(Int)>& wanted = [](Int /*node*/) { return true; }) const;

 private:
  const Model* model_;
  std::set<TensorRef> cuts_;
  /// Nodes with `reads_after` that nothing waits for.
  std::set<Int> unneeded_reads_;
};

}  // namespace tfc::tf
