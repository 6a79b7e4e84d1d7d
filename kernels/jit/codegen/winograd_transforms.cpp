#include "kernels/jit/codegen/winograd_transforms.hpp"

#include <cmath>
#include <cstddef>

#include "kernels/jit/codegen/emitter.hpp"

namespace tfc::jit {
namespace {

using namespace Xbyak::util;  // NOLINT(google-build-using-namespace): the registers' names
using Cell = std::array<Int, 3>;

constexpr Xbyak::Reg64 kProducts = rsi;
constexpr Xbyak::Reg64 kWorkspace = rdx;
constexpr Xbyak::Reg64 kCells = r8;
constexpr Xbyak::Reg64 kChannelOffset = r9;
constexpr Xbyak::Reg64 kVectorsLeft = rcx;

struct Summand {
  Int source;  ///< A register.
  double factor;
};

void emit_sum(Assembler& a, Int destination, std::vector<Summand> summands) {
  std::erase_if(summands, [](const Summand& summand) { return std::abs(summand.factor) < 1e-9; });
  std::ranges::stable_partition(summands,
                                [](const Summand& summand) { return summand.factor == 1; });
  const Xbyak::Ymm sum = a.vector(destination);
  for (bool is_first = true; const auto& [source, factor] : summands) {
    const Xbyak::Ymm value = a.vector(source);
    if (std::exchange(is_first, false)) {
      factor == 1 ? a.vmovaps(sum, value)
                  : a.vmulps(sum, value, a.constant(static_cast<float>(factor)));
    } else if (std::abs(factor) == 1) {
      factor > 0 ? a.vaddps(sum, sum, value) : a.vsubps(sum, sum, value);
    } else {
      a.vfmadd231ps(sum, value, a.constant(static_cast<float>(factor)));
    }
  }
}

/// Transforms the line in the first registers, and calls `done(index, register)` for each product.
/// The rows of the points p and -p differ only in the sign of their odd terms.
void emit_input_line(Assembler& a, const WinogradAxis& axis,
                     const std::function<void(Int, Int)>& done) {
  const Int size = axis.size();
  const Int even = size;
  const Int odd = size + 1;
  const Int result = size + 2;
  const auto terms = [&](Int row, Int first, Int step) {
    const std::vector<double> coefficients = axis.input_row(row);
    std::vector<Summand> summands;
    for (Int i = first; i < size; i += step) summands.push_back({i, coefficients[i]});
    return summands;
  };
  for (const Int row : {Int{0}, size - 1}) {
    emit_sum(a, result, terms(row, 0, 1));
    done(row, result);
  }
  for (Int row = 1; row < size - 1; row += 2) {
    emit_sum(a, even, terms(row, 0, 2));
    emit_sum(a, odd, terms(row, 1, 2));
    a.vaddps(a.vector(result), a.vector(even), a.vector(odd));
    done(row, result);
    a.vsubps(a.vector(result), a.vector(even), a.vector(odd));
    done(row + 1, result);
  }
}

/// Turns the products in the first registers into `outputs` values in the registers after them.
void emit_output_line(Assembler& a, const WinogradAxis& axis, Int outputs) {
  const Int size = axis.size();
  for (Int row = 1; row < size - 1; row += 2) {
    a.vaddps(a.vector(size), a.vector(row), a.vector(row + 1));
    a.vsubps(a.vector(row + 1), a.vector(row), a.vector(row + 1));
    a.vmovaps(a.vector(row), a.vector(size));
  }
  const std::vector<double> points = axis.points();
  for (Int output = 0; output < outputs; ++output) {
    std::vector<Summand> summands;
    if (output == 0) summands.push_back({0, 1});
    if (output == axis.outputs - 1) summands.push_back({size - 1, 1});
    for (Int row = 1; row < size - 1; row += 2)
      summands.push_back({row + output % 2, std::pow(points[row], output)});
    emit_sum(a, size + output, summands);
  }
}

/// Transforms one axis after another, through the workspace.
class Passes {
 public:
  Passes(Assembler& a, const WinogradAxes& axes) : a_(&a), axes_(axes) {
    for (Int axis = 0; axis < 3; ++axis) {
      if (axes[axis].size() > 1) transformed_.push_back(axis);
    }
  }

