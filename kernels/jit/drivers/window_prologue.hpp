// The elementwise ops before a window, such as the scaling or the quantizer of a model's input.
// They make one row of the window's image at a time.
#pragma once

#include "kernels/jit/drivers/window_stage.hpp"
#include "kernels/jit/generate/map_rows.hpp"

namespace tfc::jit {

struct WindowProloguePlan {
  /// The first is the window's image.
  Ints tensors;
  MapPlan map;
  /// The rows of `map` in a row of the image: one if its pixels adjoin in every operand.
  Int runs = 1;

  /// The result of `ops` is the image, which has the strides of its ring in `step`.
  static std::optional<WindowProloguePlan> of(const Step& step, std::span<const Operation> ops,
                                              const Isa& isa);

  double cycles_per_row(const Target& target) const;
};

class WindowPrologue {
 public:
  WindowPrologue(const Step& step, const WindowProloguePlan& plan, const Target& target);

  void run(const Call& call, const RowPosition& position, const Ring& output) const;

 private:
  Ints tensors_;
  Vector<std::array<Int, 4>> strides_;
  Int runs_;
  MapRows code_;
};

}  // namespace tfc::jit
