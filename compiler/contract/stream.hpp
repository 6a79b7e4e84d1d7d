// What the user asks of a stream, and what a plan says of one.
#pragma once

#include <map>
#include <string>

#include "schema/types.hpp"

namespace tfc {

/// An input of which each run takes one frame.
struct StreamedInput {
  std::string name;
  /// The dimension that is time.
  Int axis = 0;
  /// The items of a frame along that.
  Int least_frame = 1;
  Int most_frame = 1;
  /// What the user called it.
  std::string flag_name;
};

/// The fields of a port that schema/plan.fbs has for streams.
struct PortTiming {
  Int time_axis = 0;
  Int rate = 1;
  Int delay = 0;
  Int tail = 0;
  Int window = 0;
};

struct StreamTiming {
  /// Of the ports that have a time axis, by name. There is no input unless the entry is a stream.
  std::map<std::string, PortTiming> inputs;
  std::map<std::string, PortTiming> outputs;
  /// See the entry's fields in schema/plan.fbs.
  Int flush_granules = 0;
  std::string end_variable;
  /// The longest history or delay of any value. It is not stored.
  Int span_granules = 0;
};

}  // namespace tfc
