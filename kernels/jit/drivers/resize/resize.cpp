// Resizing, one row of the result at a time. For bilinear and nearest, the two rows of the image
// around that row are resized along the width, and kept for the next. A longer filter makes the row
// by itself. A substep then mixes the rows and runs the epilogue, and another may reduce the row's
// channels, so that the large image is never stored.

#include "kernels/contract/parallel.hpp"
#include "kernels/contract/resize_axis.hpp"
#include "kernels/jit/drivers/planned_kernel.hpp"
#include "kernels/jit/drivers/resize/filter_row.hpp"
#include "kernels/jit/drivers/resize/resize_row.hpp"
#include "kernels/jit/drivers/substep.hpp"
#include "kernels/jit/kernels.hpp"
#include "support/buffer.hpp"

namespace tfc::jit {
namespace {

struct ResizePlan {
  /// Only of a bilinear or nearest resizing; a RowFilter does the others.
  std::optional<Resize> op;
  Shape image;
  Shape result;
  /// The step's tensors, cut down to one row, and then those that only the substeps see.
  Vector<Tensor> row;
  /// What is resized along the width: the operand, or the bytes that it is a cast of.
  Int source = 0;
  /// Makes a row of the source, if that is not in memory.
  std::optional<Substep> prologue;
  Vector<Substep> substeps;
  std::array<Int, 2> resized{};
  Int fraction = 0;
  /// The tensor in which a RowFilter mixes the rows of the image.
  Int line = 0;
  /// The tensors that lie in a thread's scratch.
  Ints buffers;

  bool mixes() const { return op && op->interpolation == Interpolation::Bilinear; }

  static bool resizes(const Op& op) { return op.is<Resize>() || op.is<Resample>(); }

  static bool has_form(const Step& step, const Stages& all) {
    const Vector<Stage>& stages = all.stages;
    if (stages.empty() || stages.size() > 2 || !resizes(stages[0].anchor->op)) return false;
    const Operation& anchor = *stages[0].anchor;
    const Shape& shape = step.output(anchor).shape();
    const bool is_copy = anchor.op.is<Resize>() && step.input(anchor, 0).shape() == shape;
    if (!is_float32(step, anchor) || is_copy || step.tensors[stages[0].result()].shape() != shape ||
        std::ranges::any_of(step.tensors, &Layout::is_blocked, &Tensor::layout))
      return false;
    if (!all.prologue.empty() && all.prologue.back().outputs[0] != anchor.inputs[0]) return false;
    if (!reads_only_memory(step, stages[0].epilogue, anchor.outputs[0])) return false;
    return stages.size() == 1 ||
           (stages[1].anchor->inputs[0] == stages[0].result() &&
            step.tensors[step.result()].shape() == Shape{shape[0], shape[1], shape[2], 1});
  }

  static std::optional<ResizePlan> of(const Step& step, const Isa& isa) {
    const Stages all(step);
    if (!has_form(step, all)) return std::nullopt;
    const Stage& stage = all.stages[0];
    ResizePlan plan{.image = step.input(*stage.anchor, 0).shape(),
                    .result = step.output(*stage.anchor).shape(),
                    .row = step.tensors,
                    .source = stage.anchor->inputs[0]};
    const auto* resize = stage.anchor->op.as<Resize>();
    if (resize != nullptr && resize->interpolation < Interpolation::Bicubic) plan.op = *resize;
    for (Tensor& tensor : plan.row) {
      cut(tensor, 0, 1);
      cut(tensor, 1, 1);
    }
    plan.add_prologue(all.prologue);
    if (!plan.op) {
      if (plan.prologue || !RowFilter::can_read(step.tensors[plan.source])) return std::nullopt;
      plan.line = add_tensor(plan.row, {DType::F32, plan.row[plan.source].shape()});
      plan.buffers.push_back(plan.line);
    }
    plan.add_mixing(stage);
    if (all.stages.size() == 2) {
      plan.buffers.push_back(stage.result());
      plan.substeps.emplace_back(kReduceRows, plan.row, all.stages[1].ops());
    }
    const auto is_taken = [&](const Substep& substep) { return substep.terms(isa).has_value(); };
    const bool is_possible = plan.row[plan.source].layout.strides[3] <= 1 &&
                             (!plan.prologue || is_taken(*plan.prologue)) &&
                             std::ranges::all_of(plan.substeps, is_taken);
    return is_possible ? std::optional(plan) : std::nullopt;
  }

