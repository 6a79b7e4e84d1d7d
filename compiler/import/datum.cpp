#include "compiler/import/datum.hpp"

#include <algorithm>

#include "support/failure.hpp"

namespace tfc::tf {

Expr List::stacked(Graph& graph) const {
  if (items) return *items;
  require(item && !std::ranges::contains(*item, -1),
          "it reads a list before the shape of its items is known; give the list an element_shape");
  Shape shape = {length};
  shape.append_range(*item);
  return broadcast_to(constant(graph, {dtype, {}}, Ints{0}), shape);
}

std::optional<Expr> tensor_in(const Datum& datum) {
  if (const auto* list = std::get_if<List>(&datum)) return list->items;
  const auto* tensor = std::get_if<Expr>(&datum);
  return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
}

Datum with_tensor(Datum datum, Expr tensor) {
  auto* list = std::get_if<List>(&datum);
  if (list == nullptr) return tensor;
  list->items = tensor;
  return datum;
}

Datum filled_like(Datum datum, const Datum& other, Graph& graph) {
  auto* list = std::get_if<List>(&datum);
  const auto* model = std::get_if<List>(&other);
  if (list != nullptr && model != nullptr && !list->items && model->items) {
    list->item = model->item;
    list->items = list->stacked(graph);
  }
  return datum;
}

bool are_alike(const Datum& first, const Datum& second) {
  return !std::holds_alternative<Noise>(first) && describe(first) == describe(second);
}

std::string describe(const Datum& datum) {
  if (const auto* tensor = std::get_if<Expr>(&datum)) return to_string(tensor->type());
  if (const auto* handle = std::get_if<Handle>(&datum))
    return text("variable '{}'", handle->variable);
  const auto* list = std::get_if<List>(&datum);
  if (list == nullptr) return "random values";
  return text("a list of {} {} {}", list->length, name_of(list->dtype),
              list->items ? to_string(*list->item) : "unset");
}

}  // namespace tfc::tf
