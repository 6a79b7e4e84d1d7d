// Turns a GraphDef and its functions into one flat `Model`.
#pragma once

#include "compiler/frontends/tensorflow/files/attributes.hpp"

namespace tfc::tf {

/// The graph with its calls inlined, and its If, Case and While as Switch, Merge and frames. That
/// leaves one kind of control flow, and shows through functions what an output needs. `owner` keeps
/// the graph alive. The nodes of `additions` follow the graph's own, and hold no tensors.
/// `ops` are the definitions that the file has of its ops.
Model flatten(const proto::GraphDef& graph, const std::shared_ptr<const void>& owner,
              const proto::GraphDef& additions = {}, const proto::OpList& ops = {});

}  // namespace tfc::tf
