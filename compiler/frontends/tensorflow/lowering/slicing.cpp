// Ops that take parts of a tensor.

#include <algorithm>
#include <bit>

#include "compiler/build/sizes/elements.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/build/sizes/value_range.hpp"
#include "compiler/frontends/tensorflow/lowering/formulas.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

/// Fails the runs that get here with a > b, and says whether any can pass. If none can, that
/// refuses the node, unless it lies in a branch or a loop.
bool check_if_reached(Graph& graph, Size a, Size b, const std::string& message) {
  if (may_be_at_most(a, b)) {
    check_at_most(graph, a, b, message);
    return true;
  }
  check_all(constant(graph, {DType::Bool, {}}, Ints{0}), message);
  return false;
}

/// A slice that may start at places that the data decide.
class Subtensor {
 public:
  explicit Subtensor(Shape whole) : whole_(std::move(whole)) {}

  const Slice& part() const { return part_; }
  bool moves() const { return !starts_.empty(); }
  /// Of the dimension that is to be added next.
  Size extent() const { return whole_[part_.shape.size()]; }

  void add(Size start, Size count, Int step = 1) {
    part_.start.push_back(start);
    part_.step.push_back(count.most() > 1 ? step : 1);
    part_.shape.push_back(count);
  }

  void add(Expr start, Size count, Int step = 1) {
    require(count.most() >= 0 && may_be_at_most(count, extent()),
            "{} elements do not fit an extent of {}", to_string(count), to_string(extent()));
    if (const std::optional<Size> first = size_in(start)) {
      if (count == 0 || step != 1) return add(*first, count, step);
      const std::string outside = text("the slice lies outside dimension {} of extent {}",
                                       part_.shape.size(), to_string(extent()));
      const bool may_fit = check_if_reached(start.graph(), 0, *first, outside) &&
                           check_if_reached(start.graph(), *first + count, extent(), outside);
      return add(may_fit ? *first : Size(0), count);
    }
    starts_.emplace(std::ssize(part_.shape), start);
    add(0, count, step);
  }

  Expr read(Expr x) const {
    Slice fixed = part_;
    for (const auto& [dim, start] : starts_) {
      x = gather(x, positions(x.graph(), dim), dim);
      fixed.step[dim] = 1;
    }
    return slice(x, fixed);
  }

  /// `x` with `values` in the subtensor. The trailing dimensions that it takes whole make the rows.
  Expr write(Expr x, Expr values) const {
    Int dims = x.rank();
    while (dims > 0 && part_.shape[dims - 1] == whole_[dims - 1] && part_.step[dims - 1] == 1 &&
           !starts_.contains(dims - 1))
      --dims;
    Expr rows = integers(x.graph(), {0});
    for (Int dim = 0; dim < dims; ++dim) {
      const Expr along = positions(x.graph(), dim);
      const Size extent = whole_[dim];
      check_all(is_within(along, 0, extent - 1),
                text("an index is not in [0, {})", to_string(extent)));
      rows = reshape(rows, {rows.count(), 1}) * extent + along;
    }
    return scatter(x, dims, rows, values, {.update = Update::Replace});
  }

 private:
  Expr positions(Graph& graph, Int dim) const {
    const Expr offsets = counting(graph, part_.shape[dim]) * part_.step[dim];
    if (!starts_.contains(dim)) return offsets + part_.start[dim];
    return offsets.count() == 1 ? reshape(starts_.at(dim), {1}) : offsets + starts_.at(dim);
  }

  Shape whole_;
  Slice part_;
  std::map<Int, Expr> starts_;
};

/// StridedSlice's masks and bounds, resolved against a shape. Its inputs 1 to 3 are the bounds.
struct StridedSlice {
  Subtensor subtensor;
  /// With new axes added and shrunk ones removed.
  Shape result;
  Scope* scope;

