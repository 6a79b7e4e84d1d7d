// A step: a short list of core ops that one kernel runs as one.
#pragma once

#include <span>
#include <string>

#include "schema/layout.hpp"
#include "schema/ops.hpp"

namespace tfc {

enum class Role : std::uint8_t {
  kInput,
  /// A weight, which exactly one operand refers to. It is described as plain; the kernel's offer
  /// says how it is stored. Only the table of a lone Gather is described as it is stored.
  kConstant,
  /// Passes between the step's ops, and need never be in memory. Its layout is the plain one.
  kInternal,
  kOutput,
};

struct Tensor {
  Type type;
  Layout layout;
  Role role = Role::kInput;

  const Shape& shape() const { return type.shape; }
  bool is_plain() const { return layout == plain_layout(type.shape); }
  /// The bytes from its first element to the end of its last.
  Int span_bytes() const { return span_of(type.shape, layout) * size_of(type.dtype); }
  bool operator==(const Tensor&) const = default;
};

/// Operands and results are indices into the step's tensors.
struct Operation {
  Op op;
  Ints inputs;
  Ints outputs;

  bool operator==(const Operation&) const = default;
};

/// Such as "Convolution+Add+Relu".
std::string name_of(std::span<const Operation> ops);

struct Step {
  Vector<Operation> ops;
  Vector<Tensor> tensors;
  /// Winograd's methods round more than a direct sum, and leave exact zeros inexact.
  bool allows_winograd = true;

  const Tensor& input(const Operation& operation, Int index) const {
    return tensors[operation.inputs[index]];
  }
  const Tensor& output(const Operation& operation, Int index = 0) const {
    return tensors[operation.outputs[index]];
  }
  Vector<Type> types(const Ints& indices) const;
  Ints with_role(Role role) const;
  /// The last op's first result.
  Int result() const { return ops.back().outputs[0]; }
  /// Whether `result()` is all that leaves the step.
  bool has_one_output() const;
  bool has_empty_tensor() const;
  /// Whether a product of float32 rows reads weights of another dtype.
  bool has_narrow_weights() const;
  /// Whether every tensor that lies in memory is float32 and has elements.
  bool is_all_float32() const;
  /// The inputs that no op outside `part` reads.
  Ints inputs_only_of(std::span<const Operation> part) const;
  double flops() const;
  std::string name() const { return name_of(ops); }

  /// The tags in a step of a plan, in ascending order. A kernel takes only a step that has none.
  Ints tags() const;
  /// The step with `value_of(tag)` for each of those.
  Step resolved(const Closure<Int(Int)>& value_of) const;
  /// Gives one form to the strides and steps that its present sizes never take.
  void normalize();
  /// Fails unless its ops obey their shape rules.
  void check_rules() const;

  bool operator==(const Step&) const = default;
};

/// A step of `op` alone, with its inputs and then its outputs as tensors, in plain layouts.
Step single_op_step(const Op& op, std::span<const Type> operands);

/// An op that is not elementwise, with the elementwise ops that follow it.
struct Stage {
  const Operation* anchor = nullptr;
  std::span<const Operation> epilogue;

  /// The anchor and then the epilogue.
  std::span<const Operation> ops() const { return {anchor, epilogue.size() + 1}; }
  Int result() const { return (epilogue.empty() ? *anchor : epilogue.back()).outputs[0]; }
};

/// A step's ops as leading elementwise ones and then stages.
struct Stages {
  std::span<const Operation> prologue;
  Vector<Stage> stages;

  explicit Stages(std::span<const Operation> ops);
  explicit Stages(const Step& step) : Stages(step.ops) {}
  /// The only stage, if there is no prologue and its anchor is an `Anchor`.
  template <class Anchor>
  const Stage* only() const {
    const bool matches =
        prologue.empty() && stages.size() == 1 && stages[0].anchor->op.is<Anchor>();
    return matches ? stages.data() : nullptr;
  }
};

}  // namespace tfc
