// A tf.function is saved once for each set of arguments that it was called with. Those are its
// traces. Arguments that are not tensors are built into a trace, and may make it compute anything.
#pragma once

#include <string>
#include <vector>

#include "compiler/saved_model.pb.h"

namespace tfc::tf {

/// What a trace was called with.
struct TraceArguments {
  /// As in "x=float32[1x3], normalize=True".
  std::string written;
  /// Each one with its parameter's name, which is empty for those of *args.
  std::vector<std::pair<std::string, const proto::StructuredValue*>> given;
  bool is_for_training = false;
  /// Whether any argument is True.
  bool has_true = false;
  /// Whether each argument other than `training` has its default, if it has one.
  bool has_defaults = true;
  bool has_default_training = true;
};

TraceArguments arguments_of(const proto::SavedConcreteFunction& trace,
                            const proto::FunctionSpec& function);

}  // namespace tfc::tf
