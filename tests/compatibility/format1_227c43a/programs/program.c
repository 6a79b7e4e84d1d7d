/* A program written against the C API of 227c43a. It runs in the folder that it lies in.
 * Every later release must build and run it unchanged. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tfc/runtime.h>

static void expect(int is_so, const char* claim) {
  if (is_so) return;
  fprintf(stderr, "not so: %s (%s)\n", claim, tfc_last_error());
  abort();
}
#define EXPECT(claim) expect(claim, #claim)
#define CALL(call) EXPECT((call) == TFC_OK)

static void run_in_turn(void* pool, size_t count, void (*task)(void*, size_t), void* argument) {
  EXPECT(strcmp(pool, "pool") == 0);
  for (size_t index = 0; index < count; ++index) task(argument, index);
}

static void describe(const tfc_plan* plan) {
  const tfc_port* ids = tfc_plan_input(plan, NULL, 0);
  EXPECT(ids->rank == 2 && ids->least_shape[0] == 1 && ids->shape[0] == 4 && ids->count == 12);
  int has_independent_rows = 0;
  CALL(tfc_plan_has_independent_rows(plan, NULL, &has_independent_rows));
  EXPECT(has_independent_rows == 1);
}

/* Row i of the model's table is 2i, 2i + 1, and there are ten. */
static void look_up(tfc_context* context) {
  int32_t ids[6] = {0, 1, 2, 3, 4, 9};
  float y[24] = {0};
  const int64_t shape[2] = {2, 3};
  size_t input = 0;
  size_t output = 0;
  CALL(tfc_context_find_input(context, "ids:0", &input));
  CALL(tfc_context_find_output(context, "y", &output));
  CALL(tfc_context_set_input_shape(context, input, shape, 2));
  CALL(tfc_context_prepare(context));
  CALL(tfc_context_bind_input(context, input, ids, TFC_INT32, 6));
  CALL(tfc_context_bind_output(context, output, y, TFC_FLOAT32, 24));
  tfc_context_cancel(context);
  CALL(tfc_context_run(context));

  int64_t extents[3] = {0};
  CALL(tfc_context_output_shape(context, output, extents, 3));
  EXPECT(extents[0] == 2 && extents[1] == 3 && extents[2] == 2 && y[10] == 18 && y[11] == 19);
  ids[0] = 10;
  EXPECT(tfc_context_run(context) == TFC_BAD_DATA);
}

int main(void) {
  const tfc_plan_options options = {
      .size = sizeof options, .threads = 2, .flags = TFC_LOAD_WITHOUT_ONEDNN, .max_bytes = 1 << 30};
  tfc_plan* from_file = NULL;
  EXPECT(tfc_plan_load("absent.plan", NULL, &from_file) == TFC_FILE_ERROR);
  CALL(tfc_plan_load("lookup.plan", &options, &from_file));

  const tfc_info* info = tfc_plan_info(from_file);
  const tfc_plan_options copying = {.size = sizeof copying, .flags = TFC_LOAD_COPY};
  tfc_plan* plan = NULL;
  CALL(tfc_plan_load_memory(info->file, info->file_bytes, &copying, &plan));
  EXPECT(tfc_plan_info(plan)->content_hash == info->content_hash);
  tfc_plan_destroy(from_file);
  describe(plan);

  char pool[] = "pool";
  const tfc_context_options settings = {
      .size = sizeof settings, .run_tasks = run_in_turn, .pool = pool, .cache_bytes = 1 << 20};
  tfc_context* context = NULL;
  CALL(tfc_context_create(plan, &settings, &context));
  look_up(context);
  tfc_context_destroy(context);
  tfc_plan_destroy(plan);
}
