#include "kernels/contract/step.hpp"

#include <algorithm>
#include <ranges>

#include "schema/integer_weights.hpp"
#include "schema/tag.hpp"
#include "support/failure.hpp"

namespace tfc {
namespace {

Vector<Type> fixed_result_types(const Op& op, std::span<const Type> operands) {
  return fixed_types(result_types(op, Vector<SymbolicType>(std::from_range, operands)));
}

}  // namespace

Vector<Type> Step::types(const Ints& indices) const {
  Vector<Type> result;
  for (const Int index : indices) result.push_back(tensors[index].type);
  return result;
}

Ints Step::with_role(Role role) const {
  Ints indices = iota(std::ssize(tensors));
  std::erase_if(indices, [&](Int index) { return tensors[index].role != role; });
  return indices;
}

bool Step::has_one_output() const {
  return !ops.back().outputs.empty() && with_role(Role::kOutput) == Ints{result()};
}

bool Step::has_empty_tensor() const {
  return std::ranges::any_of(tensors, [](const Tensor& t) { return t.type.count() == 0; });
}

bool Step::has_narrow_weights() const {
  return std::ranges::any_of(ops, [&](const Operation& operation) {
    return operation.op.is_product() &&
           is_narrower(input(operation, 1).type.dtype, input(operation, 0).type.dtype);
  });
}

bool Step::is_all_float32() const {
  return !has_empty_tensor() && std::ranges::all_of(tensors, [](const Tensor& tensor) {
    return tensor.role == Role::kInternal || tensor.type.dtype == DType::F32;
  });
}

Ints Step::inputs_only_of(std::span<const Operation> part) const {
  const auto reads = [](std::span<const Operation> operations, Int tensor) {
    Int count = 0;
    for (const Operation& operation : operations)
      count += std::ranges::count(operation.inputs, tensor);
    return count;
  };
  Ints inputs = with_role(Role::kInput);
  std::erase_if(inputs, [&](Int tensor) { return reads(part, tensor) != reads(ops, tensor); });
  return inputs;
}

double Step::flops() const {
  double total = 0;
  for (const auto& [op, inputs, outputs] : ops)
    total += flops_of(op, types(inputs), types(outputs));
  return total;
}

std::string name_of(std::span<const Operation> ops) {
  Vector<std::string> names;
  names.reserve(ops.size());
  for (const Operation& operation : ops) names.push_back(operation.op.name());
  return join(names, "+");
}

Ints Step::tags() const {
  Ints tags;
  for (const Operation& operation : ops)
    std::ranges::copy_if(operation.op.sizes().fixed(), std::back_inserter(tags), is_tag);
  for (const Tensor& tensor : tensors) {
    std::ranges::copy_if(tensor.shape(), std::back_inserter(tags), is_tag);
    std::ranges::copy_if(tensor.layout.strides, std::back_inserter(tags), is_tag);
  }
  std::ranges::sort(tags);
  tags.erase(std::ranges::unique(tags).begin(), tags.end());
  return tags;
}

Step Step::resolved(const Closure<Int(Int)>& value_of) const {
  const auto resolve = [&](Int number) { return is_tag(number) ? value_of(number) : number; };
  Step step = *this;
  for (Tensor& tensor : step.tensors) {
    for (Ints* numbers : {&tensor.type.shape, &tensor.layout.strides})
      std::ranges::transform(*numbers, numbers->begin(), resolve);
  }
  for (Operation& operation : step.ops)
    operation.op = operation.op.with_sizes([&](Dim size) { return resolve(size.fixed()); });
  step.normalize();
  return step;
}

void Step::normalize() {
  for (Tensor& tensor : tensors)
    tensor.layout = normalized(std::move(tensor.layout), tensor.shape());
  for (Operation& operation : ops) {
    if (!operation.op.is<Slice>()) continue;
    // A step that is never taken may be longer than the dimension.
    Slice slice = *operation.op.as<Slice>();
    for (const auto& [stride, count] : std::views::zip(slice.step, slice.shape))
      stride = count.fixed() > 1 ? stride : 1;
    operation.op = slice;
  }
}

void Step::check_rules() const {
  for (const Tensor& tensor : tensors) check_type(tensor.type);
  for (const auto& [op, inputs, outputs] : ops) {
    require(fixed_result_types(op, types(inputs)) == types(outputs),
            "an op's results have the wrong type");
  }
}

Step single_op_step(const Op& op, std::span<const Type> operands) {
  Step step{.ops = {{.op = op}}};
  const auto add = [&](const Type& type, Role role) {
    step.tensors.push_back({.type = type, .layout = plain_layout(type.shape), .role = role});
    return std::ssize(step.tensors) - 1;
  };
  for (const Type& type : operands) step.ops[0].inputs.push_back(add(type, Role::kInput));
  for (const Type& type : fixed_result_types(op, operands)) {
    step.ops[0].outputs.push_back(add(type, Role::kOutput));
  }
  return step;
}

Stages::Stages(std::span<const Operation> ops) {
  const auto next_anchor = [&](auto from) {
    return std::find_if(from, ops.end(),
                        [](const Operation& operation) { return !operation.op.is<Elementwise>(); });
  };
  auto anchor = next_anchor(ops.begin());
  prologue = {ops.begin(), anchor};
  while (anchor != ops.end()) {
    const auto next = next_anchor(anchor + 1);
    stages.push_back({.anchor = &*anchor, .epilogue = {anchor + 1, next}});
    anchor = next;
  }
}

}  // namespace tfc
