// A validated plan with a prepared routine for every step of fixed sizes. It is immutable once
// made.
#pragma once

#include <map>
#include <memory>

#include "kernels/onednn/library.hpp"
#include "runtime/load/ranged_step.hpp"
#include "runtime/load/row_update.hpp"
#include "runtime/load/stored_step.hpp"

namespace tfc {

struct LoadOptions {
  static constexpr Int kNoLimit = std::numeric_limits<Int>::max();

  /// 0 is the plan's own count, capped by the usable cores.
  Int threads = 0;
  /// Whether the plan keeps a copy of the memory that it is loaded from.
  bool copies_memory = false;
  bool checks_weights = true;
  bool allows_repacking = true;
  /// Whether the plan maps the file that it is loaded from, instead of keeping a copy.
  bool maps_file = false;
  /// See `max_bytes` in <tfc/runtime.h>.
  Int max_bytes = kNoLimit;
  /// The fast kernels. oneDNN's join them if the plan has a step of theirs.
  Kernels kernels = kernel_table(OnednnPolicy::kNever);
  bool allows_onednn = true;
  /// False for a plan that is only looked at, which any CPU may do.
  bool will_run = true;
};

/// Where a tensor lies. A weight's address is known at load; the others depend on the context.
struct Place {
  Space space = Space::Internal;
  Int port = 0;
  Int offset = 0;
  const std::byte* weight = nullptr;
};

/// A kernel step; or a measuring, or a test before or after a body, which has one place.
struct Instruction {
  enum class Kind : std::uint8_t { kRun, kMeasure, kSkipIfFalse, kRepeatIfTrue };

  Kind kind = Kind::kRun;
  /// Not always the one that the plan names.
  const Kernel* kernel = nullptr;
  /// Of a ranged step it has only the figures, at the sizes of the probe.
  Routine routine;
  /// Its place among the entry's ranged steps if it is one, and what their tags mean here.
  Int ranged_step = -1;
  Ints tags;
  /// What each place must hold, if the step is fixed but lies in a port that is not.
  Ints span_bytes;
  /// Runs in place of the routine, with its log at this offset in the working memory.
  std::optional<RowUpdate> row_update;
  Int log_offset = 0;
  std::vector<Place> places;
  /// The instructions to pass over, or to go back over.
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
  /// The most of any step, and of any of oneDNN's.
  Int threads = 1;
  Int onednn_threads = 0;
  /// The instruction from which a run can no longer be undone.
  Int first_state_write = std::numeric_limits<Int>::max();

  /// A context's working memory is the arena, the logs and then the scratch.
  Int scratch_offset() const { return round_up(entry->arena_bytes, kAlignment) + log_bytes; }
  Int working_bytes() const { return scratch_offset() + scratch_bytes; }
};

class LoadedPlan {
 public:
  static std::shared_ptr<const LoadedPlan> from_file(const std::string& path,
                                                     const LoadOptions& options = {});
  /// Unless the options ask for a copy, `file` must be aligned and outlive the plan.
  static std::shared_ptr<const LoadedPlan> from_memory(Bytes file, const LoadOptions& options = {});
  /// `owner` keeps the weights alive.
  LoadedPlan(PlanContents contents, std::shared_ptr<const void> owner,
             const LoadOptions& options = {});

  const PlanContents& contents() const { return contents_; }
  const std::vector<LoadedEntry>& entries() const { return entries_; }
  /// The first one for an empty name.
  const LoadedEntry& entry(std::string_view name) const;
  Int threads() const { return target_.threads; }
  const Isa& isa() const { return target_.isa; }
  /// The threads of the entry's oneDNN steps, for its other steps. None unless there are several.
  ThreadPool openmp_pool(const LoadedEntry& loaded) const;
  /// For the entry's ranged steps.
  Host host_for(const LoadedEntry& loaded) const;
  Int state_bytes() const;
  Int repacked_bytes() const { return repacked_bytes_; }
  /// Empty, or what had to be redone for this machine.
  std::string note() const;

 private:
  struct Repacked {
    Type stored;
    Layout from;
    Layout to;
    bool is_widened;
    Buffer data;
  };

  void check_memory(const LoadedEntry& loaded, Int more) const;
  void load_entries();
  void load_steps(const std::vector<std::unique_ptr<StoredStep>>& steps, LoadedEntry& loaded);
  Instruction load_kernel_step(LoadedEntry& loaded, const StoredStep& stored);
  Choice choice_for(const StoredStep& stored, const Step& step, const Ints& overwritten,
                    const Kernels& kernels);
  const std::byte* weight_in(const Layout& wanted, const StoredTensor& weight,
                             const LoadedEntry& loaded);
  Place place_of(const StoredTensor& tensor) const;

  PlanContents contents_;
  std::shared_ptr<const void> owner_;
  LoadOptions options_;
  /// All but oneDNN's, whose primitives are slow to make and want other packings at other sizes.
  Kernels ranged_kernels_;
  Target target_;
  std::vector<LoadedEntry> entries_;
  /// By their offsets in the plan.
  std::multimap<Int, Repacked> repacked_;
  Int repacked_bytes_ = 0;
  /// Of weights that are narrow in the plan, and so need private memory on any machine.
  Int widened_bytes_ = 0;
  OnednnLibrary onednn_;
  /// The steps that have another kernel than the plan names, and those of them that are portable.
  Int replaced_steps_ = 0;
  Int slowed_steps_ = 0;
};

}  // namespace tfc
