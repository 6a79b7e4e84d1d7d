#include "compiler/frontends/tensorflow/ops/datum.hpp"

#include <algorithm>

#include "compiler/ir/sizes.hpp"
#include "support/failure.hpp"

namespace tfc::tf {

Expr List::stacked(Graph& graph) const {
  if (items) return *items;
  require(item && !std::ranges::contains(*item, Dim(-1)),
          "it reads a list before the shape of its items is known; give the list an element_shape");
  Dims shape = {length};
  shape.append_range(*item);
  return broadcast_to(constant(graph, {dtype, {}}, Ints{0}), shape);
}

void List::make_ragged(Graph& graph, const std::set<Int>& dims) {
  if (dims.empty()) return;
  items = stacked(graph);
  const Dims own(items->shape().begin() + 1, items->shape().end());
  const Int rank = std::ssize(own);
  if (!shapes) shapes = broadcast_to(size_tensor(graph, {DType::I64, {rank}}, own), {length, rank});
  ragged_dims.insert_range(dims);
}

Exprs tensors_in(const Datum& datum) {
  if (const auto* tensor = std::get_if<Expr>(&datum)) return {*tensor};
  if (const auto* noise = std::get_if<Noise>(&datum); noise != nullptr && noise->values)
    return {*noise->values};
  Exprs tensors;
  if (const auto* variants = std::get_if<Variants>(&datum)) {
    for (const auto& [pool, starts, counts] : variants->parts)
      tensors.insert(tensors.end(), {pool, starts, counts});
  }
  if (const auto* list = std::get_if<List>(&datum); list != nullptr && list->items) {
    tensors = list->shapes ? Exprs{*list->items, *list->shapes} : Exprs{*list->items};
    tensors.append_range(list->pools);
  }
  return tensors;
}

Datum with_tensors(Datum datum, const Exprs& tensors) {
  if (tensors.empty()) return datum;
  if (auto* noise = std::get_if<Noise>(&datum)) {
    noise->values = tensors[0];
    return datum;
  }
  if (auto* variants = std::get_if<Variants>(&datum)) {
    for (std::size_t first = 0; Variants::Part& part : variants->parts) {
      part = {tensors[first], tensors[first + 1], tensors[first + 2]};
      first += 3;
    }
    return datum;
  }
  auto* list = std::get_if<List>(&datum);
  if (list == nullptr) return tensors[0];
  if (list->items != tensors[0]) list->written.reset();
  const Dims& shape = tensors[0].shape();
  list->length = shape[0];
  list->item = Dims(shape.begin() + 1, shape.end());
  list->items = tensors[0];
  if (list->shapes) list->shapes = tensors[1];
  list->pools.assign(tensors.end() - std::ssize(list->pools), tensors.end());
  return datum;
}

Datum filled_like(Datum datum, const Datum& other, Graph& graph) {
  auto* list = std::get_if<List>(&datum);
  const auto* model = std::get_if<List>(&other);
  if (list == nullptr || model == nullptr || !model->items) return datum;
  if (!list->items) {
    list->item = model->item;
    list->items = list->stacked(graph);
    for (const Expr pool : model->pools) {
      Dims shape = pool.shape();
      shape[0] = list->length;
      list->pools.push_back(broadcast_to(constant(graph, {pool.dtype(), {}}, Ints{0}), shape));
    }
  }
  if (list->items->rank() == model->items->rank()) list->make_ragged(graph, model->ragged_dims);
  return datum;
}

bool are_alike(const Datum& first, const Datum& second) {
  if (first.index() != second.index() || std::holds_alternative<Noise>(first)) return false;
  const auto* list = std::get_if<List>(&first);
  if (list != nullptr && !list->items && list->length != std::get<List>(second).length)
    return false;
  if (tensors_in(first).empty()) return describe(first) == describe(second);
  return std::ranges::equal(tensors_in(first), tensors_in(second), [](Expr a, Expr b) {
    return a.dtype() == b.dtype() && a.rank() == b.rank();
  });
}

std::string describe(const Datum& datum) {
  if (const auto* tensor = std::get_if<Expr>(&datum)) return to_string(tensor->type());
  if (const auto* handle = std::get_if<Handle>(&datum))
    return text("variable '{}'", handle->variable);
  const auto* list = std::get_if<List>(&datum);
  if (std::holds_alternative<Variants>(datum)) return "ragged tensors in variants";
  if (list == nullptr) return "random values";
  if (list->holds_variants)
    return text("a list of {} ragged tensors{}", list->length, list->items ? "" : ", unset");
  return text("a list of {} {} {}", to_string(list->length), name_of(list->dtype),
              list->items ? to_string(*list->item) : "unset");
}

}  // namespace tfc::tf
