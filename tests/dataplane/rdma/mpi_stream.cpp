// A checked stream inside one MPI job, for running beside an MPI library that uses libfabric.
//
//   mpiexec -n N rdma_mpi_stream NAME WRITERS MIB_A_BLOCK STEPS
//
// Both libraries register a reader's buffer, which is then unmapped. The next step's lies at the
// same address on other pages, so a stale registration in either leaves it blank.
#include <fmt/core.h>
#include <mpi.h>
#include <sys/mman.h>

#include <sluice/mpi.hpp>
#include <sluice/sluice.hpp>

namespace {

using Element = std::uint64_t;

struct Job {
  std::string name;
  int writers;
  std::uint64_t block;  // Elements.
  std::uint64_t steps;
  MPI_Comm side = MPI_COMM_NULL;
  int rank = 0;  // Both are of this side.
  int size = 0;
};

Element expected(std::uint64_t step, std::uint64_t index) { return (step + 1) << 40 | index; }

void verify(std::span<const Element> data, std::uint64_t step, std::uint64_t start,
            const char* from) {
  for (std::uint64_t i = 0; i < data.size(); ++i)
    if (data[i] != expected(step, start + i))
      throw std::runtime_error(
          fmt::format("step {}: element {} from {} is wrong", step, start + i, from));
}

class Pages {
 public:
  // `wish` is where to put them.
  Pages(void* wish, std::size_t elements) {
    void* start = mmap(wish, elements * sizeof(Element), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    data = {static_cast<Element*>(start), elements};
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(data.data(), data.size_bytes()); }

  std::span<Element> data;
};

void write_steps(const Job& job) {
  sluice::Writer writer(job.name, {}, sluice::mpi_cohort(job.side));
  for (std::uint64_t step = 0; step < job.steps; ++step) {
    writer.begin_step();
    std::uint64_t index = job.rank * job.block;
    for (Element& element :
         writer.allocate<Element>("data", {job.size * job.block}, {{index}, {job.block}}))
      element = expected(step, index++);
    writer.end_step();
  }
  writer.close();
}

// Each reader swaps the front of its share with a neighbour's, straight from and into the buffer.
void pass_round(const Job& job, std::span<Element> data, std::uint64_t step) {
  const int count = static_cast<int>(std::min<std::size_t>(data.size() / 2, 1 << 17));
  const int next = (job.rank + 1) % job.size;
  const int previous = (job.rank + job.size - 1) % job.size;
  MPI_Sendrecv(data.data(), count, MPI_UINT64_T, next, 0, &data[count], count, MPI_UINT64_T,
               previous, 0, job.side, MPI_STATUS_IGNORE);
  verify(data.subspan(count, count), step, previous * data.size(), "MPI");
}

void read_steps(const Job& job) {
  sluice::Reader reader(job.name, {}, sluice::mpi_cohort(job.side));
  const std::uint64_t share = job.writers * job.block / job.size;
  std::uint64_t step = 0;
  for (void* address = nullptr; reader.begin_step() == sluice::StepStatus::ok; ++step) {
    const Pages pages(address, share);
    address = pages.data.data();
    reader.get<Element>("data", {{job.rank * share}, {share}}, pages.data);
    reader.end_step();
    verify(pages.data, step, job.rank * share, "Sluice");
    pass_round(job, pages.data, step);
    if (job.rank == 0) fmt::print(stderr, "step {} is intact\n", step);
  }
  reader.close();
  if (step != job.steps) throw std::runtime_error(fmt::format("{} steps arrived", step));
  for (const sluice::Route& route : reader.routes())
    fmt::print("reader {} from writer {}: {}: {}\n", job.rank, route.writer_rank, route.plane,
               route.detail);
}

}  // namespace

// MPI's default error handler ends the job when one of its calls fails.
int main(int argc, char** argv) try {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  if (argc != 5) throw std::runtime_error("usage: rdma_mpi_stream NAME WRITERS MIB_A_BLOCK STEPS");
  Job job{argv[1], std::stoi(argv[2]), (std::stoull(argv[3]) << 20) / sizeof(Element),
          std::stoull(argv[4])};
  int world_rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  const bool writes = world_rank < job.writers;
  MPI_Comm_split(MPI_COMM_WORLD, writes ? 0 : 1, world_rank, &job.side);
  MPI_Comm_rank(job.side, &job.rank);
  MPI_Comm_size(job.side, &job.size);
  (writes ? write_steps : read_steps)(job);
  MPI_Comm_free(&job.side);
  MPI_Finalize();
} catch (const std::exception& error) {
  fmt::print(stderr, "rdma_mpi_stream: {}\n", error.what());
  MPI_Abort(MPI_COMM_WORLD, 1);
}