  StridedSlice(NodeContext& node, const Shape& shape) : subtensor(shape), scope(&node.scope()) {
    const Exprs begins = elements_of(node.input(1));
    const Exprs ends = elements_of(node.input(2));
    const Ints steps = node.known_ints(3);
    const Int count = std::ssize(begins);
    require(ends.size() == begins.size() && steps.size() == begins.size(),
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
      for (; dims > 0; --dims) subtensor.add(0, result.emplace_back(subtensor.extent()));
    };
    for (Int i = 0; i < count; ++i) {
      const auto has = [&](std::uint64_t bits) {
        return (bits >> static_cast<unsigned>(i)) % 2 == 1;
      };
      if (has(ellipsis)) {
        take_whole(unnamed);
      } else if (has(new_axes)) {
        result.push_back(1);
      } else if (has(shrunk)) {
        add_index(begins[i]);
      } else {
        add_range(has(open[0]) ? std::nullopt : std::optional(begins[i]),
                  has(open[1]) ? std::nullopt : std::optional(ends[i]), steps[i]);
      }
    }
    take_whole(std::ssize(shape) - std::ssize(subtensor.part().shape));
  }

  Expr from_start(Expr index) const {
    return select(less(index, 0), index + subtensor.extent(), index);
  }

  /// Where a bound lies, from -1 to the last element for a step that is negative.
  Size resolved(Size bound, Int low) const {
    const Size extent = subtensor.extent();
    if (!bound.varies()) bound = std::clamp<Int>(bound, -extent.most() - 1, extent.most());
    return least_of(greatest_of(bound + extent * is_positive(-bound), low), extent + low);
  }
  Expr resolved(Expr bound, Int low) const {
    return clamped(from_start(bound), low, subtensor.extent() + low);
  }

  void add_index(Expr index) {
    const std::optional<Size> known = size_in(index);
    if (!known) return subtensor.add(from_start(index), 1);
    const Size extent = subtensor.extent();
    const std::string outside =
        text("index {} is outside an extent of {}", to_string(*known), to_string(extent));
    const bool may_fit = check_if_reached(index.graph(), -extent, *known, outside) &&
                         check_if_reached(index.graph(), *known + 1, extent, outside);
    subtensor.add(may_fit ? *known + extent * is_positive(-*known) : Size(0), 1);
  }

  Size add_count(Size distance, Int step) {
    return result.emplace_back(
        greatest_of(ceil_div(step > 0 ? distance : -distance, std::abs(step)), 0));
  }

  void add_range(std::optional<Expr> begin, std::optional<Expr> end, Int step) {
    require(step != 0, "a stride is 0");
    step = std::clamp(step, -kMaxElements, kMaxElements);
    const bool moves = begin && end && !size_in(*begin) && !size_in(*end);
    if (const std::optional<Int> distance = moves ? fixed_distance(*begin, *end) : std::nullopt)
      return add_moving_range(*begin, *end, std::clamp(*distance, -kMaxElements, kMaxElements),
                              step);
    const Int low = step > 0 ? 0 : -1;
    const Size high = subtensor.extent() + low;
    const auto place_of = [&](Expr bound) {
      if (const std::optional<Size> known = size_in(bound)) return resolved(*known, low);
      const Expr place =
          range_of(*scope, bound).least >= 0 ? minimum(bound, high) : resolved(bound, low);
      return measured_size(*scope, low == 0 ? place : place + 1, subtensor.extent()) + low;
    };
    const Size first = begin ? place_of(*begin) : step > 0 ? Size(low) : high;
    const Size last = end ? place_of(*end) : step > 0 ? high : Size(low);
    subtensor.add(first, add_count(last - first, step), step);
  }

  /// As in x[i:i + 4], whose length stays fixed.
  void add_moving_range(Expr begin, Expr end, Int distance, Int step) {
    const Int low = step > 0 ? 0 : -1;
    const Size count = add_count(distance, step);
    // TensorFlow would shorten a range that reaches past the edge.
    const Expr reached = (resolved(end, low) - resolved(begin, low)) * (step > 0 ? 1 : -1);
    check_all(equal(maximum(reached + (std::abs(step) - 1), 0) / std::abs(step), count),
              text("its range does not hold {} elements of the {} that there are", to_string(count),
                   to_string(subtensor.extent())));
    subtensor.add(resolved(begin, low), count, step);
  }
};

