#include "kernels/onednn/library.hpp"

#include <dlfcn.h>

#include "kernels/onednn_handshake.hpp"
#include "kernels/threads/affinity.hpp"

namespace tfc {

OnednnLibrary OnednnLibrary::load() {
  // Under OMP_PROC_BIND and its like, libgomp pins the thread that loads it to one CPU.
  const Affinity affinity;
  void* library = dlopen(kOnednnLibrary, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  affinity.restore();
  void* entry = library != nullptr ? dlsym(library, "tfc_onednn_backend") : nullptr;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps a message for each thread
  if (entry == nullptr) return {.failure = dlerror()};
  const char* why = "";
  const OnednnBackend* backend = reinterpret_cast<OnednnEntry*>(entry)(kOnednnHandshake, &why);
  return {.backend = backend, .failure = why};
}

}  // namespace tfc
