// What a plan needs of oneDNN, in the words of oneDNN's build options.
#pragma once

#include <set>
#include <string_view>

#include "schema/plan_file.hpp"

namespace tfc {

struct OnednnUsage {
  /// Of the variant that has most.
  Int steps = 0;
  /// For ONEDNN_ENABLE_PRIMITIVE.
  std::set<std::string_view> primitives;
  /// For ONEDNN_ENABLE_WORKLOAD.
  std::string_view workload = "INFERENCE";

  explicit OnednnUsage(std::span<const StoredPlan> variants);

 private:
  void add(const StoredPlan& plan);
};

}  // namespace tfc
