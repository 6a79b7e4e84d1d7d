// What a context is made of: the arena, the scratch, the bindings, and the loop over the steps.
#pragma once

#include "runtime/loaded_plan.hpp"

namespace tfc {

enum class Direction : std::uint8_t { kInput, kOutput };

class Executor {
 public:
  explicit Executor(std::shared_ptr<const LoadedPlan> plan, std::string_view entry = {});

  const LoadedEntry& loaded() const { return *loaded_; }
  const std::vector<std::unique_ptr<Port>>& ports(Direction direction) const;
  Int find_port(Direction direction, std::string_view name) const;
  void bind(Direction direction, Int index, const void* data, DType dtype, Int count);

  /// If `seconds` is not empty, it gets the time of each instruction.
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

  std::vector<Binding>& bindings(Direction direction) {
    return bindings_[std::to_underlying(direction)];
  }
  void check_bindings();
  std::byte* address_of(const Place& place);
  void execute(Int index);

  std::shared_ptr<const LoadedPlan> plan_;
  const LoadedEntry* loaded_;
  Buffer arena_;
  Buffer scratch_;
  std::array<std::vector<Binding>, 2> bindings_;
  bool bindings_changed_ = true;
  /// For each instruction.
  std::vector<std::vector<std::byte*>> addresses_;
  std::vector<std::shared_ptr<void>> locals_;
};

}  // namespace tfc
