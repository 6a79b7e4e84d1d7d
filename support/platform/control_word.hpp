// The floating-point settings under which tfc works, whatever those of the application are.
#pragma once

#include <xmmintrin.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace tfc {

/// Round to nearest, no traps, and denormals kept. The compiler packs weights under it.
inline constexpr unsigned kDefaultControlWord = 0x1F80;
/// The same with denormals as zero, as in TensorFlow's threads: they cost up to twenty times the
/// time.
inline constexpr unsigned kKernelControlWord = 0x9FC0;

inline unsigned current_control_word() { return _mm_getcsr(); }

/// While it lives, this thread's x87 unit has its default settings. The C library reads its
/// rounding mode, and computes some functions on it.
class DefaultX87Scope {
 public:
  DefaultX87Scope() {
    std::uint16_t word = 0;
    asm volatile("fnstcw %0" : "=m"(word));
    is_changed_ = word != kDefaultWord;
    // The flags are saved too: one that we raised would trap once its exception is unmasked again.
    if (is_changed_) asm volatile("fnstenv %0\n\tfldcw %1" : "=m"(previous_) : "m"(kDefaultWord));
  }
  ~DefaultX87Scope() {
    if (is_changed_) asm volatile("fldenv %0" : : "m"(previous_));
  }
  DefaultX87Scope(const DefaultX87Scope&) = delete;
  DefaultX87Scope& operator=(const DefaultX87Scope&) = delete;

 private:
  static constexpr std::uint16_t kDefaultWord = 0x037F;
  static constexpr std::size_t kEnvironmentBytes = 28;

  bool is_changed_ = false;
  std::array<std::byte, kEnvironmentBytes> previous_{};
};

/// While it lives, this thread has another control word.
class ControlWordScope {
 public:
  explicit ControlWordScope(unsigned word) { _mm_setcsr(word); }
  ~ControlWordScope() { _mm_setcsr(previous_); }
  ControlWordScope(const ControlWordScope&) = delete;
  ControlWordScope& operator=(const ControlWordScope&) = delete;

 private:
  unsigned previous_ = current_control_word();
  DefaultX87Scope x87_;
};

}  // namespace tfc
