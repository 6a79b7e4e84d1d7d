// Ops that take parts of a tensor.

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/import/op_table.hpp"

namespace tfc::tf {
namespace {

/// StridedSlice's masks and bounds, resolved against a shape. Its inputs 1 to 3 are the bounds.
struct StridedSlice {
  Slice part;
  /// With new axes added and shrunk ones removed.
  Shape result;

  StridedSlice(NodeContext& node, const Shape& shape) {
    const std::array bounds = {node.known_ints(1), node.known_ints(2), node.known_ints(3)};
    const Int count = std::ssize(bounds[0]);
    require(
        count < 63 && bounds[1].size() == bounds[0].size() && bounds[2].size() == bounds[0].size(),
        "its begin, end and strides differ in length");
    const auto mask = [&](std::string_view name) {
      return static_cast<std::uint64_t>(node.integer(name, 0)) %
             (std::uint64_t{1} << static_cast<unsigned>(count));
    };
    const std::uint64_t ellipsis = mask("ellipsis_mask");
    const std::uint64_t new_axes = mask("new_axis_mask") & ~ellipsis;
    const std::array open = {mask("begin_mask"), mask("end_mask")};
    const std::uint64_t shrunk = mask("shrink_axis_mask");
    const Int unnamed = std::ssize(shape) - (count - std::popcount(ellipsis | new_axes));
    require(std::popcount(ellipsis) <= 1 && unnamed >= 0,
            "it has two ellipses, or more indices than its input has dimensions");

    const auto take_whole = [&](Int dims) {
      for (; dims > 0; --dims) result.push_back(add(0, shape[part.shape.size()], 1));
    };
    for (Int i = 0; i < count; ++i) {
      const auto has = [&](std::uint64_t bits) {
        return (bits >> static_cast<unsigned>(i)) % 2 == 1;
      };
      if (has(ellipsis)) {
        take_whole(unnamed);
      } else if (has(new_axes)) {
        result.push_back(1);
      } else if (const Int extent = shape[part.shape.size()]; has(shrunk)) {
        const Int index = bounds[0][i];
        require(-extent <= index && index < extent, "index {} is outside an extent of {}", index,
                extent);
        add(index < 0 ? index + extent : index, 1, 1);
      } else {
        add_range(extent, has(open[0]) ? std::nullopt : std::optional(bounds[0][i]),
                  has(open[1]) ? std::nullopt : std::optional(bounds[1][i]), bounds[2][i]);
      }
    }
    take_whole(std::ssize(shape) - std::ssize(part.shape));
  }

  Int add(Int start, Int count, Int step) {
    part.start.push_back(start);
    part.step.push_back(count > 1 ? step : 1);
    return part.shape.emplace_back(count);
  }

