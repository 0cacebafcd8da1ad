#include "tools/probe/trial.hpp"

#include <unistd.h>

#include <sluice/error.hpp>
#include <thread>

#include "base/mapping.hpp"
#include "base/random.hpp"
#include "plugin_api/host/plane.hpp"
#include "tools/common/pattern.hpp"

namespace sluice::tools::probing {
namespace {

// Above the 64 KiB that a stock `ulimit -l` can allow, as any real step is.
constexpr std::size_t trial_size = 1 << 20;

host::Plane open_writer(const host::Plugin& plugin, plugin::Config config) try {
  config.role = SLUICE_ROLE_WRITER;
  return {plugin, std::move(config)};
} catch (const plugin::Failure& failure) {
  if (failure.status() != SLUICE_INVALID) throw;
  throw Error(ErrorCode::invalid_option, failure.what());
}

// Serves and reads by turns, until the read completes.
void read_all(host::Plane& writer, host::Plane& reader, const host::Plane::Peer& peer,
              plugin::ByteView key, std::span<std::uint64_t> destination) {
  const sluice_segment segment{0, destination.size_bytes(), destination.data()};
  std::array<sluice_completion, 1> room{};
  for (bool accepted = false;; std::this_thread::sleep_for(std::chrono::microseconds(50))) {
    accepted = accepted || reader.read(peer, key, std::span(&segment, 1), 0);
    writer.poll(room);
    if (reader.poll(room).empty()) continue;
    const sluice_completion& done = room.front();
    if (done.status == SLUICE_OK) return;
    if (done.status != SLUICE_RETRY)
      throw plugin::Failure(done.status, done.text != nullptr ? done.text : "failed");
    accepted = false;
  }
}

}  // namespace

std::vector<plugin::Finding> try_plane(const host::Plugin& plugin, plugin::Config config,
                                       const Announce& announce) {
  base::fill_random(config.secret);
  const base::Descriptor file = base::create_sealed_file("sluice-probe", trial_size);
  const base::Mapping memory =
      base::Mapping::of_file(file.get(), trial_size, PROT_READ | PROT_WRITE);
  std::vector<std::uint64_t> copy(trial_size / sizeof(std::uint64_t));
  const Pattern pattern(getpid());
  pattern.fill({reinterpret_cast<std::uint64_t*>(memory.bytes().data()), copy.size()});

  announce("open");
  host::Plane writer = open_writer(plugin, config);
  announce("register_memory");
  const host::Plane::Registration region = writer.register_memory(memory.bytes(), file.get());
  announce("open as a reader");
  config.role = SLUICE_ROLE_READER;
  host::Plane reader(plugin, config);
  announce("connect");
  const host::Plane::Peer peer = reader.connect(writer.address());
  announce("read");
  read_all(writer, reader, peer, region.key, copy);
  if (pattern.first_wrong(copy) != copy.size())
    throw plugin::Failure(SLUICE_FAILED, "it reported success, and gave wrong bytes");
  announce("describe");
  std::vector<plugin::Finding> account = writer.describe();
  announce("close");
  return account;
}

}  // namespace sluice::tools::probing
