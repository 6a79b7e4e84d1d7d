/* The C API of libruntime, which runs the plans that `tfc compile` writes.
 *
 * A plan is immutable, and any number of threads may share it. A context holds the working memory
 * and the worker threads of one run at a time: use one per thread. A context may move between
 * threads.
 *
 * The library prints nothing, changes no setting of the process, and lets no exception out. Its
 * results do not depend on the caller's floating-point settings. Enums and structs are only ever
 * appended to. */
#ifndef TFC_RUNTIME_H
#define TFC_RUNTIME_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The release of this header. tfc_version gives that of the library, which may be later. */
#define TFC_VERSION_MAJOR 0
#define TFC_VERSION_MINOR 2
#define TFC_VERSION_PATCH 0

#define TFC_API __attribute__((visibility("default")))

/* Of a plan in memory that is not copied, and of an arena of the caller's. */
#define TFC_ALIGNMENT 64

typedef enum tfc_status {
  TFC_OK = 0,
  TFC_INVALID_ARGUMENT = 1, /* An unknown name, a wrong dtype or count, a missing binding. */
  TFC_FILE_ERROR = 2,
  TFC_CORRUPT = 3,   /* Not a plan, or a damaged one. */
  TFC_TOO_NEW = 4,   /* The plan needs a later release. */
  TFC_WRONG_CPU = 5, /* The plan needs instructions that this CPU lacks. */
  TFC_BAD_DATA = 6,  /* The model refused its inputs: a bad index, a failed check, a NaN in int8. */
  TFC_OUT_OF_MEMORY = 7,
  TFC_INTERNAL_ERROR = 8,
  TFC_OVER_LIMIT = 9,            /* max_bytes, max_iterations, a bound, a long string, threads. */
  TFC_NEEDS_REPACKING = 10,      /* Only with TFC_LOAD_FORBID_REPACKING. */
  TFC_NO_EXECUTABLE_MEMORY = 11, /* The process may not run generated code. */
  TFC_NOT_REAL_TIME = 12,        /* Only with TFC_CONTEXT_REAL_TIME. */
  TFC_CANCELLED = 13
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
  TFC_BOOL = 12,      /* One byte. */
  TFC_COMPLEX64 = 13, /* Two floats: the real part and the imaginary one. */
  TFC_STRING = 14     /* A tfc_string. */
} tfc_dtype;

/* An element of a port of strings: any bytes, with no terminator. Each run reads an input's strings
 * anew. An output's lie in the context's arena or in the plan, and last until the context runs
 * again or is destroyed, or its arena is put to another use. To give one to the same context as an
 * input, copy its bytes first. */
typedef struct tfc_string {
  const char* data; /* May be NULL if `size` is 0. */
  size_t size;
} tfc_string;

typedef enum tfc_load_flag {
  /* Keep a copy of a plan in memory, so that the memory may be overwritten afterwards. A file is
   * copied by default. */
  TFC_LOAD_COPY = 1,
  /* Loads faster, but damaged weights give wrong answers. All else is still checked. */
  TFC_LOAD_SKIP_WEIGHT_CHECKSUM = 2,
  /* Fail if this machine wants the weights packed otherwise than the compiler foresaw, instead of
   * repacking them. A lesser variant still packs those that it shares, and the note says so. */
  TFC_LOAD_FORBID_REPACKING = 4,
  /* Never load the oneDNN back end. Its steps run on other kernels, which may be slow. */
  TFC_LOAD_WITHOUT_ONEDNN = 8,
  /* Map the file instead of copying it, so that processes share its memory. Replace such a file
   * only by renaming: writing to it, as cp does, gives wrong answers or SIGBUS. TFC_LOAD_COPY
   * overrides this flag. */
  TFC_LOAD_MAP = 16
} tfc_load_flag;

