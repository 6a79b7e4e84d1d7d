#include "compiler/build/scope/bounds.hpp"

#include "support/failure.hpp"

namespace tfc {

std::optional<Int> BoundsInUse::for_node(const std::string& node, bool has_own_bound) {
  if (given.by_node.contains(node)) return given.by_node.at(*used_nodes.insert(node).first);
  if (has_own_bound && !general_is_for_all) return std::nullopt;
  general_is_used = true;
  return given.general;
}

void ask_for_bound(const std::string& node, std::string_view what) {
  fail(
      "{} depends on the data, and the model does not bound it; say the most that it may reach "
      "with "
      "--bound N, or for this node alone with --bound {}=N",
      what, node);
}

}  // namespace tfc