  void add_prologue(std::span<const Operation> ops) {
    if (ops.empty()) return;
    if (ops.size() == 1 && ops[0].op.is(Function::Cast) &&
        row[ops[0].inputs[0]].type.dtype == DType::U8) {
      source = ops[0].inputs[0];
      return;
    }
    prologue.emplace(kElementwise, row, ops);
    buffers.push_back(source);
  }

  /// As TensorFlow rounds it: top + (bottom - top) * fraction.
  void add_mixing(const Stage& stage) {
    using enum Function;
    const Int mixed = stage.anchor->outputs[0];
    const Type type = row[mixed].type;
    resized = {add_tensor(row, type), add_tensor(row, type)};
    fraction = add_tensor(row, {DType::F32, Shape(4, 1)});
    buffers.insert(buffers.end(), {resized[0], resized[1], fraction});
    const Int rise = add_tensor(row, type);
    const Int share = add_tensor(row, type);
    Vector<Operation> ops = {
        {Elementwise{.function = Cast, .dtype = DType::F32}, {resized[0]}, {mixed}}};
    if (mixes()) {
      ops = {{Elementwise{.function = Sub}, {resized[1], resized[0]}, {rise}},
             {Elementwise{.function = Mul}, {rise, fraction}, {share}},
             {Elementwise{.function = Add}, {resized[0], share}, {mixed}}};
    }
    ops.append_range(stage.epilogue);
    substeps.emplace_back(kElementwise, row, ops);
  }

  Int result_rows() const { return image[0] * result[1]; }

  static Terms terms(const Step& /*step*/) { return {}; }

  /// The time to make the rows that the substeps mix.
  double reading_cycles(const Target& target) const {
    const Int vectors_per_pixel = ceil_div(image[3], RowResizer::kOverrun);
    if (!op) {
      constexpr double kCyclesPerTap = 1.5;
      const auto taps = [&](Int axis) { return 4 * std::max(result[axis], image[axis] / 2); };
      const Int line_vectors = ceil_div(image[2] * image[3], RowFilter::kOverrun);
      return kCyclesPerTap * static_cast<double>(image[0] * taps(1) * line_vectors +
                                                 result_rows() * taps(2) * vectors_per_pixel);
    }
    constexpr double kCyclesPerVector = 3;
    const Int read_rows = image[0] * std::min(image[1], result[1] * (mixes() ? 2 : 1));
    return static_cast<double>(read_rows) *
           (kCyclesPerVector * static_cast<double>(result[2] * vectors_per_pixel) +
            (prologue ? prologue->cycles(target) : 0));
  }

  Work work(const Step& step, const Target& target) const {
    double per_row = 0;
    for (const Substep& substep : substeps) per_row += substep.cycles(target);
    return {.cycles = reading_cycles(target) + per_row * static_cast<double>(result_rows()) +
                      activation_cycles(step, target),
            .parts = result_rows()};
  }

  Routine routine(const Step& step, const Target& target) const;
};

class ResizeRoutine {
 public:
  ResizeRoutine(const ResizePlan& plan, const Step& step, const Target& target)
      : plan_(plan), threads_(target.threads), thread_bytes_(address_bytes(std::ssize(plan.row))) {
    const Tensor& source = step.tensors[plan.source];
    if (plan.op) {
      resizer_.emplace(*plan.op, source.type.dtype, plan.image[2], source.layout.strides[2],
                       plan.image[3]);
    } else {
      filter_.emplace(Stages(step).stages[0].anchor->op, source);
    }
    if (plan.prologue) prologue_ = plan.prologue->prepare(target, 1);
    for (const Substep& substep : plan.substeps) substeps_.push_back(substep.prepare(target, 1));
    for (const Int tensor : plan.buffers) {
      buffer_offsets_.push_back(thread_bytes_);
      thread_bytes_ += round_up(
          plan.row[tensor].type.bytes() + RowResizer::kOverrun * Int{sizeof(float)}, kAlignment);
    }
    bool is_before = true;
    for (const Operation& operation : step.ops) {
      for (const Int input : operation.inputs) add_place(is_before ? before_ : after_, step, input);
      is_before &= !ResizePlan::resizes(operation.op);
    }
    add_place(after_, step, step.result());
  }

