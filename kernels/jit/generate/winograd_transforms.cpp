#include "kernels/jit/generate/winograd_transforms.hpp"

#include <bit>
#include <cmath>
#include <cstddef>

#include "kernels/jit/generate/emitter.hpp"
#include "support/insertion_sort.hpp"

namespace tfc::jit {
namespace {

using Cell = std::array<Int, 3>;

constexpr Ptr kProducts(0);
constexpr Ptr kWorkspace(1);
constexpr Ptr kVectorsLeft(2);
constexpr Ptr kCells(3);
constexpr Ptr kChannelOffset(4);

struct Summand {
  Int source;  ///< A register.
  double factor;
};

/// Sums of registers, in floats or in integers that wrap.
class Arithmetic {
 public:
  /// Integers overwrite the last register.
  Arithmetic(Assembler& a, DType dtype) : a_(&a), dtype_(dtype) {}

  void add(Int to, Int left, Int right, bool subtracts = false) const {
    using enum Opcode;
    const Sources operands{Vec(left), Vec(right)};
    switch (dtype_) {
      case DType::I16: return a_->apply(subtracts ? kSubWords : kAddWords, Vec(to), operands);
      case DType::I32: return a_->apply(subtracts ? kSubIntegers : kAddIntegers, Vec(to), operands);
      default: return a_->apply(subtracts ? kSub : kAdd, Vec(to), operands);
    }
  }
  void subtract(Int to, Int left, Int right) const { add(to, left, right, true); }
  void move(Int to, Int from) const { a_->move(Vec(to), Vec(from)); }

  void sum(Int to, Vector<Summand> summands) const {
    std::erase_if(summands, [](const Summand& summand) { return std::abs(summand.factor) < 1e-9; });
    // A sum that starts with a factor of 1 spares a product.
    insertion_sort(summands, {}, [](const Summand& summand) { return summand.factor != 1; });
    dtype_ == DType::F32 ? sum_floats(to, summands) : sum_integers(to, summands);
  }

 private:
  void sum_floats(Int to, std::span<const Summand> summands) const {
    Assembler& a = *a_;
    for (bool is_first = true; const auto& [source, factor] : summands) {
      if (std::exchange(is_first, false)) {
        factor == 1 ? move(to, source)
                    : a.apply(Opcode::kMul, Vec(to), {Vec(source), static_cast<float>(factor)});
      } else if (std::abs(factor) == 1) {
        add(to, to, source, factor < 0);
      } else {
        a.apply(Opcode::kFma, Vec(to), {Vec(source), static_cast<float>(factor), Vec(to)});
      }
    }
  }

  /// The factors have one or two bits, so shifts are quicker than products.
  void sum_integers(Int to, std::span<const Summand> summands) const {
    Assembler& a = *a_;
    const Int spare = a.registers() - 1;
    const Opcode shift_left = dtype_ == DType::I16 ? Opcode::kShiftWordsLeft : Opcode::kShiftLeft;
    const bool starts_plain = summands[0].factor == 1;
    Int so_far = starts_plain ? summands[0].source : to;
    if (!starts_plain) a.set(Vec(to), 0);
    for (const auto& [source, factor] : summands.subspan(starts_plain ? 1 : 0)) {
      for (auto bits = static_cast<unsigned>(std::abs(factor)); bits != 0; bits &= bits - 1) {
        const Int shift = std::countr_zero(bits);
        if (shift > 0) a.apply(shift_left, Vec(spare), {.a = Vec(source), .immediate = shift});
        add(to, std::exchange(so_far, to), shift > 0 ? spare : source, factor < 0);
      }
    }
    if (so_far != to) move(to, so_far);
  }

