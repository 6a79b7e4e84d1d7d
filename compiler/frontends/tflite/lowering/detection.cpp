// Non-max suppression, and the custom op that ends a single-shot detector.

#include <cmath>
#include <limits>

#include "compiler/build/formulas/arithmetic.hpp"
#include "compiler/build/formulas/checks.hpp"
#include "compiler/build/formulas/indexing.hpp"
#include "compiler/build/formulas/shapes.hpp"
#include "compiler/build/layers/suppression.hpp"
#include "compiler/frontends/tflite/ops/op_table.hpp"

namespace tfc::tflite {
namespace {

/// Its inputs are the boxes, the scores, the count, two thresholds and perhaps a sigma.
Exprs lower_suppression(OperatorContext& op, const char* tensorflow_op) {
  constexpr Int kOverlap = 3;
  constexpr Int kSigma = 5;
  if (op.has(kSigma)) {
    check_all(less_equal(op.input(kSigma), 0),
              "LiteRT's soft suppression is not supported; give the boxes and the scores as "
              "--output, or convert the model with a soft_nms_sigma of 0");
  }
  // An overlap that equals the threshold suppresses too, unlike in TensorFlow.
  const Expr lowered = op.input(kOverlap) * std::nextafter(1.0F, 0.0F);
  check_all(less(0, lowered), "iou_threshold must be positive");
  Exprs inputs = op.inputs();
  inputs[kOverlap] = minimum(lowered, 1);
  return op.call(tensorflow_op, inputs, {{"pad_to_max_output_size", tf::of_flag(true)}});
}

/// What suppression has kept. Each has a row for each detection, and `anchors` is -1 past the last.
struct Detections {
  Expr anchors;
  /// These two have a column for each class that is reported.
  Expr classes;
  Expr scores;
};

class Detector {
 public:
  /// The inputs are the boxes' encodings [1, n, 4 or more], the scores [1, n, classes], which may
  /// begin with the background's, and the anchors [n, 4].
  explicit Detector(OperatorContext& op) : op_(&op) {
    for (const Int index : {0, 1}) expect_rank(op.input(index), 3, "first two inputs");
    expect_rank(op.input(2), 2, "anchors");
    const Expr scores = op.input(1);
    expect_fixed(scores.shape(), "the shape of its scores");
    require(scores.shape()[0].is(1), "it takes a batch of one image");
    anchors_ = scores.shape()[1].fixed();
    classes_ = count_option("num_classes");
    const Int background = scores.shape()[2].fixed() - classes_;
    require(background == 0 || background == 1, "its scores do not fit its {} classes", classes_);
    scores_ = slice_along(without_dims(scores, {0}), 1, background, classes_);
    boxes_ = decoded_boxes();
  }

  Exprs results() const {
    const Int most = count_option("max_detections");
    const Int labels = count_option("max_classes_per_detection");
    const bool is_by_class =
        op_->options().contains("use_regular_nms") && op_->flag("use_regular_nms");
    const Detections found = is_by_class ? by_class(most) : by_best_class(most, labels);
    const Expr is_found = reshape(less_equal(0, found.anchors), {found.anchors.count(), 1});
    const auto padded = [&](Expr rows) {
      const Dims shape = joined({1, rows.shape()[0] * rows.shape()[1]}, dims_of(rows, 2));
      const Expr kept =
          select(reshape(is_found, joined(is_found.shape(), Dims(rows.rank() - 2, 1))), rows, 0);
      return fitted(reshape(kept, shape), 1, most * labels);
    };
    const Expr boxes = gather(boxes_, reshape(maximum(found.anchors, 0), is_found.shape()));
    return {padded(broadcast_to(boxes, joined(found.scores.shape(), {4}))),
            padded(cast(found.classes, DType::F32)), padded(found.scores),
            flattened(reduce(cast(is_found, DType::F32), Reduction::Sum, {0}))};
  }

 private:
  Int count_option(std::string_view name) const {
    constexpr Interval kCounts{.begin = 1, .end = Int{1} << 24};
    require(kCounts.contains(op_->integer(name)), "{} is out of range", name);
    return op_->integer(name);
  }

