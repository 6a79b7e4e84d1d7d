// One shape rule per core op.

#include <algorithm>

#include "schema/functions.hpp"
#include "schema/ops.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

using Operands = std::span<const Type>;
using Results = std::vector<Type>;

/// Bounds window and padding attributes, so that arithmetic on them cannot overflow.
constexpr Int kMaxAttribute = Int{1} << 30;

bool within(Int value, Int low, Int high) { return low <= value && value <= high; }

void expect_count(Operands in, Int count) {
  require(std::ssize(in) == count, "expected {} operands, not {}", count, in.size());
}

void expect_type(const Type& actual, const Type& expected) {
  if (actual != expected) fail("expected {}, not {}", to_string(expected), to_string(actual));
}

void expect_one_dtype(Operands in) {
  for (const Type& type : in) {
    require(type.dtype == in[0].dtype, "its operands are {} and {}, but must have one dtype",
            name_of(in[0].dtype), name_of(type.dtype));
  }
}

void expect_floats(Operands in, Int count) {
  expect_count(in, count);
  expect_one_dtype(in);
  require(is_float(in[0].dtype), "{} is not supported here; cast to float32", name_of(in[0].dtype));
}

void expect_one_per_dim(const Ints& values, const Type& type) {
  require(std::ssize(values) == type.rank(), "{} values for a tensor of rank {}", values.size(),
          type.rank());
}

void expect_distinct_dims(const Ints& dims, const Type& type) {
  for (const Int dim : dims) {
    require(within(dim, 0, type.rank() - 1) && std::ranges::count(dims, dim) == 1,
            "dimension {} is repeated or does not exist at rank {}", dim, type.rank());
  }
}

/// Checks `window`, and that `image` has the rank that goes with it.
void expect_window(const Window& window, const Type& image) {
  require(within(std::ssize(window), 2, 3) && image.rank() == std::ssize(window) + 2,
          "a {}-D window does not fit a tensor of rank {}", window.size(), image.rank());
  for (const WindowAxis& axis : window) {
    require(within(axis.size, 1, kMaxAttribute) && within(axis.stride, 1, kMaxAttribute) &&
                within(axis.dilation, 1, kMaxAttribute),
            "window sizes, strides and dilations must be positive");
    require(within(axis.input, 0, kMaxElements) && within(axis.pad_before, 0, kMaxAttribute) &&
                within(axis.pad_after, 0, kMaxAttribute),
            "padding must not be negative");
  }
}

/// An image with the dtype and batch of `like`, before or after `window`.
Type image_before(const Window& window, const Type& like, Int channels) {
  Type image{like.dtype, {like.shape[0]}};
  for (const WindowAxis& axis : window) image.shape.push_back(axis.input);
  image.shape.push_back(channels);
  return image;
}

Type image_after(const Window& window, const Type& like, Int channels) {
  Type image{like.dtype, {like.shape[0]}};
  for (const WindowAxis& axis : window) image.shape.push_back(axis.output());
  image.shape.push_back(channels);
  return image;
}

Type filter_type(const Window& window, DType dtype, Int inputs, Int groups, Int outputs) {
  require(groups > 0 && inputs % groups == 0 && outputs % groups == 0,
          "{} input and {} output channels do not divide into {} groups", inputs, outputs, groups);
  Type filter{dtype, {}};
  for (const WindowAxis& axis : window) filter.shape.push_back(axis.size);
  filter.shape.insert(filter.shape.end(), {inputs / groups, groups, outputs / groups});
  return filter;
}

/// Checks `filter` and returns the channels that it reads and writes.
std::pair<Int, Int> filter_channels(const Window& window, const Type& filter) {
  const Int spatial = std::ssize(window);
  require(filter.rank() == spatial + 3, "the filter has the wrong rank");
  const Int groups = filter.shape[spatial + 1];
  const Int inputs = filter.shape[spatial] * groups;
  const Int outputs = filter.shape[spatial + 2] * groups;
  expect_type(filter, filter_type(window, filter.dtype, inputs, groups, outputs));
  return {inputs, outputs};
}

