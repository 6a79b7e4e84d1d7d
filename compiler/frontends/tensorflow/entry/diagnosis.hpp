// Turns the fault of an output into a message with a remedy.
#pragma once

#include "compiler/frontends/tensorflow/control/lowerer.hpp"
#include "compiler/frontends/tensorflow/entry/ports.hpp"

namespace tfc::tf {

/// The inputs of one element, which may switch training off.
struct Switches {
  /// For each one's node, the values worth trying.
  std::map<Int, std::vector<InputRequest>> pins;
  /// Whether the model still needs random values with these pinned.
  std::function<bool(const std::vector<InputRequest>&)> leave_randomness;
};

inline constexpr std::string_view kAugmentationAdvice =
    "if this is augmentation or dropout that Keras's export left on, export with "
    "keras.export.ExportArchive, and an endpoint that calls the model with training=False";

[[noreturn]] void report(const Fault& fault, const Lowerer& lowerer,
                         const Dependencies& dependencies, const Ports& ports,
                         const Switches& switches);

}  // namespace tfc::tf
