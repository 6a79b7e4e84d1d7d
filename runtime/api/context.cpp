// The C API's functions that make, bind and run a context.

#include "runtime/api/arguments.hpp"
#include "runtime/api/errors.hpp"
#include "runtime/api/handles.hpp"
#include "support/platform/control_word.hpp"

namespace tfc {
namespace {

tfc_status find(const tfc_context* context, PortKind kind, const char* name, std::size_t* index) {
  return guarded({context, name, index}, [&] { *index = context->executor.find_port(kind, name); });
}

tfc_status bind(tfc_context* context, PortKind kind, std::size_t index, const void* data,
                const tfc_dtype& dtype, std::size_t count) {
  return guarded({context}, [&] {
    context->executor.bind(kind, static_cast<Int>(index), data, dtype_of(dtype),
                           static_cast<Int>(count));
  });
}

}  // namespace
}  // namespace tfc

using tfc::PortKind;

tfc_status tfc_context_create(const tfc_plan* plan, const tfc_context_options* options,
                              tfc_context** context) {
  if (context != nullptr) *context = nullptr;
  return tfc::guarded({plan, static_cast<const void*>(context)}, [&] {
    const tfc::ControlWordScope scope(tfc::kDefaultControlWord);
    const tfc_context_options given = tfc::read_options(options);
    tfc::check_flags(given.flags, TFC_CONTEXT_REAL_TIME);
    const tfc::ExecutorOptions settings{
        .entry = tfc::entry_name(given.entry),
        .max_iterations = tfc::limit_of(given.max_iterations, tfc::kDefaultMaxIterations),
        .memory = {static_cast<std::byte*>(given.arena),
                   given.arena != nullptr ? given.arena_bytes : 0},
        .state = given.shares_state_with != nullptr ? given.shares_state_with->executor.state()
                                                    : nullptr,
        .pool = {.run = given.run_tasks, .self = given.pool},
        .is_real_time = (given.flags & TFC_CONTEXT_REAL_TIME) != 0,
        .cache_bytes = tfc::limit_of(given.cache_bytes, 0)};
    if (settings.is_real_time) tfc::reserve_error_message();
    *context = std::make_unique<tfc_context>(*plan, settings).release();
  });
}

void tfc_context_destroy(tfc_context* context) { delete context; }

tfc_status tfc_context_find_input(const tfc_context* context, const char* name, size_t* index) {
  return tfc::find(context, PortKind::kInput, name, index);
}

tfc_status tfc_context_find_output(const tfc_context* context, const char* name, size_t* index) {
  return tfc::find(context, PortKind::kOutput, name, index);
}

tfc_status tfc_context_find_state(const tfc_context* context, const char* name, size_t* index) {
  return tfc::find(context, PortKind::kState, name, index);
}

tfc_status tfc_context_bind_input(tfc_context* context, size_t index, const void* data,
                                  tfc_dtype dtype, size_t count) {
  return tfc::bind(context, PortKind::kInput, index, data, dtype, count);
}

tfc_status tfc_context_bind_output(tfc_context* context, size_t index, void* data, tfc_dtype dtype,
                                   size_t count) {
  return tfc::bind(context, PortKind::kOutput, index, data, dtype, count);
}

tfc_status tfc_context_set_input_shape(tfc_context* context, size_t index, const int64_t* shape,
                                       size_t rank) {
  return tfc::guarded({context}, [&] {
    tfc::check_shape(shape, rank);
    context->executor.set_input_shape(static_cast<tfc::Int>(index), {shape, rank});
  });
}

tfc_status tfc_context_output_shape(tfc_context* context, size_t index, int64_t* shape,
                                    size_t rank) {
  return tfc::guarded({context}, [&] {
    tfc::check_shape(shape, rank);
    context->executor.get_output_shape(static_cast<tfc::Int>(index), {shape, rank});
  });
}

tfc_status tfc_context_prepare(tfc_context* context) {
  return tfc::guarded({context}, [&] { context->executor.prepare(); });
}

tfc_status tfc_context_run(tfc_context* context) {
  std::optional<tfc::Interruption> interruption;
  const tfc_status status =
      tfc::guarded({context}, [&] { interruption = context->executor.try_run(); });
  if (!interruption) return status;
  return tfc::report_error(interruption->cause, interruption->message);
}

void tfc_context_cancel(tfc_context* context) {
  if (context != nullptr) context->executor.cancel();
}
