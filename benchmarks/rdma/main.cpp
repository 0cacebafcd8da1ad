// Large reads through the rdma plane against a bare fi_read loop, and an idle writer's CPU.
//
//   rdma_benchmark [PROVIDER]...
//
// Both read the same memory into the same buffer, in turns. Writer and reader are two threads.
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "benchmarks/rdma/bare_loop.hpp"
#include "tools/conformance/reader.hpp"

namespace sluice::benchmark {
namespace {

using conformance::Clock;
using conformance::MiB;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t region_size = 64 * MiB;
constexpr std::size_t piece = 4 * MiB;  // What the stream asks of a plane at a time.
constexpr int passes = 4;
constexpr int rounds = 9;

void read_through(host::Plane& plane, const conformance::Pair& pair,
                  std::span<std::byte> destination) {
  constexpr std::size_t pieces = region_size / piece;
  std::array<sluice_segment, pieces> segments{};
  for (std::size_t i = 0; i < pieces; ++i)
    segments[i] = {i * piece, piece, &destination[i * piece]};
  std::array<sluice_completion, pieces> room{};
  for (std::size_t posted = 0, done = 0; done < pieces * passes;) {
    while (posted < pieces * passes && posted - done < pieces &&
           plane.read(pair.peer, pair.region.key, {&segments[posted % pieces], 1}, posted))
      ++posted;
    const std::span completions = plane.poll(room);
    for (const sluice_completion& completion : completions)
      if (completion.status != SLUICE_OK) throw std::runtime_error(completion.text);
    done += completions.size();
    if (!completions.empty()) continue;
    if (const std::optional<sluice_wait> wait = plane.prepare_wait())
      conformance::sleep_on(*wait, std::chrono::seconds(1));
  }
}

// In GB/s, once the bytes have been checked.
template <class Read>
double speed_of(Read read, std::span<const std::byte> source, std::span<std::byte> destination) {
  std::ranges::fill(destination, std::byte{0});
  const Clock::time_point start = Clock::now();
  read();
  const Seconds time = Clock::now() - start;
  if (!std::ranges::equal(source, destination)) throw std::runtime_error("wrong bytes arrived");
  return passes * region_size / time.count() / 1e9;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Of the whole process, so with the provider's own threads, and those of the idle reader.
double idle_share() {
  constexpr Seconds time{2};
  std::this_thread::sleep_for(time / 10);
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(time);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / time.count();
}

void measure(const std::string& provider) {
  conformance::Pair pair({host::load_plane("rdma", {SLUICE_PLANE_DIR}),
                          {.network_interface = "lo", .fabric_provider = provider}},
                         region_size);
  pair.fetch({{0, 8}});
  const double idle = idle_share();
  const base::Mapping pages = base::Mapping::anonymous(region_size);
  const std::span destination = pages.bytes();
  BareLoop bare(provider, pair.region.bytes);
  std::vector<double> bare_speeds;
  std::vector<double> plane_speeds;
  for (int round = 0; round < rounds; ++round) {
    bare_speeds.push_back(
        speed_of([&] { bare.read(destination, piece, passes); }, pair.region.bytes, destination));
    plane_speeds.push_back(speed_of([&] { read_through(pair.reader.plane(), pair, destination); },
                                    pair.region.bytes, destination));
  }
  fmt::print("{:<12} {:>10.2f} {:>10.2f} {:>6.0f}% {:>8.2f}%\n", provider, median(bare_speeds),
             median(plane_speeds), 100 * median(plane_speeds) / median(bare_speeds), 100 * idle);
}

}  // namespace
}  // namespace sluice::benchmark

int main(int argc, char** argv) try {
  std::vector<std::string> providers(argv + 1, argv + argc);
  if (providers.empty())
    providers = {"tcp;ofi_rxm", fi_version() < FI_VERSION(1, 18) ? "net" : "tcp", "sockets", "shm",
                 "udp;ofi_rxd"};
  fmt::print("libfabric {}.{}, medians of {} rounds\n{:<12} {:>10} {:>10} {:>7} {:>9}\n",
             FI_MAJOR(fi_version()), FI_MINOR(fi_version()), sluice::benchmark::rounds, "provider",
             "bare GB/s", "plane GB/s", "ratio", "idle CPU");
  for (const std::string& provider : providers) sluice::benchmark::measure(provider);
} catch (const std::exception& error) {
  fmt::print(stderr, "rdma_benchmark: {}\n", error.what());
  return 1;
}
