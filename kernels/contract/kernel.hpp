// The contract of every kernel. Whether it may run a step depends only on the step, its config and
// the instruction set. Caches and rates decide what the compiler prefers, and nothing else.
#pragma once

#include <memory_resource>
#include <optional>
#include <string_view>

#include "kernels/contract/routine.hpp"
#include "kernels/contract/step.hpp"
#include "kernels/contract/table.hpp"
#include "kernels/machine/target.hpp"

namespace tfc {

/// The compiler's decision on how a kernel runs a step. It is stored in the plan, so a kernel must
/// check its settings like all else in a file.
struct Config {
  /// More threads than this would cost more than they save.
  Int most_threads = 1;
  /// Numbers of the kernel's own, such as the size of a tile. Once released, they keep their
  /// meaning.
  Ints settings;
};

/// A kernel's conditions for running a step: what it needs of the weights, and what it allows.
struct Terms {
  /// The layouts in which the kernel wants its weights, by tensor. A constant is packed ahead of
  /// time; a computed tensor is converted in each run.
  Map<Int, Layout> packing;
  /// Inputs whose memory the step's result may take, given equal types and layouts.
  Ints in_place;
  /// The implementation within the kernel, for reports.
  String detail;

  const Layout& layout_of(const Step& step, Int tensor) const {
    const auto found = packing.find(tensor);
    return found != packing.end() ? found->second : step.tensors[tensor].layout;
  }
  /// Whether the result may share its memory with each of the inputs in `overwritten`.
  bool allows(const Ints& overwritten) const {
    return std::ranges::all_of(overwritten,
                               [&](Int input) { return std::ranges::contains(in_place, input); });
  }
};

/// One way in which a kernel can run a step, with its inputs and outputs in the layouts they have.
struct Offer : Terms {
  Config config;
  /// Estimated cycles from start to finish.
  double cost = 0;
};

/// A way to run steps of some kind. Callers use `offer_of`, `offer_for`, `choices_for` and
/// `prepare_step`, which add what all kernels share. Except in oneDNN's kernels, the three
/// functions take memory only from the thread's MemoryScope.
struct Kernel {
  /// As a plan stores it.
  std::string_view name;
  /// Whether it lies in the oneDNN back end. Its routines then allocate, and run on OpenMP's
  /// threads.
  bool is_onednn = false;
  /// Whether it uses Winograd's method, and so takes only a step that `allows_winograd`.
  bool is_winograd = false;
  /// The configs that are worth considering on the target. None if it cannot run the step, or
  /// gains nothing on such a CPU.
  Vector<Offer> (*offers)(const Step&, const Target&);
  /// Nothing if the kernel cannot run the step so. Only oneDNN's packings depend on the threads.
  std::optional<Terms> (*terms)(const Step&, const Ints& settings, const Isa&, Int threads);
  /// Makes the routine, for settings that `terms` has accepted and for the target's threads. A
  /// routine with no `run` means that memory has run out.
  Routine (*prepare)(const Step&, const Ints& settings, const Target&);
};

/// The kernel that runs any step, and does so in place wherever another kernel would.
const Kernel& portable_kernel();

// A plan may name a kernel that is absent: its library is not loaded yet, or it is a later
// release's. So a kernel's name must also tell its flags. These are for stored names only.
inline bool is_onednn_name(std::string_view name) { return name.starts_with("onednn."); }
inline bool is_winograd_name(std::string_view name) { return name.starts_with("jit.winograd"); }

/// The kernel's cheapest offer, with the cost of converting computed weights.
std::optional<Offer> offer_of(const Kernel& kernel, const Step& step, const Target& target);

/// The offer for a decision that has been made. It has no cost.
std::optional<Offer> offer_for(const Kernel& kernel, const Step& step, const Config& config,
                               const Target& target);

struct Choice {
  const Kernel* kernel = nullptr;
  Offer offer;

  bool is_fast() const { return kernel != &portable_kernel(); }
};

/// The offers of `kernels`, the cheapest first, and last the portable kernel's.
Vector<Choice> choices_for(const Step& step, const Target& target, const Kernels& kernels);

/// A routine for a step that got `offer`. It expects the constants packed as offered, converts
/// computed weights, and leaves zeros in the padding of blocked outputs. The routine, and all that
/// making it needs, is allocated from `memory`, which must outlive it.
Routine prepare_step(const Kernel& kernel, const Step& step, const Offer& offer, Target target,
                     std::pmr::memory_resource& memory);

}  // namespace tfc
