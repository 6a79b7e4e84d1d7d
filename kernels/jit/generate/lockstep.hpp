// Which sites go through which instructions of a program together, and in which registers.
#pragma once

#include <span>

#include "kernels/jit/generate/site.hpp"
#include "kernels/jit/plan/program.hpp"

namespace tfc::jit {

/// A site, with the register that it brings to a part of a program, or -1.
struct SiteState {
  Site site;
  Int value = -1;
};

/// Some sites on their way through a part of a program, each instruction for all of them in turn.
/// A constant or a load that adjacent sites share is made once, and has one register.
class Lockstep {
 public:
  /// The part's first instruction is one whose results the sites bring along, if they bring any.
  Lockstep(const Program& program, std::span<const Access> accesses, Interval part,
           std::span<const SiteState> sites);

  /// Whether `site` gets the result of `instruction` from the site before it.
  bool shares(Int site, Int instruction) const;
  /// Whether no later instruction or site reads `value`, once `site` has done `instruction`.
  bool is_last_use(Int site, Int instruction, Int value) const;
  /// Whether any instruction reads the result of this one.
  bool is_read(Int instruction) const { return last_uses_[instruction] > instruction; }
  /// The most registers that the sites need at once, with those that they bring.
  Int most_registers() const;

 private:
  const Program* program_;
  std::span<const Access> accesses_;
  Interval part_;
  std::span<const SiteState> sites_;
  Ints last_uses_;
};

/// The parts of a program that has a given value. Between two of them only one value is alive, and
/// the next part starts with the instruction that made it.
Vector<Interval> parts_of(const Program& program);

}  // namespace tfc::jit
