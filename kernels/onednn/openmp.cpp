#include "kernels/onednn/openmp.hpp"

#include <omp.h>

#include <algorithm>

namespace tfc::onednn {
namespace {

Int granted(Int wanted) {
  if (omp_in_parallel() != 0 || omp_get_max_active_levels() < 1) return 1;
  return std::min<Int>(wanted, omp_get_thread_limit());
}

}  // namespace

OpenMpScope::OpenMpScope(Int wanted_threads)
    : previous_threads_(omp_get_max_threads()),
      was_dynamic_(omp_get_dynamic()),
      threads_(granted(wanted_threads)) {
  if (omp_get_num_places() > 0) affinity_.emplace();
  omp_set_dynamic(0);
  omp_set_num_threads(static_cast<int>(threads_));
}

OpenMpScope::~OpenMpScope() {
  omp_set_num_threads(previous_threads_);
  omp_set_dynamic(was_dynamic_);
  if (affinity_) affinity_->restore();
}

void run_on_openmp(void* team_size, std::size_t count,
                   void (*task)(void* argument, std::size_t index), void* argument) {
  // Always the whole team: one of another size would make OpenMP rebuild its pool.
  const OpenMpScope scope(*static_cast<const Int*>(team_size));
#pragma omp parallel default(none) firstprivate(count, task, argument)
  for (std::size_t index = omp_get_thread_num(); index < count; index += omp_get_num_threads())
    task(argument, index);
}

}  // namespace tfc::onednn
