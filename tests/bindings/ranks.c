// Writes or reads, under MPI, the stream that fortran/ranks.f90 does: element [j][i] of step s is
// 10000 s + 100 j + i.
#include <sluice/sluice_mpi.h>

#include "check.h"

enum { ROWS = 19, COLUMNS = 5, STEPS = 3 };
static int mine[ROWS][COLUMNS];

static int expected(int step, uint64_t row, int column) {
  return 10000 * step + 100 * (int)row + column;
}

static void write_steps(uint64_t first, uint64_t rows) {
  sluice_writer* writer = NULL;
  OK(sluice_writer_open_mpi(&writer, "s", NULL, MPI_COMM_WORLD));
  const sluice_block block = {2, LIST(ROWS, COLUMNS), LIST(first, 0), LIST(rows, COLUMNS)};
  OK(sluice_writer_begin_step(writer));
  if (first + rows == ROWS) CHECK(sluice_writer_put(writer, "u", 0, &block, mine) != 0);
  FAILS(sluice_writer_end_step(writer, NULL), INVALID_ARGUMENT, "no sluice_type");
  for (int step = 0; step < STEPS; ++step) {
    for (uint64_t j = 0; j < rows; ++j)
      for (int i = 0; i < COLUMNS; ++i) mine[j][i] = expected(step, first + j, i);
    OK(sluice_writer_begin_step(writer));
    OK(sluice_writer_put(writer, "u", SLUICE_INT32, &block, mine));
    // Beyond 16 ranks, a reduction must notice that only one rank has this.
    if (first + rows == ROWS) OK(sluice_writer_put_value(writer, "step", SLUICE_INT32, &step));
    OK(sluice_writer_end_step(writer, NULL));
  }
  OK(sluice_writer_close(writer));
  sluice_writer_free(writer);
}

static void read_steps(uint64_t first, uint64_t rows, int rank) {
  sluice_reader* reader = NULL;
  OK(sluice_reader_open_mpi(&reader, "s", NULL, MPI_COMM_WORLD));
  const sluice_selection share = {2, LIST(first, 0), LIST(rows, COLUMNS)};
  sluice_step_status status = SLUICE_STEP_FAILED;
  int steps = 0;
  for (; !sluice_reader_begin_step(reader, &status) && status == SLUICE_STEP_READY; ++steps) {
    int step = -1;
    OK(sluice_reader_get_value(reader, "step", SLUICE_INT32, SLUICE_DEFAULT_BLOCK, &step));
    OK(sluice_reader_get(reader, "u", SLUICE_INT32, &share, mine));
    OK(sluice_reader_end_step(reader));
    for (uint64_t j = 0; j < rows; ++j)
      for (int i = 0; i < COLUMNS; ++i) CHECK(mine[j][i] == expected(step, first + j, i));
  }
  sluice_reader_info info;
  OK(sluice_reader_close(reader));
  OK(sluice_reader_inquire(reader, &info));
  CHECK(status == SLUICE_STEP_END);
  if (rank == 0) printf("%d steps from %d\n", steps, info.writer_ranks);
  sluice_reader_free(reader);
}

int main(int argc, char** argv) {
  sluice_reader* none = NULL;
  int rank = 0;
  int size = 0;
  uint64_t first = 0;
  uint64_t rows = 0;
  FAILS(sluice_reader_open_mpi(&none, "s", NULL, MPI_COMM_WORLD), COHORT, "MPI is not running");
  CHECK(argc == 2 && MPI_Init(&argc, &argv) == MPI_SUCCESS);
  FAILS(sluice_reader_open_mpi(&none, "s", NULL, MPI_COMM_NULL), COHORT, "MPI_COMM_NULL");
  CHECK(!MPI_Comm_rank(MPI_COMM_WORLD, &rank) && !MPI_Comm_size(MPI_COMM_WORLD, &size));
  OK(sluice_slab(ROWS, rank, size, &first, &rows));
  if (strcmp(argv[1], "write") == 0)
    write_steps(first, rows);
  else
    read_steps(first, rows, rank);
  return MPI_Finalize();
}
