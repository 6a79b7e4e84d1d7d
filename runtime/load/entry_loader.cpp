#include "runtime/load/entry_loader.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/load/validation.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

constexpr Int kMaxLogBytes = kMaxElements * 8;

bool lies_in_ranged_port(const Entry& entry, const StoredTensor& tensor) {
  if (tensor.space != Space::Input && tensor.space != Space::Output) return false;
  return has_tags(
      (tensor.space == Space::Input ? entry.inputs : entry.outputs)[tensor.port]->shape);
}

/// A ranged step may need more scratch than at its probe, since tiles divide some sizes badly.
Int scratch_bytes_of(const Instruction& instruction) {
  const Int bytes = instruction.routine.scratch_bytes;
  return instruction.is_ranged() ? 2 * bytes + kSpareScratchBytes * instruction.routine.threads
                                 : bytes;
}

void make_ranged(Instruction& instruction, RangedStep ranged, std::vector<RangedStep>& all) {
  instruction.tags = renumber_tags(ranged.step);
  instruction.ranged_step = std::ranges::find(all, ranged) - all.begin();
  if (instruction.ranged_step == std::ssize(all)) all.push_back(std::move(ranged));
  instruction.routine.run = {};
}

Int most_rows_of(const Entry& entry, const Step& row_update) {
  return ShapeBounds(entry, row_update.input(row_update.ops[0], 1).shape()).most[0];
}

bool writes_state(const Entry& entry, const StoredStep& step) {
  return std::ranges::any_of(step.ops.back()->outputs, [&](std::uint32_t tensor) {
    return entry.tensors[tensor]->space == Space::State;
  });
}

Int bytes_of_string_inputs(const Entry& entry) {
  Int bytes = 0;
  for (const auto& port : entry.inputs) {
    if (port->dtype == DType::String)
      bytes = saturating_sum(bytes, greatest_type(entry, *port).bytes());
  }
  return bytes;
}

void note_upcoming_weights(std::vector<Instruction>& instructions) {
  Bytes upcoming;
  for (Instruction& instruction : std::views::reverse(instructions)) {
    instruction.upcoming = upcoming;
    const auto [tensor, bytes] = instruction.routine.streamed;
    if (bytes > 0) upcoming = Bytes(instruction.places[tensor].weight, bytes);
  }
}

}  // namespace

Int bytes_of_ports(const Entry& entry, const std::vector<std::unique_ptr<Port>>& ports) {
  Int bytes = 0;
  for (const auto& port : ports) bytes = saturating_sum(bytes, greatest_type(entry, *port).bytes());
  return bytes;
}

EntryLoader::EntryLoader(const StoredPlan& plan, const LoadOptions& options, const Target& target,
                         LoadedWeights& weights)
    : plan_(&plan),
      options_(&options),
      ranged_kernels_(kernels_for_ranges(options.kernels)),
      target_(target),
      weights_(&weights) {}

LoadedEntry EntryLoader::load(const Entry& entry) {
  LoadedEntry loaded{.entry = &entry};
  load_steps(entry.steps, loaded);
  note_upcoming_weights(loaded.instructions);
  return loaded;
}

void EntryLoader::check_memory(const LoadedEntry& loaded, Int more) const {
  if (options_->max_bytes == LoadOptions::kNoLimit) return;
  // A context has memory for each output that the caller leaves unbound, and for the references
  // to its inputs' strings.
  for (const Int bytes :
       {loaded.working_bytes(), bytes_of_ports(*loaded.entry, loaded.entry->outputs),
        bytes_of_string_inputs(*loaded.entry), bytes_of_ports({}, plan_->state),
        weights_->repacked_bytes(), weights_->widened_bytes()}) {
    more = saturating_sum(more, bytes);
  }
  if (more <= options_->max_bytes) return;
  fail(Cause::kOverLimit,
       "the plan asks for at least {} bytes, and the limit is {}; raise it, or use a smaller model",
       more, options_->max_bytes);
}

