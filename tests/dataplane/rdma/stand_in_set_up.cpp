// The stand-in's objects: how they open, bind and close.
#include <rdma/fi_cm.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "tests/dataplane/rdma/stand_in_objects.hpp"

namespace sluice::test::fake {
namespace {

using Lock = std::lock_guard<std::mutex>;

template <class Object>
Object& as(fid* handle) {
  return *reinterpret_cast<Object*>(handle);
}

// Each `release` is false if the object is still in use.
bool release(Fabric& fabric) { return rule(fabric.children == 0, "a fabric closes last"); }

bool release(Domain& domain) {
  rule(!domain.hooks_allocator(), "a domain that has hooked the allocator stays until the exit");
  --domain.fabric->children;
  return rule(domain.children == 0, "a domain closes after its objects");
}

bool release(AddressTable& table) {
  --table.domain->children;
  return rule(table.children == 0, "an address vector closes after its endpoint");
}

bool release(Queue& queue) {
  --queue.domain->children;
  if (queue.descriptor >= 0) close(queue.descriptor);
  return rule(queue.endpoint == nullptr, "a completion queue closes after its endpoint");
}

bool release(EventQueue& events) {
  --events.fabric->children;
  return rule(events.endpoint == nullptr, "an event queue closes after its endpoint");
}

bool is_being_read(const Region& region) {
  return std::ranges::any_of(world.reads, [&](const Read& read) {
    const auto target = world.endpoints.find(read.target);
    return target != world.endpoints.end() && target->second->domain == region.domain &&
           read.key == region.true_key;
  });
}

bool release(Region& region) {
  Domain& domain = *region.domain;
  rule(domain.device.provider != "opx" || !is_being_read(region),
       "on opx, a source stays registered while it is being read");
  --domain.children;
  --world.tally.open_registrations;
  if (domain.has_cache) --world.tally.writable_registrations;
  domain.regions.remove(&region);
  domain.locked_bytes -= region.memory.size();
  return rule(
      region.endpoint != nullptr || std::ranges::count(world.reads, &region, &Read::landing) == 0,
      "a destination stays registered while a read may land in it");
}

bool release(Endpoint& endpoint) {
  --endpoint.domain->children;
  if (endpoint.table != nullptr) --endpoint.table->children;
  if (endpoint.queue != nullptr) endpoint.queue->endpoint = nullptr;
  if (endpoint.events != nullptr) endpoint.events->endpoint = nullptr;
  world.endpoints.erase(endpoint.id);
  rule(!endpoint.has_unread_credit, "verbs;ofi_rxm is polled between connecting and closing");
  const bool is_reading = std::ranges::any_of(world.reads, [&](const Read& read) {
    return read.reader == &endpoint && read.target != endpoint.id;
  });
  rule(!is_reading || !endpoint.domain->close_waits_for_reads(),
       "an endpoint whose close would wait for a peer has no read in flight");
  std::erase_if(world.reads, [&](const Read& read) { return read.reader == &endpoint; });
  return rule(std::ranges::count(endpoint.domain->regions, &endpoint, &Region::endpoint) == 0,
              "an endpoint closes after the regions bound to it");
}

template <class Object>
int close_object(fid* handle) {
  const Lock lock(world_mutex);
  if (!release(as<Object>(handle))) return -FI_EBUSY;
  delete &as<Object>(handle);
  --world.tally.open_objects;
  return 0;
}

template <class Object>
Object& make(decltype(fi_ops::bind) bind = nullptr, decltype(fi_ops::control) control = nullptr) {
  static fi_ops operations{sizeof operations, close_object<Object>, bind, control};
  auto* object = new Object{};
  object->fid.ops = &operations;
  ++world.tally.open_objects;
  return *object;
}

template <class Object>
Object& make_in(Domain& domain, auto... operations) {
  auto& object = make<Object>(operations...);
  object.domain = &domain;
  ++domain.children;
  return object;
}

int bind_region(fid* handle, fid* endpoint, std::uint64_t /*flags*/) {
  const Lock lock(world_mutex);
  auto& region = as<Region>(handle);
  if (region.domain->fails("fi_mr_bind")) return -region.domain->device.error;
  rule(region.domain->demands(FI_MR_ENDPOINT), "only FI_MR_ENDPOINT binds a region");
  region.endpoint = &as<Endpoint>(endpoint);
  return 0;
}

int enable_region(fid* handle, int /*command*/, void* /*argument*/) {
  const Lock lock(world_mutex);
  auto& region = as<Region>(handle);
  if (region.domain->fails("fi_mr_enable")) return -region.domain->device.error;
  region.enabled = rule(region.endpoint != nullptr, "a region is bound before it is enabled");
  region.key = region.true_key;
  return 0;
}

bool is_mapped(std::span<std::byte> memory) {
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(memory.data()) % getpagesize();
  return !memory.empty() &&
         msync(memory.data() - into_page, memory.size() + into_page, MS_ASYNC) == 0;
}

bool is_writable(std::byte* byte) {
  std::array<int, 2> ends{};
  rule(pipe(ends.data()) == 0, "the stand-in has a pipe");
  const bool went_round = write(ends[1], byte, 1) == 1 && read(ends[0], byte, 1) == 1;
  for (const int end : ends) close(end);
  return went_round;
}

int register_region(fid* handle, const void* start, std::size_t size, std::uint64_t access,
                    std::uint64_t /*offset*/, std::uint64_t key, std::uint64_t flags, fid_mr** out,
                    void* /*context*/) {
  const Lock lock(world_mutex);
  auto& domain = as<Domain>(handle);
  const Device& device = domain.device;
  if (domain.fails("fi_mr_reg")) return -device.error;
  const std::span memory(static_cast<std::byte*>(const_cast<void*>(start)), size);
  if (!rule(is_mapped(memory), "a registered range is mapped, and not empty")) return -FI_EFAULT;
  rule(access == FI_READ || access == FI_REMOTE_READ, "a region allows nothing but its reads");
  rule(flags == (device.provider == "verbs;ofi_rxm" ? 1ULL << 60 : 0),
       "verbs, and no other provider, is told not to cache a registration by its address");
  if (domain.has_cache && !is_writable(memory.data())) return -FI_EFAULT;
  if (size > device.lockable_bytes - domain.locked_bytes) return -FI_ENOMEM;
  if (domain.demands(FI_MR_PROV_KEY)) {
    key = 0xc0de0000 + world.tally.registrations;
  } else {
    rule(device.key_size >= 8 || key >> 8 * device.key_size == 0, "a key fits mr_key_size");
    rule(device.provider != "cxi" || key >= 100, "cxi's optimized keys are left alone");
    if (std::ranges::count(domain.regions, key, &Region::true_key) > 0) return -FI_ENOKEY;
  }
  auto& region = make_in<Region>(domain, bind_region, enable_region);
  region.memory = memory;
  region.access = access;
  region.true_key = key;
  region.enabled = !domain.demands(FI_MR_ENDPOINT);
  region.key = region.enabled && !domain.fails("fi_mr_key") ? key : FI_KEY_NOTAVAIL;
  region.mem_desc = &region;
  domain.regions.push_back(&region);
  domain.locked_bytes += size;
  ++world.tally.registrations;
  ++world.tally.open_registrations;
  if (domain.has_cache) ++world.tally.writable_registrations;
  *out = &region;
  return 0;
}

// An id between NUL bytes, which shows up anyone who takes a name for text.
std::uint16_t id_in(const void* name) {
  std::uint16_t id = 0;
  std::memcpy(&id, static_cast<const char*>(name) + 1, sizeof id);
  return id;
}

int insert_address(fid_av* handle, const void* name, std::size_t /*count*/, fi_addr_t* out,
                   std::uint64_t /*flags*/, void* /*context*/) {
  const Lock lock(world_mutex);
  auto& table = *static_cast<AddressTable*>(handle);
  if (table.domain->fails("fi_av_insert")) return 0;
  if (const auto known = world.endpoints.find(id_in(name)); known != world.endpoints.end()) {
    const std::vector<std::byte> whole = known->second->name();
    rule(std::memcmp(name, whole.data(), whole.size()) == 0, "a name arrives whole");
  }
  *out = table.endpoints.size();
  table.endpoints.push_back(id_in(name));
  return 1;
}

const char* print_address(fid_av* /*table*/, const void* name, char* text, std::size_t* size) {
  *size = std::snprintf(text, *size, "stand-in://%d", id_in(name)) + 1;
  return text;
}

int open_table(fid_domain* handle, fi_av_attr* attributes, fid_av** out, void* /*context*/) {
  static fi_ops_av operations{
      .size = sizeof operations, .insert = insert_address, .straddr = print_address};
  const Lock lock(world_mutex);
  auto& domain = *static_cast<Domain*>(handle);
  if (domain.fails("fi_av_open")) return -domain.device.error;
  if (const fi_av_type only = domain.device.only_av_type;
      only != FI_AV_UNSPEC && attributes->type != only)
    return -FI_EINVAL;
  *out = &make_in<AddressTable>(domain);
  (*out)->ops = &operations;
  return 0;
}

int get_descriptor(fid* handle, int /*command*/, void* out) {
  const Lock lock(world_mutex);
  const auto& queue = as<Queue>(handle);
  if (queue.domain->fails("fi_control")) return -FI_ENOSYS;
  *static_cast<int*>(out) = queue.descriptor;
  return 0;
}

int open_queue(fid_domain* handle, fi_cq_attr* attributes, fid_cq** out, void* /*context*/) {
  const Lock lock(world_mutex);
  auto& domain = *static_cast<Domain*>(handle);
  if (domain.fails("fi_cq_open")) return -domain.device.error;
  const bool waits = attributes->wait_obj != FI_WAIT_NONE;
  if (waits && !domain.device.has_descriptor) return -FI_ENOSYS;
  auto& queue = make_in<Queue>(domain, nullptr, get_descriptor);
  queue.ops = &queue_operations;
  queue.capacity = attributes->size;
  if (waits)
    queue.descriptor =
        eventfd(domain.device.descriptor_is_stuck ? 1 : 0, EFD_NONBLOCK | EFD_CLOEXEC);
  *out = &queue;
  return 0;
}

ssize_t read_event_error(fid_eq* handle, fi_eq_err_entry* out, std::uint64_t /*flags*/) {
  const Lock lock(world_mutex);
  const Domain& domain = *static_cast<EventQueue*>(handle)->endpoint->domain;
  if (!domain.fails("an event")) return -FI_EAGAIN;
  *out = {.err = domain.device.error, .prov_errno = 4126};
  return sizeof *out;
}

int open_events(fid_fabric* handle, fi_eq_attr* /*attributes*/, fid_eq** out, void* /*context*/) {
  static fi_ops_eq operations{.size = sizeof operations, .readerr = read_event_error};
  const Lock lock(world_mutex);
  auto& events = make<EventQueue>();
  events.ops = &operations;
  events.fabric = static_cast<Fabric*>(handle);
  ++events.fabric->children;
  *out = &events;
  return 0;
}

int bind_endpoint(fid* handle, fid* other, std::uint64_t flags) {
  const Lock lock(world_mutex);
  auto& endpoint = as<Endpoint>(handle);
  if (endpoint.domain->fails("fi_ep_bind")) return -endpoint.domain->device.error;
  if (other->ops->close == close_object<AddressTable>) {
    endpoint.table = &as<AddressTable>(other);
    ++endpoint.table->children;
  } else if (other->ops->close == close_object<EventQueue>) {
    endpoint.events = &as<EventQueue>(other);
    endpoint.events->endpoint = &endpoint;
  } else if (rule(flags == (FI_TRANSMIT | FI_RECV), "a queue is bound in both directions")) {
    endpoint.queue = &as<Queue>(other);
    endpoint.queue->endpoint = &endpoint;
  }
  return 0;
}

int enable_endpoint(fid* handle, int /*command*/, void* /*argument*/) {
  const Lock lock(world_mutex);
  auto& endpoint = as<Endpoint>(handle);
  if (endpoint.domain->fails("fi_enable")) return -endpoint.domain->device.error;
  rule(endpoint.domain->device.provider != "efa" || endpoint.events != nullptr,
       "efa has an event queue, without which a peer's failure aborts the process");
  endpoint.enabled = rule(endpoint.table != nullptr && endpoint.queue != nullptr,
                          "an endpoint is bound before it is enabled");
  return 0;
}

int get_name(fid* handle, void* out, std::size_t* size) {
  const Lock lock(world_mutex);
  const auto& endpoint = as<Endpoint>(handle);
  if (endpoint.domain->fails("fi_getname")) return -endpoint.domain->device.error;
  rule(endpoint.enabled, "an endpoint has a name once it is enabled");
  const std::vector<std::byte> name = endpoint.name();
  if (std::exchange(*size, name.size()) < name.size()) return -FI_ETOOSMALL;
  std::memcpy(out, name.data(), name.size());
  return 0;
}

int get_option(fid* handle, int /*level*/, int name, void* value, std::size_t* /*size*/) {
  constexpr int efa_emulated_read = -(0xefa << 16) + 1;
  const Lock lock(world_mutex);
  const Device& device = as<Endpoint>(handle).domain->device;
  if (device.provider != "efa" || name != efa_emulated_read || world.version < FI_VERSION(1, 18))
    return -FI_ENOPROTOOPT;
  *static_cast<bool*>(value) = !device.nic_serves_reads;
  return 0;
}

// cxi gives out the lowest address that is free, which may have been another process's.
std::uint16_t next_address(const Device& device) {
  std::uint16_t id = device.provider == "cxi" ? 1 : world.last_endpoint + 1;
  while (world.endpoints.contains(id)) ++id;
  world.last_endpoint = std::max(world.last_endpoint, id);
  return id;
}

std::string psm_job(const fi_info& info) {
  std::string forced = environment("FI_PSM3_UUID");
  if (info.fabric_attr->prov_name == std::string("psm3") && !forced.empty()) return forced;
  if (info.ep_attr->auth_key == nullptr)
    return environment("OMPI_MCA_orte_precondition_transports");
  rule(info.ep_attr->auth_key_size == 16, "a PSM key is a UUID");
  return {info.ep_attr->auth_key, info.ep_attr->auth_key + info.ep_attr->auth_key_size};
}

int open_endpoint(fid_domain* handle, fi_info* info, fid_ep** out, void* /*context*/) {
  static fi_ops_cm naming{.size = sizeof naming, .getname = get_name};
  static fi_ops_ep options{.size = sizeof options, .getopt = get_option};
  const Lock lock(world_mutex);
  auto& domain = *static_cast<Domain*>(handle);
  if (domain.fails("fi_endpoint")) return -domain.device.error;
  auto& endpoint = make_in<Endpoint>(domain, bind_endpoint, enable_endpoint);
  rule(domain.device.provider != "cxi" || (info->caps & FI_RECV) == 0,
       "cxi is spared its buffers for messages");
  endpoint.ops = &options;
  endpoint.cm = &naming;
  endpoint.rma = &rma_operations;
  endpoint.msg = &message_operations;
  endpoint.completes_reads =
      domain.device.provider != "opx" || (info->tx_attr->op_flags & FI_COMPLETION) != 0;
  endpoint.id = next_address(domain.device);
  endpoint.job = domain.device.provider.starts_with("psm") ? psm_job(*info) : domain.job;
  world.endpoints[endpoint.id] = &endpoint;
  std::signal(SIGTERM, [](int) { _exit(1); });  // As the shm provider and Debian's PSM do.
  *out = &endpoint;
  return 0;
}

std::string slingshot_job(const Device& device, const fi_domain_attr& attributes) {
  if (attributes.auth_key == nullptr) {
    const std::string vnis = environment("SLINGSHOT_VNIS");
    return vnis.substr(0, vnis.find(','));
  }
  struct {
    std::uint32_t service;
    std::uint16_t vni;
  } key{};
  if (rule(attributes.auth_key_size == sizeof key, "a cxi key is a struct cxi_auth_key"))
    std::memcpy(&key, attributes.auth_key, sizeof key);
  std::string vni = std::to_string(key.vni);
  rule(key.service == device.slingshot_service, "a cxi key has its own device's service");
  rule(base::contains(base::split(environment("SLINGSHOT_VNIS"), ','), vni),
       "a cxi key has a VNI of its own job");
  world.tally.slingshot_keys.push_back(device.domain + " service " + std::to_string(key.service) +
                                       " vni " + vni);
  return vni;
}

std::string opx_job() {
  const std::string uuid = environment("FI_OPX_UUID");
  if (uuid.find('-') != std::string::npos) return "";
  return uuid.empty() && world.version >= FI_VERSION(1, 18) ? environment("SLURM_JOB_ID") : uuid;
}

int open_domain(fid_fabric* handle, fi_info* info, fid_domain** out, void* /*context*/) {
  static fi_ops_domain operations{.size = sizeof operations,
                                  .av_open = open_table,
                                  .cq_open = open_queue,
                                  .endpoint = open_endpoint};
  static fi_ops_mr memory_operations{.size = sizeof memory_operations, .reg = register_region};
  const Lock lock(world_mutex);
  const auto device = std::ranges::find_if(world.devices, [&](const Device& offered) {
    return offered.provider == info->fabric_attr->prov_name &&
           offered.fabric == info->fabric_attr->name && offered.domain == info->domain_attr->name;
  });
  if (!rule(device != world.devices.end(), "a domain is one that was offered")) return -FI_ENODATA;
  if (device->failing_call == "fi_domain") return -device->error;
  rule(info->domain_attr->av_type != FI_AV_UNSPEC, "a domain knows the type of its address vector");
  Device opened = *device;
  if (device->provider == "cxi") {  // It also has this mode, in which alone a key can be revoked.
    opened.mr_mode &= ~FI_MR_PROV_KEY;
    opened.key_size = 4;
    opened.descriptor_is_stuck |= world.version < FI_VERSION(2, 1);
  }
  rule(info->domain_attr->mr_mode == opened.mr_mode &&
           info->domain_attr->mr_key_size == opened.key_size,
       "the granted mr_mode is passed back, but that cxi's keys are the caller's");
  rule(device->provider != "efa" ||
           (info->caps & (FI_LOCAL_COMM | FI_REMOTE_COMM)) == FI_REMOTE_COMM,
       "efa is kept from handing reads to the shm provider");
  rule(device->fabric != "efa-direct", "efa-direct serves no reader that it was not told about");
  auto& domain = make<Domain>();
  domain.ops = &operations;
  domain.mr = &memory_operations;
  domain.fabric = static_cast<Fabric*>(handle);
  ++domain.fabric->children;
  domain.device = opened;
  domain.has_cache = device->provider == "verbs;ofi_rxm" && world.has_default_monitor;
  world.has_live_cache |= domain.has_cache;
  ++world.tally.domains;
  if (domain.hooks_allocator()) world.tally.open_objects -= 2;  // With its fabric.
  if (device->provider == "cxi") domain.job = slingshot_job(*device, *info->domain_attr);
  if (device->provider == "opx") domain.job = opx_job();
  *out = &domain;
  return 0;
}

int try_wait(fid_fabric* /*fabric*/, fid** queues, int /*count*/) {
  const Lock lock(world_mutex);
  const auto& queue = as<Queue>(*queues);
  if (queue.domain->device.descriptor_is_stuck) return queue.entries.empty() ? 0 : -FI_EAGAIN;
  eventfd_t wakes = 0;
  return eventfd_read(queue.descriptor, &wakes) == 0 || !queue.entries.empty() ? -FI_EAGAIN : 0;
}

}  // namespace

bool Domain::demands(int mr_mode) const {
  constexpr int basic = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  return ((device.mr_mode == 1 ? basic : device.mr_mode) & mr_mode) != 0;
}

bool Domain::hooks_allocator() const {
  return device.provider == "cxi" || device.provider == "efa" ||
         device.provider.find("verbs") != std::string::npos;
}

bool Domain::close_waits_for_reads() const {
  return device.provider == "cxi" || (device.provider == "efa" && world.version < FI_VERSION(2, 5));
}

std::vector<std::byte> Endpoint::name() const {
  std::vector<std::byte> name(domain->device.name_size);
  std::memcpy(&name[1], &id, sizeof id);
  name.back() = std::byte{0xee};
  return name;
}

}  // namespace sluice::test::fake

[[gnu::visibility("default")]] int fi_fabric(fi_fabric_attr* attributes, fid_fabric** out,
                                             void* /*context*/) {
  namespace fake = sluice::test::fake;
  static fi_ops_fabric operations{.size = sizeof operations,
                                  .domain = fake::open_domain,
                                  .eq_open = fake::open_events,
                                  .trywait = fake::try_wait};
  const std::lock_guard lock(fake::world_mutex);
  for (const sluice::test::Device& device : fake::world.devices)
    if (device.fabric == attributes->name && device.failing_call == "fi_fabric")
      return -device.error;
  *out = &fake::make<fake::Fabric>();
  (*out)->ops = &operations;
  return 0;
}
