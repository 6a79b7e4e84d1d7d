// The lines that sum up a plan: its ports, its figures, and what must be shipped with it.
#pragma once

#include <string>

#include "tools/reports/variants.hpp"

namespace tfc {

struct EntryFigures {
  Int steps = 0;
  /// Ops that run inside another's step.
  Int merges = 0;
  Int reorders = 0;

  explicit EntryFigures(const Entry& entry);
};

/// The entry's inputs and outputs, and a line of its figures.
std::string summary_of(const Entry& entry);

/// Such as "planned for 2 threads; needs a CPU with AVX2".
std::string needs_text(Variants variants);

/// A line on the plan's weights and what it needs of a machine, and one for each state variable.
std::string summary_of(Variants variants, Int weight_bytes);

/// A line on the libraries that a program needs to run the plan.
std::string shipping_text(Variants variants);

/// For an input of strings, as in "at most 4096 bytes each". Else empty.
std::string string_limit_text(const Port& port);

}  // namespace tfc