  Assembler* a_;
  DType dtype_;
};

/// Transforms the line in the first registers, and calls `done(index, register)` for each product.
/// The rows of the points p and -p differ only in the sign of their odd terms.
void emit_input_line(const Arithmetic& arithmetic, const WinogradAxis& axis,
                     const Closure<void(Int, Int)>& done) {
  const Int size = axis.size();
  const Int even = size;
  const Int odd = size + 1;
  const Int result = size + 2;
  const auto summands_of = [&](Int row, Int first, Int step) {
    const Vector<double> coefficients = axis.input_row(row);
    Vector<Summand> summands;
    for (Int i = first; i < size; i += step) summands.push_back({i, coefficients[i]});
    return summands;
  };
  for (const Int row : {Int{0}, size - 1}) {
    arithmetic.sum(result, summands_of(row, 0, 1));
    done(row, result);
  }
  for (Int row = 1; row < size - 1; row += 2) {
    arithmetic.sum(even, summands_of(row, 0, 2));
    arithmetic.sum(odd, summands_of(row, 1, 2));
    arithmetic.add(result, even, odd);
    done(row, result);
    arithmetic.subtract(result, even, odd);
    done(row + 1, result);
  }
}

/// Turns the products in the first registers into `outputs` values in the registers after them.
void emit_output_line(const Arithmetic& arithmetic, const WinogradAxis& axis, Int outputs) {
  const Int size = axis.size();
  for (Int row = 1; row < size - 1; row += 2) {
    arithmetic.add(size, row, row + 1);
    arithmetic.subtract(row + 1, row, row + 1);
    arithmetic.move(row, size);
  }
  const Vector<double> points = axis.points();
  for (Int output = 0; output < outputs; ++output) {
    Vector<Summand> summands;
    if (output == 0) summands.push_back({0, 1});
    if (output == axis.outputs - 1)
      summands.push_back({size - 1, static_cast<double>(axis.infinity_factor())});
    for (Int row = 1; row < size - 1; row += 2)
      summands.push_back({row + output % 2, std::pow(points[row], output)});
    arithmetic.sum(size + output, summands);
  }
}

/// Divides a multiple of `divisor` that may have wrapped, though its quotient times the even part
/// of the divisor has not.
void emit_exact_division(Assembler& a, Vec value, Int divisor) {
  const int shift = std::countr_zero(static_cast<std::uint32_t>(divisor));
  const auto odd = static_cast<std::uint32_t>(divisor >> shift);
  // Newton's method doubles the right bits of an inverse modulo 2^32.
  std::uint32_t inverse = odd;
  while (inverse * odd != 1) inverse *= 2 - odd * inverse;
  if (odd != 1) a.apply(Opcode::kMulIntegers, value, {value, std::bit_cast<float>(inverse)});
  a.apply(Opcode::kShiftRightSigned, value, {.a = value, .immediate = shift});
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
  Address workspace(const Cell& cell) const {
    return at(kWorkspace, number(cell) * a_->vector_bytes());
  }

  /// Loads each line, in the first pass by `load(register, cell)`, and calls `transform(axis, first
  /// cell, is last pass)`. A pass leaves `remaining` cells along its axis.
  void emit(const Cell& remaining, const Closure<void(Int, const Cell&)>& load,
            const Closure<void(Int, const Cell&, bool)>& transform) const {
    Cell extents = {axes_[0].size(), axes_[1].size(), axes_[2].size()};
    for (const Int axis : transformed_) {
      extents[axis] = 1;
      for (Int line = 0; line < product(extents); ++line) {
        const Cell first = {line / extents[2] / extents[1], line / extents[2] % extents[1],
                            line % extents[2]};
        for (Cell cell = first; cell[axis] < axes_[axis].size(); ++cell[axis]) {
          axis == transformed_.front() ? load(cell[axis], cell)
                                       : a_->load_vector(Vec(cell[axis]), workspace(cell));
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

/// Sums the squares of the cells as they are loaded. A NaN or an outlier shows in the total.
class OutlierWatch {
 public:
  explicit OutlierWatch(Assembler& a) : a_(&a) {
    for (Int chain = 0; chain < kChains; ++chain) a.set(total(chain), 0);
  }

  void add(Vec cell) {
    const Vec sum = total(added_++ % kChains);
    a_->apply(Opcode::kFma, sum, {cell, cell, sum});
  }

  void report() const {
    // With this factor, the square of the least outlier overflows.
    constexpr auto kToOverflow = static_cast<float>(0x1p128 / kLeastOutlier / kLeastOutlier);
    Assembler& a = *a_;
    for (Int chain = 1; chain < kChains; ++chain)
      a.apply(Opcode::kAdd, total(0), {total(0), total(chain)});
    a.apply(Opcode::kMul, total(0), {total(0), kToOverflow});
    a.store_any_not_finite(argument(offsetof(TransformArguments, may_have_outliers)), total(0),
                           total(1));
  }

 private:
  /// The longest line leaves three of sixteen registers.
  static constexpr Int kChains = 3;

  Vec total(Int chain) const { return Vec(a_->registers() - 1 - chain); }

  Assembler* a_;
  Int added_ = 0;
};

void load_arguments(Assembler& a) {
  a.load_ptr(kProducts, argument(offsetof(TransformArguments, products)));
  a.load_ptr(kWorkspace, argument(offsetof(TransformArguments, workspace)));
  a.load_ptr(kCells, argument(offsetof(TransformArguments, cells)));
  a.clear(kChannelOffset);
}

/// Calls `body(partial)` for each vector of `channels`.
void for_each_vector(Assembler& a, Int channels, const Closure<void(bool)>& body) {
  load_arguments(a);
  a.repeat(channels / a.lanes(), kVectorsLeft, [&] {
    body(false);
    a.advance(kProducts, a.vector_bytes());
    a.advance(kChannelOffset, a.vector_bytes());
  });
  if (channels % a.lanes() != 0) body(true);
}

/// The same for vectors of words, which come from bytes. The last may overlap the one before.
void for_each_word_vector(Assembler& a, Int channels, const Closure<void()>& body) {
  const Int words = 2 * a.lanes();
  const auto advance = [&](Int count) {
    a.advance(kProducts, count * size_of(DType::I16));
    a.advance(kChannelOffset, count);
  };
  load_arguments(a);
  a.repeat(channels / words, kVectorsLeft, [&] {
    body();
    advance(words);
  });
  if (channels % words == 0) return;
  advance(channels % words - words);
  body();
}

/// Transforms one vector of each cell, which `load(register, address)` reads.
void emit_input_vector(Assembler& a, const WinogradAxes& axes, Int product_stride,
                       const Closure<void(Vec, const Address&)>& load) {
  const Passes passes(a, axes);
  const Arithmetic arithmetic(a, are_exact(axes) ? DType::I16 : DType::F32);
  const auto load_cell = [&](Int destination, const Cell& cell) {
    a.load_ptr(kTemporary, at(kCells, passes.number(cell) * Int{sizeof(void*)}));
    load(Vec(destination), at(kTemporary, kChannelOffset));
    // Stores that miss L1 would wait for their lines one after another.
    a.prefetch(at(kProducts, passes.number(cell) * product_stride), Cache::kL1);
  };
  passes.emit({axes[0].size(), axes[1].size(), axes[2].size()}, load_cell,
              [&](Int axis, Cell cell, bool is_last) {
                emit_input_line(arithmetic, axes[axis], [&](Int index, Int result) {
                  cell[axis] = index;
                  a.store_vector(is_last ? at(kProducts, passes.number(cell) * product_stride)
                                         : passes.workspace(cell),
                                 Vec(result));
                });
              });
}

/// Code that runs `body(assembler, partial)` for each vector of a panel's `channels`.
Code for_each_output_vector(Int channels, const Epilogue& epilogue, const Target& target,
                            const Closure<void(Assembler&, bool)>& body) {
  return assemble(target, channels, [&](Assembler& a) {
    for_each_vector(a, channels, [&](bool partial) {
      body(a, partial);
      advance_operands(a, epilogue.accesses, {.vector = 1});
    });
  });
}

}  // namespace

Code input_transform(const WinogradAxes& axes, Int channels, Int product_stride,
                     const Target& target) {
  return assemble(target, channels, [&](Assembler& a) {
    if (are_exact(axes)) {
      return for_each_word_vector(a, channels, [&] {
        emit_input_vector(a, axes, product_stride, [&](Vec to, const Address& from) {
          a.load_bytes_as_words(to, from, DType::U8);
        });
      });
    }
    OutlierWatch watch(a);
    for_each_vector(a, channels, [&](bool partial) {
      emit_input_vector(a, axes, product_stride, [&](Vec to, const Address& from) {
        a.load(to, from, a.lanes_of(partial), DType::F32);
        watch.add(to);
      });
    });
    watch.report();
  });
}

Code output_transform(const WinogradAxes& axes, const std::array<Int, 3>& outputs, Int channels,
                      Int product_stride, const Epilogue& epilogue, const Target& target) {
  return for_each_output_vector(channels, epilogue, target, [&](Assembler& a, bool partial) {
    const Passes passes(a, axes);
    const Arithmetic arithmetic(a, are_exact(axes) ? DType::I32 : DType::F32);
    const auto load = [&](Int destination, const Cell& cell) {
      a.load_vector(Vec(destination), at(kProducts, passes.number(cell) * product_stride));
    };
    passes.emit(outputs, load, [&](Int axis, Cell cell, bool is_last) {
      const Int size = axes[axis].size();
      emit_output_line(arithmetic, axes[axis], outputs[axis]);
      Vector<Site> sites;
      for (; cell[axis] < outputs[axis]; ++cell[axis]) {
        sites.push_back({.given = size + cell[axis], .position = cell, .partial = partial});
        if (!is_last) a.store_vector(passes.workspace(cell), Vec(sites.back().given));
        if (is_last && are_exact(axes))
          emit_exact_division(a, Vec(sites.back().given), scale_of(axes));
      }
      if (!is_last) return;
      Ints free = register_range(0, size);
      free.append_range(register_range(size + outputs[axis], a.registers()));
      emit_program(a, epilogue.program, epilogue.accesses, sites, free);
    });
  });
}

Code sums_transform(const WinogradAxes& axes, Int channels, Int product_stride,
                    const Target& target) {
  const Cell outputs = {axes[0].outputs, axes[1].outputs, axes[2].outputs};
  Epilogue store = Epilogue::store_only(channels, target.isa);
  store.accesses[0].strides = {outputs[1] * outputs[2] * channels, outputs[2] * channels, channels};
  return output_transform(axes, outputs, channels, product_stride, store, target);
}

Code output_epilogue(Int channels, const Epilogue& epilogue, const Target& target) {
  return for_each_output_vector(channels, epilogue, target, [&](Assembler& a, bool partial) {
    const std::array sites = {Site{.given = 0, .partial = partial}};
    a.load_vector(Vec(0), at(kProducts));
    emit_program(a, epilogue.program, epilogue.accesses, sites, register_range(1, a.registers()));
  });
}

}  // namespace tfc::jit