Type positions_type(const Window& window, const Type& pooled) {
  Type taps{DType::U8, {}};
  for (const WindowAxis& axis : window) taps.shape.push_back(axis.size);
  check_type(taps);
  require(taps.count() <= kMaxAttribute, "the window is too large");
  return {taps.count() < 256 ? DType::U8 : DType::I32, pooled.shape};
}

Results rule(const Elementwise& op, Operands in) {
  require(op.function <= Function::MAX, "unknown function");
  const FunctionSignature signature = signature_of(op.function);
  expect_count(in, signature.arity);
  const bool selects = op.function == Function::Select;
  require(!selects || in[0].dtype == DType::Bool, "the condition must be bool");
  expect_one_dtype(in.subspan(selects ? 1 : 0));
  Type result = in.back();
  require(signature.accepts(result.dtype), "{} is not defined for {}",
          EnumNameFunction(op.function), name_of(result.dtype));
  for (const Type& type : in) result.shape = broadcast_shapes(type.shape, result.shape);
  if (signature.gives_bool) result.dtype = DType::Bool;
  if (op.function == Function::Cast) result.dtype = op.dtype;
  return {result};
}

Results rule(const Reshape& op, Operands in) {
  expect_count(in, 1);
  const Type result{in[0].dtype, op.shape};
  check_type(result);
  if (result.count() != in[0].count()) {
    fail("cannot reshape {} to {}", to_string(in[0].shape), to_string(op.shape));
  }
  return {result};
}

Results rule(const Transpose& op, Operands in) {
  expect_count(in, 1);
  expect_one_per_dim(op.order, in[0]);
  expect_distinct_dims(op.order, in[0]);
  return {{in[0].dtype, permuted(in[0].shape, op.order)}};
}

Results rule(const Copy& /*op*/, Operands in) {
  expect_count(in, 1);
  return {in[0]};
}

Results rule(const Bitcast& op, Operands in) {
  expect_count(in, 1);
  Type result{op.dtype, in[0].shape};
  check_type(result);
  const Int from = size_of(in[0].dtype);
  const Int to = size_of(op.dtype);
  if (from > to) result.shape.push_back(from / to);
  if (from < to) {
    require(!result.shape.empty() && result.shape.back() == to / from,
            "the last dimension must be {}", to / from);
    result.shape.pop_back();
  }
  return {result};
}

Results rule(const Slice& op, Operands in) {
  expect_count(in, 1);
  for (const Ints* values : {&op.start, &op.step, &op.shape}) expect_one_per_dim(*values, in[0]);
  for (Int dim = 0; dim < in[0].rank(); ++dim) {
    if (op.shape[dim] <= 0) continue;
    const __int128 last = op.start[dim] + __int128{op.step[dim]} * (op.shape[dim] - 1);
    const Int extent = in[0].shape[dim];
    require(within(op.start[dim], 0, extent - 1) && within(op.step[dim], -extent, extent) &&
                0 <= last && last < extent,
            "the slice lies outside dimension {} of extent {}", dim, extent);
  }
  return {{in[0].dtype, op.shape}};
}

Results rule(const Concat& op, Operands in) {
  require(!in.empty(), "nothing to concatenate");
  expect_one_dtype(in);
  expect_distinct_dims({op.axis}, in[0]);
  Type result = in[0];
  for (const Type& part : in.subspan(1)) {
    Shape rest = part.shape;
    if (part.rank() == result.rank()) rest[op.axis] = result.shape[op.axis];
    if (rest != result.shape) {
      fail("cannot concatenate {} and {} along dimension {}", to_string(in[0].shape),
           to_string(part.shape), op.axis);
    }
    result.shape[op.axis] += part.shape[op.axis];
    check_type(result);
  }
  return {result};
}

