// A plan's steps and figures, as `tfc inspect` lists them.
#pragma once

#include "runtime/load/loaded_plan.hpp"
#include "tools/messages/json.hpp"

namespace tfc {

Json plan_json(const PlanContents& contents, const LoadedEntry& loaded);
std::string plan_text(const PlanContents& contents, const LoadedEntry& loaded);

}  // namespace tfc
