// Usage: mpiexec -n M sluice_mpi_actor DIRECTOR [: -n N sluice_mpi_actor DIRECTOR]...
// Each program of an MPMD launch is a job of its own, on a split communicator.
#include <cstdio>
#include <cstdlib>
#include <future>
#include <sluice/mpi.hpp>
#include <sluice/sluice.hpp>
#include <thread>

#include "tests/support/actor/actor.hpp"
#include "tests/support/pattern.hpp"

namespace {

using namespace sluice;
using detail::check_mpi;

const std::thread::id main_thread = std::this_thread::get_id();
MPI_Comm job = MPI_COMM_NULL;

void require(bool kept, const char* promise) {
  if (kept) return;
  std::fprintf(stderr, "broken promise: Sluice calls MPI %s\n", promise);
  std::abort();
}

void watch(MPI_Comm comm = MPI_COMM_NULL) {
  require(std::this_thread::get_id() == main_thread, "only from the caller's thread");
  require(comm != job && comm != MPI_COMM_WORLD, "only on a duplicate of the communicator");
}

MPI_Comm split_by_program() {
  int* program = nullptr;
  int found = 0;
  check_mpi(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &found), "MPI_Comm_get_attr");
  MPI_Comm comm = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(MPI_COMM_WORLD, found != 0 ? *program : 0, 0, &comm), "MPI_Comm_split");
  return comm;
}

// The communicator is the program's again once mpi_cohort has returned.
void use_cohort_of_freed_communicator() {
  MPI_Comm comm = split_by_program();
  const std::shared_ptr<Cohort> cohort = mpi_cohort(comm);
  check_mpi(MPI_Comm_free(&comm), "MPI_Comm_free");
  const Options options{{"RegistrationMethod", "Screen"},
                        {"RendezvousReaderCount", "0"},
                        {"DataTransport", "shm"},
                        {"NetworkInterface", "lo"}};
  Writer("orphan", options, cohort).close();
}

// Writes ten steps to the stream "side<rank>", as a diagnostics thread of a simulation would.
std::future<void> start_side_stream(int rank) {
  return std::async(std::launch::async, [rank, cohort = mpi_cohort(MPI_COMM_SELF)]() mutable {
    Writer writer("side" + std::to_string(rank), {}, std::move(cohort));
    const Dims shape{100};
    const Box all{{0}, shape};
    while (writer.step() < 10) {
      writer.begin_step();
      writer.put<test::Word>("field", shape, all, test::pattern(writer.step(), shape, all));
      writer.put_value("step", writer.step());
      writer.end_step();
    }
    writer.close();
  });
}

}  // namespace

// Through the profiling interface, these see the calls that the cohort makes.
int MPI_Ibcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request* request) {
  watch(comm);
  return PMPI_Ibcast(data, count, type, root, comm, request);
}

int MPI_Igather(const void* mine, int count, MPI_Datatype type, void* all, int each,
                MPI_Datatype all_type, int root, MPI_Comm comm, MPI_Request* request) {
  watch(comm);
  return PMPI_Igather(mine, count, type, all, each, all_type, root, comm, request);
}

int MPI_Ireduce(const void* mine, void* result, int count, MPI_Datatype type, MPI_Op operation,
                int root, MPI_Comm comm, MPI_Request* request) {
  watch(comm);
  return PMPI_Ireduce(mine, result, count, type, operation, root, comm, request);
}

int MPI_Testall(int count, MPI_Request* requests, int* done, MPI_Status* statuses) {
  watch();
  return PMPI_Testall(count, requests, done, statuses);
}

int MPI_Comm_free(MPI_Comm* comm) {
  watch(*comm);
  return PMPI_Comm_free(comm);
}

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  int provided = 0;
  check_mpi(MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
  job = split_by_program();

  test::Role role{.director = argv[1], .new_cohort = [] { return mpi_cohort(job); }};
  check_mpi(MPI_Comm_rank(job, &role.rank), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(job, &role.size), "MPI_Comm_size");
  std::future<void> side_stream;
  role.extra_calls = {
      {"start_side_stream", [&] { side_stream = start_side_stream(role.rank); }},
      {"join_side_stream", [&] { side_stream.get(); }},
      {"use_cohort_of_freed_communicator", use_cohort_of_freed_communicator},
      {"mpi_finalize", [] { check_mpi(MPI_Finalize(), "MPI_Finalize"); }},
  };

  const int status = test::act(role);
  if (detail::mpi_is_running()) check_mpi(MPI_Finalize(), "MPI_Finalize");
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "actor: %s\n", error.what());
  return 1;
}
