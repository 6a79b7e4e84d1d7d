// What TensorFlow's version of Unicode says of cases and scripts. `./dev renew unicode` asks it.
#pragma once

#include <cstdint>
#include <span>

namespace tfc::tf {

// The operands of MapCase.
std::span<const std::int32_t> lower_case_mapping();
std::span<const std::int32_t> upper_case_mapping();

/// The code points at which another script begins. The last is beyond Unicode.
std::span<const std::int32_t> script_starts();
/// ICU's number for each of those scripts, and -1 for the last.
std::span<const std::int32_t> script_codes();

}  // namespace tfc::tf
