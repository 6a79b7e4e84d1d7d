#include "kernels/contract/kernel.hpp"

#include <algorithm>

#include "kernels/contract/cost.hpp"
#include "kernels/contract/parallel.hpp"
#include "kernels/copy/copier.hpp"
#include "kernels/machine/host.hpp"
#include "support/buffer.hpp"
#include "support/insertion_sort.hpp"

namespace tfc {
namespace {

/// A computed tensor that the kernel sees packed, in scratch memory.
struct Staged {
  Int tensor;
  Int offset;
  bool is_output;
  Copier copier;
  Vector<Copier> fillers;
};

Routine with_staging(Routine routine, const Step& step, const Terms& terms) {
  Vector<Staged> staged;
  const Int addresses_offset = round_up(routine.scratch_bytes, kAlignment);
  Int end = addresses_offset + round_up(std::ssize(step.tensors) * Int{sizeof(void*)}, kAlignment);
  for (const auto& [index, layout] : terms.packing) {
    const Tensor& tensor = step.tensors[index];
    if (tensor.role == Role::kConstant) continue;
    const bool is_output = tensor.role == Role::kOutput;
    const Walk own{.layout = tensor.layout};
    const Walk packed{.layout = layout};
    const Int element = size_of(tensor.type.dtype);
    staged.push_back(
        {.tensor = index,
         .offset = end,
         .is_output = is_output,
         .copier = {tensor.shape(), element, is_output ? own : packed, is_output ? packed : own},
         .fillers = padding_fillers(tensor.type, layout)});
    routine.converted_bytes += tensor.type.bytes();
    end += round_up(span_of(tensor.shape(), layout) * element, kAlignment);
  }
  if (staged.empty()) return routine;

  routine.scratch_bytes = end;
  routine.run = [=, threads = routine.threads, run = std::move(routine.run)](const Call& call) {
    const std::span addresses(reinterpret_cast<std::byte**>(call.scratch + addresses_offset),
                              call.tensors.size());
    std::ranges::copy(call.tensors, addresses.begin());
    for (const Staged& item : staged) {
      std::byte* packed = addresses[item.tensor] = call.scratch + item.offset;
      if (item.is_output) continue;
      fill_with_zeros(item.fillers, packed);
      parallel(call, threads, [&](Int thread) {
        item.copier.run(packed, call.tensors[item.tensor], thread, threads);
      });
    }
    run(call.with(addresses, call.scratch));
    for (const Staged& item : staged) {
      if (item.is_output) item.copier.run(call.tensors[item.tensor], addresses[item.tensor]);
    }
  };
  return routine;
}

Routine with_zeroed_padding(Routine routine, const Step& step) {
  for (const Int index : step.with_role(Role::kOutput)) {
    auto fillers = padding_fillers(step.tensors[index].type, step.tensors[index].layout);
    if (fillers.empty()) continue;
    routine.run = [index, fillers = std::move(fillers),
                   run = std::move(routine.run)](const Call& call) {
      run(call);
      fill_with_zeros(fillers, call.tensors[index]);
    };
  }
  return routine;
}

/// Drops the packings that change nothing, and charges for the conversions. False if one of them
/// cannot be done.
bool settle_packing(Offer& offer, const Step& step) {
  std::erase_if(offer.packing, [&](const auto& entry) {
    return step.tensors[entry.first].layout == entry.second;
  });
  for (const auto& [index, layout] : offer.packing) {
    const Tensor& tensor = step.tensors[index];
    if (tensor.role == Role::kConstant) continue;
    // One address cannot stand for both the packed tensor and the tensor as it is.
    Int uses = 0;
    for (const Operation& operation : step.ops) uses += std::ranges::count(operation.inputs, index);
    if (uses > 1 || !layout.transforms.empty()) return false;
    offer.cost += kCyclesPerStagedElement * static_cast<double>(span_of(tensor.shape(), layout));
  }
  return true;
}

bool is_allowed(const Kernel& kernel, const Step& step) {
  return !kernel.is_winograd || step.allows_winograd;
}

Vector<Offer> settled_offers(const Kernel& kernel, const Step& step, const Target& target) {
  if (!is_allowed(kernel, step)) return {};
  Vector<Offer> offers;
  for (Offer& offer : kernel.offers(step, target)) {
    if (settle_packing(offer, step)) offers.push_back(std::move(offer));
  }
  return offers;
}

}  // namespace

std::optional<Offer> offer_of(const Kernel& kernel, const Step& step, const Target& target) {
  Vector<Offer> offers = settled_offers(kernel, step, target);
  if (offers.empty()) return std::nullopt;
  return std::move(*std::ranges::min_element(offers, {}, &Offer::cost));
}

std::optional<Offer> offer_for(const Kernel& kernel, const Step& step, const Config& config,
                               const Target& target) {
  if (!is_allowed(kernel, step)) return std::nullopt;
  std::optional<Terms> terms = kernel.terms(step, config.settings, target.isa,
                                            std::min(target.threads, config.most_threads));
  if (!terms) return std::nullopt;
  Offer offer{std::move(*terms), config};
  return settle_packing(offer, step) ? std::optional(std::move(offer)) : std::nullopt;
}

Vector<Choice> choices_for(const Step& step, const Target& target, const Kernels& kernels) {
  Vector<Choice> choices;
  const auto add_offers = [&](const Kernel& kernel) {
    for (Offer& offer : settled_offers(kernel, step, target))
      choices.push_back({.kernel = &kernel, .offer = std::move(offer)});
  };
  for (const Kernel* kernel : kernels) add_offers(*kernel);
  insertion_sort(choices, {}, [](const Choice& choice) { return choice.offer.cost; });
  add_offers(portable_kernel());
  return choices;
}

Routine prepare_step(const Kernel& kernel, const Step& step, const Offer& offer, Target target,
                     std::pmr::memory_resource& memory) {
  const MemoryScope scope(memory);
  target.threads = std::min(target.threads, offer.config.most_threads);
  Routine routine = kernel.prepare(step, offer.config.settings, target);
  if (!routine.run) {
    require_executable_memory();
    throw std::bad_alloc();
  }
  return with_zeroed_padding(with_staging(std::move(routine), step, offer), step);
}

}  // namespace tfc
