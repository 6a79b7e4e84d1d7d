#include "runtime/load/loaded_plan.hpp"

#include <algorithm>
#include <future>

#include "kernels/contract/routine_memory.hpp"
#include "kernels/machine/host.hpp"
#include "kernels/machine/stored_target.hpp"
#include "kernels/threads/topology.hpp"
#include "runtime/load/upgrade.hpp"
#include "runtime/load/validation.hpp"
#include "runtime/load/variant_choice.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// `Owner` is a MappedFile or a Buffer.
template <class Owner>
std::shared_ptr<const LoadedPlan> load(const std::shared_ptr<Owner>& file,
                                       const LoadOptions& options) {
  return std::make_shared<const LoadedPlan>(read_best_variant(file->bytes(), options), file,
                                            options);
}

bool has_onednn_steps(const StoredPlan& plan) {
  return std::ranges::any_of(plan.entries, [](const auto& entry) {
    return std::ranges::any_of(kernel_steps(entry->steps), is_onednn_name, &StoredStep::kernel);
  });
}

/// Whether generated kernels compute products of bfloat16 without the instruction for them.
bool spells_out_bfloat16(const StoredPlan& plan, const Isa& isa) {
  if (isa.has(Feature::kAvx512Bf16) || !std::ranges::contains(plan.features, kBf16Ops))
    return false;
  return std::ranges::any_of(plan.entries, [](const auto& entry) {
    return std::ranges::any_of(kernel_steps(entry->steps), [](const StoredStep* step) {
      return step->kernel != portable_kernel().name;
    });
  });
}

}  // namespace

std::shared_ptr<const LoadedPlan> LoadedPlan::from_file(const std::string& path,
                                                        const LoadOptions& options) {
  const auto named = [&](const auto& file) {
    return in_context([&] { return path; }, [&] { return load(file, options); });
  };
  if (options.maps_file) return named(std::make_shared<MappedFile>(path));
  return named(std::make_shared<Buffer>(copy_of_plan_file(path)));
}

std::shared_ptr<const LoadedPlan> LoadedPlan::from_memory(Bytes file, const LoadOptions& options) {
  if (options.copies_memory) {
    const auto copy = std::make_shared<Buffer>(std::ssize(file));
    std::ranges::copy(file, copy->data());
    return load(copy, options);
  }
  require(is_aligned(file.data()),
          "a plan in memory must be aligned to {} bytes; align it, or ask for a copy", kAlignment);
  return std::make_shared<const LoadedPlan>(read_best_variant(file, options), nullptr, options);
}

LoadedPlan::LoadedPlan(PlanContents contents, std::shared_ptr<const void> owner,
                       const LoadOptions& options)
    : contents_(std::move(contents)), owner_(std::move(owner)), options_(options) {
  upgrade(contents_.plan);
  const StoredPlan& plan = contents_.plan;
  validate(plan, std::ssize(contents_.weights));
  require(options.threads >= 0 && options.threads <= kMaxThreads,
          "the thread count must be at most {}", kMaxThreads);
  target_ = target_of(plan);
  require_allowed(target_.isa, options);
  if (options.threads > 0) {
    target_.threads = options.threads;
  } else if (target_.threads > 1) {
    target_.threads =
        std::min(target_.threads, plan.takes_physical_cores ? physical_cores() : usable_cores());
  }
  if (options.allows_onednn && has_onednn_steps(plan)) onednn_ = OnednnLibrary::load();
  if (onednn_.backend != nullptr) options_.kernels.append_range(onednn_.backend->all);
  if (onednn_.backend != nullptr && target_.threads > 1) {
    // The caller may be inside a parallel region, where OpenMP grants one thread.
    std::async(std::launch::async, &LoadedPlan::load_entries, this).get();
  } else {
    load_entries();
  }
}

void LoadedPlan::load_entries() {
  weights_.emplace(contents_.weights, options_.allows_repacking, threads());
  SharedCodeScope shared_code;
  EntryLoader loader(contents_.plan, options_, target_, *weights_);
  for (const auto& entry : contents_.plan.entries) {
    // A kernel may take memory by the size of its tensors, so none is asked before this.
    loader.check_memory({.entry = entry.get()});
    upgrade_configs(*entry, target_, options_.kernels);
    entries_.push_back(loader.load(*entry));
  }
  // A later entry's weights count against the earlier ones too.
  for (const LoadedEntry& loaded : entries_) loader.check_memory(loaded);
  replacements_ = loader.replacements();
}

Isa LoadedPlan::least_isa() const {
  return contents_.targets.empty() ? isa() : known_isa(contents_.targets[0]).value_or(isa());
}

ThreadPool LoadedPlan::openmp_pool(const LoadedEntry& loaded) const {
  if (loaded.onednn_threads <= 1) return {};
  return {.run = onednn_.backend->run_on_openmp, .self = const_cast<Int*>(&loaded.onednn_threads)};
}

PrepareOptions LoadedPlan::prepare_options(const LoadedEntry& loaded) const {
  PrepareOptions options{.target = target_,
                         .kernels = kernels_for_ranges(options_.kernels),
                         .most_bytes = options_.max_bytes};
  options.target.threads = loaded.threads;
  return options;
}

const LoadedEntry& LoadedPlan::entry(std::string_view name) const {
  return *std::ranges::find(entries_, &find_entry(contents_.plan, name), &LoadedEntry::entry);
}

Int LoadedPlan::state_bytes() const { return bytes_of_ports({}, contents_.plan.state); }

std::string LoadedPlan::note() const {
  std::vector<std::string> parts;
  if (!onednn_.failure.empty()) {
    parts.push_back(
        text("the oneDNN back end did not load ({}), so put {} beside libruntime or "
             "compile with --onednn never",
             onednn_.failure, kOnednnLibrary));
  }
  if (options_.will_run && onednn_.backend != nullptr && !onednn_.backend->may_use(isa())) {
    parts.push_back(
        text("oneDNN is held below the plan's {}, as by ONEDNN_MAX_CPU_ISA or DNNL_MAX_CPU_ISA, so "
             "its steps are slower; lift that limit, or compile with --onednn never",
             name_of(isa())));
  }
  if (replacements_.steps > 0) {
    parts.push_back(text("{} steps run on other kernels than planned, {} of them on slow ones",
                         replacements_.steps, replacements_.slow_steps));
  }
  if (const Int repacked = weights_->repacked_count(); repacked > 0) {
    parts.push_back(
        text("{} weights were repacked, which a plan that is compiled for this machine "
             "and thread count would spare",
             repacked));
  }
  if (!options_.allows_repacking && repacked_bytes() > 0) {
    parts.push_back(text(
        "{} bytes of weights were packed for this CPU, as the plan intends; compile with --isa "
        "native for a plan that needs none of that",
        repacked_bytes()));
  }
  if (options_.will_run && spells_out_bfloat16(contents_.plan, isa())) {
    parts.push_back(
        text("{} has no bf16 instructions, so the plan is slower than one in float32; compile with "
             "--precision f32 or int8 for such a CPU",
             name_of(isa())));
  }
  return join(parts, "; ");
}

}  // namespace tfc
