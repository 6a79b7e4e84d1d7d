// TensorList and TensorArray.

#include <algorithm>

#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/scope/constant.hpp"
#include "compiler/build/sizes/elements.hpp"
#include "compiler/frontends/tensorflow/lowering/list_access.hpp"
#include "compiler/frontends/tensorflow/lowering/ragged/variant_lists.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Expr integer(NodeContext& node, Dim value) { return size_scalar(node.graph(), value, DType::I32); }

/// -1 stands for an unknown rank. An extent that only the data decide says nothing.
ItemShape shape_input(NodeContext& node, Int index) {
  if (node.input(index).rank() == 0) return std::nullopt;
  Dims shape;
  for (const Expr extent : elements_of(node.input(index)))
    shape.push_back(size_in(extent).value_or(-1));
  return shape;
}

bool is_of_variants(NodeContext& node, std::string_view dtype = "element_dtype") {
  return std::ranges::contains(node.attribute(dtype).types, "DT_VARIANT", &DataType::name);
}

/// The items of the list in an input. A list that is made of variants is just those.
Variants variant_items(NodeContext& node, Int index = 0) {
  if (const auto* variants = std::get_if<Variants>(&node.datum(index))) return *variants;
  const auto* list = std::get_if<List>(&node.datum(index));
  if (list == nullptr || !list->holds_variants)
    fail("input {} is {}, not ragged tensors", index, describe(node.datum(index)));
  return variants_in(*list);
}

List list_input(NodeContext& node, Int index) {
  const auto* list = std::get_if<List>(&node.datum(index));
  if (list == nullptr || list->holds_variants)
    fail("input {} is {}, not a list of tensors", index, describe(node.datum(index)));
  for (const std::string_view name : {"element_dtype", "dtype"})
    require(node.dtype(name, list->dtype) == list->dtype, "its dtype is not that of its list");
  return *list;
}

Expr as_items(Expr item) { return with_rank(item, item.rank() + 1); }

Data joined_items(NodeContext& node, const List& list) {
  return {std::from_range, concatenated(node.scope(), list)};
}

/// Writes to a list that grows for this one write, if at all.
List written(NodeContext& node, List list, bool grows, Expr indices, Expr items) {
  list.grows = grows;
  list = scattered(node.scope(), list, indices, items);
  list.grows = false;
  return list;
}

/// An empty list. Input number `shape` has the shape of its items.
List new_list(NodeContext& node, Int shape) {
  return {.dtype = node.dtype("element_dtype"), .item = shape_input(node, shape)};
}

Data lower_empty(NodeContext& node) {
  // The limit on its length only makes TensorFlow fail.
  node.input(1);
  return {new_list(node, 0)};
}

Data lower_reserve(NodeContext& node) {
  const List list =
      is_of_variants(node) ? List{.dtype = DType::I64, .holds_variants = true} : new_list(node, 0);
  return {resized(node.graph(), list, node.size(1))};
}

Data lower_from_tensor(NodeContext& node) {
  if (!is_of_variants(node)) return {holding(new_list(node, 1), node.input(0))};
  node.input(1);
  return {variant_items(node)};
}

Data lower_list_scatter(NodeContext& node) {
  const List list = resized(node.graph(), new_list(node, 2),
                            node.input_count() > 3 ? greatest_of(node.size(3), 0) : Dim(0));
  return {written(node, list, list.length.is(0), node.input(1), node.input(0))};
}

/// The list in input `index`, with the variant in input 2 at the index in input 1.
Data lower_set_variant(NodeContext& node, Int index) {
  const auto* list = std::get_if<List>(&node.datum(index));
  const auto* item = std::get_if<Variants>(&node.datum(2));
  require(list != nullptr && list->holds_variants && item != nullptr && !list->grows &&
              !node.flag("resize_if_index_out_of_bounds"),
          "a list of variants must be made empty and with its size, and take ragged tensors");
  return {with_variant(node.scope(), *list, node.input(1), *item)};
}

Data lower_set_item(NodeContext& node) {
  if (is_of_variants(node)) return lower_set_variant(node, 0);
  const List list = list_input(node, 0);
  return {written(node, list, node.flag("resize_if_index_out_of_bounds"), node.input(1),
                  as_items(node.input(2)))};
}