Results rule(const Pad& op, Operands in) {
  require(op.mode <= PadMode::MAX, "unknown padding mode");
  const bool mirrors = op.mode != PadMode::Constant;
  expect_count(in, mirrors ? 1 : 2);
  expect_one_dtype(in);
  require(mirrors || in[1].count() == 1, "the padding value must be a scalar");
  for (const Ints* cells : {&op.before, &op.after, &op.interior}) expect_one_per_dim(*cells, in[0]);
  Type result = in[0];
  for (Int dim = 0; dim < result.rank(); ++dim) {
    const Int extent = in[0].shape[dim];
    const Int gaps = std::max<Int>(extent - 1, 0);
    const Int most = !mirrors ? kMaxAttribute : op.mode == PadMode::Reflect ? gaps : extent;
    require(within(op.before[dim], 0, most) && within(op.after[dim], 0, most) &&
                within(op.interior[dim], 0, mirrors ? 0 : kMaxElements / (gaps + 1)),
            "the padding of dimension {} must be between 0 and {}", dim, most);
    result.shape[dim] += op.before[dim] + op.after[dim] + gaps * op.interior[dim];
  }
  return {result};
}

Results rule(const Gather& op, Operands in) {
  expect_count(in, 2);
  const auto& [table, indices] = std::tie(in[0].shape, in[1].shape);
  require(is_integer(in[1].dtype), "indices must be integers");
  expect_distinct_dims({op.axis}, in[0]);
  require(within(op.batch_dims, 0, std::min(op.axis, in[1].rank())) &&
              std::equal(table.begin(), table.begin() + op.batch_dims, indices.begin()),
          "the batch dimensions of the table and the indices differ");
  Shape shape(table.begin(), table.begin() + op.axis);
  shape.insert(shape.end(), indices.begin() + op.batch_dims, indices.end());
  shape.insert(shape.end(), table.begin() + op.axis + 1, table.end());
  return {{in[0].dtype, shape}};
}

Results rule(const Convolution& op, Operands in) {
  expect_floats(in, 2);
  expect_window(op.window, in[0]);
  const auto [inputs, outputs] = filter_channels(op.window, in[1]);
  expect_type(in[0], image_before(op.window, in[0], inputs));
  return {image_after(op.window, in[0], outputs)};
}

Results rule(const ConvolutionInputGradient& op, Operands in) {
  expect_floats(in, 2);
  expect_window(op.window, in[0]);
  const auto [inputs, outputs] = filter_channels(op.window, in[1]);
  expect_type(in[0], image_after(op.window, in[0], outputs));
  return {image_before(op.window, in[0], inputs)};
}

Results rule(const ConvolutionFilterGradient& op, Operands in) {
  expect_floats(in, 2);
  for (const Type& image : in) expect_window(op.window, image);
  const Int inputs = in[0].shape.back();
  const Int outputs = in[1].shape.back();
  expect_type(in[0], image_before(op.window, in[0], inputs));
  expect_type(in[1], image_after(op.window, in[0], outputs));
  return {filter_type(op.window, in[0].dtype, inputs, op.groups, outputs)};
}

Results rule(const MatMul& /*op*/, Operands in) {
  expect_count(in, 2);
  expect_one_dtype(in);
  require(in[0].dtype != DType::Bool, "cannot multiply bool matrices");
  Shape left = in[0].shape;
  Shape right = in[1].shape;
  const Int rank = in[0].rank();
  if (rank < 2 || in[1].rank() != rank || left[rank - 1] != right[rank - 2]) {
    fail("cannot multiply {} by {}", to_string(left), to_string(right));
  }
  left[rank - 1] = right[rank - 2] = 1;
  return {{in[0].dtype, broadcast_shapes(left, right)}};
}

Type pooled_type(const Window& window, const Type& image) {
  expect_window(window, image);
  expect_type(image, image_before(window, image, image.shape.back()));
  for (const WindowAxis& axis : window) {
    require(axis.dilation == 1 && std::max(axis.pad_before, axis.pad_after) < axis.size,
            "the padding must be smaller than the window");
    require(axis.input > 0 || axis.output() == 0, "a window would hold nothing but padding");
  }
  return image_after(window, image, image.shape.back());
}

