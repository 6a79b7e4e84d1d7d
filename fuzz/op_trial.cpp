#include "fuzz/op_trial.hpp"

#include "fuzz/target.hpp"
#include "kernels/contract/kernel.hpp"
#include "kernels/contract/lone_routine.hpp"
#include "support/failure.hpp"

namespace tfc::fuzz {

OpTrial::OpTrial(const std::vector<std::string>& strings, Int heap_bytes) : heap_(heap_bytes) {
  const std::string all = join(strings, "");
  constants_ = std::vector(std::from_range, as_bytes(all));
  for (Int offset = 0; const std::string& string : strings) {
    references_.push_back(StringRef::in_constants(offset, std::ssize(string)));
    offset += std::ssize(string);
  }
  memory_ = {constants_, heap_};
}

TrialTensor OpTrial::strings(Int first, Int count) const {
  return TrialTensor::of(DType::String, std::span(references_).subspan(first, count));
}

std::vector<std::string> OpTrial::strings_in(const TrialTensor& tensor) const {
  std::vector<std::string> strings;
  for (const StringRef reference : tensor.as<StringRef>()) {
    expect(std::ssize(strings.emplace_back(memory_[reference])) == reference.length(),
           "a string lies within the memory of its run");
  }
  return strings;
}

std::optional<TrialTensors> OpTrial::run(const Op& op, TrialTensors operands) {
  TrialTensors results;
  const bool has_run = succeeds([&] {
    Vector<Type> types;
    std::vector<std::byte*> addresses;
    for (TrialTensor& operand : operands) {
      types.push_back(operand.type);
      addresses.push_back(operand.bytes.data());
    }
    const Step step = single_op_step(op, types);
    for (const Int output : step.ops[0].outputs) {
      const Type& type = step.tensors[output].type;
      addresses.push_back(
          results.emplace_back(type, std::vector<std::byte>(type.bytes())).bytes.data());
    }
    const Routine routine =
        prepare_step(portable_kernel(), step, {}, {}, *std::pmr::new_delete_resource());
    LoneRoutine(routine).run(addresses, &memory_);
  });
  return has_run ? std::optional(std::move(results)) : std::nullopt;
}

}  // namespace tfc::fuzz
