// Which of the targets get a variant of their own, and which one the trials of a precision run on.
#pragma once

#include "compiler/contract/options.hpp"
#include "compiler/ir/named_graph.hpp"
#include "kernels/machine/named_targets.hpp"

namespace tfc {

/// Those of integers and of bfloat16, which show in the graphs' dtypes.
DotProducts dot_products_of(std::span<const NamedGraph> graphs);

/// The options for each variant, the best first. Targets that differ only in dot products that are
/// not `used` share one. Only the variant that this machine would run is tuned.
std::vector<CompileOptions> variant_options(DotProducts used, const CompileOptions& options);

/// Add pipes serve only Winograd's inner product, which only a float32 plan takes.
CompileOptions without_needless_pipes(CompileOptions options);

/// Whether a plan for several targets, whose largest step gains by `most_threads`, also gets
/// variants for one thread. A small model's merges are chosen to save barriers, which one thread
/// does not have.
bool wants_variants_for_one_thread(const CompileOptions& options, Int most_threads);

/// The options for the plans that run on the samples. Unless the plan may depend on the host, they
/// are for a machine that every host can stand in for, and so give the same bits on all.
CompileOptions trial_options(const CompileOptions& options);

/// The options by whose costs layers are chosen for a reduced precision. For bf16 they have its
/// instruction, so that a plan rounds alike whichever targets it is for.
CompileOptions precision_options(CompileOptions options);

}  // namespace tfc
