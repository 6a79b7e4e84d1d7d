#include "tools/reports/onednn_usage.hpp"

#include <algorithm>
#include <array>

#include "kernels/contract/kernel.hpp"

namespace tfc {
namespace {

struct Need {
  std::string_view kernel;
  std::string_view primitive;
  bool is_backward = false;
};

constexpr auto kNeeds = std::to_array<Need>({
    {"onednn.convolution", "CONVOLUTION"},
    {"onednn.input_gradient", "CONVOLUTION", true},
    {"onednn.filter_gradient", "CONVOLUTION", true},
    {"onednn.matmul", "MATMUL"},
    {"onednn.pool", "POOLING"},
    {"onednn.pool_gradient", "POOLING", true},
    {"onednn.softmax", "SOFTMAX"},
    {"onednn.lrn", "LRN"},
    {"onednn.normalize", "LAYER_NORMALIZATION"},
    {"onednn.elementwise", "BINARY"},
    {"onednn.elementwise", "ELTWISE"},
    {"onednn.reduce", "POOLING"},
    {"onednn.reduce", "REDUCTION"},
});

/// For a kernel of a later release.
constexpr Need kEverything = {"", "ALL", true};

}  // namespace

OnednnUsage::OnednnUsage(std::span<const StoredPlan> variants) {
  for (const StoredPlan& variant : variants) add(variant);
}

void OnednnUsage::add(const StoredPlan& plan) {
  Int own_steps = 0;
  const auto note = [&](const Need& need) {
    primitives.insert(need.primitive);
    if (need.is_backward) workload = "TRAINING";
  };
  for (const auto& entry : plan.entries) {
    for (const StoredStep* step : kernel_steps(entry->steps)) {
      if (!is_onednn_name(step->kernel)) continue;
      steps = std::max(steps, ++own_steps);
      if (!std::ranges::contains(kNeeds, step->kernel, &Need::kernel)) note(kEverything);
      for (const Need& need : kNeeds) {
        if (need.kernel == step->kernel) note(need);
      }
    }
  }
}

}  // namespace tfc
