// How generated code fails a run: it sets a flag, which is one more tensor of its step.
#pragma once

#include <optional>

#include "kernels/contract/kernel.hpp"

namespace tfc::jit {

/// A step in which each CheckFinite has a flag as its second operand. To a kernel that is an input
/// of one element, so no kernel needs to know of flags.
class FlaggedStep {
 public:
  /// The ops of a Substep have their flags already, and get no others.
  explicit FlaggedStep(const Step& original);

  const Step& step() const { return flagged_ ? *flagged_ : *original_; }

  /// Turns the terms for `step()` into those for the original step.
  Terms without_flags(Terms terms) const;
  /// Turns a routine for `step()` into one for the original step, which reports a flag that is set.
  Routine reporting(Routine routine) const;

 private:
  const Step* original_;
  /// Only if there are flags to add.
  std::optional<Step> flagged_;
};

}  // namespace tfc::jit
