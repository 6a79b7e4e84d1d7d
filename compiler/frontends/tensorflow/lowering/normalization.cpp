// Batch normalization, LRN and softmax, with their gradients.

#include "compiler/build/layers/normalization.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/constants.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/window.hpp"
#include "compiler/frontends/tensorflow/lowering/data_format.hpp"
#include "compiler/frontends/tensorflow/lowering/fused_ops.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

struct BatchNormKind {
  bool has_third_reserve = false;
  /// Whether it adds side inputs and applies an activation.
  bool is_extended = false;
};

constexpr float kDefaultEpsilon = 0.0001F;

Expr extended(NodeContext& node, const DataFormat& format, Expr y) {
  for (const Expr side : node.inputs(5, 0)) y = y + format.in(side);
  return node.choice("activation_mode", {"Identity", "Relu"}) == "Relu" ? apply(Function::Relu, {y})
                                                                        : y;
}

Exprs lower_batch_norm(NodeContext& node, BatchNormKind kind) {
  const DataFormat format(node, node.input(0).rank());
  const Expr x = format.in(node.input(0));
  const Expr scale = per_channel(node.input(1), x);
  const double weight = node.real("exponential_avg_factor", 1);
  Expr running_mean = node.input(3);
  Expr running_variance = node.input(4);
  Expr mean = running_mean;
  Expr variance = running_variance;
  if (node.flag("is_training", true)) {
    const Expr wide = cast(x, scale.dtype());
    mean = flattened(reduce_to_channels(wide, Reduction::Mean));
    variance =
        flattened(reduce_to_channels(apply(Function::Square, {wide - mean}), Reduction::Mean));
    // The running variance is the unbiased one.
    const Expr samples = size_scalar(node.graph(), product(dims_of(x, 0, -1)), DType::F64);
    const Expr unbiased = variance * cast(samples / maximum(samples - 1, 1), variance.dtype());
    running_mean = weight == 1 ? mean : (1 - weight) * running_mean + weight * mean;
    running_variance = weight == 1 ? unbiased : (1 - weight) * running_variance + weight * unbiased;
  }
  Expr y = normalize_batch(x, scale, per_channel(node.input(2), x), per_channel(mean, x),
                           per_channel(variance, x), node.real("epsilon", kDefaultEpsilon));
  if (kind.is_extended) y = extended(node, format, y);
  Exprs results = {format.out(y), running_mean, running_variance, mean, variance};
  if (kind.has_third_reserve) results.push_back(scalar_like(scale, 0));
  return results;
}

/// The inputs are the images, the mean, the variance, the offset and the scale.
Exprs lower_first_batch_norm(NodeContext& node) {
  const Expr x = node.input(0);
  expect_rank(x, 4, "input");
  const auto vector = [&](Int index) { return per_channel(node.input(index), x); };
  const Expr scale = vector(4);
  return {normalize_batch(x, node.flag("scale_after_normalization") ? scale : scalar_like(scale, 1),
                          vector(3), vector(1), vector(2),
                          node.real("variance_epsilon", kDefaultEpsilon))};
}

Exprs lower_batch_norm_gradient(NodeContext& node, Version version) {
  const DataFormat format(node, node.input(0).rank());
  const DType narrow = node.input(0).dtype();
  const Expr dy = cast(format.in(node.input(0)), node.input(2).dtype());
  const Expr scale = per_channel(node.input(2), dy);
  const Expr centred =
      cast(format.in(node.input(1)), scale.dtype()) - per_channel(node.input(3), dy);
  const Expr inverse = apply(
      Function::Rsqrt, {per_channel(node.input(4), dy) + node.real("epsilon", kDefaultEpsilon)});
  if (version == kV3) node.input(5);

  const Expr offset_gradient = flattened(reduce_to_channels(dy, Reduction::Sum));
  const Expr scale_gradient = flattened(reduce_to_channels(dy * centred, Reduction::Sum)) * inverse;
  Expr through_x = dy;
  if (node.flag("is_training", true)) {
    const Dim samples = product(dims_of(dy, 0, -1));
    through_x = dy - offset_gradient / samples - centred * (scale_gradient * inverse / samples);
  }
  const Expr unused = broadcast_to(scalar_like(scale, 0), {0});
  return {format.out(cast(through_x * (scale * inverse), narrow)), scale_gradient, offset_gradient,
          unused, unused};
}

