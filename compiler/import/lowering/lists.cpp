// TensorList and TensorArray. A list is one tensor, read with Gather and written with Scatter.
#include <algorithm>

#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

Shape with_length(Int length, const Shape& item) {
  Shape shape = {length};
  shape.append_range(item);
  return shape;
}

Shape item_shape(Expr items) {
  require(items.rank() > 0, "a scalar cannot be split into items");
  return {items.shape().begin() + 1, items.shape().end()};
}

Expr integer(NodeContext& node, Int value) {
  return constant(node.graph(), {DType::I32, {}}, Ints{value});
}

/// -1 stands for an unknown rank.
PartialShape shape_input(NodeContext& node, Int index) {
  return node.input(index).rank() == 0 ? std::nullopt : PartialShape(node.known_ints(index));
}

List refined(List list, const PartialShape& item) {
  if (!item) return list;
  if (!list.item) list.item = item;
  const auto agree = [](Int first, Int second) {
    return first < 0 || second < 0 || first == second;
  };
  if (!std::ranges::equal(*list.item, *item, agree))
    fail("a list's items must have one shape, but this has {} and {}", to_string(*list.item),
         to_string(*item));
  std::ranges::transform(*list.item, *item, list.item->begin(), std::ranges::max);
  return list;
}

List list_input(NodeContext& node, Int index) {
  const auto* list = std::get_if<List>(&node.datum(index));
  if (list == nullptr) fail("input {} is {}, not a list", index, describe(node.datum(index)));
  for (const std::string_view name : {"element_dtype", "dtype"})
    require(node.dtype(name, list->dtype) == list->dtype, "its dtype is not that of its list");
  return *list;
}

List holding(List list, Expr items) {
  require(items.dtype() == list.dtype, "its item's dtype is not that of its list");
  list = refined(list, item_shape(items));
  list.length = items.shape()[0];
  list.items = items;
  return list;
}

List resized(Graph& graph, List list, Int length) {
  require(length >= 0 && length <= kMaxElements, "a list cannot have {} items", length);
  if (!list.items) {
    list.length = length;
    return list;
  }
  if (length <= list.length) return holding(list, slice_along(*list.items, 0, 0, length));
  const List added{.dtype = list.dtype, .length = length - list.length, .item = list.item};
  return holding(list, concat({*list.items, added.stacked(graph)}, 0));
}

Expr gathered(const List& list, Expr indices) {
  const Expr items = list.stacked(indices.graph());
  if (indices.is_constant() && indices.count() <= list.length && indices.count() > 0) {
    const Ints wanted = indices.ints();
    const bool is_run = wanted[0] >= 0 && wanted[0] <= list.length - indices.count() &&
                        std::ranges::adjacent_find(wanted, [](Int index, Int next) {
                          return next != index + 1;
                        }) == wanted.end();
    Shape shape = indices.shape();
    shape.append_range(item_shape(items));
    if (is_run) return reshape(slice_along(items, 0, wanted[0], indices.count()), shape);
  }
  return make(Gather{}, {items, indices});
}

List scattered(List list, Expr indices, Expr items) {
  Graph& graph = items.graph();
  list = refined(list, item_shape(items));
  require(is_integer(indices.dtype()) && indices.count() == items.shape()[0],
          "it needs an index for each item");
  if (list.grows) {
    require(indices.is_constant(),
            "its list may grow, which needs indices that are known at compile time; give the list "
            "a fixed size");
    for (const Int index : indices.ints()) {
      if (index >= list.length) list = resized(graph, list, std::min(index, kMaxElements) + 1);
    }
  }
  if (indices.is_constant() && indices.count() == list.length &&
      indices.ints() == iota(list.length))
    return holding(list, items);
  const Int width = product(*list.item);
  const Expr table = make(
      Scatter{}, {reshape(list.stacked(graph), {list.length, width}),
                  reshape(indices, {indices.count()}), reshape(items, {indices.count(), width})});
  return holding(list, reshape(table, with_length(list.length, *list.item)));
}

Expr as_items(Expr item) { return reshape(item, with_length(1, item.shape())); }

/// The items joined along their first dimension, and that dimension for each.
Data concatenated(NodeContext& node, const List& list) {
  const Expr items = list.stacked(node.graph());
  Shape shape = item_shape(items);
  require(!shape.empty(), "scalars cannot be concatenated");
  const Expr lengths =
      broadcast_to(constant(node.graph(), {DType::I64, {}}, Ints{shape[0]}), {list.length});
  shape[0] *= list.length;
  return {reshape(items, shape), lengths};
}

Expr split(Expr whole, const Ints& lengths) {
  require(!lengths.empty() && std::ranges::count(lengths, lengths[0]) == std::ssize(lengths),
          "a list's items must have one shape");
  return reshape(whole,
                 with_length(std::ssize(lengths), with_length(lengths[0], item_shape(whole))));
}

/// With the shape of its items as input `shape`.
List new_list(NodeContext& node, Int shape) {
  node.ignore({"shape_type"});
  return {.dtype = node.dtype("element_dtype"), .item = shape_input(node, shape)};
}

Data lower_empty(NodeContext& node) {
  // The limit on its length only makes TensorFlow fail.
  node.input(1);
  return {new_list(node, 0)};
}

Data lower_list_scatter(NodeContext& node) {
  List list = resized(node.graph(), new_list(node, 2),
                      node.input_count() > 3 ? std::max<Int>(node.known_int(3), 0) : 0);
  list.grows = list.length == 0;
  list = scattered(list, node.input(1), node.input(0));
  list.grows = false;
  return {list};
}