void EntryLoader::load_steps(const std::vector<std::unique_ptr<StoredStep>>& steps,
                             LoadedEntry& loaded) {
  std::vector<Instruction>& instructions = loaded.instructions;
  for (const auto& step : steps) {
    if (step->control == Control::Kernel) {
      Instruction& added = instructions.emplace_back(load_kernel_step(loaded, *step));
      loaded.scratch_bytes = std::max(loaded.scratch_bytes, scratch_bytes_of(added));
      loaded.threads = std::max(loaded.threads, added.routine.threads);
      if (added.kernel->is_onednn)
        loaded.onednn_threads = std::max(loaded.onednn_threads, added.routine.threads);
      if (added.row_log) {
        added.log_offset = loaded.scratch_offset();
        loaded.log_bytes += added.row_log->bytes();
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

Instruction EntryLoader::load_kernel_step(LoadedEntry& loaded, const StoredStep& stored) {
  const UnpackedStep unpacked(*loaded.entry, stored);
  const std::optional<Step> example = unpacked.example();
  const Ints overwritten = unpacked.overwritten_inputs();
  const bool is_ranged = unpacked.is_ranged();
  Choice choice{.kernel = &portable_kernel()};
  if (example) {
    for (const Int index : example->with_role(Role::kInternal))
      check_memory(loaded, least_memory_for(example->tensors[index]));
    choice =
        choice_for(stored, *example, overwritten, is_ranged ? ranged_kernels_ : options_->kernels);
  }

  Instruction instruction{.kernel = choice.kernel, .step = &stored};
  std::map<Int, Layout> weights;
  for (const auto& [index, tensor] : std::views::enumerate(unpacked.places)) {
    Place& place = instruction.places.emplace_back(place_of(*tensor));
    if (!is_ranged && lies_in_ranged_port(*loaded.entry, *tensor))
      instruction.span_bytes = span_bytes_of(unpacked.step);
    if (place.space != Space::Weights) continue;
    weights[index] = choice.offer.layout_of(unpacked.step, index);
    place.weight = weights_->in_layout(*tensor, weights[index], [&] { check_memory(loaded); });
  }
  std::optional<Int> most_rows;
  if (unpacked.measures()) {
    instruction.kind = Instruction::Kind::kMeasure;
  } else if (is_row_update(*loaded.entry, stored)) {
    most_rows = most_rows_of(*loaded.entry, unpacked.step);
    instruction.row_log.emplace(*example, *most_rows);
    instruction.routine = prepare_row_update(*example);
  } else if (example) {
    instruction.routine = prepare_step(*choice.kernel, *example, choice.offer, target_,
                                       *std::pmr::new_delete_resource());
  }
  if (is_ranged) {
    make_ranged(instruction, {unpacked.step, choice.kernel, weights, overwritten, most_rows},
                loaded.ranged_steps);
  }
  return instruction;
}

Choice EntryLoader::choice_for(const StoredStep& stored, const Step& step, const Ints& overwritten,
                               const Kernels& kernels) {
  // The memory plan may have put the result on top of an input, which only some kernels allow.
  const auto is_safe = [&](const Offer& offer) { return offer.allows(overwritten); };
  if (const Kernel* kernel = planned_kernel(stored, kernels)) {
    const std::optional<Offer> offer =
        offer_for(*kernel, step, {stored.most_threads, stored.settings}, target_);
    if (offer && is_safe(*offer)) return {.kernel = kernel, .offer = *offer};
  }
  const Vector<Choice> choices = choices_for(step, target_, kernels);
  const auto found = std::ranges::find_if(choices, is_safe, &Choice::offer);
  if (found == choices.end())
    fail(Cause::kCorrupt, "the plan is malformed (a step overwrites its input); compile it again");
  ++replacements_.steps;
  replacements_.slow_steps += found->is_fast() ? 0 : 1;
  return *found;
}

Place EntryLoader::place_of(const StoredTensor& tensor) const {
  return {.space = tensor.space,
          .port = tensor.port,
          .offset = tensor.offset,
          .weight = tensor.space == Space::Weights ? weights_->as_stored(tensor) : nullptr};
}

}  // namespace tfc