typedef enum tfc_context_flag {
  /* From its first call on, tfc_context_run makes no allocation, takes no lock and has no page
   * fault, and with one thread it makes no system call. That holds too when it is cancelled or the
   * model refuses its data. Creating the context and binding touch all the memory that a run needs;
   * to keep the system from taking it back, call mlockall. A plan with steps of oneDNN's is
   * refused. A ranged plan's cache is then writable and executable at once. A new size allocates
   * only if a step refuses it, or needs more scratch memory than was planned or more than the whole
   * cache. */
  TFC_CONTEXT_REAL_TIME = 1
} tfc_context_flag;

/* Calls task(argument, i) once for each i below `count`, in any order and on any threads, the
 * calling one too, and returns when all are done. No task waits for another. */
typedef void (*tfc_run_tasks)(void* pool, size_t count, void (*task)(void* argument, size_t index),
                              void* argument);

typedef struct tfc_plan tfc_plan;
typedef struct tfc_context tfc_context;
typedef struct tfc_state tfc_state;

/* An input, an output or a state variable: dense, in TensorFlow's row-major order. It lives as
 * long as its plan. */
typedef struct tfc_port {
  const char* name;
  tfc_dtype dtype;
  size_t rank;
  /* Where a dimension is ranged, its greatest extent. */
  const int64_t* shape;
  size_t count; /* Of the elements of that shape. */
  /* The least extents. They equal `shape` unless the port is ranged. */
  const int64_t* least_shape;
  /* In a quantized port, an integer q stands for (q - zero_point) * scale. In any other, both
   * are 0. */
  float scale;
  int64_t zero_point;
  /* For an input of strings, the most bytes in any one. Else 0. */
  size_t string_bytes;
  /* In a plan that was compiled with --stream, each run takes one frame of a signal. This is the
   * dimension that is time, or -1 if the port has none. An item is one index along it. */
  int64_t time_axis;
  /* The port's items for each granule, which is the shortest stretch of the signal that fits the
   * model's strides. A frame is a whole number of granules. */
  int64_t rate;
  /* Of an output: the items of silence that come before the first one of the signal's result, and
   * the items of that result which are still to come when the signal ends. */
  int64_t delay;
  int64_t tail;
  /* Of an input: the items of the model's fixed window, or 0 if it takes any length. */
  int64_t window;
} tfc_port;

/* It lives as long as its plan. */
typedef struct tfc_info {
  const char* compiler_version;
  const char* isa;       /* The least that the CPU must have, as `--isa` spells it. */
  uint64_t content_hash; /* Of the whole plan. It tells plans apart, but is no signature. */
  size_t threads;        /* Of each run. */
  size_t weight_bytes;
  size_t repacked_bytes; /* Of the weights that loading made anew for this machine. */
  size_t state_bytes;    /* In each context, and in each tfc_state. */
  /* The whole plan as it was loaded, to store or to send to another process. */
  const void* file;
  size_t file_bytes;
  const char* variant; /* The instruction set of the variant that was loaded. */
} tfc_info;

/* Zero the options, set `size` to their sizeof, and then set what you need. NULL means defaults. */
typedef struct tfc_plan_options {
  size_t size;
  /* For each run. 0 is as many of the physical cores as the plan can use; or, if it was compiled
   * with --threads, that count, capped by the usable cores. With 1, no thread is started. */
  size_t threads;
  /* Any of tfc_load_flag, or-ed together. */
  size_t flags;
  /* The most that one context's arena, outputs and state and the repacked or widened weights may
   * take together. The plan's file, generated code, stacks and the cache of a ranged plan are not
   * counted. 0 is no limit. */
  size_t max_bytes;
  /* Load no variant that needs more than this instruction set, as in "avx2". NULL is no limit. */
  const char* max_isa;
} tfc_plan_options;

