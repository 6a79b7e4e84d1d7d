// The floating-point settings under which kernels run.
#pragma once

#include <xmmintrin.h>

namespace tfc {

/// Round to nearest, no traps, and denormals as zero, as in TensorFlow's threads: they cost up to
/// twenty times the time.
inline constexpr unsigned kKernelControlWord = 0x9FC0;

inline unsigned current_control_word() { return _mm_getcsr(); }

/// While it lives, this thread has another control word.
class ControlWordScope {
 public:
  explicit ControlWordScope(unsigned word) { _mm_setcsr(word); }
  ~ControlWordScope() { _mm_setcsr(previous_); }
  ControlWordScope(const ControlWordScope&) = delete;
  ControlWordScope& operator=(const ControlWordScope&) = delete;

 private:
  unsigned previous_ = current_control_word();
};

}  // namespace tfc