Exprs lower_strided_slice(NodeContext& node) {
  const StridedSlice resolved(node, node.input(0).shape());
  return {reshape(resolved.subtensor.read(node.input(0)), resolved.result)};
}

Exprs lower_strided_slice_update(NodeContext& node) {
  const Expr x = node.input(0);
  const Expr value = node.input(4);
  const StridedSlice resolved(node, x.shape());
  // For an empty slice, TensorFlow takes a value of any shape.
  if (std::ranges::contains(resolved.result, 0)) return {x};
  return {resolved.subtensor.write(x, broadcast_to(value, resolved.result))};
}

Exprs lower_strided_slice_gradient(NodeContext& node) {
  const Shape shape = node.sizes(0);
  check_type({node.input(4).dtype(), shape});
  const Subtensor subtensor = StridedSlice(node, shape).subtensor;
  const Slice& part = subtensor.part();
  const Expr gradient = reshape(node.input(4), part.shape);
  if (gradient.count() == 0) return {filled(gradient, shape, 0)};
  if (subtensor.moves() || varies(shape) || !Op(part).tags().empty())
    return {subtensor.write(filled(gradient, shape, 0), gradient)};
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
  const Exprs starts = elements_of(node.input(1));
  const Exprs sizes = elements_of(node.input(2));
  require(std::ssize(starts) == x.rank() && std::ssize(sizes) == x.rank(),
          "it needs a begin and a size for each dimension");
  Subtensor subtensor(x.shape());
  for (Int dim = 0; dim < x.rank(); ++dim) {
    const Expr rest = subtensor.extent() - starts[dim];
    const bool may_be_open =
        range_of(node.scope(), sizes[dim]).least < 0 && sizes[dim].as<Sizes>() == nullptr;
    const Expr count = sizes[dim].scalar() == -1 ? rest
                       : may_be_open && !sizes[dim].is_constant()
                           ? select(equal(sizes[dim], -1), rest, sizes[dim])
                           : sizes[dim];
    subtensor.add(starts[dim], count.is_constant()
                                   ? size_in(count).value()
                                   : size_up_to(node.scope(), count, subtensor.extent(),
                                                text("the slice lies outside dimension {}", dim)));
  }
  return {subtensor.read(x)};
}

/// XLA moves a slice that would reach past an edge back inside.
Subtensor subtensor_inside(Expr x, Expr starts, const Shape& sizes) {
  const Exprs firsts = elements_of(starts);
  require(std::ssize(firsts) == x.rank() && std::ssize(sizes) == x.rank(),
          "it needs a start and a size for each dimension");
  Subtensor subtensor(x.shape());
  for (Int dim = 0; dim < x.rank(); ++dim) {
    const Size slack = subtensor.extent() - sizes[dim];
    check_at_most(x.graph(), 0, slack, text("the slice lies outside dimension {}", dim));
    subtensor.add(slack == 0 ? size_scalar(x.graph(), 0) : clamped(firsts[dim], 0, slack),
                  sizes[dim]);
  }
  return subtensor;
}

Exprs lower_dynamic_slice(NodeContext& node) {
  return {subtensor_inside(node.input(0), node.input(1), node.sizes(2)).read(node.input(0))};
}

Exprs lower_dynamic_update(NodeContext& node) {
  return {subtensor_inside(node.input(0), node.input(2), node.input(1).shape())
              .write(node.input(0), node.input(1))};
}

constexpr Interval kParts{.begin = 1, .end = Int{1} << 20};

Size total_of(const Ints& sizes) {
  Size total;
  for (const Size size : sizes) {
    require(-1 <= size.most() && size.most() <= kMaxElements - total.most(),
            "a size of {} is out of range", to_string(size));
    total = total + size;
  }
  return total;
}

std::string misfit_of_parts(Size extent) {
  return text("its parts do not add up to an extent of {}", to_string(extent));
}

Exprs split(Expr x, Int axis, const Ints& sizes) {
  check_equal(x.graph(), total_of(sizes), x.shape()[axis], misfit_of_parts(x.shape()[axis]));
  Exprs parts;
  for (Size start; const Int size : sizes) {
    parts.push_back(slice_along(x, axis, start, size));
    start = start + size;
  }
  return parts;
}

