// Python's bytes and str as the runtime's strings. A port of strings takes an array of objects.
#pragma once

#include <tfc/runtime.hpp>

#include <memory>

#include "python/native/arrays.hpp"

namespace tfc::python {

using StringRoom = std::unique_ptr<tfc_string[]>;  // NOLINT(*-avoid-c-arrays): a vector fills it.

/// Null for a port of numbers. What no run writes of it takes no memory.
StringRoom room_for_strings(const PortInfo& port);

/// Points `strings` at the array's elements, and adds those to `held`, so that they outlive a run
/// whatever other threads do. False unless each is bytes or a str.
bool borrow_strings(const Elements& array, const PortInfo& input, tfc_string* strings,
                    std::vector<Object>& held);

/// Replaces the array's first elements by bytes.
void store_strings(std::span<const tfc_string> strings, const Elements& array);

}  // namespace tfc::python