Data lower_scatter_into(NodeContext& node) {
  const List list = list_input(node, 0);
  // Other indices are checked in the run.
  const bool are_known = node.input(2).is_constant() || is_counting(node.input(2));
  return {written(node, list, are_known, node.input(2), node.input(1))};
}

Data lower_list_read(NodeContext& node) {
  if (is_of_variants(node)) {
    node.input(2);
    return {variants_at(variant_items(node), node.input(1))};
  }
  return {
      gathered(node.scope(), refined(list_input(node, 0), shape_input(node, 2)), node.input(1))};
}

Data lower_stack(NodeContext& node) {
  if (is_of_variants(node)) {
    node.input(1);
    node.ignore({"num_elements"});
    return {variant_items(node)};
  }
  const List list = refined(list_input(node, 0), shape_input(node, 1));
  const Expr items = all_items(node.scope(), list);
  const Int length = node.integer("num_elements", -1);
  if (length < 0) return {items};
  return {conformed(items, joined({length}, dims_of(items, 1)),
                    text("its list has {} items, not {}", to_string(list.length), length))};
}

Data lower_push(NodeContext& node) {
  const List list = list_input(node, 0);
  const Expr item = as_items(node.input(1));
  if (list.items && !list.shapes && list.item == node.input(1).shape())
    return {holding(list, concat({*list.items, item}, 0))};
  return {written(node, list, true, integer(node, list.length), item)};
}

Data lower_pop(NodeContext& node) {
  const List list = refined(list_input(node, 0), shape_input(node, 1));
  check_at_most(node.graph(), 1, list.length, "its list is empty");
  const Dim last = greatest_of(list.length - 1, 0);
  return {resized(node.graph(), list, last), gathered(node.scope(), list, integer(node, last))};
}

/// Gives each item that is not set the number of rows that `leading` has for it.
List with_leading_rows(NodeContext& node, List list, Expr leading) {
  const Expr items = list.stacked(node.graph());
  if (!list.written || !leading.is_constant() || items.rank() < 2) {
    const Expr own = concatenated(node.scope(), list)[1];
    check_all(equal(own, cast(leading, DType::I64)),
              "it is not known which of its list's items are set");
    return list;
  }
  const Ints rows = leading.ints();
  const Int count = std::min(std::ssize(rows), list.length.as_fixed().value_or(kMaxElements));
  for (Int index = 0; index < count; ++index) {
    if (list.written.value().contains(index) || items.shape()[1].is(rows[index])) continue;
    list = scattered(node.scope(), list, integer(node, index),
                     filled(items, joined({1, rows[index]}, dims_of(items, 2)), 0));
  }
  return list;
}

Data lower_list_concat(NodeContext& node, Version version) {
  List list = list_input(node, 0);
  require(list.items.has_value(), "none of its list's items is set");
  if (version == kV2) {
    const Dims item = shape_input(node, 1).value_or(Dims());
    if (!node.input(2).count().is(0) && (item.empty() || is_unknown(item[0])))
      list = with_leading_rows(node, list, node.input(2));
  }
  return joined_items(node, list);
}

/// An array's flow stands for its content, so its handle can be anything.
Data lower_array(NodeContext& node) {
  const std::vector<PartialShape>& shapes = node.attribute("element_shape").shapes;
  const bool holds_variants = is_of_variants(node, "dtype");
  const List list{.dtype = holds_variants ? DType::I64 : node.dtype("dtype"),
                  .item = shapes.empty() || holds_variants ? std::nullopt : shapes[0],
                  .grows = node.flag("dynamic_size"),
                  .holds_variants = holds_variants,
                  .array = node.number()};
  node.scope().array_writes().forget(list.array);
  return {integer(node, 0), resized(node.graph(), list, node.size(0))};
}

List array_of(NodeContext& node) {
  const std::vector<PartialShape>& shapes = node.attribute("element_shape").shapes;
  return refined(node.scope().array_writes().latest(list_input(node, node.input_count() - 1)),
                 shapes.empty() ? std::nullopt : shapes[0]);
}

