// The C API's functions on state.

#include "runtime/api/arguments.hpp"
#include "runtime/api/errors.hpp"
#include "runtime/api/handles.hpp"

namespace tfc {
namespace {

std::span<std::byte> variable_of(const tfc_context* context, std::size_t index, const void* data,
                                 const tfc_dtype& dtype, std::size_t count) {
  return context->executor.variable(static_cast<Int>(index), data, dtype_of(dtype),
                                    static_cast<Int>(count));
}

}  // namespace
}  // namespace tfc

tfc_status tfc_state_create(const tfc_plan* plan, tfc_state** state) {
  if (state != nullptr) *state = nullptr;
  return tfc::guarded({plan, static_cast<const void*>(state)},
                      [&] { *state = new tfc_state{tfc::State(plan->loaded)}; });
}

void tfc_state_destroy(tfc_state* state) { delete state; }

tfc_status tfc_context_swap_state(tfc_context* context, tfc_state* state) {
  return tfc::guarded({context, state}, [&] { context->executor.state()->exchange(state->state); });
}

tfc_status tfc_context_save_state(const tfc_context* context, tfc_state* state) {
  return tfc::guarded({context, state},
                      [&] { state->state.copy_from(*context->executor.state()); });
}

tfc_status tfc_context_read_state(const tfc_context* context, size_t index, void* data,
                                  tfc_dtype dtype, size_t count) {
  return tfc::guarded({context}, [&] {
    std::ranges::copy(tfc::variable_of(context, index, data, dtype, count),
                      static_cast<std::byte*>(data));
  });
}

tfc_status tfc_context_write_state(tfc_context* context, size_t index, const void* data,
                                   tfc_dtype dtype, size_t count) {
  return tfc::guarded({context}, [&] {
    const std::span<std::byte> variable = tfc::variable_of(context, index, data, dtype, count);
    std::copy_n(static_cast<const std::byte*>(data), variable.size(), variable.begin());
  });
}

tfc_status tfc_context_reset_state(tfc_context* context) {
  return tfc::guarded({context}, [&] { context->executor.state()->reset(); });
}

tfc_status tfc_context_end_signal(tfc_context* context, int64_t items, int64_t* to_run) {
  return tfc::guarded({context, to_run}, [&] { *to_run = context->executor.end_signal(items); });
}
