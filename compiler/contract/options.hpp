// What the user chooses for a compilation.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/contract/quantized_parts.hpp"
#include "compiler/contract/samples.hpp"
#include "compiler/contract/weight_format.hpp"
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
  /// The best machine that the plan is for. What decides results, as the layers to reduce, is
  /// decided for this one.
  Target target;
  /// The others that get a variant, the least first.
  std::vector<Target> lesser_targets;
  /// If set, each float32 convolution takes the method that suits this machine, and so rounds as
  /// it does there.
  std::optional<Target> rounds_as;
  /// Whether a run takes its machine's physical cores, and not the targets' threads.
  bool takes_physical_cores = false;
  /// If false, nothing in the plan may depend on the machine that compiles it.
  bool may_depend_on_host = true;
  Kernels kernels;
  /// How oneDNN's kernels, if they are among those, are weighed against ours.
  OnednnPolicy onednn = OnednnPolicy::kAuto;
  LayoutPolicy layout = LayoutPolicy::kAuto;
  /// False means no optional rewrite, and portable kernels only.
  bool optimizes = true;
  bool allows_winograd = true;
  /// Then no rewrite may change weights for the shapes of one entry, since the others share them.
  bool has_several_entries = false;
  /// Time the candidates instead of estimating their costs.
  bool tunes = false;
  Precision precision = Precision::kFloat32;
  /// Whether that is int8 only because the model is. Nothing else is then rounded for it.
  bool comes_quantized = false;
  QuantizedParts quantized_parts;
  /// How the weights of float32 products, and tables, are stored.
  WeightFormat weights = WeightFormat::kFloat32;
  /// Of any output on the samples; by default kDefaultMaxError. Layers go back to float32 until it
  /// holds. Infinity sets no limit.
  std::optional<double> max_error;
  /// Patterns for the names of the model's nodes whose products stay in float32.
  std::vector<std::string> kept_nodes;
  /// Measure each reduced layer's effect on the outputs, even if the error is small enough.
  bool traces_error = false;
  /// Is needed to measure any error.
  PlanLoader load_plan;
  /// Is told what the compiler is doing, and how far that has got, from 0 to 1.
  std::function<void(std::string_view, double)> progress = [](std::string_view, double) {};
  /// May be empty.
  PassObserver after_pass;

  /// That of the weights of the layers which the precision reduces.
  WeightFormat format_of_precision() const {
    if (precision == Precision::kFloat32 || comes_quantized) return WeightFormat::kFloat32;
    return precision == Precision::kInt8 ? WeightFormat::kInt8 : WeightFormat::kBfloat16;
  }
  WeightFormat format_of_tables() const { return std::max(weights, format_of_precision()); }
  bool rounds_weights() const { return format_of_tables() != WeightFormat::kFloat32; }

  /// The same choices for one target alone.
  CompileOptions for_target(const Target& one) const {
    CompileOptions options = *this;
    options.target = one;
    options.lesser_targets.clear();
    // A quantizer would turn another rounding into other integers.
    if (precision == Precision::kInt8 && !lesser_targets.empty()) options.rounds_as = target;
    return options;
  }
};

}  // namespace tfc
