// What the opaque handles of the C API point to.
#pragma once

#include <tfc/runtime.h>

#include <deque>

#include "runtime/run/executor.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C API's names
struct tfc_plan {
  std::shared_ptr<const tfc::LoadedPlan> loaded;
  std::string note;
  std::string isa;
  std::string variant;
  tfc_info info;
  /// For each entry, its inputs and its outputs.
  std::vector<std::array<std::vector<tfc_port>, 2>> ports;
  std::vector<tfc_port> state;
  /// What the ports' shapes point to.
  std::deque<tfc::ShapeBounds> shapes;
};

struct tfc_context {
  tfc_context(const tfc_plan& plan, const tfc::ExecutorOptions& options)
      : executor(plan.loaded, options) {}

  tfc::Executor executor;
};

struct tfc_state {
  tfc::State state;
};
// NOLINTEND(readability-identifier-naming)
