// A kernel may hand some of its ops, or ops of its own making, to another kernel.
#pragma once

#include "kernels/contract/kernel.hpp"

namespace tfc::jit {

/// Some ops as a step within another. Its tensors keep the numbers that they have in the outer
/// step.
struct Substep {
  const Kernel* kernel = nullptr;
  Step step;

  /// All that `ops` read and do not make is an input, and their last result is the output.
  Substep(const Kernel& runner, Vector<Tensor> tensors, std::span<const Operation> ops);

  /// Nothing unless the kernel takes the substep on `isa`. Its packings do not bind the outer step.
  std::optional<Terms> terms(const Isa& isa) const;
  /// The time on one thread, apart from the traffic with memory, which the outer step counts.
  double cycles(const Target& target) const;
  /// The cheapest offer on one thread, if the outer step packs the weights for it. The cost is as
  /// `cycles` counts it.
  Offer packed_offer(Target target) const;
  /// For one thread, and for weights that are packed as `config` wants them.
  Routine prepare_packed(const Config& config, Target target) const;
  /// Only while the outer step is being prepared, whose memory it shares.
  Routine prepare(Target target, Int threads) const;
};

/// Whether the only internal tensor that `ops` read and do not make is `handed_over`. Any other
/// would have no address.
bool reads_only_memory(const Step& step, std::span<const Operation> ops, Int handed_over = -1);

/// Adds a plain tensor that only substeps see, and returns its number.
Int add_tensor(Vector<Tensor>& tensors, const Type& type);

/// Cuts a tensor down to at most `extent` along `dim`.
void cut(Tensor& tensor, Int dim, Int extent);

/// The room in scratch memory for the addresses of `count` tensors.
Int address_bytes(Int count);
inline std::span<std::byte*> addresses_at(std::byte* scratch, Int count) {
  return {reinterpret_cast<std::byte**>(scratch), static_cast<std::size_t>(count)};
}

}  // namespace tfc::jit
