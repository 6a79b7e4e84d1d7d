#include "tools/reports/step_text.hpp"

#include "support/failure.hpp"
#include "tools/reports/precision.hpp"
#include "tools/reports/sized_step.hpp"

namespace tfc {
namespace {

std::string tensor_text(const Tensor& tensor, const std::string& shape) {
  return tensor.shape().empty() ? "scalar"
                                : shape + " " + layout_name(tensor.shape(), tensor.layout);
}

}  // namespace

std::string kernel_text(const StoredStep& step) {
  return step.detail.empty() ? step.kernel : step.kernel + " " + step.detail;
}

std::string kernel_text(const Entry& entry, const StoredStep& step) {
  const Precision precision = precision_of(entry, step);
  return precision == Precision::kFloat32 ? kernel_text(step)
                                          : text("{} {}", kernel_text(step), name_of(precision));
}

std::string main_op(const StoredStep& step) {
  if (!step.reorder_reason.empty()) return "reorder";
  std::string first_other;
  for (const auto& operation : step.ops) {
    const Op op(operation->op);
    if (op.is_product()) return op.name();
    if (first_other.empty() && !op.is<Elementwise>() && !op.is_view()) first_other = op.name();
  }
  return first_other.empty() ? "Elementwise" : first_other;
}

std::vector<std::string> tensor_texts(const Step& step, Role role) {
  std::vector<std::string> texts;
  for (const Int index : step.with_role(role))
    texts.push_back(tensor_text(step.tensors[index], to_string(step.tensors[index].shape())));
  return texts;
}

std::vector<std::string> tensor_texts(const Entry& entry, const StoredStep& stored, Role role) {
  const Step tagged = UnpackedStep(entry, stored).step;
  const Step step = greatest_step(entry, stored);
  std::vector<std::string> texts;
  for (const Int index : step.with_role(role))
    texts.push_back(tensor_text(step.tensors[index],
                                to_string(ShapeBounds(entry, tagged.tensors[index].shape()))));
  return texts;
}

}  // namespace tfc
