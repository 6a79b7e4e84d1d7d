// The contract of every kernel. Whether it may run a step depends only on the step, its config and
// the instruction set. Caches and rates decide what the compiler prefers, and nothing else.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernels/contract/routine.hpp"
#include "kernels/contract/step.hpp"
#include "kernels/contract/table.hpp"
#include "kernels/machine/target.hpp"

namespace tfc {

/// The compiler's decision on how a kernel runs a step. It is stored in the plan, so a kernel must
/// check its settings like all else in a file.
struct Config {
  /// Beyond these, more threads would cost more than they save.
  Int most_threads = 1;
  /// The kernel's own, such as the size of a tile. Released ones keep their meaning.
  Ints settings;
};

/// On which a kernel runs a step in the layouts that its inputs and outputs have.
struct Terms {
  /// The layouts in which the kernel wants its weights, by tensor. A constant is packed ahead of
  /// time; a computed tensor is converted in each run.
  Map<Int, Layout> packing;
  /// Inputs whose memory the step's result may take, given equal types and layouts.
  Ints in_place;
  /// The implementation within the kernel, for reports.
  std::string detail;

  const Layout& layout_of(const Step& step, Int tensor) const {
    const auto found = packing.find(tensor);
    return found != packing.end() ? found->second : step.tensors[tensor].layout;
  }
  /// Whether the result may lie on all of these inputs.
  bool allows(const Ints& overwritten) const {
    return std::ranges::all_of(overwritten,
                               [&](Int input) { return std::ranges::contains(in_place, input); });
  }
};

struct Offer : Terms {
  Config config;
  /// Estimated cycles from start to finish.
  double cost = 0;
};

/// Call its functions through those below.
struct Kernel {
  std::string_view name;
  /// The configs that are worth considering on the target. None only if there are no terms.
  Vector<Offer> (*offers)(const Step&, const Target&);
  /// Nothing if the kernel cannot run the step so. Only oneDNN's packings depend on the threads.
  std::optional<Terms> (*terms)(const Step&, const Ints& settings, const Isa&, Int threads);
  /// For settings that have terms, on the target's threads. A routine with no `run` is a failure.
  Routine (*prepare)(const Step&, const Ints& settings, const Target&);
};

/// It runs any step, in place wherever another kernel would.
const Kernel& portable_kernel();

inline bool is_onednn(std::string_view kernel_name) { return kernel_name.starts_with("onednn."); }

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
/// computed weights, and leaves zeros in the padding of blocked outputs.
Routine prepare_step(const Kernel& kernel, const Step& step, const Offer& offer, Target target);

}  // namespace tfc
