// Turns failures into the C API's statuses and messages, since no exception may leave the library.
#pragma once

#include <tfc/runtime.h>

#include <algorithm>

#include "support/failure.hpp"

namespace tfc {

/// Sets the message that tfc_last_error gives on this thread, and returns the status of `cause`.
tfc_status report_error(Cause cause, std::string_view message) noexcept;
/// The same for the exception that is being handled.
tfc_status report_exception() noexcept;

/// In a library that dlopen has loaded, a thread's first error would allocate its message.
void reserve_error_message();

/// Runs `action` if none of `pointers` is null, and reports what it throws.
template <class Action>
tfc_status guarded(std::initializer_list<const void*> pointers, const Action& action) noexcept {
  try {
    require(!std::ranges::contains(pointers, nullptr), "an argument is null");
    action();
    return TFC_OK;
  } catch (...) {
    return report_exception();
  }
}

}  // namespace tfc