typedef struct tfc_context_options {
  size_t size;
  /* NULL is the plan's first entry. */
  const char* entry;
  /* The most times that any one loop's body may run in one run. 0 is a million. */
  size_t max_iterations;
  /* The caller's working memory, of at least tfc_plan_arena_bytes. It must outlive the context,
   * and between runs holds only the strings of its outputs. With NULL the context has its own. */
  void* arena;
  size_t arena_bytes;
  /* A context of the same plan whose state this one shares. They must not run at the same time. */
  const tfc_context* shares_state_with;
  /* Any of tfc_context_flag, or-ed together. */
  size_t flags;
  /* The caller's threads, in place of the context's own. `run_tasks` is given `pool`, and at most
   * as many tasks as the plan has threads. Steps of oneDNN's still run on OpenMP's. */
  tfc_run_tasks run_tasks;
  void* pool;
  /* For the routines of a ranged plan, which are generated for each new size. When it is full, the
   * context drops old ones. 0 is half a megabyte for each distinct ranged step, or four if the
   * entry has state, and at most 64 megabytes. The context reserves one megabyte more. */
  size_t cache_bytes;
} tfc_context_options;

TFC_API const char* tfc_version(void);

/* Why this thread's last failed call failed. Valid until its next failure. */
TFC_API const char* tfc_last_error(void);

/* Reads, checks and prepares a plan. Without TFC_LOAD_MAP the plan keeps a private copy, so the
 * file may be overwritten or removed afterwards. A file that changes during the call is refused. */
TFC_API tfc_status tfc_plan_load(const char* path, const tfc_plan_options* options,
                                 tfc_plan** plan);
/* Without TFC_LOAD_COPY, the memory must be aligned, and stay as it is while the plan or any of
 * its contexts lives. */
TFC_API tfc_status tfc_plan_load_memory(const void* data, size_t size,
                                        const tfc_plan_options* options, tfc_plan** plan);
/* Contexts keep what they need of the plan alive. NULL is ignored. */
TFC_API void tfc_plan_destroy(tfc_plan* plan);

TFC_API const tfc_info* tfc_plan_info(const tfc_plan* plan);
/* Empty, or a note on steps that run on other kernels than planned, weights that were repacked, or
 * a oneDNN that is missing or held to fewer instructions than the plan has. */
TFC_API const char* tfc_plan_note(const tfc_plan* plan);

/* These give NULL past the last one. An `entry` of NULL is the first. */
TFC_API const char* tfc_plan_entry(const tfc_plan* plan, size_t index);
TFC_API const tfc_port* tfc_plan_input(const tfc_plan* plan, const char* entry, size_t index);
TFC_API const tfc_port* tfc_plan_output(const tfc_plan* plan, const char* entry, size_t index);
TFC_API const tfc_port* tfc_plan_state(const tfc_plan* plan, size_t index);

/* The name of the first entry whose input `input` takes this shape. */
TFC_API tfc_status tfc_plan_find_entry(const tfc_plan* plan, const char* input,
                                       const int64_t* shape, size_t rank, const char** entry);
/* The working memory of one context of the entry, at this plan's thread count. */
TFC_API tfc_status tfc_plan_arena_bytes(const tfc_plan* plan, const char* entry, size_t* bytes);
/* 1 if the first dimension of all the entry's ports is a ranged batch, and the compiler has proved
 * that no row of it affects another. Requests may then be joined into one run. Otherwise 0. */
TFC_API tfc_status tfc_plan_has_independent_rows(const tfc_plan* plan, const char* entry, int* has);

TFC_API tfc_status tfc_context_create(const tfc_plan* plan, const tfc_context_options* options,
                                      tfc_context** context);
/* NULL is ignored. */
TFC_API void tfc_context_destroy(tfc_context* context);

/* The index of a port. "x" and "x:0" name the same one. */
TFC_API tfc_status tfc_context_find_input(const tfc_context* context, const char* name,
                                          size_t* index);
TFC_API tfc_status tfc_context_find_output(const tfc_context* context, const char* name,
                                           size_t* index);
