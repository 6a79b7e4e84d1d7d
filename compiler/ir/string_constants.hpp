// A constant of strings holds its references and then their bytes, so that it stands by itself.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "kernels/contract/routine.hpp"
#include "schema/string_ref.hpp"

namespace tfc {

ConstantData packed_strings(std::span<const std::string_view> strings);
/// They last as long as `data`.
std::vector<std::string_view> unpacked_strings(const Buffer& data, Int count);

/// Points the references of such a constant at its bytes, once it has been put at `offset` among
/// others.
void relocate_strings(std::span<StringRef> references, Int offset);

/// Runs a routine that reads or makes strings on constants, and gives its results.
std::vector<ConstantData> fold_strings(const Routine& routine,
                                       std::span<const Value* const> operands,
                                       std::span<const Type> results);

}  // namespace tfc
