#include "tools/reports/sized_step.hpp"

#include <ranges>

namespace tfc {

SizeValues greatest_sizes(const Entry& entry) {
  SizeValues sizes(entry);
  sizes.settle();
  for (const auto& [number, size] : std::views::enumerate(entry.sizes)) {
    if (size->kind == SizeKind::Measured) sizes.set(kFirstStoredTag + number, size->most);
  }
  return sizes;
}

Step step_at(const Entry& entry, const StoredStep& stored, SizeValues& sizes) {
  Step step = UnpackedStep(entry, stored).step.resolved([&](Int tag) { return sizes(tag); });
  for (Tensor& tensor : step.tensors) {
    for (Int& extent : tensor.type.shape) extent = std::max<Int>(extent, 0);
  }
  return step;
}

Step greatest_step(const Entry& entry, const StoredStep& stored) {
  SizeValues sizes = greatest_sizes(entry);
  return step_at(entry, stored, sizes);
}

}  // namespace tfc
