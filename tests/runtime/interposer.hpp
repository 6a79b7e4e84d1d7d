// A program that links interposer.cpp sees every allocation and lock of its libraries.
#pragma once

#include <atomic>

namespace tfc::test {

inline std::atomic<long> allocations = 0;
/// The number of the allocation that is to fail.
inline std::atomic<long> failing_allocation = -1;
inline std::atomic<long> releases = 0;
inline std::atomic<long> locks = 0;

}  // namespace tfc::test
