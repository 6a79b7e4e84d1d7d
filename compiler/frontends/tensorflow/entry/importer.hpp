// From a TensorFlow graph to the compiler's.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/frontends/common/request.hpp"
#include "compiler/frontends/tensorflow/model/model.hpp"
#include "compiler/ir/graph.hpp"

namespace tfc::tf {

/// See `SourceModel::import`.
std::vector<Imported> import_graphs(const Model& model, const std::vector<ImportRequest>& requests);

}  // namespace tfc::tf
