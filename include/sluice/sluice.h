/* Sluice's C API, for C99 and later. MPI programs include sluice/sluice_mpi.h too.
 *
 * A call that returns a sluice_code gives SLUICE_SUCCESS, or leaves its cause in
 * sluice_error_message. Arguments are borrowed for the call, unless it says otherwise. Arrays are
 * row-major, and indices and blocks count from 0. One thread at a time may use a stream.
 *
 * Fill in structs by member name: later releases add members at the end.
 */
#ifndef SLUICE_SLUICE_H
#define SLUICE_SLUICE_H

/* NOLINTBEGIN(modernize-*): this header is C99. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLUICE_C_API __attribute__((visibility("default")))
#define SLUICE_MAX_DIMENSIONS 64

/* Errors */

typedef int sluice_code;
enum {
  SLUICE_SUCCESS = 0,
  /* Mistakes in a call. The stream stays usable. */
  SLUICE_ERROR_INVALID_ARGUMENT = 1,
  SLUICE_ERROR_INVALID_STATE = 2,
  SLUICE_ERROR_NOT_FOUND = 3,
  SLUICE_ERROR_TYPE_MISMATCH = 4,
  SLUICE_ERROR_OUT_OF_BOUNDS = 5,
  SLUICE_ERROR_NOT_COVERED = 6,
  SLUICE_ERROR_SIZE_MISMATCH = 7,
  SLUICE_ERROR_LIMIT_EXCEEDED = 8,
  /* Failures to open. */
  SLUICE_ERROR_INVALID_OPTION = 9,
  SLUICE_ERROR_CONTACT_FILE = 10,
  SLUICE_ERROR_NAME_IN_USE = 11,
  SLUICE_ERROR_UNREACHABLE = 12,
  SLUICE_ERROR_AUTHENTICATION = 13,
  SLUICE_ERROR_INCOMPATIBLE = 14,
  /* Failures of a running stream. */
  SLUICE_ERROR_NO_ROUTE = 15,
  SLUICE_ERROR_TIMEOUT = 16,
  SLUICE_ERROR_PEER_LOST = 17,
  SLUICE_ERROR_PROTOCOL = 18,
  SLUICE_ERROR_RESOURCE_EXHAUSTED = 19,
  SLUICE_ERROR_COHORT = 20,
  SLUICE_ERROR_INTERRUPTED = 21,
  SLUICE_ERROR_GPU = 22,
  SLUICE_ERROR_RECORDING = 23,
  SLUICE_ERROR_INTERNAL = 255
};

/* Of this thread's last failed call, and valid until its next one. Empty if there was none. */
SLUICE_C_API const char* sluice_error_message(void);
/* Whether that call's wait ran out. If an open finds no writer, the code says what was in the way.
 */
SLUICE_C_API bool sluice_error_timed_out(void);
/* Such as "not_found". */
SLUICE_C_API const char* sluice_code_name(sluice_code code);

/* Types and boxes */

/* One of the constants below, or SLUICE_RECORD. */
typedef uint64_t sluice_type;
enum {
  SLUICE_CHAR = 1,
  SLUICE_INT8 = 2,
  SLUICE_INT16 = 3,
  SLUICE_INT32 = 4,
  SLUICE_INT64 = 5,
  SLUICE_UINT8 = 6,
  SLUICE_UINT16 = 7,
  SLUICE_UINT32 = 8,
  SLUICE_UINT64 = 9,
  SLUICE_FLOAT32 = 10,
  SLUICE_FLOAT64 = 11,
  SLUICE_LONG_DOUBLE = 12,
  SLUICE_COMPLEX64 = 13,
  SLUICE_COMPLEX128 = 14,
  SLUICE_COMPLEX_LONG_DOUBLE = 15,
  SLUICE_STRING = 16 /* of values and attributes, which have calls of their own for it */
};
/* A struct of so many bytes. Records match by size alone. */
#define SLUICE_RECORD(bytes) ((sluice_type)(bytes) << 8)
#define SLUICE_IS_RECORD(type) ((sluice_type)(type) % 256 == 0)

/* The bytes of one element, or 0 if `type` is none. */
SLUICE_C_API size_t sluice_type_size(sluice_type type);

/* Part `part` of `parts` nearly equal parts of `extent` elements. It may be empty. */
SLUICE_C_API sluice_code sluice_slab(uint64_t extent, int part, int parts, uint64_t* start,
                                     uint64_t* count);

