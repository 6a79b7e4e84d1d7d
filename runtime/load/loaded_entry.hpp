// An entry as a run needs it: a flat list of instructions, and the memory and threads they take.
#pragma once

#include "runtime/load/ranged_step.hpp"
#include "runtime/load/row_update.hpp"

namespace tfc {

/// Where a tensor lies. A weight's address is known at load; the others depend on the context.
struct Place {
  Space space = Space::Internal;
  Int port = 0;
  Int offset = 0;
  const std::byte* weight = nullptr;
};

/// Runs a step's kernel, measures a size, or tests the condition of an `if` or a loop.
struct Instruction {
  enum class Kind : std::uint8_t { kRun, kMeasure, kSkipIfFalse, kRepeatIfTrue };

  Kind kind = Kind::kRun;
  /// Not always the one that the plan names.
  const Kernel* kernel = nullptr;
  /// For a ranged step: no `run`, but the threads and the scratch at the sizes of the probe.
  Routine routine;
  /// For a ranged step: its index in `ranged_steps`, and the entry's tag for each of its own.
  Int ranged_step = -1;
  Ints tags;
  /// For a fixed step that touches a ranged port: the bytes that each place must have.
  Ints span_bytes;
  /// For a row update: its log, which lies at this offset in the working memory.
  std::optional<RowLog> row_log;
  Int log_offset = 0;
  /// Of the step's tensors, or of a test's condition.
  std::vector<Place> places;
  /// The weights that the next step which streams any will read.
  Bytes upcoming;
  /// For a test: how many instructions it skips, or goes back.
  Int distance = 0;
  const StoredStep* step = nullptr;

  bool is_ranged() const { return ranged_step >= 0; }
};

struct LoadedEntry {
  const Entry* entry = nullptr;
  std::vector<Instruction> instructions;
  std::vector<RangedStep> ranged_steps;
  /// Of all row updates.
  Int log_bytes = 0;
  Int scratch_bytes = 0;
  /// The most that any step uses, and that any of oneDNN's does.
  Int threads = 1;
  Int onednn_threads = 0;
  /// The instruction from which a run can no longer be undone.
  Int first_state_write = std::numeric_limits<Int>::max();

  /// A context's working memory is the arena, the logs, the scratch and then the heap of strings.
  Int scratch_offset() const { return round_up(entry->arena_bytes, kAlignment) + log_bytes; }
  Int heap_offset() const { return scratch_offset() + scratch_bytes; }
  Int working_bytes() const { return heap_offset() + entry->heap_bytes; }
};

}  // namespace tfc
