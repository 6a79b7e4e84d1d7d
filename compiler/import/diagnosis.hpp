#pragma once

#include "compiler/import/control/lowerer.hpp"

namespace tfc::tf {

/// The model's scalar inputs by their nodes, each as the flag that would pin it.
using Switches = std::map<Int, std::string>;

/// Fails with why `outputs` could not be lowered: all the unsupported ops, or else `fault`.
[[noreturn]] void report(const Fault& fault, const Lowerer& lowerer,
                         const Dependencies& dependencies, const std::vector<TensorRef>& outputs,
                         const Switches& switches);

}  // namespace tfc::tf
