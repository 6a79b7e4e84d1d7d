// The machines that `--isa` names. They are data, so that any machine compiles for any of them.
#pragma once

#include <span>
#include <string_view>

#include "kernels/machine/target.hpp"

namespace tfc {

/// With no count of threads given, kernels are chosen for this many. Each step still records how
/// many it can use.
inline constexpr Int kUsualThreads = 2;

/// Fails unless `name` is that of one instruction set. The message calls it `what`.
Isa isa_named(std::string_view name, std::string_view what);

/// The slowest first.
std::span<const Isa> isas_of(Architecture architecture);

/// The commonest machine that has `isa` and nothing better.
Target usual_target(const Isa& isa, Int threads);

/// The dot products that a model has work for.
struct DotProducts {
  bool of_integers = false;
  bool of_bfloat16 = false;
  /// Winograd's inner product, which needs add pipes.
  bool of_pairs = false;
};

/// `isa` without any other dot products.
Isa useful_isa(Isa isa, DotProducts used);

}  // namespace tfc
