// The floating-point settings of this thread, as an application sees and changes them.
#pragma once

#include <cfenv>
#include <tuple>

namespace tfc::test {

/// The vector unit's settings and flags, and then the C library's rounding mode and traps.
inline auto float_settings() {
  std::fenv_t all;
  std::fegetenv(&all);
#ifdef __x86_64__
  return std::tuple(all.__mxcsr, std::fegetround(), fegetexcept());
#else
  return std::tuple(all.__fpcr, all.__fpsr, std::fegetround(), fegetexcept());
#endif
}

inline void flush_denormals() {
  std::fenv_t all;
  std::fegetenv(&all);
#ifdef __x86_64__
  all.__mxcsr |= 0x8040U;
#else
  all.__fpcr |= 1U << 24U;
#endif
  std::fesetenv(&all);
}

}  // namespace tfc::test
