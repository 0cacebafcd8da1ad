#include "stream/transport/data_server.hpp"

#include <algorithm>

#include "base/network.hpp"
#include "base/random.hpp"

namespace sluice::stream {
namespace {

constexpr std::uint64_t nonce_number = 0;

}  // namespace

DataServer::DataServer(const Settings& settings, const PlaneIdentity& identity, const Log& log)
    : settings_(settings),
      identity_(identity),
      log_(log),
      configured_(configured_planes(settings)),
      liveness_port_(settings.network_interface, settings.ports),
      nonce_(SharedMemory::create("sluice-nonce", 4 * KiB)),
      served_(configured_.size()),
      skipped_(configured_.size()) {
  open_first_planes();
  fill_random(nonce_.bytes().first(nonce_size));
  registered_nonce_ = register_memory(nonce_, nonce_number);
  const auto is_pending = [](const Way& way) { return !way.key && !way.refusal; };
  if (std::ranges::any_of(registered_nonce_->ways, is_pending)) open_desk();
}

void DataServer::serve_spill(Desk::Answer answer) {
  const std::lock_guard lock(mutex_);
  spill_ = std::move(answer);
  if (!desk_) open_desk();
}

void DataServer::open_desk() {
  desk_.emplace(liveness_port_, identity_.secret, std::bind_front(&DataServer::answer, this),
                settings_.peer_timeout, log_);
}

Bytes DataServer::answer(const wire::Question& question) {
  if (question.plane() != nullptr) return grant(question.plane()->str());
  std::unique_lock lock(mutex_);
  const Desk::Answer spill = spill_;
  lock.unlock();
  wire::require(spill != nullptr, "a question about a spill that is none");
  return spill(question);
}

void DataServer::open_first_planes() {
  const Strings installed = installed_planes();
  std::vector<bool> waits;
  bool has_first_choice = false;
  for (ConfiguredPlane& plane : configured_) {
    waits.push_back(has_first_choice && contains(settings_.planes_on_demand, plane.name) &&
                    contains(installed, plane.name));
    if (!waits.back() || settings_.directs_planes()) open_plane(plane, settings_, identity_, log_);
    has_first_choice |= plane.context != nullptr;
  }
  require_a_plane(configured_, settings_);
  for (std::size_t i = 0; i < configured_.size(); ++i)
    if (!waits[i] || configured_[i].skipped) start_serving(i);
}

// Of a plane that has been tried.
void DataServer::start_serving(std::size_t plane) {
  ConfiguredPlane& tried = configured_[plane];
  if (tried.skipped && tried.skipped->is_failure())
    log_(Log::warning, "going on without the {} plane, which failed: {}", tried.name,
         tried.skipped->text);
  skipped_[plane] = tried.skipped;
  if (tried.context) served_[plane] = std::make_unique<PlaneThread>(std::move(tried.context), log_);
}

DataServer::Region DataServer::register_memory(SharedMemory& memory, std::uint64_t number) {
  Region region;  // Outside the lock, which its end takes.
  const std::lock_guard lock(mutex_);
  region = {&exposures_.emplace_back(
                Exposure{number, memory.bytes(), memory.fd(), std::vector<Way>(served_.size())}),
            {this}};
  Strings reasons;
  for (std::size_t i = 0; i < served_.size(); ++i)
    if (const Way& way = region->ways[i] = expose(*region, i); way.refusal)
      reasons.push_back(configured_[i].name + ": " + way.refusal->text);
  // Only now, since a plane may map the memory for itself.
  memory.seal_against_writing();
  if (reasons.size() == served_.size())
    fail(ErrorCode::resource_exhausted, "no plane can register {} bytes ({})",
         memory.bytes().size(), listed(reasons, "; "));
  for (std::size_t i = 0; i < served_.size(); ++i) warn_of(*region, i);
  return region;
}

DataServer::Way DataServer::expose(const Exposure& exposure, std::size_t plane) try {
  if (!served_[plane]) return {.refusal = skipped_[plane]};
  return {.key = served_[plane]->register_memory(exposure.memory, exposure.fd)};
} catch (const plugin::Failure& failure) {
  return {.refusal = SkipReason::from(failure)};
}

void DataServer::warn_of(const Exposure& exposure, std::size_t plane) const {
  const std::optional<SkipReason>& refusal = exposure.ways[plane].refusal;
  if (served_[plane] && refusal && refusal->is_failure() && served_[plane]->may_warn())
    log_(Log::warning, "the {} plane cannot register {} bytes, so readers will take another: {}",
         configured_[plane].name, exposure.memory.size(), refusal->text);
}

void DataServer::Withdraw::operator()(Exposure* exposure) const {
  const std::lock_guard lock(server->mutex_);
  for (const std::unique_ptr<PlaneThread>& plane : server->served_)
    if (plane) plane->withdraw(exposure->memory.data(), exposure->may_be_read);
  server->exposures_.remove_if([&](const Exposure& each) { return &each == exposure; });
}

// On the desk's thread. The program goes on staging while the plane opens.
Bytes DataServer::grant(const std::string& name) {
  const auto asked = std::ranges::find(configured_, name, &ConfiguredPlane::name);
  wire::require(asked != configured_.end(), "a request for a plane that is none");
  const std::size_t plane = asked - configured_.begin();
  const bool is_first = !served_[plane] && !skipped_[plane];
  try {
    if (is_first) open_plane(*asked, settings_, identity_, log_);
  } catch (const Error& error) {
    asked->skipped = {SLUICE_FAILED, error.what()};
  }

  const std::lock_guard lock(mutex_);
  if (is_first) start_serving(plane);
  wire::Builder builder;
  std::vector<wire::Offset<wire::Region>> regions;
  for (Exposure& exposure : exposures_) {
    if (Way& way = exposure.ways[plane]; !way.key && !way.refusal) {
      way = expose(exposure, plane);
      way.was_late = true;
      warn_of(exposure, plane);
    }
    if (!exposure.ways[plane].was_late || exposure.number == nonce_number) continue;
    const auto ways = builder.CreateVector(std::vector{add_access(builder, exposure, plane)});
    regions.push_back(
        wire::CreateRegion(builder, 0, exposure.number, exposure.memory.size(), ways));
  }
  const auto access = add_access(builder, *registered_nonce_, plane);
  return wire::finish_as_copy(builder,
                              wire::CreateGrant(builder, access, builder.CreateVector(regions)));
}

// The nonce's stands for the rank's, and so has the address.
wire::Offset<wire::Access> DataServer::add_access(wire::Builder& builder, const Exposure& exposure,
                                                  std::size_t plane) const {
  const Way& way = exposure.ways[plane];
  const auto name = builder.CreateString(configured_[plane].name);
  if (way.refusal)
    return wire::CreateAccess(builder, name, {}, {}, builder.CreateString(way.refusal->text),
                              way.refusal->is_failure());
  if (!way.key) return wire::CreateAccess(builder, name, {}, {}, {}, false, /*on_demand=*/true);
  const auto address = wire::add_bytes(
      builder, exposure.number == nonce_number ? served_[plane]->address() : ByteView());
  return wire::CreateAccess(builder, name, address, wire::add_bytes(builder, *way.key));
}

Bytes DataServer::describe() const {
  const std::lock_guard lock(mutex_);
  wire::Builder builder;
  std::vector<std::string> urls;
  for (const control::TcpEndpoint& endpoint : liveness_port_.endpoints())
    urls.push_back(endpoint.url());
  std::vector<wire::Offset<wire::Access>> ways;
  ways.reserve(served_.size());
  for (std::size_t i = 0; i < served_.size(); ++i)
    ways.push_back(add_access(builder, *registered_nonce_, i));
  const auto host = builder.CreateString(host_name());
  const auto nonce = wire::add_bytes(builder, nonce_.bytes().first(nonce_size));
  const auto planes = builder.CreateVector(ways);
  return wire::finish_as_copy(
      builder, wire::CreateRank(builder, host, nonce, planes, builder.CreateVectorOfStrings(urls)));
}

Bytes DataServer::describe(const Region& region, int rank) const {
  const std::lock_guard lock(mutex_);
  wire::Builder builder;
  std::vector<wire::Offset<wire::Access>> ways;
  for (std::size_t i = 0; i < served_.size(); ++i)
    if (const std::optional<SkipReason>& refusal = region->ways[i].refusal;
        !refusal || refusal->is_failure())
      ways.push_back(add_access(builder, *region, i));
  return wire::finish_as_copy(
      builder, wire::CreateRegion(builder, rank, region->number, region->memory.size(),
                                  builder.CreateVector(ways)));
}

}  // namespace sluice::stream
