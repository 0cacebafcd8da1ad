#include "stream/transport/data_server.hpp"

#include <sched.h>

#include <atomic>
#include <map>
#include <mutex>

#include "base/network.hpp"
#include "base/random.hpp"
#include "runtime/thread.hpp"
#include "runtime/wait.hpp"

namespace sluice::stream {

class PlaneThread {
 public:
  using Registration = host::Plane::Registration;

  PlaneThread(std::unique_ptr<host::Plane> plane, const Log& log)
      : plane_(std::move(plane)),
        log_(log),
        thread_([this](const std::stop_token& stop, int stop_fd) { serve(stop, stop_fd); }) {}

  void register_memory(const SharedMemory& memory, RegisteredRegion::PlaneRegistration& each) {
    const auto lock = take_turn();
    if (!plane_) throw plugin::Failure(SLUICE_FAILED, "it has stopped serving");
    auto made =
        std::make_unique<Registration>(plane_->register_memory(memory.bytes(), memory.fd()));
    append(each.address, plane_->address());
    append(each.key, made->key);
    const Registration* const handle = made.get();
    registrations_.emplace(handle, std::move(made));
    each.registration = {handle, {this}};
  }

  void withdraw(const Registration* handle) {
    const auto lock = take_turn();
    registrations_.erase(handle);
  }

  // True only once, so that a plane's trouble gets one warning.
  bool may_warn() { return !has_warned_.exchange(true); }

 private:
  // The thread gives way, since a mutex that it takes in a loop would starve the program.
  std::unique_lock<std::mutex> take_turn() {
    ++waiting_;
    std::unique_lock lock(mutex_);
    --waiting_;
    return lock;
  }

  void serve(const std::stop_token& stop, int stop_fd) noexcept {
    try {
      while (!stop.stop_requested()) {
        while (waiting_ > 0) sched_yield();
        if (const std::optional<sluice_wait> wait = poll()) sleep(*wait, stop_fd);
      }
    } catch (const std::exception& error) {
      has_warned_ = true;
      log_(Log::warning, "the {} plane has stopped serving, so readers must take another: {}",
           plane_->name(), error.what());
      close();
    }
  }

  // Left open, a plane that serves nothing would keep its readers waiting for their timeout.
  void close() {
    const std::lock_guard lock(mutex_);
    registrations_.clear();
    plane_.reset();
  }

  std::optional<sluice_wait> poll() {
    const std::lock_guard lock(mutex_);
    std::array<sluice_completion, 1> none{};
    plane_->poll(none);
    return plane_->prepare_wait();
  }

  static void sleep(const sluice_wait& wait, int stop_fd) {
    std::array descriptors{pollfd{wait.fd, POLLIN, 0}, pollfd{stop_fd, POLLIN, 0}};
    constexpr std::int64_t hour_us = 3'600'000'000;
    sleep_on(descriptors,
             std::chrono::microseconds(
                 wait.longest_sleep_us < 0 ? hour_us : std::min(wait.longest_sleep_us, hour_us)));
  }

  std::unique_ptr<host::Plane> plane_;  // null once it has failed
  std::map<const Registration*, std::unique_ptr<Registration>> registrations_;
  const Log& log_;
  std::mutex mutex_;
  std::atomic<int> waiting_ = 0;
  std::atomic<bool> has_warned_ = false;
  BackgroundThread thread_;
};

void RegisteredRegion::Deregister::operator()(const Registration* registration) const {
  plane->withdraw(registration);
}

wire::Offset<wire::Vector<wire::Offset<wire::Access>>> RegisteredRegion::describe(
    wire::Builder& builder, bool with_addresses) const {
  std::vector<wire::Offset<wire::Access>> list;
  for (const PlaneRegistration& each : planes_) {
    const auto name = builder.CreateString(each.plane);
    if (each.registration) {
      const auto address = wire::add_bytes(builder, with_addresses ? each.address : ByteView());
      list.push_back(
          wire::CreateAccess(builder, name, address, wire::add_bytes(builder, each.key)));
    } else if (with_addresses || each.reason.is_failure()) {
      list.push_back(wire::CreateAccess(
          builder, name, {}, {}, builder.CreateString(each.reason.text), each.reason.is_failure()));
    }
  }
  return builder.CreateVector(list);
}

DataServer::DataServer(const Settings& settings, const PlaneIdentity& identity, const Log& log)
    : log_(log),
      configured_(configured_planes(settings)),
      liveness_port_(settings.network_interface, settings.ports),
      nonce_(SharedMemory::create("sluice-nonce", 4 * KiB)) {
  for (ConfiguredPlane& plane : configured_) open_plane(plane, settings, identity, log);
  require_a_plane(configured_, settings);
  for (ConfiguredPlane& plane : configured_) {
    if (plane.skipped && plane.skipped->is_failure())
      log(Log::warning, "going on without the {} plane, which failed: {}", plane.name,
          plane.skipped->text);
    served_.push_back(plane.context ? std::make_unique<PlaneThread>(std::move(plane.context), log)
                                    : nullptr);
  }
  fill_random(nonce_.bytes().first(nonce_size));
  registered_nonce_ = register_memory(nonce_);
}

DataServer::~DataServer() = default;

RegisteredRegion DataServer::register_memory(SharedMemory& memory) {
  RegisteredRegion registered;
  std::vector<std::string> reasons;
  for (std::size_t i = 0; i < configured_.size(); ++i) {
    PlaneThread* served = served_[i].get();
    RegisteredRegion::PlaneRegistration& each =
        registered.planes_.emplace_back(RegisteredRegion::PlaneRegistration{
            .plane = configured_[i].name, .reason = configured_[i].skipped.value_or(SkipReason())});
    try {
      if (served != nullptr) served->register_memory(memory, each);
    } catch (const plugin::Failure& failure) {
      each.reason = SkipReason::from(failure);
    }
    if (!each.registration) reasons.push_back(each.plane + ": " + each.reason.text);
  }
  // Only now, since a plane may map the memory for itself.
  memory.seal_against_writing();
  if (reasons.size() == configured_.size())
    fail(ErrorCode::resource_exhausted, "no plane can register {} bytes ({})",
         memory.bytes().size(), listed(reasons, "; "));
  for (std::size_t i = 0; i < configured_.size(); ++i)
    if (const RegisteredRegion::PlaneRegistration& each = registered.planes_[i];
        served_[i] && each.reason.is_failure() && served_[i]->may_warn())
      log_(Log::warning, "the {} plane cannot register {} bytes, so readers will take another: {}",
           each.plane, memory.bytes().size(), each.reason.text);
  return registered;
}

Bytes DataServer::describe() const {
  wire::Builder builder;
  std::vector<std::string> urls;
  for (const control::TcpEndpoint& endpoint : liveness_port_.endpoints())
    urls.push_back(endpoint.url());
  const auto host = builder.CreateString(host_name());
  const auto nonce = wire::add_bytes(builder, nonce_.bytes().first(nonce_size));
  const auto planes = registered_nonce_.describe(builder, /*with_addresses=*/true);
  const ByteView rank = wire::finish(
      builder, wire::CreateRank(builder, host, nonce, planes, builder.CreateVectorOfStrings(urls)));
  return {rank.begin(), rank.end()};
}

}  // namespace sluice::stream
