// Which products gain by a reduced precision, and which tensors then lie in memory in it.
#pragma once

#include <map>
#include <set>

#include "compiler/contract/options.hpp"
#include "compiler/ir/expr.hpp"

namespace tfc {

/// Whether the node gives only values of its operands, or zeros, each in a channel of its own kind.
/// Such a node can work on quantized values.
bool passes_channels_on(const Graph& graph, const Node& node);

/// A tensor whose channels come to another unchanged, from this one on.
struct Source {
  ValueId value = kNone;
  Int first_channel = 0;
};

/// The tensors that `value` is only moved, joined or pooled from; or itself.
std::vector<Source> sources_of(const Graph& graph, ValueId value);

struct Layer {
  /// The cycles that it saves.
  double gain = 0;
  bool needs_small_pairs = false;
};

struct Selection {
  std::map<NodeId, Layer> layers;
  /// These are reduced where they are made, for all their readers. Any other input of a layer is
  /// reduced for that alone.
  std::set<ValueId> stored;
  /// The products that the options keep in float32, even if the model has quantized them.
  std::set<NodeId> kept;
  /// The products that would gain, but feed a logarithm, a root or a divisor.
  std::set<NodeId> singular;

  static Selection of(Graph& graph, const CompileOptions& options);

  /// Stops storing what now has a reader that would first have to widen all of it.
  void drop_unreadable(const Graph& graph, Precision precision);
};

/// Whether anything but a product reads the tensor, or what is moved from it.
bool has_other_readers(const Graph& graph, ValueId value);

}  // namespace tfc
