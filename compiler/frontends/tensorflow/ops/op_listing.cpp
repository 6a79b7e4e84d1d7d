#include "compiler/frontends/tensorflow/ops/op_listing.hpp"

#include <algorithm>

#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// A sentence for each run of rows that have one note.
std::vector<std::string> notes_of(const OpFamily& family) {
  std::vector<std::string> notes;
  std::vector<std::string_view> ops;
  for (auto row = family.rows.begin(); row != family.rows.end(); ++row) {
    ops.append_range(row->ops);
    if (row + 1 != family.rows.end() && row[1].facts.note == row->facts.note) continue;
    if (!row->facts.note.empty()) notes.push_back(text("{}: {}.", join(ops), row->facts.note));
    ops.clear();
  }
  return notes;
}

}  // namespace

std::string op_table_markdown() {
  std::string table = "| Family | Ops | Limits |\n|---|---|---|\n";
  for (const OpFamily& family : op_families()) {
    std::vector<std::string> names;
    std::vector<std::string> notes = notes_of(family);
    std::vector<std::string_view> fixed;
    for (const OpRow& row : family.rows) {
      for (const std::string_view op : row.ops) names.push_back(text("`{}`", op));
      if (!row.follows_sizes) fixed.append_range(row.ops);
    }
    if (!fixed.empty()) notes.push_back(text("{}: fixed sizes.", join(fixed)));
    std::ranges::sort(names);
    table += text("| {} | {} | {} |\n", family.title, join(names, " "), join(notes, " "));
  }
  return table;
}

}  // namespace tfc::tf
