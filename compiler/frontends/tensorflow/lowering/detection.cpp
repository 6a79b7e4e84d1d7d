// Non-max suppression.

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/suppression.hpp"
#include "compiler/build/sizes/measuring.hpp"
#include "compiler/frontends/tensorflow/ops/op_table.hpp"

namespace tfc::tf {
namespace {

Expr setting(Expr x) { return reshape(cast(x, DType::F32), {1}); }

Expr setting(NodeContext& node, double value) {
  return constant(node.graph(), {DType::F32, {1}}, std::array{value});
}

Expr count_true(Expr flags) {
  return reduce(cast(flags, DType::I32), Reduction::Sum, {flags.rank() - 1});
}

/// Each version adds an input to the one before.
Exprs lower_suppression(NodeContext& node, Version version) {
  const bool pads = node.flag("pad_to_max_output_size");
  const Expr scores = node.input(1);
  expect_rank(node.input(0), 2, "boxes");
  expect_rank(scores, 1, "scores");
  const Dim candidates = scores.count();
  const Expr boxes =
      conformed(node.input(0), {candidates, 4}, "it needs four coordinates for each score");
  const Dim most =
      pads ? node.size(2)
           : measured_size(node.scope(), minimum(reshape(node.indices(2), {}), candidates),
                           candidates);
  const Dim count = least_of(most, candidates);
  const Exprs kept = suppress_boxes(
      with_rank(boxes, 3), with_rank(scores, 2), count,
      version >= kV2 ? setting(node.input(3)) : setting(node, node.real("iou_threshold", 0.5F)),
      version >= kV3 ? setting(node.input(4)) : setting(node, -kInfinity),
      version >= kV5 ? setting(node.input(5)) : setting(node, 0));
  const Expr found = reshape(count_true(less_equal(0, kept[0])), {});
  const Dim length = pads ? most : measured_count(node.scope(), found, count);
  const auto sized = [&](Expr row) { return fitted(flattened(row), {length}); };
  Exprs results = {sized(maximum(kept[0], 0))};
  if (version >= kV5) results.push_back(sized(cast(kept[1], scores.dtype())));
  if (version >= kV4) results.push_back(found);
  return results;
}

/// Suppresses within each class, and then keeps the best boxes of all classes.
Exprs lower_combined_suppression(NodeContext& node) {
  constexpr Interval kSizes{.begin = 1, .end = Int{1} << 30};
  expect_rank(node.input(0), 4, "boxes");
  expect_rank(node.input(1), 3, "scores");
  const Dims shape = node.input(1).shape();
  expect_fixed({shape[2]}, "the number of classes");
  const auto [batch, candidates, classes] = std::tuple(shape[0], shape[1], shape[2].fixed());
  require(kSizes.contains(node.known_int(2)) && kSizes.contains(node.known_int(3)) &&
              kSizes.contains(classes),
          "its sizes must be positive");
  const Dim each = least_of(node.known_int(2), candidates);
  const Int total = node.flag("pad_per_class")
                        ? std::min(node.known_int(3), node.known_int(2) * classes)
                        : node.known_int(3);

  const Expr boxes = broadcast_to(swapped(node.input(0), 1, 2), {batch, classes, candidates, 4});
  const Exprs kept =
      suppress_boxes(reshape(boxes, {batch * classes, candidates, 4}),
                     reshape(swapped(node.input(1), 1, 2), {batch * classes, candidates}), each,
                     setting(node.input(4)), setting(node.input(5)), setting(node, 0));
  const Expr positions = reshape(kept[0], {batch, classes * each});
  const Expr scores = reshape(kept[1], positions.shape());
  const Dim count = least_of(total, classes * each);
  const Expr best = make(Sort{.count = count}, {select(less(positions, 0), -kInfinity, scores)});

  const Expr chosen = gather_last(positions, best);
  const Expr is_found = less_equal(0, chosen);
  const Expr labels = best / greatest_of(each, 1);
  Expr corners = gather(reshape(boxes, {batch, classes * candidates, 4}),
                        labels * candidates + maximum(chosen, 0), 1, 1);
  if (node.flag("clip_boxes", true)) corners = clamped(corners, 0, 1);
  const auto padded = [&](Expr x) {
    return pad_along(
        select(reshape(is_found, joined(is_found.shape(), Dims(x.rank() - 2, 1))), x, 0), 1, 0,
        total - count);
  };
  return {padded(corners), padded(gather_last(scores, best)), padded(cast(labels, DType::F32)),
          flattened(count_true(is_found))};
}

}  // namespace

OpFamily detection_ops() {
  std::vector<OpRow> rows = {
      {{"NonMaxSuppression"}, with(lower_suppression, kV1)},
      {{"NonMaxSuppressionV2"}, with(lower_suppression, kV2), {.ignored = "T_threshold"}},
      {{"NonMaxSuppressionV3"}, with(lower_suppression, kV3), {.ignored = "T_threshold"}},
      {{"NonMaxSuppressionV4"},
       with(lower_suppression, kV4),
       {.outputs = "selected_indices valid_outputs", .ignored = "T_threshold"}},
      {{"NonMaxSuppressionV5"},
       with(lower_suppression, kV5),
       {.outputs = "selected_indices selected_scores valid_outputs"}},
      {{"CombinedNonMaxSuppression"},
       lower_combined_suppression,
       {.outputs = "nmsed_boxes nmsed_scores nmsed_classes valid_detections"}},
  };
  return {.title = "Detection", .rows = all_following_sizes(std::move(rows))};
}

}  // namespace tfc::tf
