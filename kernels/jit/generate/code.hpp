#pragma once

#include <memory>

namespace tfc::jit {

/// Generated machine code: a function of one pointer to arguments, which it may overwrite.
struct Code {
  void (*entry)(void* arguments) = nullptr;
  std::shared_ptr<void> memory;
};

}  // namespace tfc::jit