  Int number(const Cell& cell) const {
    return (cell[0] * axes_[1].size() + cell[1]) * axes_[2].size() + cell[2];
  }
  Xbyak::Address workspace(const Cell& cell) const {
    return ptr[Assembler::at(kWorkspace, number(cell) * a_->lanes())];
  }

  /// Loads each line, in the first pass by `load(register, cell)`, and calls `transform(axis, first
  /// cell, is last pass)`. A pass leaves `remaining` cells along its axis.
  void emit(const Cell& remaining, const std::function<void(Int, const Cell&)>& load,
            const std::function<void(Int, const Cell&, bool)>& transform) const {
    Cell extents = {axes_[0].size(), axes_[1].size(), axes_[2].size()};
    for (const Int axis : transformed_) {
      extents[axis] = 1;
      for (Int line = 0; line < product(extents); ++line) {
        const Cell first = {line / extents[2] / extents[1], line / extents[2] % extents[1],
                            line % extents[2]};
        for (Cell cell = first; cell[axis] < axes_[axis].size(); ++cell[axis]) {
          axis == transformed_.front() ? load(cell[axis], cell)
                                       : a_->vmovups(a_->vector(cell[axis]), workspace(cell));
        }
        transform(axis, first, axis == transformed_.back());
      }
      extents[axis] = remaining[axis];
    }
  }

 private:
  Assembler* a_;
  WinogradAxes axes_;
  Ints transformed_;
};

/// Calls `body(partial)` for each vector of `channels`.
Code for_each_vector(Int channels, const Target& target,
                     const std::function<void(Assembler&, bool)>& body) {
  return Assembler::generate(target, channels, [&](Assembler& a) {
    a.mov(kProducts, a.argument(offsetof(TransformArguments, products)));
    a.mov(kWorkspace, a.argument(offsetof(TransformArguments, workspace)));
    a.mov(kCells, a.argument(offsetof(TransformArguments, cells)));
    a.xor_(kChannelOffset, kChannelOffset);
    a.repeat(channels / a.lanes(), kVectorsLeft, [&] {
      body(a, false);
      a.advance(kProducts, a.lanes());
      a.advance(kChannelOffset, a.lanes());
    });
    if (channels % a.lanes() != 0) body(a, true);
  });
}

}  // namespace

Code input_transform(const WinogradAxes& axes, Int channels, Int product_stride,
                     const Target& target) {
  return for_each_vector(channels, target, [&](Assembler& a, bool partial) {
    const Passes passes(a, axes);
    const auto load = [&](Int destination, const Cell& cell) {
      a.mov(rax, qword[kCells + passes.number(cell) * sizeof(float*)]);
      a.load(a.vector(destination), rax + kChannelOffset, partial);
    };
    passes.emit(
        {axes[0].size(), axes[1].size(), axes[2].size()}, load,
        [&](Int axis, Cell cell, bool is_last) {
          emit_input_line(a, axes[axis], [&](Int index, Int result) {
            cell[axis] = index;
            a.vmovups(is_last ? ptr[Assembler::at(kProducts, passes.number(cell) * product_stride)]
                              : passes.workspace(cell),
                      a.vector(result));
          });
        });
  });
}

Code output_transform(const WinogradAxes& axes, const std::array<Int, 3>& outputs, Int channels,
                      Int product_stride, const Epilogue& epilogue, const Target& target) {
  return for_each_vector(channels, target, [&](Assembler& a, bool partial) {
    const Passes passes(a, axes);
    const auto load = [&](Int destination, const Cell& cell) {
      a.vmovups(a.vector(destination),
                ptr[Assembler::at(kProducts, passes.number(cell) * product_stride)]);
    };
    passes.emit(outputs, load, [&](Int axis, Cell cell, bool is_last) {
      const Int size = axes[axis].size();
      emit_output_line(a, axes[axis], outputs[axis]);
      std::vector<Site> sites;
      for (; cell[axis] < outputs[axis]; ++cell[axis]) {
        sites.push_back({.given = size + cell[axis], .position = cell, .partial = partial});
        if (!is_last) a.vmovups(passes.workspace(cell), a.vector(sites.back().given));
      }
      if (!is_last) return;
      Ints free = register_range(0, size);
      free.append_range(register_range(size + outputs[axis], a.registers()));
      emit_program(a, epilogue.program, epilogue.accesses, sites, free);
    });
    advance_operands(a, epilogue.accesses, {.vector = 1});
  });
}

}  // namespace tfc::jit
