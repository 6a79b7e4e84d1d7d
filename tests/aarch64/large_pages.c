/* Preloaded, it makes a process see pages of PAGE_BYTES, since qemu has only those of its host. As
 * a kernel with such pages does, it aligns mappings, rounds lengths up, and allows no other start.
 */

#define _GNU_SOURCE /* NOLINT */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef PAGE_BYTES
#define PAGE_BYTES 65536
#endif

/* NOLINTBEGIN: glibc's functions, with its names, and addresses as numbers */
long __sysconf(int name);

static size_t whole_pages(size_t bytes) {
  return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static int on_pages(long call, void* start, size_t bytes, int argument) {
  if ((uintptr_t)start % PAGE_BYTES != 0) abort();
  return (int)syscall(call, start, whole_pages(bytes), argument);
}

long sysconf(int name) { return name == _SC_PAGESIZE ? PAGE_BYTES : __sysconf(name); }

void* mmap64(void* hint, size_t bytes, int access, int flags, int file, off64_t offset) {
  if (hint != NULL || offset % PAGE_BYTES != 0) abort();
  const size_t size = whole_pages(bytes);
  const long room =
      syscall(SYS_mmap, NULL, size + PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == -1) return MAP_FAILED;
  const size_t start = whole_pages(room);
  syscall(SYS_munmap, room, start - room);
  syscall(SYS_munmap, start + size, room + PAGE_BYTES - start);
  return (void*)syscall(SYS_mmap, start, size, access, flags | MAP_FIXED, file, offset);
}

int munmap(void* start, size_t bytes) { return on_pages(SYS_munmap, start, bytes, 0); }

int mprotect(void* start, size_t bytes, int access) {
  return on_pages(SYS_mprotect, start, bytes, access);
}

int madvise(void* start, size_t bytes, int advice) {
  return on_pages(SYS_madvise, start, bytes, advice);
}
/* NOLINTEND */
