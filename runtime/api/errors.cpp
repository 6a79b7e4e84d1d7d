#include "runtime/api/errors.hpp"

#include <array>

#include "support/platform/pages.hpp"

namespace tfc {
namespace {

thread_local std::array<char, 2048> last_error{};

tfc_status status_of(Cause cause) {
  switch (cause) {
    case Cause::kInvalid: return TFC_INVALID_ARGUMENT;
    case Cause::kFile: return TFC_FILE_ERROR;
    case Cause::kCorrupt: return TFC_CORRUPT;
    case Cause::kTooNew: return TFC_TOO_NEW;
    case Cause::kWrongCpu: return TFC_WRONG_CPU;
    case Cause::kBadData: return TFC_BAD_DATA;
    case Cause::kOverLimit: return TFC_OVER_LIMIT;
    case Cause::kNeedsRepacking: return TFC_NEEDS_REPACKING;
    case Cause::kNoExecutableMemory: return TFC_NO_EXECUTABLE_MEMORY;
    case Cause::kNotRealTime: return TFC_NOT_REAL_TIME;
    case Cause::kCancelled: return TFC_CANCELLED;
  }
  return TFC_INTERNAL_ERROR;
}

tfc_status report_status(tfc_status status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

}  // namespace

tfc_status report_error(Cause cause, std::string_view message) noexcept {
  return report_status(status_of(cause), message);
}

tfc_status report_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return report_error(failure.cause(), failure.what());
  } catch (const std::bad_alloc&) {
    return report_status(TFC_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report_status(TFC_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report_status(TFC_INTERNAL_ERROR, "an unknown failure");
  }
}

void reserve_error_message() { touch_for_writing(std::as_writable_bytes(std::span(last_error))); }

}  // namespace tfc

const char* tfc_last_error() { return tfc::last_error.data(); }
