// Imports the entries that are to be streams, as graphs of a whole signal.
#pragma once

#include "compiler/frontends/common/source_model.hpp"

namespace tfc {

/// `SourceModel::import`, where the time axis of an input that has neither a fixed extent in the
/// model nor a window becomes a range of long signals.
std::vector<Imported> import_whole_signals(const SourceModel& model,
                                           std::vector<ImportRequest> requests);

/// The shape of a streamed input in the whole signal's graph. `declared` is its shape in the model.
std::vector<Dimension> whole_signal_shape(const InputRequest& input, const PartialShape& declared);

}  // namespace tfc