/* What a put holds. Each list has an entry for each dimension. */
typedef struct sluice_block {
  int dimensions;
  const uint64_t* shape; /* of the global array; null for a local one */
  const uint64_t* start; /* null is the origin */
  const uint64_t* count; /* null, with no start, is the whole shape */
  /* The bytes from an element to the next in the caller's memory, which may be negative. The data
   * pointer is that of the first element. Null is dense and row-major. */
  const int64_t* strides;
  const char* tag; /* free text for the readers, the same in all blocks; may be null */
  /* Data on a GPU is copied after the work on this CUDA stream; null is after all work there. */
  void* gpu_stream;
} sluice_block;

/* What a get asks for. Each list has an entry for each dimension. */
typedef struct sluice_selection {
  int dimensions;
  const uint64_t* start; /* null is the origin */
  const uint64_t* count;
  const uint64_t* every;  /* take `count` elements that lie this far apart; null is 1 */
  const int64_t* strides; /* as in sluice_block */
  bool allow_gaps;        /* leave what no block covers untouched, in place of an error */
  void* gpu_stream;       /* as in sluice_block */
} sluice_selection;

/* Running totals of steps. */
typedef struct sluice_counts {
  uint64_t queued;
  uint64_t dropped; /* by QueueFullPolicy=Discard */
  uint64_t unread;  /* queued, and freed before any reader finished them */
  uint64_t skipped; /* passed over by this reader; for a writer, the sum over readers */
} sluice_counts;

/* Cohorts */

/* Room for the cohort's own handle of a pending operation. */
typedef int64_t sluice_request;

/* The processes that open a stream together. sluice/sluice_mpi.h makes one from a communicator, and
 * other runtimes can fill one in. Rank 0 is the root. No function may block: it starts an
 * operation, whose buffers Sluice keeps until `test` says that it is done. Each returns 0, or a
 * number for `explain`. They are called only from the thread that called Sluice. */
typedef struct sluice_cohort {
  int64_t handle; /* for `create` */
  /* Sets `self` for the other functions, unless it fails. With one rank it starts no operation,
   * and only `destroy` follows. */
  int (*create)(int64_t handle, void** self, int* rank, int* size, sluice_request*);
  /* Waits for no other rank. Unless `is_idle`, an operation is pending, and will stay so. */
  void (*destroy)(void* self, bool is_idle);
  int (*broadcast)(void* self, void* data, int bytes, sluice_request*);
  /* On the root, `all` takes each rank's `bytes` in order. */
  int (*gather)(void* self, const void* mine, void* all, int bytes, sluice_request*);
  /* On the root, `result` takes the bitwise AND of all ranks' bytes. */
  int (*bitwise_and)(void* self, const void* mine, void* result, int bytes, sluice_request*);
  /* To the root, and on the root. One rank's messages arrive in order. */
  int (*send)(void* self, const void* data, int bytes, sluice_request*);
  int (*receive)(void* self, void* data, int bytes, int source, sluice_request*);
  int (*test)(sluice_request*, bool* done);
  /* Writes at most `size` bytes, with the NUL. */
  void (*explain)(int failure, char* text, int size);
} sluice_cohort;

/* Writing */

typedef struct sluice_writer sluice_writer;

/* Collective. Waits for RendezvousReaderCount readers. `options` is null, or a list such as
 * "QueueLimit=4 DataTransport=shm". A null cohort is a lone process. A failure sets `*writer` null.
 */
SLUICE_C_API sluice_code sluice_writer_open(sluice_writer** writer, const char* name,
                                            const char* options, const sluice_cohort* cohort);
/* Collective. Waits until the readers have released their steps. */
SLUICE_C_API sluice_code sluice_writer_close(sluice_writer* writer);
/* Waits for nobody, and takes null. Without close, readers get an error in place of the end. */
SLUICE_C_API void sluice_writer_free(sluice_writer* writer);

SLUICE_C_API sluice_code sluice_writer_begin_step(sluice_writer* writer);
/* Collective. With a full queue it blocks, or drops the step. `dropped` may be null. */
SLUICE_C_API sluice_code sluice_writer_end_step(sluice_writer* writer, bool* dropped);
/* Discards what this rank has put in the step. Every rank must, or the next collective fails. */
SLUICE_C_API sluice_code sluice_writer_cancel_step(sluice_writer* writer);
/* Makes the open step's end_step fail with this cause on every rank, and discard the step. Any put,
 * allocate or reshape that fails does so by itself, since its code may go unread. */
