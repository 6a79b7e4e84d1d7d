#include "runtime/load/loaded_plan.hpp"

#include <algorithm>
#include <future>
#include <ranges>

#include "kernels/machine/host.hpp"
#include "kernels/machine/stored_target.hpp"
#include "kernels/weights/narrow_weights.hpp"
#include "kernels/weights/packing.hpp"
#include "runtime/load/validation.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr Int kMaxLogBytes = kMaxElements * 8;

/// From the bytes of a MappedFile or a Buffer.
template <class Owner>
std::shared_ptr<const LoadedPlan> load(const std::shared_ptr<Owner>& file,
                                       const LoadOptions& options) {
  return std::make_shared<const LoadedPlan>(read_plan_file(file->bytes(), options.checks_weights),
                                            file, options);
}

Int bytes_of(const Entry& entry, const std::vector<std::unique_ptr<Port>>& ports) {
  Int bytes = 0;
  for (const auto& port : ports) bytes = saturating_sum(bytes, greatest_type(entry, *port).bytes());
  return bytes;
}

bool lies_in_ranged_port(const Entry& entry, const StoredTensor& tensor) {
  if (tensor.space != Space::Input && tensor.space != Space::Output) return false;
  return has_tags(
      (tensor.space == Space::Input ? entry.inputs : entry.outputs)[tensor.port]->shape);
}

/// The scratch of a ranged step need not be greatest at its probe: tiles divide some sizes badly.
Int scratch_bytes_of(const Instruction& instruction) {
  constexpr Int kSlackBytes = Int{256} << 10;
  const Int bytes = instruction.routine.scratch_bytes;
  return instruction.is_ranged() ? 2 * bytes + kSlackBytes * instruction.routine.threads : bytes;
}

void make_ranged(Instruction& instruction, RangedStep ranged, std::vector<RangedStep>& all) {
  instruction.tags = renumber_tags(ranged.step);
  instruction.ranged_step = std::ranges::find(all, ranged) - all.begin();
  if (instruction.ranged_step == std::ssize(all)) all.push_back(std::move(ranged));
  instruction.routine.run = {};
}

bool has_onednn_steps(const StoredPlan& plan) {
  return std::ranges::any_of(plan.entries, [](const auto& entry) {
    return std::ranges::any_of(kernel_steps(entry->steps), is_onednn_name, &StoredStep::kernel);
  });
}

bool writes_state(const Entry& entry, const StoredStep& step) {
  return std::ranges::any_of(step.ops.back()->outputs, [&](std::uint32_t tensor) {
    return entry.tensors[tensor]->space == Space::State;
  });
}

const Kernel* find_kernel(const Kernels& kernels, std::string_view name) {
  if (name == portable_kernel().name) return &portable_kernel();
  const auto found = std::ranges::find(kernels, name, &Kernel::name);
  return found != kernels.end() ? *found : nullptr;
}

