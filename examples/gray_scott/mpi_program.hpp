// MPI's default error handler aborts, so the example's MPI calls return only on success.
#pragma once

#include <mpi.h>

#include <exception>
#include <iostream>

namespace gray_scott {

// Runs `body(rank, ranks)` inside MPI. One rank's failure ends the job.
template <class Body>
int run_with_mpi(Body body) {
  int granted = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    body(rank, ranks);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}

}  // namespace gray_scott
