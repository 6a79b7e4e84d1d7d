// A step's kernel and tensors, as the reports spell them.
#pragma once

#include <string>
#include <vector>

#include "kernels/contract/step.hpp"
#include "schema/plan_file.hpp"

namespace tfc {

/// Such as "jit.window direct".
std::string kernel_text(const StoredStep& step);
/// The same, and then its precision if that is reduced.
std::string kernel_text(const Entry& entry, const StoredStep& step);

/// The op under which a step counts in totals: its first product, or else its first op that is not
/// elementwise, or else "Elementwise". A step that only changes a layout counts as "reorder".
std::string main_op(const StoredStep& step);

/// The shapes and layouts of the step's tensors that have `role`.
std::vector<std::string> tensor_texts(const Step& step, Role role);
/// The same, with ranges where sizes vary.
std::vector<std::string> tensor_texts(const Entry& entry, const StoredStep& stored, Role role);

}  // namespace tfc
