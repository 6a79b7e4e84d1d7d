/* The C API of libruntime, which runs the plans that `tfc compile` writes.
 *
 * A plan is immutable, and any number of threads may share it. A context holds the working memory
 * of one run at a time: use one per thread. A context may move between threads.
 *
 * Enums and structs are only ever appended to. */
#ifndef TFC_RUNTIME_H
#define TFC_RUNTIME_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TFC_API __attribute__((visibility("default")))

typedef enum tfc_status {
  TFC_OK = 0,
  TFC_INVALID_ARGUMENT = 1, /* An unknown name, a wrong dtype or count, a missing binding. */
  TFC_FILE_ERROR = 2,
  TFC_CORRUPT = 3,   /* Not a plan, or a damaged one. */
  TFC_TOO_NEW = 4,   /* The plan needs a later release. */
  TFC_WRONG_CPU = 5, /* The plan needs instructions that this CPU lacks. */
  TFC_BAD_DATA = 6,  /* The model refused its inputs: an index out of range, a failed check. */
  TFC_OUT_OF_MEMORY = 7,
  TFC_INTERNAL_ERROR = 8
} tfc_status;

typedef enum tfc_dtype {
  TFC_FLOAT32 = 0,
  TFC_FLOAT64 = 1,
  TFC_FLOAT16 = 2,
  TFC_BFLOAT16 = 3,
  TFC_INT8 = 4,
  TFC_INT16 = 5,
  TFC_INT32 = 6,
  TFC_INT64 = 7,
  TFC_UINT8 = 8,
  TFC_UINT16 = 9,
  TFC_UINT32 = 10,
  TFC_UINT64 = 11,
  TFC_BOOL = 12 /* One byte. */
} tfc_dtype;

typedef struct tfc_plan tfc_plan;
typedef struct tfc_context tfc_context;

/* An input or an output: dense, in TensorFlow's row-major order. It lives as long as its plan. */
typedef struct tfc_port {
  const char* name;
  tfc_dtype dtype;
  size_t rank;
  const int64_t* shape;
  size_t count; /* Of elements. */
} tfc_port;

/* Zero the options, set `size` to their sizeof, and then set what you need. NULL means defaults. */
typedef struct tfc_plan_options {
  size_t size;
  /* For each run. 0 is the count that the plan was compiled for, capped by the usable cores. */
  size_t threads;
} tfc_plan_options;

typedef struct tfc_context_options {
  size_t size;
  /* NULL is the plan's first entry. */
  const char* entry;
} tfc_context_options;

TFC_API const char* tfc_version(void);

/* Why this thread's last failed call failed. Valid until its next failure. */
TFC_API const char* tfc_last_error(void);

/* Maps, checks and prepares a plan. Replace the file by renaming, never by writing into it. */
TFC_API tfc_status tfc_plan_load(const char* path, const tfc_plan_options* options,
                                 tfc_plan** plan);
/* Contexts keep what they need of the plan alive. NULL is ignored. */
TFC_API void tfc_plan_destroy(tfc_plan* plan);

/* Empty, or a note that loading was slow because this machine wants other kernels or packings. */
TFC_API const char* tfc_plan_note(const tfc_plan* plan);

/* These give NULL past the last one. An `entry` of NULL is the first. */
TFC_API const char* tfc_plan_entry(const tfc_plan* plan, size_t index);
TFC_API const tfc_port* tfc_plan_input(const tfc_plan* plan, const char* entry, size_t index);
TFC_API const tfc_port* tfc_plan_output(const tfc_plan* plan, const char* entry, size_t index);

TFC_API tfc_status tfc_context_create(const tfc_plan* plan, const tfc_context_options* options,
                                      tfc_context** context);
/* NULL is ignored. */
TFC_API void tfc_context_destroy(tfc_context* context);

/* The index of a port. "x" and "x:0" name the same one. */
TFC_API tfc_status tfc_context_find_input(const tfc_context* context, const char* name,
                                          size_t* index);
TFC_API tfc_status tfc_context_find_output(const tfc_context* context, const char* name,
                                           size_t* index);

/* Binds the caller's memory of `count` elements, until another binding replaces it. It needs only
 * the element's alignment. Inputs are never written, and an output must overlap no other binding.
 */
TFC_API tfc_status tfc_context_bind_input(tfc_context* context, size_t index, const void* data,
                                          tfc_dtype dtype, size_t count);
TFC_API tfc_status tfc_context_bind_output(tfc_context* context, size_t index, void* data,
                                           tfc_dtype dtype, size_t count);

/* Every input must be bound. An output that is not bound is computed and dropped. After a failure
 * the outputs hold anything, and the context can run again. */
TFC_API tfc_status tfc_context_run(tfc_context* context);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
