// What the compiler takes for each entry of a plan.
#pragma once

#include "compiler/contract/port_quantization.hpp"
#include "compiler/contract/samples.hpp"
#include "compiler/contract/stream.hpp"
#include "compiler/ir/graph.hpp"

namespace tfc {

struct NamedGraph {
  std::string name;
  Graph graph;
  /// Only a reduced precision and narrow weights use the samples.
  Samples samples;
  QuantizedPorts quantized_ports;
  StreamTiming timing;
};

}  // namespace tfc
