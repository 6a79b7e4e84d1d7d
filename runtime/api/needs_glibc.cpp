// A library that was built for glibc must not link with another C library. The C++ runtime inside
// it links with musl all the same, and then crashes as it starts.

#include <features.h>

#ifdef __GLIBC__
#include <gnu/libc-version.h>

namespace {

// As a constructor it outlasts --gc-sections, and the linker's error names its section.
[[gnu::constructor, gnu::section(".text.tfc_needs_glibc_and_cannot_run_on_musl")]] void
refer_to_glibc() {
  gnu_get_libc_version();
}

}  // namespace
#endif
