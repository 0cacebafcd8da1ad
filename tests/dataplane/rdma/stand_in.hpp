// A libfabric for tests. It poses as providers whose hardware is not here, moves real bytes between
// the endpoints of this process, and fails the test when a provider's rule is broken. A program
// that links it takes over fi_getinfo, fi_fabric, fi_open and fi_version from the real library.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <functional>
#include <string>
#include <vector>

namespace sluice::test {

// One answer of fi_getinfo, and the rules that come with it.
struct Device {
  std::string provider;
  std::string domain;
  std::string fabric = "fabric";
  int mr_mode = 0;
  std::uint64_t mode = 0;
  fi_av_type only_av_type = FI_AV_UNSPEC;
  std::size_t longest_read = 1 << 20;
  std::size_t queue = 64;
  std::size_t key_size = 8;
  std::size_t name_size = 16;
  bool claims_automatic_progress = false;
  bool nic_serves_reads = false;  // Otherwise only the target's polls do.
  bool has_descriptor = false;
  bool descriptor_is_stuck = false;  // Readable, whatever is done.
  bool link_up = true;
  std::size_t bits_per_second = 100'000'000'000;
  std::uint32_t slingshot_service = 0;  // The one service that this cxi device admits.

  std::string failing_call;  // Such as "fi_domain". With an error of 0 it succeeds, with no object.
  int error = FI_EIO;
  std::size_t lockable_bytes = SIZE_MAX;
};

// With the rules of the real provider. An unknown name has none.
Device pose_as(const std::string& provider, const std::string& domain = "");

enum class Fate {
  delivered,
  refused,           // FI_EAGAIN.
  lost,              // The bytes arrive, and the completion never does.
  failed,            // An error completion.
  failed_unnamed,    // The same as shm gives it: with no context, and a negative number.
  silently_dropped,  // A success that moved nothing.
};

struct PostedRead {
  std::string target_domain;
  bool of_own_memory;
  std::size_t length;
};

struct Tally {
  std::size_t open_objects = 0;
  std::size_t open_registrations = 0;
  std::size_t registrations = 0;
  std::size_t writable_registrations = 0;  // By a peer, and still open.
  std::size_t domains = 0;
  std::size_t most_reads_in_flight = 0;
  std::size_t messages = 0;
  std::vector<fi_progress> progress_hints;
  std::vector<const void*> destinations;
  std::vector<std::string> slingshot_keys;  // As "cxi0 service 5 vni 77".
};

// One at a time. When it ends, every object must have been closed, but for those whose closing
// could crash or hang the process.
class StandIn {
 public:
  explicit StandIn(std::vector<Device> devices);
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  // What later calls of fi_getinfo find, as on another host.
  void offer(std::vector<Device> devices);
  void pose_as_version(int major, int minor);
  // As an MPI library does that runs on libfabric.
  void start_a_registration_cache();
  void decide_fates(std::function<Fate(const PostedRead&)> fate);
  [[nodiscard]] Tally tally() const;
};

}  // namespace sluice::test