Results rule(const Pool& op, Operands in) {
  expect_count(in, 1);
  require(op.kind <= PoolKind::MAX && in[0].dtype != DType::Bool, "unknown kind of pooling");
  if (op.kind == PoolKind::Average) expect_floats(in, 1);
  const Type pooled = pooled_type(op.window, in[0]);
  if (!op.positions) return {pooled};
  require(op.kind == PoolKind::Max, "only a maximum has a position");
  return {pooled, positions_type(op.window, pooled)};
}

Results rule(const PoolGradient& op, Operands in) {
  require(op.kind <= PoolKind::MAX && !in.empty(), "unknown kind of pooling");
  expect_floats(in.first(1), 1);
  expect_window(op.window, in[0]);
  const Type image = image_before(op.window, in[0], in[0].shape.back());
  expect_type(in[0], pooled_type(op.window, image));
  if (op.kind == PoolKind::Average) {
    expect_count(in, 1);
  } else if (in.size() == 2) {
    expect_type(in[1], positions_type(op.window, in[0]));
  } else {
    expect_count(in, 3);
    expect_type(in[1], image);
    expect_type(in[2], in[0]);
  }
  return {image};
}

Results rule(const PoolSelect& op, Operands in) {
  expect_count(in, 2);
  const Type pooled = pooled_type(op.window, in[0]);
  expect_type(in[1], positions_type(op.window, pooled));
  return {pooled};
}

/// The rule of ops that work along the last dimension of `count` operands of one type.
Results rule_of_rows(Operands in, Int count) {
  expect_floats(in, count);
  require(in[0].rank() > 0, "the operand must not be a scalar");
  for (const Type& type : in) expect_type(type, in[0]);
  return {in[0]};
}

Results rule(const Lrn& op, Operands in) {
  require(within(op.radius, 0, kMaxAttribute), "the radius must not be negative");
  return Results(op.norms ? 2 : 1, rule_of_rows(in, 1)[0]);  // NOLINT(*-braced-init-list)
}

Results rule(const LrnGradient& op, Operands in) {
  require(within(op.radius, 0, kMaxAttribute), "the radius must not be negative");
  return rule_of_rows(in, 4);
}

Results rule(const Softmax& /*op*/, Operands in) { return rule_of_rows(in, 1); }
Results rule(const Normalize& /*op*/, Operands in) { return rule_of_rows(in, 1); }

Results rule(const Reduce& op, Operands in) {
  expect_count(in, 1);
  require(op.reduction <= Reduction::MAX, "unknown reduction");
  expect_distinct_dims(op.axes, in[0]);
  Type result = in[0];
  for (const Int axis : op.axes) result.shape[axis] = 1;
  return {result};
}

Results rule(const Resize& op, Operands in) {
  expect_count(in, 1);
  require(op.interpolation <= Interpolation::MAX && op.sampling <= Sampling::MAX,
          "unknown kind of resizing");
  const Shape& image = in[0].shape;
  require(image.size() == 4 && image[1] > 0 && image[2] > 0 && op.height > 0 && op.width > 0,
          "resizing needs a 4-D image and positive sizes");
  if (op.interpolation != Interpolation::Nearest) expect_type(in[0], {DType::F32, image});
  return {{in[0].dtype, {image[0], op.height, op.width, image[3]}}};
}

Results rule(const Check& /*op*/, Operands in) {
  expect_count(in, 1);
  require(in[0].dtype == DType::Bool && in[0].count() == 1, "the condition must be one bool");
  return {};
}

}  // namespace

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  Shape result = left;
  bool compatible = left.size() == right.size();
  for (std::size_t dim = 0; compatible && dim < left.size(); ++dim) {
    if (left[dim] == 1) result[dim] = right[dim];
    compatible = right[dim] == 1 || right[dim] == result[dim];
  }
  if (!compatible) fail("shapes {} and {} do not broadcast", to_string(left), to_string(right));
  return result;
}

std::vector<Type> result_types(const Op& op, std::span<const Type> operands) {
  require(op.kind() != OpKind::NONE && op.kind() <= OpKind::MAX && op.stored().value != nullptr,
          "unknown op");
  Results results =
      visit_op(op, [&](const auto& attributes) { return rule(attributes, operands); });
  for (const Type& type : results) check_type(type);
  return results;
}

}  // namespace tfc