  void add_range(Int extent, std::optional<Int> begin, std::optional<Int> end, Int step) {
    require(step != 0, "a stride is 0");
    step = std::clamp(step, -kMaxElements, kMaxElements);
    const Int low = step > 0 ? 0 : -1;
    const Int high = low + extent;
    const auto resolved = [&](std::optional<Int> bound, Int otherwise) {
      return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, low, high) : otherwise;
    };
    const Int first = resolved(begin, step > 0 ? low : high);
    const Int distance = resolved(end, step > 0 ? high : low) - first;
    result.push_back(add(
        first, std::max<Int>(0, ceil_div(step > 0 ? distance : -distance, std::abs(step))), step));
  }
};

Exprs lower_strided_slice(NodeContext& node) {
  const StridedSlice resolved(node, node.input(0).shape());
  return {reshape(slice(node.input(0), resolved.part), resolved.result)};
}

Expr reversed(Expr x, const Ints& dims) {
  Slice op{.start = Ints(x.rank()), .step = Ints(x.rank(), 1), .shape = x.shape()};
  for (const Int dim : dims) {
    op.start[dim] = x.shape()[dim] - 1;
    op.step[dim] = -1;
  }
  return slice(x, op);
}

Exprs lower_strided_slice_gradient(NodeContext& node) {
  const Shape shape = node.known_ints(0);
  check_type({node.input(4).dtype(), shape});
  const Slice part = StridedSlice(node, shape).part;
  const Expr gradient = reshape(node.input(4), part.shape);
  if (gradient.count() == 0) return {broadcast_to(scalar_like(gradient, 0), shape)};
  Pad op;
  Ints backwards;
  for (Int dim = 0; dim < gradient.rank(); ++dim) {
    const Int last = part.start[dim] + (part.shape[dim] - 1) * part.step[dim];
    op.before.push_back(std::min(part.start[dim], last));
    op.after.push_back(shape[dim] - 1 - std::max(part.start[dim], last));
    op.interior.push_back(std::abs(part.step[dim]) - 1);
    if (part.step[dim] < 0) backwards.push_back(dim);
  }
  return {pad(reversed(gradient, backwards), op)};
}

Exprs lower_slice(NodeContext& node) {
  const Expr x = node.input(0);
  Slice op{.start = node.known_ints(1), .step = Ints(x.rank(), 1), .shape = node.known_ints(2)};
  require(std::ssize(op.start) == x.rank() && std::ssize(op.shape) == x.rank(),
          "it needs a begin and a size for each dimension");
  for (Int dim = 0; dim < x.rank(); ++dim) {
    if (op.shape[dim] == -1) op.shape[dim] = x.shape()[dim] - op.start[dim];
  }
  return {slice(x, op)};
}

Exprs split(Expr x, Int axis, const Ints& sizes) {
  require(std::reduce(sizes.begin(), sizes.end()) == x.shape()[axis],
          "its parts do not add up to an extent of {}", x.shape()[axis]);
  Exprs parts;
  for (Int start = 0; const Int size : sizes) {
    parts.push_back(slice_along(x, axis, start, size));
    start += size;
  }
  return parts;
}

Exprs lower_split(NodeContext& node) {
  constexpr Interval kParts{.begin = 1, .end = Int{1} << 20};
  const Expr x = node.input(1);
  const Int axis = dimension_of(node.known_int(0), x.rank());
  const Int count = node.integer("num_split");
  require(kParts.contains(count), "num_split {} is out of range", count);
  return split(x, axis, Ints(count, x.shape()[axis] / count));
}

Exprs lower_split_v(NodeContext& node) {
  const Expr x = node.input(0);
  const Int axis = dimension_of(node.known_int(2), x.rank());
  Ints sizes = node.known_ints(1);
  require(node.integer("num_split") == std::ssize(sizes), "num_split does not fit its sizes");
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end())
    *open += x.shape()[axis] - std::reduce(sizes.begin(), sizes.end());
  return split(x, axis, sizes);
}

Exprs lower_unpack(NodeContext& node) {
  Shape shape = node.input(0).shape();
  const Int axis = dimension_of(node.integer("axis", 0), std::ssize(shape));
  require(node.integer("num") == shape[axis], "num does not fit an extent of {}", shape[axis]);
  Exprs parts = split(node.input(0), axis, Ints(shape[axis], 1));
  shape.erase(shape.begin() + axis);
  for (Expr& part : parts) part = reshape(part, shape);
  return parts;
}

Exprs lower_reverse(NodeContext& node) {
  Ints dims = node.known_ints(1);
  for (Int& dim : dims) dim = dimension_of(dim, node.input(0).rank());
  return {reversed(node.input(0), dims)};
}

Exprs lower_gather(NodeContext& node) {
  node.ignore({"validate_indices"});
  Gather op{.batch_dims = node.integer("batch_dims", 0)};
  if (op.batch_dims < 0) op.batch_dims += node.input(1).rank();
  if (node.op() == "GatherV2") op.axis = dimension_of(node.known_int(2), node.input(0).rank());
  return {make(op, {node.input(0), node.input(1)})};
}

}  // namespace

OpFamily slicing_ops() {
  return {"Slicing",
          {
              {{"Slice"}, lower_slice},
              {{"StridedSlice"}, lower_strided_slice},
              {{"StridedSliceGrad"}, lower_strided_slice_gradient},
              {{"Split"}, lower_split},
              {{"SplitV"}, lower_split_v},
              {{"Unpack"}, lower_unpack},
              {{"ReverseV2"}, lower_reverse},
              {{"Gather", "GatherV2"}, lower_gather},
          }};
}

}  // namespace tfc::tf
