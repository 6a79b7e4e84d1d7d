#include "compiler/frontends/tensorflow/files/serialized_node.hpp"

#include "compiler/frontends/tensorflow/files/attributes.hpp"
#include "support/failure.hpp"

namespace tfc::tf {

NodeDef parse_node(std::string_view serialized) {
  const auto stored = std::make_shared<proto::NodeDef>();
  require(stored->ParseFromString(serialized) && !stored->op().empty(),
          "its NodeDef is damaged; get the model again");
  return {.op = stored->op(),
          .attributes = std::make_shared<Attributes>(attributes_of(*stored, {}, stored))};
}

}  // namespace tfc::tf
