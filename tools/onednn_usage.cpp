#include "tools/onednn_usage.hpp"

#include <algorithm>
#include <array>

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
});

/// For a kernel of a later release.
constexpr Need kEverything = {"", "ALL", true};

}  // namespace

OnednnUsage::OnednnUsage(const StoredPlan& plan) {
  for (const auto& entry : plan.entries) {
    for (const StoredStep* step : kernel_steps(entry->steps)) {
      if (!step->kernel.starts_with("onednn.")) continue;
      const auto* found = std::ranges::find(kNeeds, step->kernel, &Need::kernel);
      const Need& need = found != kNeeds.end() ? *found : kEverything;
      primitives.insert(need.primitive);
      if (need.is_backward) workload = "TRAINING";
    }
  }
}

}  // namespace tfc
