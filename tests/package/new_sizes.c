/* Runs ranged_sequences.plan in real time at each of its sizes, and prints how often that called
 * malloc. */
#include <stdio.h>
#include <tfc/runtime.h>

void* __libc_malloc(size_t size); /* NOLINT(*-reserved-identifier, *-naming): glibc's name */

static volatile long allocations;

void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

int main(int argc, char** argv) {
  static const int32_t kTokens[4 * 48], kLengths[4] = {1, 1, 1, 1};
  const tfc_plan_options loading = {.size = sizeof loading, .threads = 1};
  const tfc_context_options options = {
      .size = sizeof options, .flags = TFC_CONTEXT_REAL_TIME, .cache_bytes = 200000};
  tfc_plan* plan = NULL;
  tfc_context* context = NULL;
  int failed = argc != 2 || tfc_plan_load(argv[1], &loading, &plan) ||
               tfc_context_create(plan, &options, &context);
  const long before = allocations;
  for (int size = 0; size < 4 * 48 && !failed; ++size) {
    const int64_t shape[2] = {1 + size % 4, 1 + size / 4};
    failed = tfc_context_set_input_shape(context, 0, shape, 2) ||
             tfc_context_bind_input(context, 0, kTokens, TFC_INT32, shape[0] * shape[1]) ||
             tfc_context_bind_input(context, 1, kLengths, TFC_INT32, shape[0]) ||
             tfc_context_run(context);
  }
  printf("%ld allocations%s\n", allocations - before, tfc_last_error());
  return failed || before == 0;
}
