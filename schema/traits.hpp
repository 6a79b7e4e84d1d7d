// What the compiler may assume of a core op, apart from its shapes.
//
// Each op states all of these beside its shape rule, in rules/. None has a default, so a new op
// cannot be left out of a pass's list and get the unsafe answer.
#pragma once

#include "schema/types.hpp"

namespace tfc {

class Op;

enum class Action : std::uint8_t {
  /// Gives another name to its operand's memory.
  kViews,
  /// Copies its operands' elements as they are, and so takes any dtype.
  kMoves,
  /// Copies its operand's bytes into elements of another dtype.
  kReinterprets,
  /// A convolution, a transposed one or a matrix product.
  kMultiplies,
  /// Makes a segment of each element of a vector, and packs those into the start of its results.
  kPacks,
  /// Works within each segment, and may change how many entries that has.
  kRegroups,
  kComputes,
};

/// What can make an op fail the run.
enum class Fails : std::uint8_t {
  kNever,
  /// Sizes that vary, since its shape rule refuses some, such as an empty axis to sort.
  kOnSizes,
  /// The values of its operands, if they are integers.
  kOnIntegers,
  kOnAnyDtype,
};

/// Which layouts are worth trying for an op.
enum class Layouts : std::uint8_t {
  /// Its result is best in the form of its operands, and these in one form.
  kAllAlike,
  /// The same, but its operands need not agree.
  kResultLikeOperands,
  /// It slides a window over an image, whose channels may be blocked.
  kImages,
  /// The same, with operands that take one form.
  kImagesAlike,
  /// Its operands take one form.
  kOperandsAlike,
  kUnrelated,
};

/// What an op can do with an image that is stored in int8 or bf16.
enum class OnReduced : std::uint8_t {
  /// It only picks elements, and so works on the stored values.
  kPicks,
  /// It widens each element as it reads it.
  kWidens,
  /// It has a form that averages int8.
  kAverages,
  kNeedsFloats,
};

/// One dimension of one of an op's operands.
struct OperandAxis {
  std::span<const SymbolicType> operands;
  Int operand = 0;
  Int axis = 0;

  /// The operand's last dimension.
  Int last() const { return operands[operand].rank() - 1; }
  std::optional<Int> kept_if(bool is_kept) const {
    return is_kept ? std::optional(axis) : std::nullopt;
  }
};

/// The dimension of the results that an operand's axis becomes, if each index along the one depends
/// only on the same index along the other. Nothing if the op works across the axis.
using AxisRule = std::optional<Int> (*)(const Op& op, const OperandAxis& from);
/// The floating-point operations that the op stands for, a multiply-add being two.
using FlopRule = double (*)(const Op& op, std::span<const Type> operands,
                            std::span<const Type> results);

struct Traits {
  /// `needed_feature` is what a plan must list in order to hold the op, or is empty.
  constexpr Traits(Action its_action, Fails its_failures, Layouts its_layouts,
                   OnReduced its_reading, AxisRule axis_rule, FlopRule flop_rule,
                   std::string_view needed_feature)
      : action(its_action),
        fails(its_failures),
        layouts(its_layouts),
        on_reduced(its_reading),
        axis_after(axis_rule),
        flops(flop_rule),
        feature(needed_feature) {}

  Action action;
  Fails fails;
  Layouts layouts;
  OnReduced on_reduced;
  AxisRule axis_after;
  FlopRule flops;
  std::string_view feature;
};

}  // namespace tfc
