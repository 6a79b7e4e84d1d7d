#include "triton/server.hpp"

#include <tfc/runtime.hpp>

#include "support/failure.hpp"

namespace tfc::triton {
namespace {

void log(LogLevel level, const char* message, std::source_location at) noexcept {
  const OwnedError unreportable(
      TRITONSERVER_LogMessage(level, at.file_name(), static_cast<int>(at.line()), message));
}

ErrorCode code_for(tfc_status status) {
  if (status == TFC_CANCELLED) return ErrorCode::kCancelled;
  const bool is_callers_fault = status != TFC_OUT_OF_MEMORY && status != TFC_INTERNAL_ERROR;
  return is_callers_fault ? ErrorCode::kInvalidArgument : ErrorCode::kInternal;
}

}  // namespace

void check(ErrorHandle* error) {
  const OwnedError owned(error);
  if (owned) throw std::runtime_error(TRITONSERVER_ErrorMessage(error));
}

void log_if_failed(ErrorHandle* error) noexcept {
  const OwnedError owned(error);
  if (owned)
    log(LogLevel::kError, TRITONSERVER_ErrorMessage(error), std::source_location::current());
}

OwnedError current_error() noexcept {
  const auto made = [](ErrorCode code, const char* message) {
    return OwnedError(TRITONSERVER_ErrorNew(code, message));
  };
  try {
    throw;
  } catch (const Error& error) {
    return made(code_for(error.status()), error.what());
  } catch (const Failure& failure) {
    return made(ErrorCode::kInvalidArgument, failure.what());
  } catch (const std::exception& error) {
    return made(ErrorCode::kInternal, error.what());
  }
}

void warn(const std::string& message, std::source_location at) {
  log(LogLevel::kWarning, message.c_str(), at);
}

}  // namespace tfc::triton
