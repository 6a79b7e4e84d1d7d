// A step as the compiler holds it, with sizes that may vary. Kernels are shown it at fixed sizes.
#pragma once

#include "kernels/contract/step.hpp"

namespace tfc {

struct SymbolicTensor {
  SymbolicType type;
  SymbolicLayout layout;
  Role role = Role::kInput;

  const Dims& shape() const { return type.shape; }
};

/// The members mean what those of Step do.
struct SymbolicStep {
  Vector<Operation> ops;
  Vector<SymbolicTensor> tensors;
  bool allows_winograd = true;

  Ints with_role(Role role) const;
  Int result() const { return ops.back().outputs[0]; }
  bool has_one_output() const {
    return !ops.back().outputs.empty() && with_role(Role::kOutput) == Ints{result()};
  }

  /// The sizes that vary in it, each once.
  Dims varying_sizes() const;
  bool varies() const { return !varying_sizes().empty(); }
  /// Fails if a size varies.
  Step fixed() const { return with_values(&Dim::fixed); }
  /// The step with `value_of(size)` for each of its sizes.
  Step with_values(const std::function<Int(Dim)>& value_of) const;
};

}  // namespace tfc
