/* For LD_PRELOAD: counts the calls of malloc that come from the library whose path holds LIBRARY,
 * in the eight bytes of the file COUNTER. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

void* __libc_malloc(size_t size); /* NOLINT(*-reserved-identifier, *-naming): glibc's name */

static int64_t* counter;

__attribute__((constructor)) static void map_counter(void) {
  counter = mmap(NULL, sizeof *counter, PROT_WRITE, MAP_SHARED, open(COUNTER, O_RDWR), 0);
}

static int holds_caller(struct dl_phdr_info* object, size_t size, void* caller) {
  (void)size;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
    const uintptr_t offset = (uintptr_t)caller - object->dlpi_addr - segment->p_vaddr;
    if (segment->p_type == PT_LOAD && offset < segment->p_memsz)
      return strstr(object->dlpi_name, LIBRARY) != NULL ? 1 : -1;
  }
  return 0;
}

void* malloc(size_t size) {
  if (counter != NULL && dl_iterate_phdr(holds_caller, __builtin_return_address(0)) == 1)
    __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
  return __libc_malloc(size);
}
