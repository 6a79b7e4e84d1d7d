// What the user chooses for a compilation.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/contract/samples.hpp"
#include "kernels/contract/table.hpp"
#include "kernels/machine/target.hpp"
#include "schema/precision.hpp"

namespace tfc {

class Graph;

/// Is shown the graph after a pass.
using PassObserver = std::function<void(std::string_view pass, const Graph&)>;

enum class LayoutPolicy : std::uint8_t { kAuto, kNhwc, kBlocked };

inline constexpr double kDefaultMaxError = 0.1;

struct CompileOptions {
  Target target;
  Kernels kernels;
  /// How oneDNN's kernels, if they are among those, are weighed against ours.
  OnednnPolicy onednn = OnednnPolicy::kAuto;
  LayoutPolicy layout = LayoutPolicy::kAuto;
  /// False means no optional rewrite, and portable kernels only.
  bool optimizes = true;
  bool allows_winograd = true;
  /// Time the candidates instead of estimating their costs.
  bool tunes = false;
  Precision precision = Precision::kFloat32;
  /// Of any output on the samples; by default kDefaultMaxError. Layers go back to float32 until it
  /// holds. Infinity sets no limit.
  std::optional<double> max_error;
  /// Patterns for the names of the model's nodes whose products stay in float32.
  std::vector<std::string> kept_nodes;
  /// Measure each reduced layer's effect on the outputs, even if the error is small enough.
  bool traces_error = false;
  /// Is needed if there are samples.
  PlanLoader load_plan;
  /// Is told what the compiler is doing, and how far that has got, from 0 to 1.
  std::function<void(std::string_view, double)> progress = [](std::string_view, double) {};
  /// May be empty.
  PassObserver after_pass;
};

}  // namespace tfc
