// A build of the runtime alone has the lowerings for its tests, but no RE2, and so refuses
// patterns.

#include "compiler/regex/program.hpp"
#include "support/failure.hpp"

namespace tfc::regex {

Program program_to_match(std::string_view /*pattern*/) { fail("this build has no RE2"); }

Program program_to_search(std::string_view pattern, int /*groups*/) {
  return program_to_match(pattern);
}

}  // namespace tfc::regex
