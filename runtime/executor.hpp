// What a context is made of: its memory, its threads, and the loop over the steps.
#pragma once

#include "kernels/threads/team.hpp"
#include "runtime/bindings.hpp"
#include "runtime/own_stack.hpp"
#include "runtime/state.hpp"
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

  const std::shared_ptr<State>& state() const { return state_; }
  /// The memory of a state variable, after checking what the caller takes it for.
  std::span<std::byte> variable(Int index, const void* data, DType dtype, Int count) const;

  /// It throws only for wrong bindings. If `seconds` is not empty, the time of each instruction is
  /// added to it.
  std::optional<Interruption> try_run(std::span<double> seconds = {});
  /// An interruption becomes a Failure.
  void run(std::span<double> seconds = {});
  /// Ends the run that is under way, if any. It is the one call that another thread may make.
  void cancel() { is_cancelled_.store(true, std::memory_order_relaxed); }

  /// Fills the working memory with NaN, to expose a kernel that reads what was never written.
  void poison();

 private:
  void prepare_for_real_time();
  void resolve_addresses();
  std::byte* address_of(const Place& place);
  /// Goes through the instructions on this thread and stack.
  std::optional<Interruption> walk(std::span<double> seconds) noexcept;
  void execute(Int index, std::span<double> seconds);
  void undo_row_updates();
  /// Whether the loop that ends at instruction `index` runs again.
  bool repeats(Int index);
  Interruption interruption_at(const StoredStep& step, Cause cause);

  std::shared_ptr<const LoadedPlan> plan_;
  const LoadedEntry* loaded_;
  std::shared_ptr<State> state_;
  Int max_iterations_;
  bool is_real_time_;
  Buffer own_memory_;
  std::span<std::byte> memory_;
  Bindings bindings_;
  bool bindings_changed_ = true;
  /// For each instruction.
  std::vector<std::vector<std::byte*>> addresses_;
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
