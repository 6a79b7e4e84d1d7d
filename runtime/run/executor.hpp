// What a context is made of: its memory, its threads, and the loop over the steps.
#pragma once

#include "kernels/threads/team.hpp"
#include "runtime/run/bindings.hpp"
#include "runtime/run/own_stack.hpp"
#include "runtime/run/routine_cache.hpp"
#include "runtime/run/state.hpp"
#include "support/failure.hpp"

namespace tfc {

inline constexpr Int kDefaultMaxIterations = 1'000'000;

struct ExecutorOptions {
  /// Empty for the first.
  std::string_view entry;
  /// The most times that any one loop's body may run in one run.
  Int max_iterations = kDefaultMaxIterations;
  /// The caller's working memory. With a null pointer the executor has its own.
  std::span<std::byte> memory;
  /// Another executor's. With none it has its own.
  std::shared_ptr<State> state;
  /// With none it has its own threads.
  ThreadPool pool;
  /// See TFC_CONTEXT_REAL_TIME.
  bool is_real_time = false;
  /// For the routines of ranged steps. 0 goes by how many of those the entry has.
  Int cache_bytes = 0;
};

/// Why a run ended early. The message lasts until the next run.
struct Interruption {
  Cause cause;
  std::string_view message;
};

class Executor {
 public:
  explicit Executor(std::shared_ptr<const LoadedPlan> plan, const ExecutorOptions& options = {});
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() = default;

  const LoadedEntry& loaded() const { return *loaded_; }
  const Ports& ports(PortKind kind) const;
  Int find_port(PortKind kind, std::string_view name) const;
  void bind(PortKind kind, Int index, const void* data, DType dtype, Int count);

  void set_input_shape(Int index, std::span<const Int> shape);
  /// That of the last run. After an input is given a shape, the greatest that the next can give.
  void get_output_shape(Int index, std::span<Int> shape);
  /// Prepares the routines that the inputs' shapes decide, which the next run would have to.
  void prepare();
  /// The kernel that an instruction last ran on.
  const Kernel& kernel_of(Int instruction) const;
  SizeValues& sizes() { return sizes_; }

  const std::shared_ptr<State>& state() const { return state_; }
  /// The memory of a state variable, after checking what the caller takes it for.
  std::span<std::byte> variable(Int index, const void* data, DType dtype, Int count) const;

  /// It throws only for wrong bindings and shapes. If `seconds` is not empty, the time of each
  /// instruction is added to it.
  std::optional<Interruption> try_run(std::span<double> seconds = {});
  /// An interruption becomes a Failure.
  void run(std::span<double> seconds = {});
  /// Ends the run that is under way, if any. It is the one call that another thread may make.
  void cancel() { is_cancelled_.store(true, std::memory_order_relaxed); }

  /// Fills the working memory with NaN, to expose a kernel that reads what was never written.
  void poison();

 private:
  void prepare_for_real_time();
  void check_input_counts();
  void resolve_addresses();
  /// From the place to the end of its space.
  std::span<std::byte> memory_at(const Place& place);
  /// Goes through the instructions on this thread and stack.
  std::optional<Interruption> walk(std::span<double> seconds) noexcept;
  /// Does an instruction, and may move `index` to that before the next one.
  std::optional<Interruption> perform(Int& index, std::span<double> seconds);
  std::optional<Interruption> execute(Int index, const Routine& routine, std::span<double> seconds);
  std::optional<Interruption> measure(Int index);
  std::optional<Interruption> check_room(Int index, const Ints& span_bytes);
  std::optional<Interruption> check_output_shapes();
  std::byte* scratch_for(const Routine& routine);
  void undo_row_updates();
  /// Whether the loop that ends at instruction `index` runs again.
  bool repeats(Int index);
  /// With the fault's message, after the nodes or the ports that are its `subjects`.
  Interruption interruption(Cause cause, std::string_view kind,
                            std::span<const std::string> subjects);
  Interruption interruption_at(Int index, Cause cause);

  std::shared_ptr<const LoadedPlan> plan_;
  const LoadedEntry* loaded_;
  std::shared_ptr<State> state_;
  Int max_iterations_;
  bool is_real_time_;
  Buffer own_memory_;
  std::span<std::byte> memory_;
  Bindings bindings_;
  bool bindings_changed_ = true;
  SizeValues sizes_;
  bool shapes_changed_ = true;
  /// Whether the measured sizes are those of a whole run at the present shapes.
  bool has_measured_ = false;
  /// Only with ranged steps.
  std::optional<RoutineCache> cache_;
  /// For a size whose routine needs more scratch than was planned.
  Buffer more_scratch_;
  /// For each instruction.
  std::vector<std::vector<std::byte*>> addresses_;
  /// The bytes from each address to the end of its space, where a run must check them.
  std::vector<Ints> rooms_;
  std::vector<std::shared_ptr<void>> locals_;
  Ints iterations_;
  /// Whether it is a row update that this run has begun.
  std::vector<bool> has_updated_;

  Team team_;
  /// Where runs take place, if not on the caller's stack.
  std::unique_ptr<Worker> openmp_master_;
  std::optional<OwnStack> stack_;

  std::atomic<bool> is_cancelled_ = false;
  Fault fault_;
  std::vector<char> message_;
};

}  // namespace tfc
