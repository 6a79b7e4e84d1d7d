// Python's bytes and str as the runtime's strings. A port of strings takes an array of objects.
#pragma once

#include <tfc/runtime.hpp>

#include "python/native/arrays.hpp"

namespace tfc::python {

/// Points `strings` at the array's elements, and adds those to `held`, so that they outlive a run
/// whatever other threads do. False unless each is bytes or a str.
bool borrow_strings(const Elements& array, const PortInfo& input, std::vector<tfc_string>& strings,
                    std::vector<Object>& held);

/// Replaces the array's first elements by bytes.
void store_strings(std::span<const tfc_string> strings, const Elements& array);

}  // namespace tfc::python
