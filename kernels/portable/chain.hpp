// Elementwise ops of one shape that run together, a piece of their tensors at a time.
#pragma once

#include "kernels/contract/kernel.hpp"

namespace tfc::portable {

/// How many of `ops`, a part of the step's own, make a chain. None unless the first is elementwise.
Int chain_length(const Step& step, std::span<const Operation> ops);

/// The tensors that a chain reads from memory or leaves there.
Ints chain_tensors(const Step& step, std::span<const Operation> chain);

/// The routine's `Call` has the chain's `tensors`. Each result is rounded to its dtype, stored or
/// not.
Routine prepare_chain(const Step& step, std::span<const Operation> ops, const Ints& tensors,
                      Int threads);

}  // namespace tfc::portable
