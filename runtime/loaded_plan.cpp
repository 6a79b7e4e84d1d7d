#include "runtime/loaded_plan.hpp"

#include <algorithm>

#include "kernels/packing.hpp"
#include "runtime/stored_step.hpp"
#include "runtime/validation.hpp"
#include "support/failure.hpp"

namespace tfc {

std::shared_ptr<const LoadedPlan> LoadedPlan::from_file(const std::string& path, Int threads) {
  const auto file = std::make_shared<const MappedFile>(path);
  return in_context([&] { return path; },
                    [&] {
                      return std::make_shared<const LoadedPlan>(read_plan_file(file->bytes()), file,
                                                                threads);
                    });
}

LoadedPlan::LoadedPlan(PlanContents contents, std::shared_ptr<const void> owner, Int threads)
    : contents_(std::move(contents)), owner_(std::move(owner)) {
  const StoredPlan& plan = contents_.plan;
  validate(plan, std::ssize(contents_.weights));
  require(threads >= 0 && threads <= kMaxThreads, "the thread count must be at most {}",
          kMaxThreads);
  target_ = host_target(plan.isa == schema::Isa::Avx512 ? Isa::kAvx512 : Isa::kAvx2,
                        threads > 0 ? threads : std::min<Int>(plan.threads, usable_cores()));
  for (const auto& entry : plan.entries)
    load_steps(entry->steps, entries_.emplace_back(entry.get()));
}

const LoadedEntry& LoadedPlan::entry(std::string_view name) const {
  return *std::ranges::find(entries_, &find_entry(contents_.plan, name), &LoadedEntry::entry);
}

std::string LoadedPlan::note() const {
  if (repacked_.empty() && replaced_kernels_ == 0) return {};
  return text(
      "{} weights were repacked and {} kernels replaced for this CPU and thread count; a plan "
      "compiled for them loads faster",
      repacked_.size(), replaced_kernels_);
}

void LoadedPlan::load_steps(const std::vector<std::unique_ptr<StoredStep>>& steps,
                            LoadedEntry& loaded) {
  for (const auto& step : steps) {
    if (step->control == Control::If) {
      const Int test = std::ssize(loaded.instructions);
      loaded.instructions.push_back(
          {.places = {place_of(*loaded.entry->tensors[step->condition])}, .step = step.get()});
      load_steps(step->body, loaded);
      loaded.instructions[test].body_length = std::ssize(loaded.instructions) - test - 1;
      continue;
    }
    const Routine& routine =
        loaded.instructions.emplace_back(load_kernel_step(*loaded.entry, *step)).routine;
    loaded.scratch_bytes = std::max(loaded.scratch_bytes, routine.scratch_bytes);
    loaded.runs_onednn |= routine.runs_onednn;
  }
}

Instruction LoadedPlan::load_kernel_step(const Entry& entry, const StoredStep& stored) {
  const auto [step, places] = UnpackedStep(entry, stored);
  // The memory plan may have put the result on top of an input, which only some kernels allow.
  const auto keeps_in_place = [&](const Offer& offer) {
    return std::ranges::all_of(step.with_role(Role::kInput), [&](Int input) {
      if (step.ops[0].op.is<Concat>() || !step.has_one_output() || step.has_empty_tensor())
        return true;
      const StoredTensor& result = *places[step.result()];
      const bool is_overwritten = result.space == Space::Arena &&
                                  places[input]->space == Space::Arena &&
                                  places[input]->offset == result.offset;
      return !is_overwritten || std::ranges::contains(offer.in_place, input);
    });
  };
  Choice choice{.kernel = find_kernel(stored.kernel)};
  if (const auto offer =
          choice.kernel != nullptr ? offer_of(*choice.kernel, step, target_) : std::nullopt) {
    choice.offer = *offer;
  } else {
    const std::vector<Choice> choices = choices_for(step, target_);
    choice = *std::ranges::find_if(choices, [&](const Choice& other) {
      return !other.is_fast() || keeps_in_place(other.offer);
    });
    ++replaced_kernels_;
  }

  Instruction instruction{.routine = prepare_step(*choice.kernel, step, choice.offer, target_),
                          .step = &stored};
  for (Int index = 0; index < std::ssize(places); ++index) {
    Place& place = instruction.places.emplace_back(place_of(*places[index]));
    if (place.space != Space::Weights) continue;
    const Layout packed = layout_of(*places[index]);
    const Layout& wanted = choice.offer.layout_of(step, index);
    if (packed == wanted) continue;
    const Type& type = step.tensors[index].type;
    const Buffer& buffer =
        repacked_.emplace_back(span_of(type.shape, wanted) * size_of(type.dtype));
    repack(type, place.weight, packed, wanted, buffer.bytes());
    place.weight = buffer.data();
  }
  return instruction;
}

Place LoadedPlan::place_of(const StoredTensor& tensor) const {
  return {.space = tensor.space,
          .port = tensor.port,
          .offset = tensor.offset,
          .weight =
              tensor.space == Space::Weights ? contents_.weights.data() + tensor.offset : nullptr};
}

}  // namespace tfc