  Int scratch_bytes() const { return threads_ * thread_bytes_; }

  void operator()(const Call& call) const {
    parallel_for(call, threads_, plan_.result_rows(), [&](Interval rows, Int thread) {
      std::byte* scratch = call.scratch + thread * thread_bytes_;
      const std::span addresses = addresses_at(scratch, std::ssize(plan_.row));
      for (std::size_t i = 0; i < buffer_offsets_.size(); ++i)
        addresses[plan_.buffers[i]] = scratch + buffer_offsets_[i];
      // The rows that the two buffers hold, numbered through the batch.
      std::array<Int, 2> held = {-1, -1};
      const Call inner = call.with(addresses, nullptr);
      for (Int row = rows.begin; row < rows.end; ++row) {
        const Int image = row / plan_.result[1];
        const Int y = row % plan_.result[1];
        if (filter_) {
          point_at_row(before_, call, addresses, image, 0);
          filter_->run(addresses[plan_.source], y, inner.floats(plan_.line),
                       inner.floats(plan_.resized[0]));
        } else {
          resize_rows(call, addresses, image, y, held);
        }
        point_at_row(after_, call, addresses, image, y);
        for (const Routine& substep : substeps_) substep.run(inner);
      }
    });
  }

 private:
  /// A tensor in memory, with its bytes from one image and from one row to the next.
  struct Place {
    Int tensor;
    Int image_bytes;
    Int row_bytes;
  };

  static void add_place(Vector<Place>& places, const Step& step, Int index) {
    const Tensor& tensor = step.tensors[index];
    if (tensor.role == Role::kInternal) return;
    const Int bytes = size_of(tensor.type.dtype);
    places.push_back({index, tensor.layout.strides[0] * bytes, tensor.layout.strides[1] * bytes});
  }

  static void point_at_row(std::span<const Place> places, const Call& call,
                           std::span<std::byte*> addresses, Int image, Int y) {
    for (const auto& [tensor, image_bytes, row_bytes] : places)
      addresses[tensor] = call.tensors[tensor] + image * image_bytes + y * row_bytes;
  }

  /// Brings the rows that row `y` lies between into the buffers.
  void resize_rows(const Call& call, std::span<std::byte*> addresses, Int image, Int y,
                   std::array<Int, 2>& held) const {
    const Call inner = call.with(addresses, nullptr);
    const resizing::Axis axis{plan_.op->sampling, plan_.image[1], plan_.result[1]};
    resizing::Linear rows(axis, y);
    if (!plan_.mixes()) rows.sources[0] = resizing::Nearest(axis, y).source;
    const Int first_row = image * plan_.image[1];
    if (held[1] == first_row + rows.sources[0] && held[0] != held[1]) {
      std::swap(held[0], held[1]);
      std::swap(addresses[plan_.resized[0]], addresses[plan_.resized[1]]);
    }
    for (Int side = 0; side < (plan_.mixes() ? 2 : 1); ++side) {
      const Int wanted = first_row + rows.sources[side];
      if (std::exchange(held[side], wanted) == wanted) continue;
      point_at_row(before_, call, addresses, image, rows.sources[side]);
      if (prologue_) prologue_->run(inner);
      resizer_->run(addresses[plan_.source], inner.floats(plan_.resized[side]));
    }
    *inner.floats(plan_.fraction) = rows.fraction;
  }

  ResizePlan plan_;
  Int threads_;
  std::optional<RowResizer> resizer_;
  std::optional<RowFilter> filter_;
  std::optional<Routine> prologue_;
  Vector<Routine> substeps_;
  /// What is read by rows of the image, and what goes by rows of the result.
  Vector<Place> before_;
  Vector<Place> after_;
  Ints buffer_offsets_;
  Int thread_bytes_;
};

Routine ResizePlan::routine(const Step& step, const Target& target) const {
  const ResizeRoutine run(*this, step, target);
  return {.run = run, .threads = target.threads, .scratch_bytes = run.scratch_bytes()};
}

}  // namespace

const Kernel kResize = planned_kernel<ResizePlan>("jit.resize");

}  // namespace tfc::jit
