#include "runtime/loaded_plan.hpp"

#include <algorithm>

#include "kernels/packing.hpp"
#include "runtime/stored_step.hpp"
#include "runtime/validation.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

/// From the bytes of a MappedFile or a Buffer.
template <class Owner>
std::shared_ptr<const LoadedPlan> load(const std::shared_ptr<Owner>& file,
                                       const LoadOptions& options) {
  return std::make_shared<const LoadedPlan>(read_plan_file(file->bytes(), options.checks_weights),
                                            file, options);
}

Int bytes_of(const std::vector<std::unique_ptr<Port>>& ports) {
  Int bytes = 0;
  for (const auto& port : ports) bytes = saturating_sum(bytes, type_of(*port).bytes());
  return bytes;
}

}  // namespace

std::shared_ptr<const LoadedPlan> LoadedPlan::from_file(const std::string& path,
                                                        const LoadOptions& options) {
  const auto named = [&](const auto& file) {
    return in_context([&] { return path; }, [&] { return load(file, options); });
  };
  if (!options.copies) return named(std::make_shared<MappedFile>(path));
  const InputFile file(path);
  return named(std::make_shared<Buffer>(file.read(0, file.size())));
}

std::shared_ptr<const LoadedPlan> LoadedPlan::from_memory(Bytes file, const LoadOptions& options) {
  if (options.copies) {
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
    : contents_(std::move(contents)), owner_(std::move(owner)), options_(options) {
  const StoredPlan& plan = contents_.plan;
  validate(plan, std::ssize(contents_.weights));
  require(options.threads >= 0 && options.threads <= kMaxThreads,
          "the thread count must be at most {}", kMaxThreads);
  target_ =
      host_target(plan.isa == schema::Isa::Avx512 ? Isa::kAvx512 : Isa::kAvx2,
                  options.threads > 0 ? options.threads
                                      : std::min({Int{plan.threads}, usable_cores(), kMaxThreads}));
  for (const auto& entry : plan.entries) {
    LoadedEntry& loaded = entries_.emplace_back(entry.get());
    // Before any kernel is prepared, which may itself take memory by the size of its tensors.
    check_memory(loaded, 0);
    load_steps(entry->steps, loaded);
  }
  for (const LoadedEntry& loaded : entries_) check_memory(loaded, 0);
}

const LoadedEntry& LoadedPlan::entry(std::string_view name) const {
  return *std::ranges::find(entries_, &find_entry(contents_.plan, name), &LoadedEntry::entry);
}

Int LoadedPlan::state_bytes() const { return bytes_of(contents_.plan.state); }

std::string LoadedPlan::note() const {
  if (repacked_.empty() && replaced_kernels_ == 0) return {};
  return text(
      "{} weights were repacked and {} kernels replaced for this CPU and thread count; a plan "
      "compiled for them loads faster",
      repacked_.size(), replaced_kernels_);
}

/// A context has a spare for each output.
void LoadedPlan::check_memory(const LoadedEntry& loaded, Int more) const {
  if (options_.max_bytes == LoadOptions().max_bytes) return;
  for (const Int bytes :
       {loaded.working_bytes(), bytes_of(loaded.entry->outputs), state_bytes(), repacked_bytes_}) {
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
      const Routine& routine = instructions.emplace_back(load_kernel_step(loaded, *step)).routine;
      loaded.scratch_bytes = std::max(loaded.scratch_bytes, routine.scratch_bytes);
      loaded.runs_onednn |= routine.runs_onednn;
      continue;
    }
    const Int first = std::ssize(instructions);
    const auto add_test = [&](Instruction::Kind kind) {
      instructions.push_back({.kind = kind,
                              .places = {place_of(*loaded.entry->tensors[step->condition])},
                              .distance = std::ssize(instructions) - first,
                              .step = step.get()});
    };
    add_test(Instruction::Kind::kSkipIfFalse);
    load_steps(step->body, loaded);
    if (step->control == Control::Loop) add_test(Instruction::Kind::kRepeatIfTrue);
    instructions[first].distance = std::ssize(instructions) - first - 1;
  }
}

Instruction LoadedPlan::load_kernel_step(const LoadedEntry& loaded, const StoredStep& stored) {
  const UnpackedStep unpacked(*loaded.entry, stored);
  const auto& [step, places] = unpacked;
  for (const Int index : step.with_role(Role::kInternal)) {
    // Fast kernels keep only part of an internal tensor, but none is far larger than its step's
    // others.
    constexpr Int kLargestSaving = 64;
    check_memory(loaded, step.tensors[index].type.bytes() / kLargestSaving);
  }

  // The memory plan may have put the result on top of an input, which only some kernels allow.
  const Ints overwritten = unpacked.overwritten_inputs();
  const auto is_safe = [&](const Choice& choice) {
    return std::ranges::all_of(overwritten, [&](Int input) {
      return std::ranges::contains(choice.offer.in_place, input);
    });
  };
  Choice choice{.kernel = find_kernel(stored.kernel)};
  const std::optional<Offer> offer =
      choice.kernel != nullptr ? offer_of(*choice.kernel, step, target_) : std::nullopt;
  if (offer) choice.offer = *offer;
  if (!offer || !is_safe(choice)) {
    const std::vector<Choice> choices = choices_for(step, target_);
    const auto found = std::ranges::find_if(choices, is_safe);
    if (found == choices.end())
      fail(Cause::kCorrupt,
           "the plan is malformed (a step overwrites its input); compile it again");
    choice = *found;
    ++replaced_kernels_;
  }

  Instruction instruction{.step = &stored};
  for (Int index = 0; index < std::ssize(places); ++index) {
    Place& place = instruction.places.emplace_back(place_of(*places[index]));
    if (place.space == Space::Weights)
      place.weight = weight_in(choice.offer.layout_of(step, index), *places[index], loaded);
  }
  instruction.routine = prepare_step(*choice.kernel, step, choice.offer, target_);
  return instruction;
}

const std::byte* LoadedPlan::weight_in(const Layout& wanted, const StoredTensor& weight,
                                       const LoadedEntry& loaded) {
  const Type type = type_of(weight);
  const Layout packed = layout_of(weight);
  if (packed == wanted || type.count() == 0) return place_of(weight).weight;
  if (!options_.allows_repacking) {
    fail(Cause::kNeedsRepacking,
         "this CPU and {} threads want the weights packed otherwise; compile the plan here "
         "with --threads {}, or allow repacking",
         threads(), threads());
  }
  for (auto [known, end] = repacked_.equal_range(weight.offset); known != end; ++known) {
    const Repacked& other = known->second;
    if (other.type == type && other.from == packed && other.to == wanted) return other.data.data();
  }
  const Int bytes = span_of(type.shape, wanted) * size_of(type.dtype);
  repacked_bytes_ += bytes;
  check_memory(loaded, 0);
  Repacked made{.type = type, .from = packed, .to = wanted, .data = Buffer(bytes)};
  repack(type, place_of(weight).weight, packed, wanted, made.data.bytes());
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
