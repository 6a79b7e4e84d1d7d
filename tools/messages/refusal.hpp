// The node, the cause and the remedy in a refusal. The compiler and the runtime word theirs as
// "node 'NAME' (OP): CAUSE; REMEDY", or as a cause with an indented list, and then the remedy.
#pragma once

#include <string_view>

namespace tfc {

/// Views of the refusal's text. One that it lacks is empty.
struct RefusalFields {
  /// The first that the cause names.
  std::string_view node;
  std::string_view cause;
  std::string_view remedy;
};

RefusalFields fields_of(std::string_view refusal);

}  // namespace tfc