Exprs lower_split(NodeContext& node) {
  const Expr x = node.input(1);
  const Int axis = dimension_of(node.known_int(0), x.rank());
  const Int count = node.integer("num_split");
  require(kParts.contains(count), "num_split {} is out of range", count);
  return split(x, axis, Ints(count, Size(x.shape()[axis]) / count));
}

Exprs lower_split_v(NodeContext& node) {
  const Expr x = node.input(0);
  const Int axis = dimension_of(node.known_int(2), x.rank());
  const Size extent = x.shape()[axis];
  Ints sizes = node.sizes(1, extent, misfit_of_parts(extent));
  require(node.integer("num_split") == std::ssize(sizes), "num_split does not fit its sizes");
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end())
    *open = greatest_of(extent - total_of(sizes) - 1, 0);
  return split(x, axis, sizes);
}

Exprs lower_unpack(NodeContext& node) {
  Shape shape = node.input(0).shape();
  const Int axis = dimension_of(node.integer("axis", 0), std::ssize(shape));
  const Int count = node.integer("num");
  require(may_equal(count, shape[axis]), "num does not fit an extent of {}",
          to_string(Size(shape[axis])));
  require(count < kParts.end, "num {} is out of range", count);
  Exprs parts = split(node.input(0), axis, Ints(count, 1));
  shape.erase(shape.begin() + axis);
  for (Expr& part : parts) part = reshape(part, shape);
  return parts;
}

Exprs lower_reverse(NodeContext& node) {
  Ints dims = node.known_ints(1);
  for (Int& dim : dims) dim = dimension_of(dim, node.input(0).rank());
  return {reversed(node.input(0), dims)};
}

Exprs lower_reverse_by_flags(NodeContext& node) {
  const Ints flags = node.known(1).ints();
  require(std::ssize(flags) == node.input(0).rank(), "it needs a flag for each dimension");
  Ints dims = iota(std::ssize(flags));
  std::erase_if(dims, [&](Int dim) { return flags[dim] == 0; });
  return {reversed(node.input(0), dims)};
}

Exprs lower_roll(NodeContext& node) {
  Expr x = node.input(0);
  const Exprs shifts = elements_of(node.input(1));
  const Ints axes = node.known_ints(2);
  require(shifts.size() == axes.size(), "it needs a shift for each axis");
  for (std::size_t i = 0; i < axes.size() && x.count() > 0; ++i) {
    const Int axis = dimension_of(axes[i], x.rank());
    const Int extent = x.shape()[axis];
    const auto wrapped = [&](Expr index) {
      return binary(Function::FloorMod, index, greatest_of(extent, 1));
    };
    if (!shifts[i].is_constant() || is_tag(extent)) {
      x = gather(x, wrapped(counting(node.graph(), extent) - wrapped(shifts[i])), axis);
    } else if (const Int shift = wrapped(shifts[i]).ints()[0]; shift > 0) {
      x = concat(
          {slice_along(x, axis, extent - shift, shift), slice_along(x, axis, 0, extent - shift)},
          axis);
    }
  }
  return {x};
}

}  // namespace

OpFamily slicing_ops() {
  return {"Slicing", all_following_sizes({
                         {{"Slice"}, lower_slice},
                         {{"StridedSlice"},
                          lower_strided_slice,
                          "constant strides; a range of fixed length, as in `x[i:i + 4]`, must lie "
                          "within the tensor"},
                         {{"TensorStridedSliceUpdate"}, lower_strided_slice_update},
                         {{"StridedSliceGrad"}, lower_strided_slice_gradient},
                         {{"XlaDynamicSlice"}, lower_dynamic_slice},
                         {{"XlaDynamicUpdateSlice"}, lower_dynamic_update},
                         {{"Split"}, lower_split},
                         {{"SplitV"}, lower_split_v},
                         {{"Unpack"}, lower_unpack},
                         {{"ReverseV2"}, lower_reverse},
                         {{"Reverse"}, lower_reverse_by_flags},
                         {{"Roll"}, lower_roll},
                     })};
}

}  // namespace tfc::tf
