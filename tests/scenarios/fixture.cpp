#include "tests/scenarios/fixture.hpp"

#include <sys/socket.h>

#include <array>
#include <thread>

#include "tests/support/descriptor.hpp"
#include "tests/support/socket_cohort.hpp"

namespace sluice::test {
namespace {

// For each rank, its ends of the sockets that join rank 0 to the others.
std::vector<std::vector<Descriptor>> star_of_sockets(int ranks) {
  std::vector<std::vector<Descriptor>> ends(ranks);
  for (int rank = 1; rank < ranks; ++rank) {
    std::array<int, 2> pair{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()), "socketpair");
    ends[0].emplace_back(pair[0]);
    ends[rank].emplace_back(pair[1]);
  }
  return ends;
}

void run_rank(const Job& job, int rank, const std::vector<Descriptor>& ends) try {
  std::vector<int> links(ends.size());
  std::transform(ends.begin(), ends.end(), links.begin(), std::mem_fn(&Descriptor::get));
  job.main(rank, socket_cohort(rank, job.ranks, links));
} catch (const std::exception& error) {
  ADD_FAILURE() << "rank " << rank << " of " << job.ranks << ": " << error.what();
}

}  // namespace

void run(const std::vector<Job>& jobs) {
  std::vector<std::jthread> threads;
  for (const Job& job : jobs) {
    std::vector<std::vector<Descriptor>> ends = star_of_sockets(job.ranks);
    for (int rank = 0; rank < job.ranks; ++rank)
      threads.emplace_back(run_rank, std::cref(job), rank, std::move(ends[rank]));
  }
}

testing::AssertionResult fails_with(ErrorCode code, std::string_view mention,
                                    const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(mention) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "expected " << to_string(code) << " about '" << mention << "', not "
           << to_string(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "expected " << to_string(code) << ", not success";
}

Streams::Streams() {
  std::string folder = std::filesystem::temp_directory_path() / "sluice-XXXXXX";
  checked(mkdtemp(folder.data()) == nullptr ? -1 : 0, "mkdtemp");
  folder_ = folder;
}

Streams::~Streams() {
  std::error_code error;
  std::filesystem::remove_all(folder_, error);
  EXPECT_FALSE(error) << error.message();
}

std::string Streams::name(const std::string& stem) const { return folder_ / stem; }

void Pair::SetUp() {
  options.set("RendezvousReaderCount", "0");
  writer = std::make_unique<Writer>(name(), options);
  reader = std::make_unique<Reader>(name(), options);
  writer->begin_step();
}

void Pair::deliver() {
  EXPECT_EQ(writer->end_step(), StepOutcome::queued);
  EXPECT_EQ(reader->begin_step(), StepStatus::ok);
}

void Pair::next_step() {
  reader->end_step();
  writer->begin_step();
}

void Pair::put_pattern(std::string_view variable, const Dims& shape, const Box& box) {
  writer->put<Word>(variable, shape, box, pattern(writer->step(), shape, box));
}

void Pair::expect_pattern(std::string_view variable, const Box& box) {
  verify_pattern(reader->step(), reader->variable(variable).shape, box, fetch<Word>(variable, box));
}

}  // namespace sluice::test