enum class ArrayWrite : std::uint8_t { kOneItem, kScatter, kSplit };

Data lower_array_read(NodeContext& node) {
  if (!is_of_variants(node, "dtype"))
    return {gathered(node.scope(), array_of(node), node.input(1))};
  node.ignore({"element_shape"});
  return {variants_at(variant_items(node, 2), node.input(1))};
}

Data lower_array_size(NodeContext& node) {
  const auto* list = std::get_if<List>(&node.datum(1));
  const bool holds_variants = list != nullptr && list->holds_variants;
  return {integer(node, holds_variants ? list->length : array_of(node).length)};
}

Data lower_array_write(NodeContext& node, ArrayWrite write) {
  if (std::holds_alternative<Variants>(node.datum(2))) {
    if (write == ArrayWrite::kOneItem) return lower_set_variant(node, 3);
    node.datum(3);
    require(write == ArrayWrite::kScatter && is_counting(node.input(1)),
            "it takes ragged tensors only in their own order");
    return {node.datum(2)};
  }
  const List before = array_of(node);
  const List after =
      write == ArrayWrite::kSplit
          ? split_into(node.scope(), before, node.input(1), node.input(2))
          : scattered(node.scope(), before, node.input(1),
                      write == ArrayWrite::kOneItem ? as_items(node.input(2)) : node.input(2));
  node.scope().array_writes().record(before, after);
  return {after};
}

}  // namespace

OpFamily list_ops() {
  std::vector<OpRow> rows = {
      {{"EmptyTensorList"}, lower_empty, {.ignored = "shape_type"}},
      {{"TensorListReserve"},
       lower_reserve,
       {.ignored = "shape_type", .note = "a list's items have one rank"}},
      {{"TensorListFromTensor"}, lower_from_tensor, {.ignored = "shape_type"}},
      {{"TensorListSplit"},
       [](NodeContext& node) {
         return Data{split_into(node.scope(), new_list(node, 1), node.input(0), node.input(2))};
       },
       {.ignored = "shape_type"}},
      {{"TensorListScatter", "TensorListScatterV2"},
       lower_list_scatter,
       {.ignored = "shape_type", .roles = kScatters}},
      {{"TensorListSetItem"}, lower_set_item},
      {{"TensorListScatterIntoExistingList"}, lower_scatter_into, {.roles = kScatters}},
      {{"TensorListGetItem", "TensorListGather"}, lower_list_read, {.ignored = "Tshape"}},
      {{"TensorListStack"}, lower_stack},
      {{"TensorListPushBack"}, lower_push},
      {{"TensorListPopBack"}, lower_pop, {.outputs = "output_handle tensor"}},
      {{"TensorListConcat"},
       with(lower_list_concat, kV1),
       {.outputs = "tensor lengths", .ignored = "element_shape"}},
      {{"TensorListConcatV2"},
       with(lower_list_concat, kV2),
       {.outputs = "tensor lengths", .ignored = "shape_type"}},
      {{"TensorListResize"},
       [](NodeContext& node) {
         return Data{resized(node.graph(), list_input(node, 0), node.size(1))};
       }},
      {{"TensorListLength"},
       [](NodeContext& node) { return Data{integer(node, list_input(node, 0).length)}; }},
      {{"TensorArrayV3"},
       lower_array,
       {.outputs = "handle flow",
        .ignored = "clear_after_read identical_element_shapes tensor_array_name"}},
      {{"TensorArrayWriteV3"}, with(lower_array_write, ArrayWrite::kOneItem)},
      {{"TensorArrayScatterV3"},
       with(lower_array_write, ArrayWrite::kScatter),
       {.roles = kScatters}},
      {{"TensorArraySplitV3"}, with(lower_array_write, ArrayWrite::kSplit)},
      {{"TensorArrayReadV3", "TensorArrayGatherV3"}, lower_array_read},
      {{"TensorArrayConcatV3"},
       [](NodeContext& node) { return joined_items(node, array_of(node)); },
       {.outputs = "value lengths", .ignored = "element_shape_except0"}},
      {{"TensorArraySizeV3"}, lower_array_size},
  };
  return {.title = "Lists", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
