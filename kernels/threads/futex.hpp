// Sleeping on a word of memory, and waking those who do.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>

namespace tfc {

using Futex = std::atomic<std::uint32_t>;

/// Sleeps if `word` holds `value`, until a wake that has one of `bits`. It may also return sooner.
inline void sleep_on(Futex& word, std::uint32_t value, std::uint32_t bits = UINT32_MAX) {
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, value, nullptr, nullptr, bits);
}

inline void wake_sleepers_on(Futex& word, std::uint32_t bits = UINT32_MAX) {
  syscall(SYS_futex, &word, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, nullptr, bits);
}

}  // namespace tfc
