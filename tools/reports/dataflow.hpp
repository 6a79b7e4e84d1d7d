// Which step reads what another wrote. A plan has only addresses, so this is worked out from them.
#pragma once

#include <set>

#include "schema/plan_file.hpp"

namespace tfc {

struct Dataflow {
  /// An input, a step or an output, in the order of a run.
  struct Event {
    /// Null for a port.
    const StoredStep* step = nullptr;
    const Port* port = nullptr;
    Space port_space = Space::Internal;
    /// The number of `if`s and loops around the step.
    Int depth = 0;
    /// The names of the state variables that the step reads or writes.
    std::set<std::string> state;
  };

  /// Memory from its first write to its last use. Pieces that are read as a whole are one range.
  struct LiveRange {
    Space space = Space::Arena;
    Int offset = 0;
    Int end = 0;
    /// The first and the last event that need the memory.
    Int first = 0;
    Int last = 0;
    Ints writers;
    Ints readers;
    std::string layout;
  };

  std::vector<Event> events;
  std::vector<LiveRange> ranges;
};

/// For an entry of a validated plan, at its greatest sizes.
Dataflow dataflow_of(const StoredPlan& plan, const Entry& entry);

}  // namespace tfc