  /// Encodings and anchors are y, x, height and width. The boxes are their two corners.
  Expr decoded_boxes() const {
    const auto pair_of = [&](std::string_view first, std::string_view second) {
      return constant(op_->graph(), {DType::F32, {2}},
                      std::array<double, 2>{op_->number(first), op_->number(second)});
    };
    const Expr encodings = reshape(op_->input(0), {anchors_, op_->input(0).shape()[2]});
    const Expr anchors = conformed(op_->input(2), {anchors_, 4}, "it needs an anchor for each box");
    const Expr sizes = slice_along(anchors, 1, 2, 2);
    const Expr centres = slice_along(encodings, 1, 0, 2) / pair_of("y_scale", "x_scale") * sizes +
                         slice_along(anchors, 1, 0, 2);
    const Expr halves =
        apply(Function::Exp, {slice_along(encodings, 1, 2, 2) / pair_of("h_scale", "w_scale")}) *
        (sizes * 0.5);
    return concat({centres - halves, centres + halves}, 1);
  }

  /// The anchors and the scores of up to `count` boxes for each row of `scores`.
  Exprs suppressed(Expr scores, Int count) const {
    const auto setting = [&](float value) {
      return constant(op_->graph(), {DType::F32, {1}}, std::array<double, 1>{value});
    };
    // A score that equals the threshold passes. The float below 0 would be flushed to 0.
    const float threshold = op_->number("nms_score_threshold");
    const float below =
        threshold == 0 ? -std::numeric_limits<float>::min() : std::nextafter(threshold, -HUGE_VALF);
    return suppress_boxes(broadcast_to(boxes_, {scores.shape()[0], anchors_, 4}), scores,
                          std::min(count, anchors_), setting(op_->number("nms_iou_threshold")),
                          setting(below), setting(0));
  }

  /// Each box competes with its best score, and then reports its best classes.
  Detections by_best_class(Int most, Int labels) const {
    const Expr best = reshape(reduce(scores_, Reduction::Max, {1}), {1, anchors_});
    const Expr anchors = flattened(suppressed(best, most)[0]);
    const Expr rows = gather(scores_, maximum(anchors, 0));
    const Expr classes = make(Sort{.count = std::min(labels, classes_)}, {rows});
    const auto widened = [&](Expr columns) { return fitted(columns, 1, labels); };
    return {anchors, widened(classes), widened(gather_last(rows, classes))};
  }

  /// Boxes compete within each class, and the best of all classes are kept.
  Detections by_class(Int most) const {
    constexpr Int kDefaultPerClass = 100;
    const Int per_class = op_->options().contains("detections_per_class")
                              ? count_option("detections_per_class")
                              : kDefaultPerClass;
    const Exprs kept = suppressed(swapped(scores_, 0, 1), std::min(per_class, most));
    const Expr anchors = flattened(kept[0]);
    const Expr scores = flattened(kept[1]);
    const Dim count = least_of(most, anchors.count());
    const Expr best = make(Sort{.count = count}, {select(less(anchors, 0), -kInfinity, scores)});
    const Expr column = reshape(best, {count, 1});
    return {gather(anchors, best), column / greatest_of(kept[0].shape()[1], 1),
            gather(scores, column)};
  }

  OperatorContext* op_;
  Int anchors_ = 0;
  Int classes_ = 0;
  /// [anchors, classes]
  Expr scores_;
  /// [anchors, 4]
  Expr boxes_;
};

Exprs lower_detection(OperatorContext& op) { return Detector(op).results(); }

}  // namespace

OpFamily detection_ops() {
  std::vector<OpRow> rows = {
      {"NON_MAX_SUPPRESSION_V4", with(lower_suppression, "NonMaxSuppressionV4")},
      {"NON_MAX_SUPPRESSION_V5", with(lower_suppression, "NonMaxSuppressionV5")},
      {.name = "TFLite_Detection_PostProcess", .lower = lower_detection, .form = OptionsForm::kMap},
  };
  return {.title = "Detection", .rows = std::move(rows)};
}

}  // namespace tfc::tflite
