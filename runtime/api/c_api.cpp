// The library's boundary: no exception and no C++ type crosses it.

#include <tfc/runtime.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "runtime/run/executor.hpp"
#include "support/failure.hpp"
#include "support/platform/control_word.hpp"
#include "support/platform/pages.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C API's names
struct tfc_plan {
  std::shared_ptr<const tfc::LoadedPlan> loaded;
  std::string note;
  std::string isa;
  tfc_info info;
  /// For each entry, its inputs and its outputs.
  std::vector<std::array<std::vector<tfc_port>, 2>> ports;
  std::vector<tfc_port> state;
  /// What the ports' shapes point to.
  std::deque<tfc::ShapeBounds> shapes;
};

struct tfc_context {
  tfc_context(const tfc_plan& plan, const tfc::ExecutorOptions& options)
      : executor(plan.loaded, options) {}

  tfc::Executor executor;
};
// NOLINTEND(readability-identifier-naming)

namespace tfc {
namespace {

static_assert(TFC_COMPLEX64 == std::to_underlying(DType::MAX) && TFC_ALIGNMENT == kAlignment);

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

tfc_status report(tfc_status status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

/// Runs `action` if none of `pointers` is null.
template <class Action>
tfc_status guarded(std::initializer_list<const void*> pointers, const Action& action) noexcept {
  try {
    require(!std::ranges::contains(pointers, nullptr), "an argument is null");
    action();
    return TFC_OK;
  } catch (const Failure& failure) {
    return report(status_of(failure.cause()), failure.what());
  } catch (const std::bad_alloc&) {
    return report(TFC_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(TFC_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(TFC_INTERNAL_ERROR, "an unknown failure");
  }
}

/// The options as this release knows them, from a caller that was built against any release.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  constexpr std::size_t kLargestEver = 1024;
  require(given->size >= sizeof given->size && given->size <= kLargestEver,
          "set the options' size to their sizeof");
  const Bytes bytes(reinterpret_cast<const std::byte*>(given), given->size);
  const std::size_t known = std::min(bytes.size(), sizeof options);
  if (std::ranges::any_of(bytes.subspan(known),
                          [](std::byte value) { return value != std::byte{0}; })) {
    fail(Cause::kTooNew, "an option needs a later release of libruntime");
  }
  std::memcpy(&options, given, known);
  return options;
}

/// 0 stands for `otherwise`.
Int limit_of(std::size_t given, Int otherwise) {
  return given == 0 ? otherwise : static_cast<Int>(std::min<std::size_t>(given, INT64_MAX));
}

void check_flags(std::size_t flags, std::size_t last_known) {
  if (flags >= 2 * last_known) fail(Cause::kTooNew, "a flag needs a later release of libruntime");
}

LoadOptions load_options(const tfc_plan_options* given) {
  const tfc_plan_options options = read_options(given);
  check_flags(options.flags, TFC_LOAD_MAP);
  const bool copies = (options.flags & TFC_LOAD_COPY) != 0;
  return {.threads = limit_of(options.threads, 0),
          .copies_memory = copies,
          .checks_weights = (options.flags & TFC_LOAD_SKIP_WEIGHT_CHECKSUM) == 0,
          .allows_repacking = (options.flags & TFC_LOAD_FORBID_REPACKING) == 0,
          .maps_file = (options.flags & TFC_LOAD_MAP) != 0 && !copies,
          .max_bytes = limit_of(options.max_bytes, LoadOptions::kNoLimit),
          .allows_onednn = (options.flags & TFC_LOAD_WITHOUT_ONEDNN) == 0};
}

std::string_view entry_name(const char* entry) { return entry != nullptr ? entry : ""; }

/// It takes the enum's bytes, since a C caller may have put any number there.
DType dtype_of(const tfc_dtype& dtype) {
  std::underlying_type_t<tfc_dtype> number = 0;
  std::memcpy(&number, &dtype, sizeof number);
  require(number <= TFC_COMPLEX64, "unknown dtype");
  return static_cast<DType>(number);
}

void check_shape(const std::int64_t* shape, std::size_t rank) {
  require(rank <= kMaxRank && (shape != nullptr || rank == 0), "the shape is null or too long");
}

std::vector<tfc_port> describe(const Entry& entry, const Ports& ports,
                               std::deque<ShapeBounds>& shapes) {
  std::vector<tfc_port> described;
  described.reserve(ports.size());
  for (const auto& port : ports) {
    const auto& [least, most] = shapes.emplace_back(entry, port->shape);
    described.push_back({.name = port->name.c_str(),
                         .dtype = static_cast<tfc_dtype>(port->dtype),
                         .rank = port->shape.size(),
                         .shape = most.data(),
                         .count = static_cast<std::size_t>(product(most)),
                         .least_shape = least.data()});
  }
  return described;
}

/// Gives `*plan` what `load` returns, or else null.
template <class Load>
tfc_status make_plan(const void* source, tfc_plan** plan, const Load& load) {
  if (plan != nullptr) *plan = nullptr;
  return guarded({source, static_cast<const void*>(plan)}, [&] {
    // Loading computes weights and the constants of generated code.
    const ControlWordScope scope(kDefaultControlWord);
    auto made = std::make_unique<tfc_plan>(load());
    const LoadedPlan& loaded = *made->loaded;
    const auto& [stored, weights, content_hash, file] = loaded.contents();
    made->note = loaded.note();
    made->isa = name_of(loaded.isa());
    made->info = {.compiler_version = stored.compiler_version.c_str(),
                  .isa = made->isa.c_str(),
                  .content_hash = content_hash,
                  .threads = static_cast<std::size_t>(loaded.threads()),
                  .weight_bytes = weights.size(),
                  .repacked_bytes = static_cast<std::size_t>(loaded.repacked_bytes()),
                  .state_bytes = static_cast<std::size_t>(loaded.state_bytes()),
                  .file = file.data(),
                  .file_bytes = file.size()};
    for (const auto& entry : stored.entries) {
      made->ports.push_back({describe(*entry, entry->inputs, made->shapes),
                             describe(*entry, entry->outputs, made->shapes)});
    }
    made->state = describe({}, stored.state, made->shapes);
    *plan = made.release();
  });
}

const tfc_port* port_at(const tfc_plan* plan, const char* entry, PortKind kind, std::size_t index) {
  const tfc_port* port = nullptr;
  guarded({plan}, [&] {
    const Int number = &plan->loaded->entry(entry_name(entry)) - plan->loaded->entries().data();
    const std::vector<tfc_port>& ports = plan->ports[number][std::to_underlying(kind)];
    if (index < ports.size()) port = &ports[index];
  });
  return port;
}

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

std::span<std::byte> variable_of(const tfc_context* context, std::size_t index, const void* data,
                                 const tfc_dtype& dtype, std::size_t count) {
  return context->executor.variable(static_cast<Int>(index), data, dtype_of(dtype),
                                    static_cast<Int>(count));
}

}  // namespace
}  // namespace tfc

using tfc::PortKind;

const char* tfc_version() { return TFC_VERSION; }

const char* tfc_last_error() { return tfc::last_error.data(); }

tfc_status tfc_plan_load(const char* path, const tfc_plan_options* options, tfc_plan** plan) {
  return tfc::make_plan(
      path, plan, [&] { return tfc::LoadedPlan::from_file(path, tfc::load_options(options)); });
}

tfc_status tfc_plan_load_memory(const void* data, size_t size, const tfc_plan_options* options,
                                tfc_plan** plan) {
  return tfc::make_plan(data, plan, [&] {
    return tfc::LoadedPlan::from_memory({static_cast<const std::byte*>(data), size},
                                        tfc::load_options(options));
  });
}

void tfc_plan_destroy(tfc_plan* plan) { delete plan; }

const tfc_info* tfc_plan_info(const tfc_plan* plan) {
  return plan != nullptr ? &plan->info : nullptr;
}

const char* tfc_plan_note(const tfc_plan* plan) {
  return plan != nullptr ? plan->note.c_str() : "";
}

const char* tfc_plan_entry(const tfc_plan* plan, size_t index) {
  return plan != nullptr && index < plan->ports.size()
             ? plan->loaded->entries()[index].entry->name.c_str()
             : nullptr;
}

const tfc_port* tfc_plan_input(const tfc_plan* plan, const char* entry, size_t index) {
  return tfc::port_at(plan, entry, PortKind::kInput, index);
}

const tfc_port* tfc_plan_output(const tfc_plan* plan, const char* entry, size_t index) {
  return tfc::port_at(plan, entry, PortKind::kOutput, index);
}

const tfc_port* tfc_plan_state(const tfc_plan* plan, size_t index) {
  return plan != nullptr && index < plan->state.size() ? &plan->state[index] : nullptr;
}

tfc_status tfc_plan_find_entry(const tfc_plan* plan, const char* input, const int64_t* shape,
                               size_t rank, const char** entry) {
  return tfc::guarded({plan, input, static_cast<const void*>(entry)}, [&] {
    tfc::check_shape(shape, rank);
    *entry = tfc::find_entry(plan->loaded->contents().plan, {{input, {shape, shape + rank}}})
                 .name.c_str();
  });
}

tfc_status tfc_plan_arena_bytes(const tfc_plan* plan, const char* entry, size_t* bytes) {
  return tfc::guarded(
      {plan, bytes}, [&] { *bytes = plan->loaded->entry(tfc::entry_name(entry)).working_bytes(); });
}

tfc_status tfc_plan_has_independent_rows(const tfc_plan* plan, const char* entry, int* has) {
  return tfc::guarded({plan, has}, [&] {
    *has = plan->loaded->entry(tfc::entry_name(entry)).entry->has_independent_rows ? 1 : 0;
  });
}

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
    // A thread's first use of its message allocates, if the library was loaded by dlopen.
    if (settings.is_real_time)
      tfc::touch_for_writing(std::as_writable_bytes(std::span(tfc::last_error)));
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
  return tfc::report(tfc::status_of(interruption->cause), interruption->message);
}

void tfc_context_cancel(tfc_context* context) {
  if (context != nullptr) context->executor.cancel();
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
