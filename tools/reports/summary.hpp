// What the reports of the subcommands share.
#pragma once

#include <string>
#include <vector>

#include "kernels/contract/step.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

using Row = std::vector<std::string>;

/// The rows as lines, with their columns aligned.
std::string aligned(const std::vector<Row>& rows);

/// Such as "12.3 MB".
std::string size_text(Int bytes);

/// Such as "jit.window direct".
std::string kernel_text(const StoredStep& step);
/// The same, and then its precision if that is reduced.
std::string kernel_text(const Entry& entry, const StoredStep& step);

/// The last of the step's nodes, and how many more it has.
std::string nodes_text(const StoredStep& step);

/// The shapes and layouts of the step's tensors that have `role`.
std::vector<std::string> tensor_texts(const Step& step, Role role);
/// The same, with ranges where sizes vary.
std::vector<std::string> tensor_texts(const Entry& entry, const StoredStep& stored, Role role);

struct EntryFigures {
  Int steps = 0;
  /// Ops that run inside another's step.
  Int merges = 0;
  Int reorders = 0;

  explicit EntryFigures(const Entry& entry);
};

/// The entry's inputs and outputs, and a line of its figures.
std::string summary_of(const Entry& entry);

/// A line on the plan's weights and what it needs of a machine, and one for each state variable.
std::string summary_of(const StoredPlan& plan, Int weight_bytes);

/// A line on the libraries that a program needs to run the plan.
std::string shipping_text(const StoredPlan& plan);

}  // namespace tfc
