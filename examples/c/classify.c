/* Classifies digits: classify PLAN. Each line of input is a label and 64 pixels. */

#include <stdio.h>
#include <stdlib.h>
#include <tfc/runtime.h>

enum { PIXELS = 64, DIGITS = 10, LONGEST_LINE = 4096 };

static tfc_status classify_lines(tfc_context* context) {
  float image[PIXELS] = {0};
  float scores[DIGITS];
  tfc_status status = tfc_context_bind_input(context, 0, image, TFC_FLOAT32, PIXELS);
  if (status != TFC_OK) return status;
  status = tfc_context_bind_output(context, 0, scores, TFC_FLOAT32, DIGITS);
  if (status != TFC_OK) return status;

  for (char line[LONGEST_LINE]; fgets(line, sizeof line, stdin) != NULL;) {
    char* rest = line;
    const long label = strtol(rest, &rest, 10);
    for (int pixel = 0; pixel < PIXELS; ++pixel) image[pixel] = strtof(rest, &rest);
    status = tfc_context_run(context);
    if (status != TFC_OK) return status;
    int best = 0;
    for (int digit = 1; digit < DIGITS; ++digit) {
      if (scores[digit] > scores[best]) best = digit;
    }
    printf("label %ld, predicted %d\n", label, best);
  }
  return TFC_OK;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: classify PLAN\n", stderr);
    return 2;
  }
  tfc_plan* plan = NULL;
  tfc_context* context = NULL;
  tfc_status status = tfc_plan_load(argv[1], NULL, &plan);
  if (status == TFC_OK) status = tfc_context_create(plan, NULL, &context);
  if (status == TFC_OK) status = classify_lines(context);
  if (status != TFC_OK) fprintf(stderr, "%s\n", tfc_last_error());
  tfc_context_destroy(context);
  tfc_plan_destroy(plan);
  return status != TFC_OK;
}
