// Containers that draw on a memory resource, for code that prepares a step in the middle of a run.
//
// They differ from those of std::pmr in one way. There a copy, and any container that is not handed
// a resource, falls back on one default for the whole process. Here the default is the resource of
// the thread's MemoryScope, so no temporary can slip through to the heap.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <memory_resource>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace tfc {

/// While a scope lives, this thread's containers get their new blocks from its resource. Outside
/// any scope they use the heap. A block always goes back to where it came from.
class MemoryScope {
 public:
  explicit MemoryScope(std::pmr::memory_resource& resource);
  ~MemoryScope();
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;

  /// The resource of this thread's innermost scope, or null.
  static std::pmr::memory_resource* current();

 private:
  std::pmr::memory_resource* outer_;
};

/// Room for `count` objects, from the current scope, aligned as by `new`.
void* allocate_block(std::size_t count, std::size_t object_bytes);
void free_block(void* block) noexcept;

template <class T>
struct Allocator {
  using value_type = T;  // NOLINT(*-naming): the standard's name

  Allocator() = default;
  template <class Other>
  Allocator(const Allocator<Other>&) {}  // NOLINT(google-explicit-constructor): as the standard's

  T* allocate(std::size_t count) {
    static_assert(alignof(T) <= alignof(std::max_align_t));
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
    return static_cast<T*>(allocate_block(count, sizeof(T)));
  }
  void deallocate(T* block, std::size_t) { free_block(static_cast<void*>(block)); }
  bool operator==(const Allocator&) const = default;
};

template <class T>
using Vector = std::vector<T, Allocator<T>>;
template <class Key, class Value>
using Map = std::map<Key, Value, std::less<>, Allocator<std::pair<const Key, Value>>>;
using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;

template <class T, class... Arguments>
std::shared_ptr<T> make_shared_object(Arguments&&... arguments) {
  return std::allocate_shared<T>(Allocator<std::remove_const_t<T>>(),
                                 std::forward<Arguments>(arguments)...);
}

/// Like std::function, which takes no allocator. Copies share the callable.
template <class Signature>
class Closure;

template <class Result, class... Parameters>
class Closure<Result(Parameters...)> {
 public:
  Closure() = default;
  template <class Callable>
    requires(!std::is_same_v<Callable, Closure> &&
             std::is_invocable_r_v<Result, const Callable&, Parameters...>)
  Closure(Callable callable)  // NOLINT(google-explicit-constructor): as std::function
      : callable_(make_shared_object<Callable>(std::move(callable))),
        call_([](const void* stored, Parameters... parameters) {
          return std::invoke_r<Result>(*static_cast<const Callable*>(stored),
                                       std::forward<Parameters>(parameters)...);
        }) {}

  explicit operator bool() const { return callable_ != nullptr; }
  Result operator()(Parameters... parameters) const {
    return call_(callable_.get(), std::forward<Parameters>(parameters)...);
  }

 private:
  std::shared_ptr<const void> callable_;
  Result (*call_)(const void*, Parameters...) = nullptr;
};

}  // namespace tfc