TFC_API tfc_status tfc_context_find_state(const tfc_context* context, const char* name,
                                          size_t* index);

/* Binds the caller's memory of `count` elements, until another binding replaces it. It needs only
 * the element's alignment. Inputs are never written, and an output must overlap no other binding.
 * At a run, a ranged input must have the count of its shape, and a ranged output at least that. */
TFC_API tfc_status tfc_context_bind_input(tfc_context* context, size_t index, const void* data,
                                          tfc_dtype dtype, size_t count);
TFC_API tfc_status tfc_context_bind_output(tfc_context* context, size_t index, void* data,
                                           tfc_dtype dtype, size_t count);

/* Gives a ranged input its shape, until another replaces it. An input that is given none has the
 * extents that it shares with the others, and else its greatest. */
TFC_API tfc_status tfc_context_set_input_shape(tfc_context* context, size_t index,
                                               const int64_t* shape, size_t rank);
/* Writes the `rank` extents that an output had in the last run. If an input has been given a shape
 * since, or that run failed, they are the greatest that the next run can give. */
TFC_API tfc_status tfc_context_output_shape(tfc_context* context, size_t index, int64_t* shape,
                                            size_t rank);
/* Generates the routines for the inputs' present shapes, which their first run would do otherwise.
 * It needs no bindings. Those for sizes that the data decide are left to the run. */
TFC_API tfc_status tfc_context_prepare(tfc_context* context);

/* Every input must be bound. An output that is not bound is computed and dropped. After a failure
 * the outputs hold anything, the state is as it was before, and the context can run again. */
TFC_API tfc_status tfc_context_run(tfc_context* context);

/* Makes the run that is under way, if there is one, fail with TFC_CANCELLED before its next step.
 * A run that has begun to write the state finishes. Any thread or signal handler may call it. */
TFC_API void tfc_context_cancel(tfc_context* context);

/* The state is the variables that the model assigns. It starts as the model was saved. */
TFC_API tfc_status tfc_context_read_state(const tfc_context* context, size_t index, void* data,
                                          tfc_dtype dtype, size_t count);
TFC_API tfc_status tfc_context_write_state(tfc_context* context, size_t index, const void* data,
                                           tfc_dtype dtype, size_t count);
TFC_API tfc_status tfc_context_reset_state(tfc_context* context);

/* Tells a stream that its signal ends after `items` more items of the first input that has a time
 * axis: a multiple of that input's rate, and 0 if the last frame has been run. `*to_run` becomes
 * the items that must still be run for all results to come out. Those after the end may be any
 * finite numbers. Once the end is known, a call only tells what is left to run.
 * tfc_context_reset_state starts a new signal. The call allocates nothing. */
TFC_API tfc_status tfc_context_end_signal(tfc_context* context, int64_t items, int64_t* to_run);

/* A state outside any context, such as that of a stream that waits for its turn. It starts as the
 * model was saved, and keeps what it needs of the plan alive. One thread at a time may use it. */
TFC_API tfc_status tfc_state_create(const tfc_plan* plan, tfc_state** state);
/* NULL is ignored. */
TFC_API void tfc_state_destroy(tfc_state* state);

/* Gives the context the values of `state`, and `state` those that the context had. It takes
 * constant time: nothing is copied or allocated, and no system call is made. Contexts that share
 * this one's state get the new values too, and none of them may be running. Afterwards either
 * handle may be destroyed first. A state of another tfc_plan is refused with TFC_INVALID_ARGUMENT,
 * even if both plans were loaded from one file. */
TFC_API tfc_status tfc_context_swap_state(tfc_context* context, tfc_state* state);
/* Copies the context's values over those of `state`, as to branch a stream, or to come back to this
 * point with a swap. It allocates nothing, and refuses what a swap does. */
TFC_API tfc_status tfc_context_save_state(const tfc_context* context, tfc_state* state);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
