#include "compiler/frontends/tensorflow/ops/datum_scope.hpp"

namespace tfc::tf {

Datum DatumScope::captured(const Datum& datum) {
  Exprs tensors = tensors_in(datum);
  for (Expr& tensor : tensors) tensor = captures().inside(tensor);
  return with_tensors(datum, tensors);
}

Datum DatumScope::dereferenced(const Datum& datum) {
  if (const auto* noise = std::get_if<Noise>(&datum); noise != nullptr && noise->values)
    return *noise->values;
  const auto* handle = std::get_if<Handle>(&datum);
  return handle != nullptr && handle->is_reference ? variables().read(handle->variable) : datum;
}

}  // namespace tfc::tf
