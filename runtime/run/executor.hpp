// A context of the API: the memory, bindings, shapes, state and threads with which one entry runs.
#pragma once

#include "kernels/threads/worker.hpp"
#include "runtime/run/instruction_loop.hpp"
#include "runtime/run/own_stack.hpp"

namespace tfc {

inline constexpr Int kDefaultMaxIterations = 1'000'000;

struct ExecutorOptions {
  /// Empty for the plan's first entry.
  std::string_view entry;
  /// The most times that any one loop's body may run in one run.
  Int max_iterations = kDefaultMaxIterations;
  /// The caller's working memory. With a null pointer the executor has its own.
  std::span<std::byte> memory;
  /// Another executor's state, to share. With null the executor has its own.
  std::shared_ptr<State> state;
  /// The caller's threads. With none the executor starts its own.
  ThreadPool pool;
  /// See TFC_CONTEXT_REAL_TIME.
  bool is_real_time = false;
  /// For the routines of ranged steps. 0 is the default, which grows with their number.
  Int cache_bytes = 0;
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
  /// The shape in the last run; or, once an input has a new shape, the greatest in the next run.
  void get_output_shape(Int index, std::span<Int> shape);
  /// Prepares ahead of the next run those routines that the inputs' shapes alone decide.
  void prepare();
  /// The kernel that an instruction last ran on.
  const Kernel& kernel_of(Int instruction) const;
  /// Null if no step is ranged.
  const RoutineCache* cache() const { return cache_.get(); }
  SizeValues& sizes() { return sizes_; }

  const std::shared_ptr<State>& state() const { return state_; }
  /// The memory of a state variable. Fails unless the caller's `data` has its dtype and count.
  std::span<std::byte> variable(Int index, const void* data, DType dtype, Int count) const;
  /// See tfc_context_end_signal.
  Int end_signal(Int items) const;

  /// Throws only for wrong bindings and shapes. If `seconds` is not empty, the time of each
  /// instruction is added to it.
  std::optional<Interruption> try_run(std::span<double> seconds = {});
  /// An interruption becomes a Failure.
  void run(std::span<double> seconds = {});
  /// Ends the run that is under way, if any. It is the one call that another thread may make.
  void cancel() { loop_.set_cancelled(true); }

  /// Fills the working memory with NaN, to expose a kernel that reads what was never written.
  void poison();

 private:
  void prepare_for_real_time();
  void check_input_counts();

  std::shared_ptr<const LoadedPlan> plan_;
  const LoadedEntry* loaded_;
  std::shared_ptr<State> state_;
  /// Where the state lay when the loop's addresses were last resolved.
  const std::byte* resolved_state_ = nullptr;
  bool is_real_time_;
  Buffer own_memory_;
  std::span<std::byte> memory_;
  Bindings bindings_;
  bool bindings_changed_ = true;
  SizeValues sizes_;
  bool shapes_changed_ = true;
  /// Null if no step is ranged.
  std::unique_ptr<RoutineCache> cache_;
  Team team_;
  InstructionLoop loop_;
  /// Runs take place on this thread or on this stack, if there is one, and else on the caller's.
  std::unique_ptr<Worker> openmp_master_;
  std::optional<OwnStack> stack_;
};

}  // namespace tfc
