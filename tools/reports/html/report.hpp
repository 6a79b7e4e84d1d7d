// One self-contained page about an entry. script.js draws it from the data made here.
#pragma once

#include "schema/plan_file.hpp"
#include "tools/reports/profile.hpp"

namespace tfc {

/// `profile` is null, or one of this entry.
std::string html_report(const std::string& title, const PlanContents& contents, const Entry& entry,
                        const Profile* profile);

}  // namespace tfc
