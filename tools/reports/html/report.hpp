// One self-contained page about an entry. The script in html/ draws it from the data made here.
#pragma once

#include "schema/plan_file.hpp"
#include "tools/messages/json.hpp"

namespace tfc {

/// `profile` is null, or what `profile_of` gave for the entry.
std::string html_report(const std::string& title, const PlanContents& contents, const Entry& entry,
                        const Json& profile);

}  // namespace tfc
