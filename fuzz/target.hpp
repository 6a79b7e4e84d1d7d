// What libFuzzer calls in a target, and what the targets share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "support/file.hpp"

namespace tfc::fuzz {

class Dice;

// Each target defines these two.
/// Gives `input` to the product. To refuse it is no finding.
void try_input(Bytes input);
std::string mutated_input(Bytes input, Dice& dice);

/// libFuzzer's own mutation, which knows no structure.
std::string mutated_bytes(std::string_view bytes);

/// Ends the run with a finding unless `promise` is kept.
void expect(bool is_kept, std::string_view promise);

/// False if `action` ends in a Failure or runs out of memory, as the product may.
bool succeeds(const std::function<void()>& action);

/// Writes a file below a temporary folder of this process, and returns its path.
std::filesystem::path write_temporary(const std::filesystem::path& name, std::string_view content);

inline Bytes as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

}  // namespace tfc::fuzz
