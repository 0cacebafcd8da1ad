// The stand-in's fi_getinfo, and the test's handle on it.
#include <gtest/gtest.h>
#include <rdma/fi_ext.h>

#include <cstring>

#include "tests/dataplane/rdma/stand_in_objects.hpp"

namespace sluice::test {
namespace {

// fi_dupinfo and fi_freeinfo copy and close it through its own table.
struct Nic : fid_nic {
  explicit Nic(const fi_link_attr& attributes) : fid_nic{}, link(attributes) {
    static fi_ops operations{.size = sizeof operations, .close = close, .control = copy};
    fid.ops = &operations;
    link_attr = &link;
  }
  static int close(::fid* self) {
    delete reinterpret_cast<Nic*>(self);
    return 0;
  }
  static int copy(::fid* self, int /*command*/, void* out) {
    *static_cast<fid_nic**>(out) = new Nic(reinterpret_cast<Nic*>(self)->link);
    return 0;
  }
  fi_link_attr link;
};

void check_question(const Device& device, std::uint32_t version, const fi_info& hints) {
  fake::rule(device.provider != "opx" || hints.domain_attr->data_progress == FI_PROGRESS_UNSPEC,
             "opx is given no progress hint, which it would apply to the whole process");
  fake::rule(device.provider != "efa" ||
                 version >= std::min<std::uint32_t>(fake::world.version, FI_VERSION(1, 18)),
             "efa is asked for the version in which it finds out whether its device can read");
}

bool suits(const Device& device, const fi_info& hints) {
  constexpr int whole_value_modes = 3;
  return (device.mr_mode & ~whole_value_modes & ~hints.domain_attr->mr_mode) == 0 &&
         (device.mode & ~hints.mode) == 0 && (hints.caps & FI_RMA_EVENT) == 0 &&
         (device.claims_automatic_progress || hints.domain_attr->data_progress != FI_PROGRESS_AUTO);
}

fi_info* info_of(const Device& device, const fi_info& hints) {
  fi_info* info = fi_dupinfo(&hints);
  info->mode = device.mode;
  info->caps |= FI_LOCAL_COMM | FI_REMOTE_COMM;
  info->fabric_attr->prov_name = strdup(device.provider.c_str());
  info->fabric_attr->prov_version = fake::world.host;
  if (info->domain_attr->av_type == FI_AV_UNSPEC) info->domain_attr->av_type = device.only_av_type;
  info->fabric_attr->name = strdup(device.fabric.c_str());
  info->domain_attr->name = strdup(device.domain.c_str());
  info->domain_attr->mr_mode = device.mr_mode;
  info->domain_attr->mr_key_size = device.key_size;
  info->domain_attr->data_progress =
      device.claims_automatic_progress ? FI_PROGRESS_AUTO : FI_PROGRESS_MANUAL;
  info->ep_attr->max_msg_size = device.longest_read;
  info->tx_attr->size = device.queue;
  info->nic = new Nic(
      {.speed = device.bits_per_second, .state = device.link_up ? FI_LINK_UP : FI_LINK_DOWN});
  return info;
}

std::uint32_t next_host() {
  static std::uint32_t hosts = 0;
  return ++hosts;
}

std::size_t objects_of_stuck_endpoints() {
  std::size_t objects = 0;
  for (const auto& [id, endpoint] : fake::world.endpoints)
    if (endpoint->in_flight > 0 && endpoint->domain->close_waits_for_reads())
      objects += 3 + (endpoint->events != nullptr ? 1 : 0) +
                 (endpoint->domain->demands(FI_MR_LOCAL) ? 1 : 0);
  return objects;
}

// An imported monitor becomes the default, and stays so when it is closed.
int import_monitor(fid* /*caches*/, fid* monitor, std::uint64_t /*flags*/) {
  static fi_ops imported{.size = sizeof imported, .close = [](fid*) { return 0; }};
  const std::lock_guard lock(fake::world_mutex);
  if (fake::world.has_live_cache) return -FI_EBUSY;
  fake::world.has_default_monitor = false;
  monitor->ops = &imported;
  return 0;
}

}  // namespace

bool fake::rule(bool kept, const std::string& text) {
  if (!kept) ADD_FAILURE() << "a rule of libfabric was broken: " << text;
  return kept;
}

StandIn::StandIn(std::vector<Device> devices) {
  const std::lock_guard lock(fake::world_mutex);
  fake::world = {.devices = std::move(devices), .host = next_host()};
}

StandIn::~StandIn() {
  const std::lock_guard lock(fake::world_mutex);
  fake::rule(fake::world.tally.open_objects == objects_of_stuck_endpoints(),
             "every object is closed");
}

void StandIn::offer(std::vector<Device> devices) {
  const std::lock_guard lock(fake::world_mutex);
  fake::world.devices = std::move(devices);
  fake::world.host = next_host();
}

void StandIn::pose_as_version(int major, int minor) {
  const std::lock_guard lock(fake::world_mutex);
  fake::world.version = FI_VERSION(major, minor);
}

void StandIn::start_a_registration_cache() {
  const std::lock_guard lock(fake::world_mutex);
  fake::world.has_live_cache = true;
}

void StandIn::decide_fates(std::function<Fate(const PostedRead&)> fate) {
  const std::lock_guard lock(fake::world_mutex);
  fake::world.fate = std::move(fate);
}

Tally StandIn::tally() const {
  const std::lock_guard lock(fake::world_mutex);
  return fake::world.tally;
}

}  // namespace sluice::test

using sluice::test::fake::world;
using sluice::test::fake::world_mutex;

[[gnu::visibility("default")]] std::uint32_t fi_version() {
  const std::lock_guard lock(world_mutex);
  return world.version;
}

[[gnu::visibility("default")]] int fi_open(std::uint32_t /*version*/, const char* name,
                                           void* /*attr*/, std::size_t /*attr_len*/,
                                           std::uint64_t /*flags*/, fid** out, void* /*context*/) {
  static fi_ops operations{.size = sizeof operations,
                           .close = [](fid*) { return 0; },
                           .bind = sluice::test::import_monitor};
  static fid caches{.ops = &operations};
  *out = &caches;
  return name == std::string_view("mr_cache") ? 0 : -FI_ENOSYS;
}

[[gnu::visibility("default")]] int fi_getinfo(std::uint32_t version, const char* /*node*/,
                                              const char* /*service*/, std::uint64_t /*flags*/,
                                              const fi_info* hints, fi_info** list) {
  const std::lock_guard lock(world_mutex);
  *list = nullptr;
  if (version > world.version) return -FI_ENOSYS;
  sluice::test::fake::rule(hints->ep_attr->type == FI_EP_RDM, "endpoints are FI_EP_RDM");
  world.tally.progress_hints.push_back(hints->domain_attr->data_progress);
  fi_info** end = list;
  for (const sluice::test::Device& device : world.devices) {
    sluice::test::check_question(device, version, *hints);
    if (!sluice::test::suits(device, *hints)) continue;
    *end = sluice::test::info_of(device, *hints);
    end = &(*end)->next;
  }
  return *list != nullptr ? 0 : -FI_ENODATA;
}
