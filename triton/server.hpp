// Triton's errors and its log, in C++'s terms.
#pragma once

#include <memory>
#include <source_location>
#include <string>

#include "triton/interface.hpp"

namespace tfc::triton {

struct DeleteError {
  void operator()(ErrorHandle* error) const { TRITONSERVER_ErrorDelete(error); }
};
using OwnedError = std::unique_ptr<ErrorHandle, DeleteError>;

/// Throws what a function of Triton's has returned, if anything.
void check(ErrorHandle* error);
/// For a failure that no client can be told of.
void log_if_failed(ErrorHandle* error) noexcept;

/// The exception that is being handled.
OwnedError current_error() noexcept;

/// Null if `action` throws nothing.
template <class Action>
OwnedError error_of(const Action& action) noexcept {
  try {
    action();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

void warn(const std::string& message, std::source_location at = std::source_location::current());

}  // namespace tfc::triton
