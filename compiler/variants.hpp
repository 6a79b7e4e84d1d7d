// Which of the targets get a variant of their own, and which one the trials of a precision run on.
#pragma once

#include "compiler/contract/options.hpp"
#include "compiler/ir/named_graph.hpp"

namespace tfc {

/// The options for each variant, the best first. Targets that differ only in instructions which the
/// graphs have no use for share one. Only the variant that this machine would run is tuned.
std::vector<CompileOptions> variant_options(std::span<const NamedGraph> graphs,
                                            const CompileOptions& options);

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
