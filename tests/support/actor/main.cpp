// Usage: sluice_actor DIRECTOR RANK SIZE [LINK]...
// The links are inherited descriptors, as socket_cohort takes them.
#include "tests/support/actor/actor.hpp"
#include "tests/support/socket_cohort.hpp"

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const int rank = std::stoi(argv[2]);
  const int size = std::stoi(argv[3]);
  std::vector<int> links;
  for (int i = 4; i < argc; ++i) links.push_back(std::stoi(argv[i]));
  const auto new_cohort = [&] {
    return size == 1 ? nullptr : sluice::test::socket_cohort(rank, size, links);
  };
  return sluice::test::act({argv[1], rank, size, new_cohort});
}
