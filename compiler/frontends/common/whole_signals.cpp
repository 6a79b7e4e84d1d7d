#include "compiler/frontends/common/whole_signals.hpp"

#include <algorithm>

#include "compiler/contract/limits.hpp"

namespace tfc {
namespace {

Int frame_of(const InputRequest& input) { return input.shape.value()[input.stream->axis].most; }

/// Returns the name of a streamed input that has no window of the user's, if there is one.
std::optional<std::string> allow_signals_of(Int items, std::vector<ImportRequest>& requests) {
  std::optional<std::string> name;
  for (ImportRequest& request : requests) {
    Int longest_frame = 1;
    for (const InputRequest& input : request.inputs)
      longest_frame = std::max(longest_frame, input.stream ? frame_of(input) : 1);
    check_limit(longest_frame, kMaxStreamItems, "items in a frame");
    for (InputRequest& input : request.inputs) {
      if (!input.stream || input.stream->window) continue;
      input.stream->least_frames = ceil_div(items, longest_frame);
      name = input.name;
    }
  }
  return name;
}

}  // namespace

std::vector<Imported> import_whole_signals(const SourceModel& model,
                                           std::vector<ImportRequest> requests) {
  // The longer the signals, the surer it is that a bound in the model is seen as one.
  constexpr Int kLong = Int{1} << 22;
  // Attention relates each item to every other, and would then be over the limit of a tensor.
  constexpr Int kShorter = Int{1} << 14;
  const std::optional<std::string> name = allow_signals_of(kLong, requests);
  if (!name) return model.import(requests);
  try {
    return model.import(requests);
  } catch (const Failure&) {
    allow_signals_of(kShorter, requests);
  }
  try {
    return model.import(requests);
  } catch (const Failure& failure) {
    // Only a message that shows the length can have that as its cause.
    if (!std::string_view(failure.what()).contains(" * frames")) throw;
    fail(failure.cause(),
         "{}; if the model takes signals of only one length, give that with --window {}=N",
         failure.what(), *name);
  }
}

std::vector<Dimension> whole_signal_shape(const InputRequest& input, const PartialShape& declared) {
  std::vector<Dimension> shape = input.shape.value();
  const StreamRequest& stream = input.stream.value();
  const bool is_declared =
      declared && declared->size() == shape.size() && (*declared)[stream.axis] >= 0;
  const Int frame = frame_of(input);
  if (stream.window || is_declared) {
    const Int window = stream.window ? *stream.window : (*declared)[stream.axis];
    shape[stream.axis] = {.least = window, .most = window};
  } else {
    // Inputs with frames of one size have one length.
    shape[stream.axis] = {.least = frame * stream.least_frames,
                          .most = 2 * frame * stream.least_frames,
                          .name = text("{} * frames", frame)};
  }
  return shape;
}

}  // namespace tfc
