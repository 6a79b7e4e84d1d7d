// The library's boundary: no exception and no C++ type crosses it.

#include <tfc/runtime.h>

#include <algorithm>
#include <cstring>

#include "runtime/executor.hpp"
#include "support/failure.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C API's names
struct tfc_plan {
  std::shared_ptr<const tfc::LoadedPlan> loaded;
  std::string note;
  /// For each entry, its inputs and its outputs.
  std::vector<std::array<std::vector<tfc_port>, 2>> ports;
};

struct tfc_context {
  tfc::Executor executor;
};
// NOLINTEND(readability-identifier-naming)

namespace tfc {
namespace {

static_assert(TFC_BOOL == std::to_underlying(DType::Bool) &&
              TFC_INT8 == std::to_underlying(DType::I8));

thread_local std::array<char, 2048> last_error{};

tfc_status status_of(Cause cause) {
  switch (cause) {
    case Cause::kInvalid: return TFC_INVALID_ARGUMENT;
    case Cause::kFile: return TFC_FILE_ERROR;
    case Cause::kCorrupt: return TFC_CORRUPT;
    case Cause::kTooNew: return TFC_TOO_NEW;
    case Cause::kWrongCpu: return TFC_WRONG_CPU;
    case Cause::kBadData: return TFC_BAD_DATA;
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
  }
}

/// The options as this release knows them, from a caller that was built against any release.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  require(given->size >= sizeof given->size, "set the options' size to their sizeof");
  const Bytes bytes(reinterpret_cast<const std::byte*>(given), given->size);
  const std::size_t known = std::min(bytes.size(), sizeof options);
  if (std::ranges::any_of(bytes.subspan(known),
                          [](std::byte value) { return value != std::byte{0}; })) {
    fail(Cause::kTooNew, "an option needs a later release of libruntime");
  }
  std::memcpy(&options, given, known);
  return options;
}

std::vector<tfc_port> describe(const std::vector<std::unique_ptr<Port>>& ports) {
  std::vector<tfc_port> described;
  described.reserve(ports.size());
  for (const auto& port : ports) {
    described.push_back({.name = port->name.c_str(),
                         .dtype = static_cast<tfc_dtype>(port->dtype),
                         .rank = port->shape.size(),
                         .shape = port->shape.data(),
                         .count = static_cast<std::size_t>(product(port->shape))});
  }
  return described;
}

const tfc_port* port_at(const tfc_plan* plan, const char* entry, Direction direction,
                        std::size_t index) {
  const tfc_port* port = nullptr;
  guarded({plan}, [&] {
    const Int number =
        &plan->loaded->entry(entry != nullptr ? entry : "") - plan->loaded->entries().data();
    const std::vector<tfc_port>& ports = plan->ports[number][std::to_underlying(direction)];
    if (index < ports.size()) port = &ports[index];
  });
  return port;
}

tfc_status find(const tfc_context* context, Direction direction, const char* name,
                std::size_t* index) {
  return guarded({context, name, index},
                 [&] { *index = context->executor.find_port(direction, name); });
}

tfc_status bind(tfc_context* context, Direction direction, std::size_t index, const void* data,
                tfc_dtype dtype, std::size_t count) {
  return guarded({context}, [&] {
    require(static_cast<unsigned>(dtype) <= TFC_BOOL, "unknown dtype");
    context->executor.bind(direction, static_cast<Int>(index), data, static_cast<DType>(dtype),
                           static_cast<Int>(count));
  });
}

}  // namespace
}  // namespace tfc

using tfc::Direction;

const char* tfc_version() { return TFC_VERSION; }

const char* tfc_last_error() { return tfc::last_error.data(); }

tfc_status tfc_plan_load(const char* path, const tfc_plan_options* options, tfc_plan** plan) {
  return tfc::guarded({path, static_cast<const void*>(plan)}, [&] {
    *plan = nullptr;
    auto made = std::make_unique<tfc_plan>(tfc::LoadedPlan::from_file(
        path, static_cast<tfc::Int>(tfc::read_options(options).threads)));
    made->note = made->loaded->note();
    for (const tfc::LoadedEntry& loaded : made->loaded->entries()) {
      made->ports.push_back(
          {tfc::describe(loaded.entry->inputs), tfc::describe(loaded.entry->outputs)});
    }
    *plan = made.release();
  });
}

void tfc_plan_destroy(tfc_plan* plan) { delete plan; }

const char* tfc_plan_note(const tfc_plan* plan) {
  return plan != nullptr ? plan->note.c_str() : "";
}

const char* tfc_plan_entry(const tfc_plan* plan, size_t index) {
  return plan != nullptr && index < plan->ports.size()
             ? plan->loaded->entries()[index].entry->name.c_str()
             : nullptr;
}

const tfc_port* tfc_plan_input(const tfc_plan* plan, const char* entry, size_t index) {
  return tfc::port_at(plan, entry, Direction::kInput, index);
}

const tfc_port* tfc_plan_output(const tfc_plan* plan, const char* entry, size_t index) {
  return tfc::port_at(plan, entry, Direction::kOutput, index);
}

tfc_status tfc_context_create(const tfc_plan* plan, const tfc_context_options* options,
                              tfc_context** context) {
  return tfc::guarded({plan, static_cast<const void*>(context)}, [&] {
    *context = nullptr;
    const char* entry = tfc::read_options(options).entry;
    *context =
        std::make_unique<tfc_context>(tfc::Executor(plan->loaded, entry != nullptr ? entry : ""))
            .release();
  });
}

void tfc_context_destroy(tfc_context* context) { delete context; }

tfc_status tfc_context_find_input(const tfc_context* context, const char* name, size_t* index) {
  return tfc::find(context, Direction::kInput, name, index);
}

tfc_status tfc_context_find_output(const tfc_context* context, const char* name, size_t* index) {
  return tfc::find(context, Direction::kOutput, name, index);
}

tfc_status tfc_context_bind_input(tfc_context* context, size_t index, const void* data,
                                  tfc_dtype dtype, size_t count) {
  return tfc::bind(context, Direction::kInput, index, data, dtype, count);
}

tfc_status tfc_context_bind_output(tfc_context* context, size_t index, void* data, tfc_dtype dtype,
                                   size_t count) {
  return tfc::bind(context, Direction::kOutput, index, data, dtype, count);
}

tfc_status tfc_context_run(tfc_context* context) {
  return tfc::guarded({context}, [&] { context->executor.run(); });
}
