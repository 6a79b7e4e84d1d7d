// Random values are never computed. Their bounds are followed, which is enough to remove dropout
// that keeps everything.
#pragma once

#include <functional>
#include <string_view>

#include "compiler/import/datum.hpp"

namespace tfc::tf {

bool draws_unbounded_values(std::string_view op);

/// The result of an op whose input `place` is noise, if `lower` on its bounds tells anything: a
/// constant, or other noise.
std::optional<Datum> lower_on_bounds(Graph& graph, std::string_view op, Data inputs, Int place,
                                     const std::function<Data(Data)>& lower);

}  // namespace tfc::tf
