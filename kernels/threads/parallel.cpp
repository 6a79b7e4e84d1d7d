#include "kernels/threads/parallel.hpp"

#include <omp.h>
#include <xmmintrin.h>

#include <exception>

namespace tfc {
namespace {

/// Flush to zero, denormals are zero, round to nearest, and no traps.
constexpr unsigned kKernelControlWord = 0x9FC0;
thread_local unsigned saved_control_word = 0;

/// Unlike `parallel`, exactly once on each thread that the team really has.
void on_each_thread(Int threads, void (*action)()) {
  if (threads > 1) {
#pragma omp parallel num_threads(threads) default(none) shared(action)
    if (omp_get_thread_num() != 0) action();
  }
  // Outside the team, since LLVM's OpenMP resets the caller's control word when a team ends.
  action();
}

}  // namespace

void run_on_threads(Int threads, ThreadBody body, const void* closure) {
  std::exception_ptr failure;
  const unsigned control_word = _mm_getcsr();
#pragma omp parallel num_threads(threads) default(none) \
    firstprivate(threads, body, closure, control_word) shared(failure)
  {
    const unsigned own_control_word = _mm_getcsr();
    _mm_setcsr(control_word);
    try {
      // Inside the caller's own parallel region the team is smaller than was asked.
      for (Int thread = omp_get_thread_num(); thread < threads; thread += omp_get_num_threads()) {
        body(closure, thread);
      }
    } catch (...) {
#pragma omp critical(tfc_failure)
      failure = std::current_exception();
    }
    _mm_setcsr(own_control_word);
  }
  if (failure) std::rethrow_exception(failure);
}

ThreadCountScope::ThreadCountScope(Int threads) : previous_(omp_get_max_threads()) {
  omp_set_num_threads(static_cast<int>(threads));
}

ThreadCountScope::~ThreadCountScope() { omp_set_num_threads(previous_); }

FlushDenormalsScope::FlushDenormalsScope(Int onednn_threads) : threads_(onednn_threads) {
  on_each_thread(threads_, [] {
    saved_control_word = _mm_getcsr();
    _mm_setcsr(kKernelControlWord);
  });
}

FlushDenormalsScope::~FlushDenormalsScope() {
  on_each_thread(threads_, [] {
    // A thread that joined the team during the run has saved nothing.
    if (saved_control_word != 0) _mm_setcsr(saved_control_word);
  });
}

}  // namespace tfc
