// Why a run ended early. A run may not allocate, so it returns this in place of an exception.
#pragma once

#include <vector>

#include "kernels/contract/routine.hpp"
#include "support/failure.hpp"

namespace tfc {

struct Interruption {
  Cause cause;
  /// Lasts until the next run.
  std::string_view message;
};

/// Reserved room for the message of an interruption.
class MessageBuffer {
 public:
  /// As in "node 'a', 'b': the fault's message", where `kind` is "node".
  std::string_view write(std::string_view kind, std::span<const std::string> names,
                         const Fault& fault);

 private:
  static constexpr std::size_t kBytes = 2000;

  std::vector<char> text_ = std::vector<char>(kBytes);
};

}  // namespace tfc