Data lower_list_write(NodeContext& node) {
  List list = list_input(node, 0);
  const bool is_one = node.op() == "TensorListSetItem";
  // Indices that are not known are checked in the run.
  list.grows = is_one ? node.flag("resize_if_index_out_of_bounds") : node.input(2).is_constant();
  list = is_one ? scattered(list, node.input(1), as_items(node.input(2)))
                : scattered(list, node.input(2), node.input(1));
  list.grows = false;
  return {list};
}

Data lower_list_read(NodeContext& node) {
  return {gathered(refined(list_input(node, 0), shape_input(node, 2)), node.input(1))};
}

Data lower_stack(NodeContext& node) {
  const List list = refined(list_input(node, 0), shape_input(node, 1));
  const Int length = node.integer("num_elements", -1);
  require(length < 0 || length == list.length, "its list has {} items, not {}", list.length,
          length);
  return {list.stacked(node.graph())};
}

Data lower_push(NodeContext& node) {
  const List list = refined(list_input(node, 0), node.input(1).shape());
  return {holding(list, concat({list.stacked(node.graph()), as_items(node.input(1))}, 0))};
}

Data lower_pop(NodeContext& node) {
  const List list = refined(list_input(node, 0), shape_input(node, 1));
  require(list.length > 0, "its list is empty");
  return {resized(node.graph(), list, list.length - 1),
          gathered(list, integer(node, list.length - 1))};
}

Data lower_list_concat(NodeContext& node) {
  // The other inputs give the shapes of items that are not set.
  node.ignore({"shape_type", "element_shape"});
  node.inputs(1, 0);
  const List list = list_input(node, 0);
  require(list.items.has_value(), "none of its list's items is set");
  return concatenated(node, list);
}

/// An array's flow stands for its content, so its handle can be anything.
Data lower_array(NodeContext& node) {
  node.ignore({"clear_after_read", "identical_element_shapes", "tensor_array_name"});
  const std::vector<PartialShape>& shapes = node.attribute("element_shape").shapes;
  const List list{.dtype = node.dtype("dtype"),
                  .item = shapes.empty() ? std::nullopt : shapes[0],
                  .grows = node.flag("dynamic_size")};
  return {integer(node, 0), resized(node.graph(), list, node.known_int(0))};
}

List array_of(NodeContext& node) {
  node.ignore({"element_shape_except0"});
  const std::vector<PartialShape>& shapes = node.attribute("element_shape").shapes;
  return refined(list_input(node, node.input_count() - 1),
                 shapes.empty() ? std::nullopt : shapes[0]);
}

OpRow row(std::vector<std::string_view> ops, std::function<Data(NodeContext&)> lower,
          std::string_view note = {}) {
  return {.ops = std::move(ops), .note = note, .lower_data = std::move(lower)};
}

}  // namespace

OpFamily list_ops() {
  return {
      "Lists",
      {
          row({"EmptyTensorList"}, lower_empty),
          row(
              {"TensorListReserve"},
              [](NodeContext& node) {
                return Data{resized(node.graph(), new_list(node, 0), node.known_int(1))};
              },
              "a list's length is known at compile time, and its items have one shape"),
          row({"TensorListFromTensor"},
              [](NodeContext& node) { return Data{holding(new_list(node, 1), node.input(0))}; }),
          row({"TensorListSplit"},
              [](NodeContext& node) {
                return Data{holding(new_list(node, 1), split(node.input(0), node.known_ints(2)))};
              }),
          row({"TensorListScatter", "TensorListScatterV2"}, lower_list_scatter),
          row({"TensorListSetItem", "TensorListScatterIntoExistingList"}, lower_list_write),
          row({"TensorListGetItem", "TensorListGather"}, lower_list_read),
          row({"TensorListStack"}, lower_stack),
          row({"TensorListPushBack"}, lower_push),
          row({"TensorListPopBack"}, lower_pop),
          row({"TensorListConcat", "TensorListConcatV2"}, lower_list_concat),
          row({"TensorListResize"},
              [](NodeContext& node) {
                return Data{resized(node.graph(), list_input(node, 0), node.known_int(1))};
              }),
          row({"TensorListLength"},
              [](NodeContext& node) { return Data{integer(node, list_input(node, 0).length)}; }),
          row({"TensorArrayV3"}, lower_array),
          row({"TensorArrayWriteV3"},
              [](NodeContext& node) {
                return Data{scattered(array_of(node), node.input(1), as_items(node.input(2)))};
              }),
          row({"TensorArrayScatterV3"},
              [](NodeContext& node) {
                return Data{scattered(array_of(node), node.input(1), node.input(2))};
              }),
          row({"TensorArraySplitV3"},
              [](NodeContext& node) {
                return Data{holding(array_of(node), split(node.input(1), node.known_ints(2)))};
              }),
          row({"TensorArrayReadV3", "TensorArrayGatherV3"},
              [](NodeContext& node) { return Data{gathered(array_of(node), node.input(1))}; }),
          row({"TensorArrayConcatV3"},
              [](NodeContext& node) { return concatenated(node, array_of(node)); }),
          row({"TensorArraySizeV3"},
              [](NodeContext& node) { return Data{integer(node, array_of(node).length)}; }),
      }};
}

}  // namespace tfc::tf
