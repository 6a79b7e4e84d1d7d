// Changes to protobuf messages that keep them well-formed.
#pragma once

#include "compiler/graph_def.pb.h"
#include "fuzz/dice.hpp"

namespace tfc::fuzz {

/// Changes, adds, removes or copies one field somewhere in `root`. A string mostly becomes another
/// that is in use in a field of its kind, or an op that the importer knows.
void mutate_message(google::protobuf::Message& root, Dice& dice);

/// Changes the graph or one of its functions. Beyond the above, it rewires and adds nodes, and
/// changes equal extents and dtypes together, so that the result has a fair chance to compile.
void mutate_graph(proto::GraphDef& graph, Dice& dice);

/// In binary form, or now and then as text or with some bytes changed.
std::string serialized(const google::protobuf::Message& message, Dice& dice);

}  // namespace tfc::fuzz
