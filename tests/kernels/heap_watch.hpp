// Shows that choosing a kernel and preparing a step take nothing from the heap. This replaces the
// program's global operator new, so that it can count the calls.
#pragma once

#include "kernels/contract/kernel.hpp"

namespace tfc::test {

/// How often the kernel's `offers`, `terms` and `prepare` call operator new for this step, when
/// they are given a memory resource that does not.
Int heap_calls_to_prepare(const Step& step, const Choice& choice, const Target& target);

}  // namespace tfc::test
