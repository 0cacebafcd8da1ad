#include "stream/transport/plane_link.hpp"

namespace sluice::stream {
namespace {

using Accesses = wire::Vector<wire::Offset<wire::Access>>;

const wire::Access* access_by(const Accesses& planes, std::string_view name) {
  for (const wire::Access* access : planes)
    if (wire::text(access->plane()) == name) return access;
  return nullptr;
}

SkipReason writers_reason(const wire::Access* access, const char* if_absent) {
  if (access == nullptr) return {SLUICE_UNAVAILABLE, if_absent};
  return {access->failed() ? SLUICE_FAILED : SLUICE_UNAVAILABLE,
          fmt::format("on the writer: {}", wire::text(access->refusal()))};
}

bool may_pass(sluice_status status) {
  return status != SLUICE_UNAVAILABLE && status != SLUICE_INVALID && status != SLUICE_DENIED;
}

}  // namespace

const wire::Access* granted(const Accesses& planes, std::string_view name) {
  const wire::Access* access = access_by(planes, name);
  return access != nullptr && access->refusal() == nullptr ? access : nullptr;
}

PlaneLink::PlaneLink(ConfiguredPlane& plane, const wire::Rank& writer, const Ask& ask)
    : plane_(&plane),
      writer_(&writer),
      offer_(granted(*writer.planes(), plane.name)),
      ask_(&ask),
      rails_(plane) {
  if (offer_ == nullptr)
    rule_out(writers_reason(access_by(*writer.planes(), plane.name),
                            "it is not in the writer's DataTransport"));
}

bool PlaneLink::is_offered(const wire::Region& region) const {
  const wire::Access* access = access_to(region);
  return access != nullptr && access->refusal() == nullptr;
}

bool PlaneLink::is_choice_for(const wire::Region& region) const {
  return health_.is_choice() && is_offered(region);
}

SkipReason PlaneLink::reason_to_skip(const wire::Region& region) const {
  if (!health_.is_choice()) return reason_;
  const wire::Access* access = access_to(region);
  // The link has come back since this region's bytes went another way.
  if (access != nullptr && access->refusal() == nullptr) return reason_;
  return writers_reason(access, "the writer's memory is not registered with it");
}

std::string PlaneLink::detail() const {
  const host::Plane::Peer& peer = mapper_ ? mapper_ : peer_;
  if (!peer || plane_->skipped) return {};
  const auto path_of = [this](const host::Plane::Peer& each) -> std::string {
    for (const plugin::Finding& finding : plane_->context->describe(each.get()))
      if (finding.verdict == SLUICE_FINDING_CHOSEN) return join({finding.subject, finding.detail});
    return {};
  };
  if (!rails_.are_in_use()) return path_of(peer);
  Strings paths;
  for (const Rail& rail : rails_.known())
    if (rail.health.is_up()) paths.push_back(path_of(rail.peer));
  return paths.size() > 1
             ? fmt::format("striped over {} rails: {}", paths.size(), join(paths, "; "))
             : paths.front();
}

void PlaneLink::connect() {
  if (peer_ || !obtain_grant()) return;
  peer_ = plane_->context->connect(wire::bytes(offer_->address()));
  ++plane_->connections;
  received_ = 0;
}

void PlaneLink::hang_up() {
  if (peer_) --plane_->connections;
  peer_.reset();
  request_.reset();
  rails_.hang_up();
}

std::optional<bool> PlaneLink::has_received() {
  const std::optional<std::uint64_t> bytes =
      peer_ ? plane_->context->bytes_received(peer_) : std::nullopt;
  if (!bytes) return std::nullopt;
  return std::exchange(received_, *bytes) != *bytes;
}

std::uint64_t PlaneLink::start_probe(Rail* rail) {
  constexpr std::uint64_t longest_nonce = 64;
  if (rail != nullptr)
    rails_.connect(*rail, wire::bytes(offer_->address()));
  else
    health_.probe_started();
  return std::min<std::uint64_t>(writer_->nonce()->size(), longest_nonce);
}

bool PlaneLink::finish_probe(ByteView bytes, Rail* rail, Clock::time_point now) {
  if (!same_bytes(bytes, wire::bytes(writer_->nonce()))) return false;
  if (rail != nullptr) {
    rails_.probe_passed(*rail, now);
    return true;
  }
  health_.probe_passed(now);
  if (!health_.is_up()) return true;
  mapper_is_suspect_ = mapper_ != nullptr;
  if (!mapper_ && plane_->context->can_map()) {
    mapper_ = std::move(peer_);
    --plane_->connections;
  }
  return true;
}

bool PlaneLink::read(const Rail* rail, const wire::Region* region,
                     std::span<const sluice_segment> segments, std::uint64_t token,
                     std::uint64_t element_size) {
  connect();
  return peer_ &&
         plane_->context->read(rail != nullptr ? rail->peer : peer_,
                               region != nullptr ? key_of(*region) : wire::bytes(offer_->key()),
                               segments, token, element_size);
}

std::optional<ByteView> PlaneLink::map(const wire::Region& region) try {
  const std::optional<ByteView> memory = plane_->context->map(mapper_, key_of(region));
  if (memory && memory->size() < region.size())
    throw plugin::Failure(SLUICE_FAILED, "the mapping is smaller than the region");
  return memory;
} catch (const plugin::Failure& failure) {
  if (mapper_is_suspect_) throw plugin::Failure(SLUICE_UNAVAILABLE, failure.what());
  throw;
}

void PlaneLink::forget(const wire::Region& region) {
  if (plane_->skipped || !is_offered(region) || access_to(region)->on_demand()) return;
  for (const host::Plane::Peer* peer : {&peer_, &mapper_})
    if (*peer) plane_->context->forget(*peer, key_of(region));
  for (const Rail& rail : rails_.known())
    if (rail.peer) plane_->context->forget(rail.peer, key_of(region));
}

void PlaneLink::fail(SkipReason reason, Clock::time_point now, Seconds silence) {
  if (health_.is_down()) return;
  if (health_.is_up()) has_warned_ = false;
  if (!may_pass(reason.status)) return rule_out(std::move(reason));
  reason_ = std::move(reason);
  health_.failed(now, silence);
  hang_up();
}

void PlaneLink::rule_out(SkipReason reason) {
  if (!health_.is_down()) reason_ = std::move(reason);
  health_.ruled_out();
  hang_up();
}

// False while it is on its way.
bool PlaneLink::obtain_grant() {
  if (!offer_->on_demand()) return true;
  if (!request_) request_ = std::make_unique<DeskRequest>((*ask_)(*writer_, plane_->name));
  std::optional<Bytes> answer;
  try {
    answer = request_->poll();
  } catch (const plugin::Failure& failure) {
    throw plugin::Failure(
        failure.status(),
        fmt::format("cannot ask the writer to open it ({}); if a firewall is in the way, set the "
                    "writer's PortRange, or put this plane first in its DataTransport",
                    failure.what()));
  }
  if (!answer) return false;
  request_.reset();
  const wire::Access& access = *wire::verified<wire::Grant>(*answer).access();
  if (access.refusal() != nullptr || access.on_demand()) {
    const SkipReason reason = writers_reason(&access, "");
    throw plugin::Failure(reason.status, reason.text);
  }
  grant_ = std::move(*answer);
  const auto& grant = wire::trusted<wire::Grant>(grant_);
  for (const wire::Region* region : *grant.regions())
    late_accesses_[region->number()] = access_by(*region->planes(), plane_->name);
  offer_ = grant.access();
  return true;
}

const wire::Access* PlaneLink::access_to(const wire::Region& region) const {
  const wire::Access* access = access_by(*region.planes(), plane_->name);
  if (access == nullptr || !access->on_demand() || grant_.empty()) return access;
  const auto late = late_accesses_.find(region.number());
  return late != late_accesses_.end() ? late->second : nullptr;
}

ByteView PlaneLink::key_of(const wire::Region& region) const {
  return wire::bytes(access_to(region)->key());
}

}  // namespace sluice::stream