Lrn lrn_of(NodeContext& node) {
  return {.radius = node.integer("depth_radius", 5),
          .bias = node.real("bias", 1),
          .alpha = node.real("alpha", 1),
          .beta = node.real("beta", 0.5F)};
}

Exprs lower_lrn_gradient(NodeContext& node) {
  Lrn forward = lrn_of(node);
  forward.norms = true;
  Exprs operands = of_one_shape(node.inputs(), "its inputs differ in shape");
  require(operands.size() == 3, "it needs three inputs");
  operands.push_back(add_op(forward, {operands[1]})[1]);
  const LrnGradient op{.radius = forward.radius, .alpha = forward.alpha, .beta = forward.beta};
  return {make(op, operands)};
}

Exprs lower_softmax(NodeContext& node, const Softmax& op) { return {make(op, {node.input(0)})}; }

/// The loss and its gradient.
Exprs lower_cross_entropy(NodeContext& node) {
  const Expr labels = node.input(1);
  const Dims shape = (labels + node.input(0)).shape();
  const auto [logarithms, probabilities] = probabilities_of(broadcast_to(node.input(0), shape));
  return {flattened(-reduce(labels * logarithms, Reduction::Sum, {1})), probabilities - labels};
}

Exprs lower_sparse_cross_entropy(NodeContext& node) {
  const Expr logits = node.input(0);
  const auto [logarithms, probabilities] = probabilities_of(logits);
  const Expr labels = reshape(cast(node.input(1), DType::I64), {logits.shape()[0], 1});
  const Expr is_label = equal(labels, counting(node.graph(), logits.shape()[1]));
  return {flattened(-gather_last(logarithms, labels)),
          probabilities - cast(is_label, logits.dtype())};
}

}  // namespace

OpFamily normalization_ops() {
  std::vector<OpRow> rows = {
      {{"FusedBatchNorm", "FusedBatchNormV2"},
       with(lower_batch_norm, BatchNormKind{}),
       {.outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2", .ignored = "U"}},
      {{"FusedBatchNormV3"},
       with(lower_batch_norm, BatchNormKind{.has_third_reserve = true}),
       {.outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3",
        .ignored = "U"}},
      {{"_FusedBatchNormEx"},
       with(lower_batch_norm, BatchNormKind{.has_third_reserve = true, .is_extended = true}),
       {.outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3",
        .ignored = "U num_side_inputs"}},
      {{"FusedBatchNormGrad", "FusedBatchNormGradV2"},
       with(lower_batch_norm_gradient, kV1),
       {.outputs = "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4",
        .ignored = "U",
        .input_dtypes = "-"}},
      {{"FusedBatchNormGradV3"},
       with(lower_batch_norm_gradient, kV3),
       {.outputs = "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5",
        .ignored = "U",
        .input_dtypes = "-"}},
      {{"LRN"}, [](NodeContext& node) { return add_op(lrn_of(node), {node.input(0)}); }},
      {{"BatchNormWithGlobalNormalization"}, lower_first_batch_norm},
      {{"LRNGrad"}, lower_lrn_gradient, {.input_dtypes = "-"}},
      {{"Softmax"}, with(lower_softmax, Softmax{})},
      {{"LogSoftmax"}, with(lower_softmax, Softmax{.log = true})},
      {{"SoftmaxCrossEntropyWithLogits"}, lower_cross_entropy, {.outputs = "loss backprop"}},
      {{"SparseSoftmaxCrossEntropyWithLogits"},
       lower_sparse_cross_entropy,
       {.outputs = "loss backprop", .ignored = "Tlabels"}},
  };
  return {
      .title = "Normalization", .rows = all_following_sizes(std::move(rows)), .input_dtypes = "T"};
}

}  // namespace tfc::tf
