// Checks that running a plan cannot reach outside its memory.
#pragma once

#include "kernels/contract/step.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// Fails on a plan that needs a later release, or whose steps, tensors and sizes do not agree.
/// What depends on sizes that vary is left to the next function, and to the executor.
void validate(const StoredPlan& plan, Int weight_bytes);

/// Fails unless a kernel can run the step within the spans of its tensors.
void validate(const Step& step);

/// The bytes that a tensor counts for against `max_bytes`. A fast kernel holds only a part of an
/// internal tensor, but no real step has one that dwarfs its other tensors.
inline Int least_memory_for(const Tensor& tensor) {
  constexpr Int kLargestSaving = 64;
  return tensor.type.bytes() / (tensor.role == Role::kInternal ? kLargestSaving : 1);
}

}  // namespace tfc
