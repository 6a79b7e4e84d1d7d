// What a context is made of: the arena, the scratch, the bindings, and the loop over the steps.
#pragma once

#include "runtime/state.hpp"

namespace tfc {

enum class PortKind : std::uint8_t { kInput, kOutput, kState };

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
};

class Executor {
 public:
  explicit Executor(std::shared_ptr<const LoadedPlan> plan, const ExecutorOptions& options = {});

  const LoadedEntry& loaded() const { return *loaded_; }
  const std::vector<std::unique_ptr<Port>>& ports(PortKind kind) const;
  Int find_port(PortKind kind, std::string_view name) const;
  void bind(PortKind kind, Int index, const void* data, DType dtype, Int count);

  const std::shared_ptr<State>& state() const { return state_; }
  /// The memory of a state variable, after checking what the caller takes it for.
  std::span<std::byte> variable(Int index, const void* data, DType dtype, Int count) const;

  /// If `seconds` is not empty, the time of each instruction is added to it.
  void run(std::span<double> seconds = {});

  /// Fills the working memory with NaN, to expose a kernel that reads what was never written.
  void poison();

 private:
  struct Binding {
    std::byte* data = nullptr;
    Int bytes = 0;
    bool is_bound = false;
    /// Stands in for an output that the caller does not want.
    Buffer spare;
  };

  struct Claim {
    Bytes bytes;
    PortKind kind;
    const Port* port;
  };

  std::vector<Binding>& bindings(PortKind kind) { return bindings_[std::to_underlying(kind)]; }
  void check_memory(PortKind kind, Int index, const void* data, DType dtype, Int count) const;
  void check_bindings();
  std::byte* address_of(const Place& place);
  void execute(Int index);
  /// Whether the loop that ends at instruction `index` runs again.
  bool repeats(Int index);

  std::shared_ptr<const LoadedPlan> plan_;
  const LoadedEntry* loaded_;
  std::shared_ptr<State> state_;
  Int max_iterations_;
  Buffer own_memory_;
  std::span<std::byte> memory_;
  std::array<std::vector<Binding>, 2> bindings_;
  bool bindings_changed_ = true;
  /// Room for `check_bindings`, since a run allocates nothing.
  std::vector<Claim> claims_;
  /// For each instruction.
  std::vector<std::vector<std::byte*>> addresses_;
  std::vector<std::shared_ptr<void>> locals_;
  Ints iterations_;
};

}  // namespace tfc
