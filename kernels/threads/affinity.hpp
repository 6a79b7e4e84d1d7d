// The CPUs that a thread may run on.
#pragma once

#include <sched.h>

#include <array>
#include <vector>

#include "support/integers.hpp"

namespace tfc {

class Affinity {
 public:
  /// The affinity of the calling thread. Empty if the system does not tell.
  Affinity() { sched_getaffinity(0, sizeof sets_, sets_.data()); }

  Int count() const { return CPU_COUNT_S(sizeof sets_, sets_.data()); }
  /// The numbers of the CPUs, in order.
  std::vector<Int> cpus() const {
    std::vector<Int> numbers;
    for (Int cpu = 0, all = count(); std::ssize(numbers) < all; ++cpu) {
      if (CPU_ISSET_S(cpu, sizeof sets_, sets_.data())) numbers.push_back(cpu);
    }
    return numbers;
  }
  /// Gives the calling thread this affinity again, if it has changed.
  void restore() const {
    if (!CPU_EQUAL_S(sizeof sets_, sets_.data(), Affinity().sets_.data()))
      sched_setaffinity(0, sizeof sets_, sets_.data());
  }

 private:
  /// Room for the most CPUs that Linux can have.
  std::array<cpu_set_t, 8> sets_{};
};

}  // namespace tfc