/// What the compiler decided, or the kernel's own choice where the plan does not say.
std::optional<Offer> stored_offer(const Kernel& kernel, const StoredStep& stored, const Step& step,
                                  const Target& target) {
  if (stored.most_threads > 0)
    return offer_for(kernel, step, {stored.most_threads, stored.settings}, target);
  std::optional<Offer> own = offer_of(kernel, step, target);
  if (!own || own->config.settings.empty()) return own;
  // Such a plan's weights are packed for no settings, if the kernel can do without.
  return offer_for(kernel, step, {.most_threads = own->config.most_threads}, target).or_else([&] {
    return own;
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
  return std::make_shared<const LoadedPlan>(read_plan_file(file, options.checks_weights), nullptr,
                                            options);
}

LoadedPlan::LoadedPlan(PlanContents contents, std::shared_ptr<const void> owner,
                       const LoadOptions& options)
    : contents_(std::move(contents)),
      owner_(std::move(owner)),
      options_(options),
      ranged_kernels_(options.kernels) {
  std::erase_if(ranged_kernels_, [](const Kernel* kernel) { return kernel->is_onednn; });
  const StoredPlan& plan = contents_.plan;
  validate(plan, std::ssize(contents_.weights));
  require(options.threads >= 0 && options.threads <= kMaxThreads,
          "the thread count must be at most {}", kMaxThreads);
  target_ = target_of(plan);
  if (options.will_run) require_isa(target_.isa);
  if (options.threads > 0) {
    target_.threads = options.threads;
  } else if (target_.threads > 1) {
    target_.threads = std::min(target_.threads, usable_cores());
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
  for (const auto& entry : contents_.plan.entries) {
    LoadedEntry& loaded = entries_.emplace_back(entry.get());
    // Before any kernel is prepared, which may itself take memory by the size of its tensors.
    check_memory(loaded, 0);
    load_steps(entry->steps, loaded);
  }
  for (const LoadedEntry& loaded : entries_) check_memory(loaded, 0);
}

ThreadPool LoadedPlan::openmp_pool(const LoadedEntry& loaded) const {
  if (loaded.onednn_threads <= 1) return {};
  return {.run = onednn_.backend->run_on_openmp, .self = const_cast<Int*>(&loaded.onednn_threads)};
}

Host LoadedPlan::host_for(const LoadedEntry& loaded) const {
  Host host{.target = target_, .kernels = ranged_kernels_, .most_bytes = options_.max_bytes};
  host.target.threads = loaded.threads;
  return host;
}

const LoadedEntry& LoadedPlan::entry(std::string_view name) const {
  return *std::ranges::find(entries_, &find_entry(contents_.plan, name), &LoadedEntry::entry);
}

Int LoadedPlan::state_bytes() const { return bytes_of({}, contents_.plan.state); }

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
  if (replaced_steps_ > 0) {
    parts.push_back(text("{} steps run on other kernels than planned, {} of them on slow ones",
                         replaced_steps_, slowed_steps_));
  }
  const auto repacked =
      std::ranges::count_if(repacked_, [](const auto& entry) { return !entry.second.is_widened; });
  if (repacked > 0) {
    parts.push_back(
        text("{} weights were repacked, which a plan that is compiled for this machine "
             "and thread count would spare",
             repacked));
  }
  return join(parts, "; ");
}

/// A context has a spare for each output.
void LoadedPlan::check_memory(const LoadedEntry& loaded, Int more) const {
  if (options_.max_bytes == LoadOptions::kNoLimit) return;
  for (const Int bytes : {loaded.working_bytes(), bytes_of(*loaded.entry, loaded.entry->outputs),
                          state_bytes(), repacked_bytes_, widened_bytes_}) {
    more = saturating_sum(more, bytes);
  }
  if (more <= options_.max_bytes) return;
  fail(Cause::kOverLimit,
       "the plan asks for at least {} bytes, and the limit is {}; raise it, or use a smaller model",
       more, options_.max_bytes);
}

void LoadedPlan::load_steps(const std::vector<std::unique_ptr<StoredStep>>& steps,
                            LoadedEntry& loaded) {
  std::vector<Instruction>& instructions = loaded.instructions;
  for (const auto& step : steps) {
    if (step->control == Control::Kernel) {
      Instruction& added = instructions.emplace_back(load_kernel_step(loaded, *step));
      loaded.scratch_bytes = std::max(loaded.scratch_bytes, scratch_bytes_of(added));
      loaded.threads = std::max(loaded.threads, added.routine.threads);
      if (added.kernel->is_onednn)
        loaded.onednn_threads = std::max(loaded.onednn_threads, added.routine.threads);
      if (added.row_update) {
        added.log_offset = loaded.scratch_offset();
        loaded.log_bytes += added.row_update->log_bytes();
        require(loaded.log_bytes <= kMaxLogBytes, "the plan replaces too many rows of its state");
      } else if (writes_state(*loaded.entry, *step)) {
        loaded.first_state_write = std::min(loaded.first_state_write, std::ssize(instructions) - 1);
      }
      continue;
    }
    const Int first = std::ssize(instructions);
    const auto add_test = [&](Instruction::Kind kind) {
      const StoredTensor& condition = *loaded.entry->tensors[step->condition];
      instructions.push_back(
          {.kind = kind,
           .span_bytes = lies_in_ranged_port(*loaded.entry, condition) ? Ints{1} : Ints{},
           .places = {place_of(condition)},
           .distance = std::ssize(instructions) - first,
           .step = step.get()});
    };
    add_test(Instruction::Kind::kSkipIfFalse);
    load_steps(step->body, loaded);
    if (step->control == Control::Loop) add_test(Instruction::Kind::kRepeatIfTrue);
    instructions[first].distance = std::ssize(instructions) - first - 1;
  }
}

Instruction LoadedPlan::load_kernel_step(LoadedEntry& loaded, const StoredStep& stored) {
  const UnpackedStep unpacked(*loaded.entry, stored);
  const std::optional<Step> example = unpacked.example();
  const Ints overwritten = unpacked.overwritten_inputs();
  const bool is_ranged = unpacked.is_ranged();
  Choice choice{.kernel = &portable_kernel()};
  if (example) {
    for (const Int index : example->with_role(Role::kInternal))
      check_memory(loaded, least_memory_for(example->tensors[index]));
    choice =
        choice_for(stored, *example, overwritten, is_ranged ? ranged_kernels_ : options_.kernels);
  }

  Instruction instruction{.kernel = choice.kernel, .step = &stored};
  std::map<Int, Layout> weights;
  for (const auto& [index, tensor] : std::views::enumerate(unpacked.places)) {
    Place& place = instruction.places.emplace_back(place_of(*tensor));
    if (!is_ranged && lies_in_ranged_port(*loaded.entry, *tensor))
      instruction.span_bytes = span_bytes_of(unpacked.step);
    if (place.space != Space::Weights) continue;
    weights[index] = choice.offer.layout_of(unpacked.step, index);
    place.weight = weight_in(weights[index], *tensor, loaded);
  }
  if (unpacked.measures()) {
    instruction.kind = Instruction::Kind::kMeasure;
  } else if (is_row_update(*loaded.entry, stored)) {
    instruction.row_update.emplace(unpacked.step);
  } else if (example) {
    instruction.routine = prepare_step(*choice.kernel, *example, choice.offer, target_,
                                       *std::pmr::new_delete_resource());
  }
  if (is_ranged) {
    make_ranged(instruction, {unpacked.step, choice.kernel, weights, overwritten},
                loaded.ranged_steps);
  }
  return instruction;
}

Choice LoadedPlan::choice_for(const StoredStep& stored, const Step& step, const Ints& overwritten,
                              const Kernels& kernels) {
  // The memory plan may have put the result on top of an input, which only some kernels allow.
  const auto is_safe = [&](const Offer& offer) { return offer.allows(overwritten); };
  if (const Kernel* kernel = find_kernel(kernels, stored.kernel)) {
    const std::optional<Offer> offer = stored_offer(*kernel, stored, step, target_);
    if (offer && is_safe(*offer)) return {.kernel = kernel, .offer = *offer};
  }
  const Vector<Choice> choices = choices_for(step, target_, kernels);
  const auto found = std::ranges::find_if(choices, is_safe, &Choice::offer);
  if (found == choices.end())
    fail(Cause::kCorrupt, "the plan is malformed (a step overwrites its input); compile it again");
  ++replaced_steps_;
  slowed_steps_ += found->is_fast() ? 0 : 1;
  return *found;
}

const std::byte* LoadedPlan::weight_in(const Layout& wanted, const StoredTensor& weight,
                                       const LoadedEntry& loaded) {
  const Type type = type_of(weight);
  const Layout packed = layout_of(weight);
  const std::byte* data = place_of(weight).weight;
  if ((packed == wanted && !is_narrowed(weight)) || type.count() == 0) return data;
  const bool is_widened = is_narrowed(weight) || grows_when_packed(type, wanted);
  if (!options_.allows_repacking && !is_widened) {
    fail(Cause::kNeedsRepacking,
         "this CPU and {} threads want the weights packed otherwise; compile the plan here "
         "with --threads {}, or allow repacking",
         threads(), threads());
  }
  const Type stored = is_narrowed(weight) ? Type{weight.stored_dtype, type.shape} : type;
  for (auto [known, end] = repacked_.equal_range(weight.offset); known != end; ++known) {
    const Repacked& other = known->second;
    if (other.stored == stored && other.from == packed && other.to == wanted)
      return other.data.data();
  }
  const Int bytes = packed_bytes(type, wanted);
  (is_widened ? widened_bytes_ : repacked_bytes_) += bytes;
  check_memory(loaded, 0);
  Repacked made{.stored = stored,
                .from = packed,
                .to = wanted,
                .is_widened = is_widened,
                .data = Buffer(bytes)};
  const Buffer wide = is_narrowed(weight) ? widened(stored, data) : Buffer();
  repack(type, is_narrowed(weight) ? wide.data() : data, packed, wanted, made.data.bytes());
  return repacked_.emplace(weight.offset, std::move(made))->second.data.data();
}

Place LoadedPlan::place_of(const StoredTensor& tensor) const {
  return {.space = tensor.space,
          .port = tensor.port,
          .offset = tensor.offset,
          .weight =
              tensor.space == Space::Weights ? contents_.weights.data() + tensor.offset : nullptr};
}

}  // namespace tfc
