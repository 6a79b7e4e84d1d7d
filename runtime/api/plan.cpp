// The C API's functions on plans.

#include "kernels/machine/named_targets.hpp"
#include "runtime/api/arguments.hpp"
#include "runtime/api/errors.hpp"
#include "runtime/api/handles.hpp"
#include "support/platform/control_word.hpp"

namespace tfc {
namespace {

LoadOptions load_options(const tfc_plan_options* given) {
  const tfc_plan_options options = read_options(given);
  check_flags(options.flags, TFC_LOAD_MAP);
  const bool copies = (options.flags & TFC_LOAD_COPY) != 0;
  return {.threads = limit_of(options.threads, 0),
          .max_isa = options.max_isa != nullptr
                         ? std::optional(isa_named(options.max_isa, "max_isa"))
                         : std::nullopt,
          .copies_memory = copies,
          .checks_weights = (options.flags & TFC_LOAD_SKIP_WEIGHT_CHECKSUM) == 0,
          .allows_repacking = (options.flags & TFC_LOAD_FORBID_REPACKING) == 0,
          .maps_file = (options.flags & TFC_LOAD_MAP) != 0 && !copies,
          .max_bytes = limit_of(options.max_bytes, LoadOptions::kNoLimit),
          .allows_onednn = (options.flags & TFC_LOAD_WITHOUT_ONEDNN) == 0};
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
                         .least_shape = least.data(),
                         .scale = port->scale,
                         .zero_point = port->zero_point,
                         .string_bytes = static_cast<std::size_t>(port->string_bytes),
                         .time_axis = port->time_axis,
                         .rate = port->rate,
                         .delay = port->delay,
                         .tail = port->tail,
                         .window = port->window});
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
    const auto& [stored, weights, content_hash, file, targets] = loaded.contents();
    made->note = loaded.note();
    made->isa = name_of(loaded.least_isa());
    made->variant = name_of(loaded.isa());
    made->info = {.compiler_version = stored.compiler_version.c_str(),
                  .isa = made->isa.c_str(),
                  .content_hash = content_hash,
                  .threads = static_cast<std::size_t>(loaded.threads()),
                  .weight_bytes = weights.size(),
                  .repacked_bytes = static_cast<std::size_t>(loaded.repacked_bytes()),
                  .state_bytes = static_cast<std::size_t>(loaded.state_bytes()),
                  .file = file.data(),
                  .file_bytes = file.size(),
                  .variant = made->variant.c_str()};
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

}  // namespace
}  // namespace tfc

using tfc::PortKind;

const char* tfc_version() { return TFC_VERSION; }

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
