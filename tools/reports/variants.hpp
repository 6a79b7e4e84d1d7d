// A plan's variants side by side.
#pragma once

#include <string>
#include <vector>

#include "schema/plan_file.hpp"
#include "tools/messages/json.hpp"

namespace tfc {

/// The least first.
using Variants = std::span<const StoredPlan>;

/// The variants of a plan's file that this release knows, validated.
std::vector<StoredPlan> read_variants(const PlanContents& contents);

/// Such as "avx2" or "avx2 on one thread".
std::string variant_name(const StoredPlan& variant);

/// The target of each variant, and the figures of its entry of this name.
Json variants_json(Variants variants, std::string_view entry);

/// The same as a table, with a mark at `listed`. Nothing for a single variant.
std::string variants_text(Variants variants, std::string_view entry, const StoredPlan& listed);

}  // namespace tfc
