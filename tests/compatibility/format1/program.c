/* A program written against the first release of the C API: program resource_variables.plan.
 * Every later release must build and run it unchanged. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tfc/runtime.h>

/* What a built program has compiled into it. */
_Static_assert(TFC_OK == 0 && TFC_INVALID_ARGUMENT == 1 && TFC_FILE_ERROR == 2 &&
                   TFC_CORRUPT == 3 && TFC_TOO_NEW == 4 && TFC_WRONG_CPU == 5 &&
                   TFC_BAD_DATA == 6 && TFC_OUT_OF_MEMORY == 7 && TFC_INTERNAL_ERROR == 8 &&
                   TFC_OVER_LIMIT == 9 && TFC_NEEDS_REPACKING == 10,
               "statuses");
_Static_assert(TFC_FLOAT32 == 0 && TFC_FLOAT64 == 1 && TFC_FLOAT16 == 2 && TFC_BFLOAT16 == 3 &&
                   TFC_INT8 == 4 && TFC_INT16 == 5 && TFC_INT32 == 6 && TFC_INT64 == 7 &&
                   TFC_UINT8 == 8 && TFC_UINT16 == 9 && TFC_UINT32 == 10 && TFC_UINT64 == 11 &&
                   TFC_BOOL == 12 && TFC_COMPLEX64 == 13,
               "dtypes");
_Static_assert(TFC_LOAD_COPY == 1 && TFC_LOAD_SKIP_WEIGHT_CHECKSUM == 2 &&
                   TFC_LOAD_FORBID_REPACKING == 4 && TFC_ALIGNMENT == 64,
               "flags");

#define AT(type, field, word) _Static_assert(offsetof(type, field) == 8 * (word), #field)
AT(tfc_port, name, 0);
AT(tfc_port, dtype, 1);
AT(tfc_port, rank, 2);
AT(tfc_port, shape, 3);
AT(tfc_port, count, 4);
AT(tfc_info, compiler_version, 0);
AT(tfc_info, isa, 1);
AT(tfc_info, content_hash, 2);
AT(tfc_info, threads, 3);
AT(tfc_info, weight_bytes, 4);
AT(tfc_info, repacked_bytes, 5);
AT(tfc_info, state_bytes, 6);
AT(tfc_plan_options, threads, 1);
AT(tfc_plan_options, flags, 2);
AT(tfc_plan_options, max_bytes, 3);
AT(tfc_context_options, entry, 1);
AT(tfc_context_options, max_iterations, 2);
AT(tfc_context_options, arena, 3);
AT(tfc_context_options, arena_bytes, 4);
AT(tfc_context_options, shares_state_with, 5);

static void expect(int is_so, const char* claim) {
  if (is_so) return;
  fprintf(stderr, "not so: %s (%s)\n", claim, tfc_last_error());
  abort();
}
#define EXPECT(claim) expect(claim, #claim)
#define CALL(call) EXPECT((call) == TFC_OK)

static void describe(const tfc_plan* plan) {
  EXPECT(strcmp(tfc_plan_info(plan)->isa, "avx2") == 0 && tfc_plan_info(plan)->threads == 1);
  EXPECT(strcmp(tfc_plan_entry(plan, 0), "main") == 0);
  EXPECT(strcmp(tfc_plan_input(plan, NULL, 0)->name, "is_counted") == 0);
  EXPECT(tfc_plan_output(plan, "count", 0)->dtype == TFC_INT64);
  EXPECT(tfc_plan_state(plan, 11) != NULL && tfc_plan_state(plan, 12) == NULL);
  EXPECT(tfc_plan_note(plan) != NULL && strlen(tfc_version()) > 0);

  const int64_t shape[] = {1, 3};
  const char* entry = NULL;
  CALL(tfc_plan_find_entry(plan, "x", shape, 2, &entry));
  EXPECT(strcmp(entry, "project") == 0);
  size_t bytes = 0;
  CALL(tfc_plan_arena_bytes(plan, NULL, &bytes));
  EXPECT(bytes > 0);
}

/* The model counts from 5 in steps of 3. */
static void run(tfc_context* context) {
  const float x[6] = {0};
  const int32_t rows[2] = {1, 2};
  const _Bool is_counted = 1;
  int64_t count = 100;
  size_t index = 0;
  CALL(tfc_context_find_input(context, "x", &index));
  CALL(tfc_context_bind_input(context, index, x, TFC_FLOAT32, 6));
  CALL(tfc_context_find_input(context, "rows", &index));
  CALL(tfc_context_bind_input(context, index, rows, TFC_INT32, 2));
  CALL(tfc_context_find_input(context, "is_counted", &index));
  CALL(tfc_context_bind_input(context, index, &is_counted, TFC_BOOL, 1));
  CALL(tfc_context_find_output(context, "count", &index));
  CALL(tfc_context_bind_output(context, index, &count, TFC_INT64, 1));

  CALL(tfc_context_find_state(context, "count", &index));
  CALL(tfc_context_write_state(context, index, &count, TFC_INT64, 1));
  CALL(tfc_context_run(context));
  EXPECT(count == 103);
  CALL(tfc_context_reset_state(context));
  CALL(tfc_context_read_state(context, index, &count, TFC_INT64, 1));
  EXPECT(count == 5);
}

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  const tfc_plan_options options = {.size = sizeof options, .threads = 1, .flags = TFC_LOAD_COPY};
  tfc_plan* plan = NULL;
  EXPECT(tfc_plan_load_memory("no plan", 7, &options, &plan) == TFC_CORRUPT);
  CALL(tfc_plan_load(argv[1], &options, &plan));
  describe(plan);

  const tfc_context_options settings = {.size = sizeof settings, .max_iterations = 10};
  tfc_context* context = NULL;
  CALL(tfc_context_create(plan, &settings, &context));
  tfc_plan_destroy(plan);
  run(context);
  tfc_context_destroy(context);
}
