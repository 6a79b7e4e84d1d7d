// The part of Triton's C interface that the back end uses: version 1 of its back-end API, as
// documented in tritonbackend.h and tritonserver.h of triton-inference-server/core. The server
// defines these functions. Each gives null, or an error that the caller must delete.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tfc::triton {

inline constexpr std::uint32_t kApiMajorVersion = 1;
inline constexpr std::uint32_t kConfigVersion = 1;

inline constexpr std::uint32_t kSequenceStart = 1;
inline constexpr std::uint32_t kSequenceEnd = 2;
inline constexpr std::uint32_t kReleaseAll = 1;
inline constexpr std::uint32_t kFinalResponse = 1;

// NOLINTBEGIN(performance-enum-size): they are C's enums
enum class DataType : int { kInvalid = 0 };
enum class MemoryType : int { kCpu = 0, kPinnedCpu = 1, kGpu = 2 };
enum class InstanceKind : int { kAuto = 0, kCpu = 1, kGpu = 2, kModel = 3 };
enum class LogLevel : int { kInfo = 0, kWarning = 1, kError = 2 };
enum class ErrorCode : int { kInternal = 1, kInvalidArgument = 3, kCancelled = 7 };
enum class ArtifactType : int { kFileSystem = 0 };
// NOLINTEND(performance-enum-size)

struct ErrorHandle;
struct MessageHandle;
struct BackendHandle;
struct AttributesHandle;
struct ModelHandle;
struct InstanceHandle;
struct RequestHandle;
struct InputHandle;
struct ResponseHandle;
struct OutputHandle;

// NOLINTBEGIN(readability-identifier-naming): Triton's names
extern "C" {

ErrorHandle* TRITONSERVER_ErrorNew(ErrorCode, const char* message);
const char* TRITONSERVER_ErrorMessage(ErrorHandle*);
void TRITONSERVER_ErrorDelete(ErrorHandle*);
ErrorHandle* TRITONSERVER_LogMessage(LogLevel, const char* file, int line, const char* message);

/// For a name such as "FP32".
DataType TRITONSERVER_StringToDataType(const char* name);

ErrorHandle* TRITONSERVER_MessageNewFromSerializedJson(MessageHandle**, const char* json,
                                                       std::size_t bytes);
ErrorHandle* TRITONSERVER_MessageSerializeToJson(MessageHandle*, const char** json,
                                                 std::size_t* bytes);
ErrorHandle* TRITONSERVER_MessageDelete(MessageHandle*);

ErrorHandle* TRITONBACKEND_ApiVersion(std::uint32_t* major, std::uint32_t* minor);
ErrorHandle* TRITONBACKEND_BackendAttributeAddPreferredInstanceGroup(AttributesHandle*,
                                                                     InstanceKind,
                                                                     std::uint64_t instances,
                                                                     const std::uint64_t* devices,
                                                                     std::uint64_t device_count);

ErrorHandle* TRITONBACKEND_ModelVersion(ModelHandle*, std::uint64_t* version);
ErrorHandle* TRITONBACKEND_ModelRepository(ModelHandle*, ArtifactType*, const char** folder);
/// The caller deletes the message, and for the next too.
ErrorHandle* TRITONBACKEND_ModelConfig(ModelHandle*, std::uint32_t version, MessageHandle**);
/// It takes only the ports, the greatest batch, and a scheduler where there was none.
ErrorHandle* TRITONBACKEND_ModelSetConfig(ModelHandle*, std::uint32_t version, MessageHandle*);
ErrorHandle* TRITONBACKEND_ModelAutoCompleteConfig(ModelHandle*, bool* may_complete);
ErrorHandle* TRITONBACKEND_ModelState(ModelHandle*, void** state);
ErrorHandle* TRITONBACKEND_ModelSetState(ModelHandle*, void* state);

ErrorHandle* TRITONBACKEND_ModelInstanceModel(InstanceHandle*, ModelHandle**);
ErrorHandle* TRITONBACKEND_ModelInstanceState(InstanceHandle*, void** state);
ErrorHandle* TRITONBACKEND_ModelInstanceSetState(InstanceHandle*, void* state);
/// Times are the steady clock's nanoseconds.
ErrorHandle* TRITONBACKEND_ModelInstanceReportStatistics(InstanceHandle*, RequestHandle*,
                                                         bool has_succeeded, std::uint64_t start,
                                                         std::uint64_t run_start,
                                                         std::uint64_t run_end, std::uint64_t end);
ErrorHandle* TRITONBACKEND_ModelInstanceReportBatchStatistics(InstanceHandle*, std::uint64_t rows,
                                                              std::uint64_t start,
                                                              std::uint64_t run_start,
                                                              std::uint64_t run_end,
                                                              std::uint64_t end);

/// Each of these two fails if the request's id is of the other kind.
ErrorHandle* TRITONBACKEND_RequestCorrelationId(RequestHandle*, std::uint64_t* id);
ErrorHandle* TRITONBACKEND_RequestCorrelationIdString(RequestHandle*, const char** id);
ErrorHandle* TRITONBACKEND_RequestFlags(RequestHandle*, std::uint32_t* flags);
/// Weak, because servers before release 23.10 lack it.
[[gnu::weak]] ErrorHandle* TRITONBACKEND_RequestIsCancelled(RequestHandle*, bool* is_cancelled);
ErrorHandle* TRITONBACKEND_RequestInput(RequestHandle*, const char* name, InputHandle**);
ErrorHandle* TRITONBACKEND_RequestOutputCount(RequestHandle*, std::uint32_t* count);
ErrorHandle* TRITONBACKEND_RequestOutputName(RequestHandle*, std::uint32_t index,
                                             const char** name);
ErrorHandle* TRITONBACKEND_RequestRelease(RequestHandle*, std::uint32_t flags);

/// Any result may be null. The bytes are those that were sent, whatever the shape says.
ErrorHandle* TRITONBACKEND_InputProperties(InputHandle*, const char** name, DataType*,
                                           const std::int64_t** shape, std::uint32_t* rank,
                                           std::uint64_t* bytes, std::uint32_t* buffer_count);
/// The memory's type and device go in as wishes, and come back as they are. So for an output.
ErrorHandle* TRITONBACKEND_InputBuffer(InputHandle*, std::uint32_t index, const void** data,
                                       std::uint64_t* bytes, MemoryType*, std::int64_t* device);

ErrorHandle* TRITONBACKEND_ResponseNew(ResponseHandle**, RequestHandle*);
ErrorHandle* TRITONBACKEND_ResponseOutput(ResponseHandle*, OutputHandle**, const char* name,
                                          DataType, const std::int64_t* shape, std::uint32_t rank);
ErrorHandle* TRITONBACKEND_OutputBuffer(OutputHandle*, void** data, std::uint64_t bytes,
                                        MemoryType*, std::int64_t* device);
/// It takes the response, but not the error.
ErrorHandle* TRITONBACKEND_ResponseSend(ResponseHandle*, std::uint32_t flags, ErrorHandle*);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace tfc::triton
