// The contract of every kernel. The compiler and the runtime call the same code.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/step.hpp"
#include "kernels/target.hpp"

namespace tfc {

/// The terms on which a kernel runs a step in the layouts that its inputs and outputs have.
struct Offer {
  /// Estimated cycles from start to finish.
  double cost = 0;
  /// The layouts in which the kernel wants its weights, by tensor. A constant is packed ahead of
  /// time; a computed tensor is converted in each run.
  std::map<Int, Layout> packing;
  /// Inputs whose memory the step's result may take, given equal types and layouts.
  Ints in_place;
  /// The implementation within the kernel, for reports.
  std::string detail;

  const Layout& layout_of(const Step& step, Int tensor) const {
    const auto found = packing.find(tensor);
    return found != packing.end() ? found->second : step.tensors[tensor].layout;
  }
};

/// The memory of one run of a step.
struct Call {
  /// The address of each of the step's tensors.
  std::span<std::byte* const> tensors;
  /// Aligned, and of no defined content.
  std::byte* scratch = nullptr;
  /// What the routine's `make_local` gave this context.
  void* local = nullptr;

  float* floats(Int tensor) const { return reinterpret_cast<float*>(tensors[tensor]); }
};

/// A prepared step. Many contexts may run it at once, and a run allocates nothing.
struct Routine {
  std::function<void(const Call&)> run;
  Int threads = 1;
  /// Whether oneDNN starts those threads, and not `parallel`.
  bool runs_onednn = false;
  Int scratch_bytes = 0;
  /// Makes what a context must have to itself. May be empty.
  std::function<std::shared_ptr<void>()> make_local;
};

struct Kernel {
  std::string_view name;
  /// Nothing if the kernel cannot run the step. Call it through `offer_of`.
  std::optional<Offer> (*offer)(const Step&, const Target&);
  /// Call it through `prepare_step`.
  Routine (*prepare)(const Step&, const Target&);
};

/// Every kernel. The last one is the portable kernel, which runs any step.
std::span<const Kernel* const> all_kernels();
const Kernel& portable_kernel();
/// Null if there is none of that name.
const Kernel* find_kernel(std::string_view name);

/// The kernel's offer, with the cost of converting computed weights.
std::optional<Offer> offer_of(const Kernel& kernel, const Step& step, const Target& target);

struct Choice {
  const Kernel* kernel = nullptr;
  Offer offer;

  bool is_fast() const { return kernel != &portable_kernel(); }
};

/// The offers of `kernels`, the cheapest first, except that the portable kernel's comes last.
std::vector<Choice> choices_for(const Step& step, const Target& target,
                                std::span<const Kernel* const> kernels = all_kernels());

/// A routine for a step that got `offer`. It expects the constants packed as offered, converts
/// computed weights, and leaves zeros in the padding of blocked outputs.
Routine prepare_step(const Kernel& kernel, const Step& step, const Offer& offer,
                     const Target& target);

}  // namespace tfc
