#include "tools/reports/variants.hpp"

#include <map>
#include <ranges>

#include "kernels/machine/stored_target.hpp"
#include "runtime/load/validation.hpp"
#include "tools/reports/summary.hpp"
#include "tools/reports/table.hpp"

namespace tfc {
namespace {

/// Of the weights that the loader packs for this variant, as they lie in the file.
Int bytes_packed_at_load(const Entry& entry) {
  std::map<Int, Int> by_offset;
  for (const auto& tensor : entry.tensors) {
    if (!tensor->is_packed_at_load || tensor->space != Space::Weights) continue;
    by_offset[tensor->offset] = span_of(tensor->shape, layout_of(*tensor)) * size_of(tensor->dtype);
  }
  Int bytes = 0;
  for (const Int each : std::views::values(by_offset)) bytes = saturating_sum(bytes, each);
  return bytes;
}

}  // namespace

std::vector<StoredPlan> read_variants(const PlanContents& contents) {
  if (contents.targets.empty()) return {contents.plan};
  std::vector<StoredPlan> variants;
  for (Int number = 0; number < std::ssize(contents.targets); ++number) {
    if (!known_isa(contents.targets[number])) continue;
    const auto choose = [&](std::span<const StoredTarget> /*targets*/) { return number; };
    variants.push_back(read_plan_file(contents.file, false, choose).plan);
    validate(variants.back(), std::ssize(contents.weights));
  }
  return variants;
}

std::string variant_name(const StoredPlan& variant) {
  const std::string isa(name_of(target_of(variant).isa));
  return variant.target->is_for_one_thread ? isa + " on one thread" : isa;
}

Json variants_json(Variants variants, std::string_view entry) {
  Json all = Json::array();
  for (const StoredPlan& variant : variants) {
    const Target target = target_of(variant);
    const Entry& own = find_entry(variant, entry);
    const EntryFigures figures(own);
    all.push_back({{"name", variant_name(variant)},
                   {"isa", name_of(target.isa)},
                   {"l1_bytes", target.l1_bytes},
                   {"l2_bytes", target.l2_bytes},
                   {"threads", variant.threads},
                   {"steps", figures.steps},
                   {"merges", figures.merges},
                   {"reorders", figures.reorders},
                   {"arena_bytes", own.arena_bytes},
                   {"bytes_packed_at_load", bytes_packed_at_load(own)}});
  }
  return all;
}

std::string variants_text(Variants variants, std::string_view entry, const StoredPlan& listed) {
  if (variants.size() < 2) return {};
  std::vector<Row> rows = {
      {"variant", "L2", "steps", "merges", "reorders", "arena", "packs at load"}};
  for (const Json& variant : variants_json(variants, entry)) {
    const std::string name = variant["name"];
    rows.push_back({name + (name == variant_name(listed) ? " (listed)" : ""),
                    size_text(variant["l2_bytes"]), variant["steps"].dump(),
                    variant["merges"].dump(), variant["reorders"].dump(),
                    size_text(variant["arena_bytes"]), size_text(variant["bytes_packed_at_load"])});
  }
  return aligned(rows) + '\n';
}

}  // namespace tfc