SLUICE_C_API sluice_code sluice_writer_spoil_step(sluice_writer* writer, const char* cause);

/* Each put copies before it returns. */
SLUICE_C_API sluice_code sluice_writer_put(sluice_writer* writer, const char* name,
                                           sluice_type type, const sluice_block* block,
                                           const void* data);
SLUICE_C_API sluice_code sluice_writer_put_value(sluice_writer* writer, const char* name,
                                                 sluice_type type, const void* value);
SLUICE_C_API sluice_code sluice_writer_put_string(sluice_writer* writer, const char* name,
                                                  const char* text);
/* A dense block to fill in place. It is uninitialised, and valid until end_step. */
SLUICE_C_API sluice_code sluice_writer_allocate(sluice_writer* writer, const char* name,
                                                sluice_type type, const sluice_block* block,
                                                void** data);
/* Changes the shape of a global array that this rank has put in the open step. */
SLUICE_C_API sluice_code sluice_writer_reshape(sluice_writer* writer, const char* name,
                                               int dimensions, const uint64_t* shape);

/* Attributes go with the next end_step or close, and last until changed or removed. */
SLUICE_C_API sluice_code sluice_writer_set_attribute(sluice_writer* writer, const char* name,
                                                     sluice_type type, const void* value);
SLUICE_C_API sluice_code sluice_writer_set_attribute_list(sluice_writer* writer, const char* name,
                                                          sluice_type type, const void* values,
                                                          size_t count);
SLUICE_C_API sluice_code sluice_writer_set_attribute_string(sluice_writer* writer, const char* name,
                                                            const char* text);
SLUICE_C_API sluice_code sluice_writer_set_attribute_strings(sluice_writer* writer,
                                                             const char* name,
                                                             const char* const* texts,
                                                             size_t count);
SLUICE_C_API sluice_code sluice_writer_remove_attribute(sluice_writer* writer, const char* name);

typedef struct sluice_writer_info {
  uint64_t step;         /* the number of the open step, or of the next one */
  uint64_t staged_bytes; /* what this rank holds for steps that are published and not yet freed */
  sluice_counts counts;  /* as of the last collective call */
  /* After close: the folder of the steps that a reader missed by dying, or else empty. */
  const char* recording;
} sluice_writer_info;

/* It may be asked after close. */
SLUICE_C_API sluice_code sluice_writer_inquire(sluice_writer* writer, sluice_writer_info* info);

/* Reading */

typedef struct sluice_reader sluice_reader;

/* Collective. Waits up to OpenTimeoutSecs for the writer. The arguments are as a writer's. */
SLUICE_C_API sluice_code sluice_reader_open(sluice_reader** reader, const char* name,
                                            const char* options, const sluice_cohort* cohort);
/* Collective. Completes the queued gets. */
SLUICE_C_API sluice_code sluice_reader_close(sluice_reader* reader);
/* Waits for nobody, and takes null. Without close, the writer takes this reader for dead. */
SLUICE_C_API void sluice_reader_free(sluice_reader* reader);

typedef int sluice_step_status;
enum {
  SLUICE_STEP_READY = 0,
  SLUICE_STEP_NOT_READY = 1,
  SLUICE_STEP_END = 2,
  SLUICE_STEP_FAILED = 3 /* the call returned an error: a dead writer is never the end */
};

/* Collective. Ends the text and the lists that the calls below have returned. */
SLUICE_C_API sluice_code sluice_reader_begin_step(sluice_reader* reader,
                                                  sluice_step_status* status);
/* The same, but gives SLUICE_STEP_NOT_READY after so many seconds by rank 0's clock. */
SLUICE_C_API sluice_code sluice_reader_begin_step_within(sluice_reader* reader, double seconds,
                                                         sluice_step_status* status);
/* Collective. Completes the queued gets, and releases the step. */
SLUICE_C_API sluice_code sluice_reader_end_step(sluice_reader* reader);
/* Collective, between steps of a recording. Makes `step` the next that begin_step gives. */
SLUICE_C_API sluice_code sluice_reader_seek(sluice_reader* reader, uint64_t step);

