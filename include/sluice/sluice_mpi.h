/* The C API over MPI. It is header-only, so one libsluice serves every MPI implementation. */
#ifndef SLUICE_SLUICE_MPI_H
#define SLUICE_SLUICE_MPI_H

/* NOLINTBEGIN(modernize-*, bugprone-sizeof-expression): C99, where a handle may be a pointer. */
#include <mpi.h>
#include <sluice/sluice.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Names that end in an underscore are not for programs. */
enum { SLUICE_MPI_STOPPED_ = -1, SLUICE_MPI_NULL_ = -2, SLUICE_MPI_NO_MEMORY_ = -3 };
typedef char sluice_mpi_handles_fit_[sizeof(MPI_Request) <= 8 && sizeof(MPI_Comm) <= 8 ? 1 : -1];

static inline bool sluice_mpi_is_running_(void) {
  int initialized = 0;
  int finalized = 0;
  return MPI_Initialized(&initialized) == MPI_SUCCESS && initialized != 0 &&
         MPI_Finalized(&finalized) == MPI_SUCCESS && finalized == 0;
}

static inline int sluice_mpi_create_(int64_t handle, void** self, int* rank, int* size,
                                     sluice_request* request) {
  MPI_Comm comm;
  memcpy(&comm, &handle, sizeof(MPI_Comm));
  if (!sluice_mpi_is_running_()) return SLUICE_MPI_STOPPED_;
  if (comm == MPI_COMM_NULL) return SLUICE_MPI_NULL_;
  int failure = MPI_Comm_rank(comm, rank);
  if (failure == MPI_SUCCESS) failure = MPI_Comm_size(comm, size);
  if (failure != MPI_SUCCESS || *size == 1) return failure;

  MPI_Comm* own = (MPI_Comm*)malloc(sizeof(MPI_Comm));
  if (own == NULL) return SLUICE_MPI_NO_MEMORY_;
  failure = MPI_Comm_idup(comm, own, (MPI_Request*)request);
  if (failure == MPI_SUCCESS)
    *self = own;
  else
    free(own);
  return failure;
}

/* A collective cannot be cancelled, so MPI keeps what an unfinished one uses. */
static inline void sluice_mpi_destroy_(void* self, bool is_idle) {
  if (self == NULL || !is_idle) return;
  if (sluice_mpi_is_running_()) MPI_Comm_free((MPI_Comm*)self); /* Nobody hears of a failure. */
  free(self);
}

static inline int sluice_mpi_broadcast_(void* self, void* data, int bytes,
                                        sluice_request* request) {
  if (!sluice_mpi_is_running_()) return SLUICE_MPI_STOPPED_;
  return MPI_Ibcast(data, bytes, MPI_BYTE, 0, *(MPI_Comm*)self, (MPI_Request*)request);
}

static inline int sluice_mpi_gather_(void* self, const void* mine, void* all, int bytes,
                                     sluice_request* request) {
  if (!sluice_mpi_is_running_()) return SLUICE_MPI_STOPPED_;
  return MPI_Igather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, 0, *(MPI_Comm*)self,
                     (MPI_Request*)request);
}

static inline int sluice_mpi_bitwise_and_(void* self, const void* mine, void* result, int bytes,
                                          sluice_request* request) {
  if (!sluice_mpi_is_running_()) return SLUICE_MPI_STOPPED_;
  return MPI_Ireduce(mine, result, bytes, MPI_BYTE, MPI_BAND, 0, *(MPI_Comm*)self,
                     (MPI_Request*)request);
}

static inline int sluice_mpi_send_(void* self, const void* data, int bytes,
                                   sluice_request* request) {
  if (!sluice_mpi_is_running_()) return SLUICE_MPI_STOPPED_;
  return MPI_Isend(data, bytes, MPI_BYTE, 0, 0, *(MPI_Comm*)self, (MPI_Request*)request);
}

static inline int sluice_mpi_receive_(void* self, void* data, int bytes, int source,
                                      sluice_request* request) {
  if (!sluice_mpi_is_running_()) return SLUICE_MPI_STOPPED_;
  return MPI_Irecv(data, bytes, MPI_BYTE, source, 0, *(MPI_Comm*)self, (MPI_Request*)request);
}

static inline int sluice_mpi_test_(sluice_request* request, bool* done) {
  if (!sluice_mpi_is_running_()) return SLUICE_MPI_STOPPED_;
  int flag = 0;
  const int failure = MPI_Test((MPI_Request*)request, &flag, MPI_STATUS_IGNORE);
  *done = flag != 0;
  return failure;
}

static inline void sluice_mpi_explain_(int failure, char* text, int size) {
  char own[MPI_MAX_ERROR_STRING + 1] = "";
  int length = 0;
  const char* cause = own;
  if (failure == SLUICE_MPI_STOPPED_)
    cause = "MPI is not running: open streams after MPI_Init, and close them before MPI_Finalize";
  else if (failure == SLUICE_MPI_NULL_)
    cause = "the communicator is MPI_COMM_NULL";
  else if (failure == SLUICE_MPI_NO_MEMORY_)
    cause = "there is no memory for a communicator";
  else if (MPI_Error_string(failure, own, &length) != MPI_SUCCESS)
    cause = "an MPI call failed";
  snprintf(text, (size_t)size, "%s", cause);
}

/* It owns nothing. Each stream that opens with it works on a duplicate of `comm`. */
static inline sluice_cohort sluice_mpi_cohort(MPI_Comm comm) {
  sluice_cohort cohort;
  memset(&cohort, 0, sizeof cohort);
  memcpy(&cohort.handle, &comm, sizeof(MPI_Comm));
  cohort.create = sluice_mpi_create_;
  cohort.destroy = sluice_mpi_destroy_;
  cohort.broadcast = sluice_mpi_broadcast_;
  cohort.gather = sluice_mpi_gather_;
  cohort.bitwise_and = sluice_mpi_bitwise_and_;
  cohort.send = sluice_mpi_send_;
  cohort.receive = sluice_mpi_receive_;
  cohort.test = sluice_mpi_test_;
  cohort.explain = sluice_mpi_explain_;
  return cohort;
}

static inline sluice_code sluice_writer_open_mpi(sluice_writer** writer, const char* name,
                                                 const char* options, MPI_Comm comm) {
  const sluice_cohort cohort = sluice_mpi_cohort(comm);
  return sluice_writer_open(writer, name, options, &cohort);
}

static inline sluice_code sluice_reader_open_mpi(sluice_reader** reader, const char* name,
                                                 const char* options, MPI_Comm comm) {
  const sluice_cohort cohort = sluice_mpi_cohort(comm);
  return sluice_reader_open(reader, name, options, &cohort);
}
/* NOLINTEND(modernize-*, bugprone-sizeof-expression) */

#endif