/* Queues a read from a global array. `out` is filled when wait, end_step or close succeeds, and is
 * touched only inside those calls. */
SLUICE_C_API sluice_code sluice_reader_get(sluice_reader* reader, const char* name,
                                           sluice_type type, const sluice_selection* selection,
                                           void* out);
/* The same from one block of any array, with `start` counted from the block's corner. */
SLUICE_C_API sluice_code sluice_reader_get_block(sluice_reader* reader, const char* name,
                                                 sluice_type type, size_t block,
                                                 const sluice_selection* selection, void* out);
/* Completes the queued gets. Even if it fails, no read is pending afterwards. */
SLUICE_C_API sluice_code sluice_reader_wait(sluice_reader* reader);
/* One whole block, valid until end_step. On one host it is the writer's own memory. */
SLUICE_C_API sluice_code sluice_reader_view(sluice_reader* reader, const char* name,
                                            sluice_type type, size_t block, const void** data);

/* As a value's block: the last put of the lowest rank that made one. */
#define SLUICE_DEFAULT_BLOCK SIZE_MAX

/* These two give their result at once. A string ends in a NUL, and `length` may be null. */
SLUICE_C_API sluice_code sluice_reader_get_value(sluice_reader* reader, const char* name,
                                                 sluice_type type, size_t block, void* out);
SLUICE_C_API sluice_code sluice_reader_get_string(sluice_reader* reader, const char* name,
                                                  size_t block, const char** text, size_t* length);

/* `count` must be the attribute's own: 1, unless it is a list. */
SLUICE_C_API sluice_code sluice_reader_get_attribute(sluice_reader* reader, const char* name,
                                                     sluice_type type, void* out, size_t count);
/* `index` is 0, unless it is a list. */
SLUICE_C_API sluice_code sluice_reader_get_attribute_string(sluice_reader* reader, const char* name,
                                                            size_t index, const char** text,
                                                            size_t* length);

/* What a reader can ask. Variables are those of the step in hand, or of the last one. */

typedef int sluice_kind;
enum { SLUICE_GLOBAL_ARRAY = 0, SLUICE_LOCAL_ARRAY = 1, SLUICE_VALUE = 2 };

typedef struct sluice_variable_info {
  sluice_kind kind;
  sluice_type type;
  size_t blocks;
  const char* tag;
  int dimensions; /* of a global array, and otherwise 0 */
  uint64_t shape[SLUICE_MAX_DIMENSIONS];
} sluice_variable_info;

typedef struct sluice_block_info {
  int writer_rank;
  int dimensions;
  uint64_t start[SLUICE_MAX_DIMENSIONS];
  uint64_t count[SLUICE_MAX_DIMENSIONS];
} sluice_block_info;

typedef struct sluice_attribute_info {
  sluice_type type;
  size_t count;
  bool is_list;
} sluice_attribute_info;

typedef struct sluice_reader_info {
  uint64_t step; /* the writer's number for the step in hand, or for the last one */
  int writer_ranks;
  sluice_counts counts;
  const char* run; /* tells the writer's run from any other; it changes on a reconnect */
  const uint64_t* recorded_steps; /* the numbers of a recording's steps */
  size_t recorded_step_count;     /* 0 for a live stream */
} sluice_reader_info;

/* Sorted. */
SLUICE_C_API sluice_code sluice_reader_variable_names(sluice_reader* reader,
                                                      const char* const** names, size_t* count);
SLUICE_C_API sluice_code sluice_reader_attribute_names(sluice_reader* reader,
                                                       const char* const** names, size_t* count);
/* These three give SLUICE_ERROR_NOT_FOUND for what is not there. */
SLUICE_C_API sluice_code sluice_reader_inquire_variable(sluice_reader* reader, const char* name,
                                                        sluice_variable_info* info);
SLUICE_C_API sluice_code sluice_reader_inquire_block(sluice_reader* reader, const char* name,
                                                     size_t block, sluice_block_info* info);
SLUICE_C_API sluice_code sluice_reader_inquire_attribute(sluice_reader* reader, const char* name,
                                                         sluice_attribute_info* info);
/* It may be asked after close. */
SLUICE_C_API sluice_code sluice_reader_inquire(sluice_reader* reader, sluice_reader_info* info);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
