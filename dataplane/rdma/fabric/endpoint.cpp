#include "dataplane/rdma/fabric/endpoint.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <poll.h>
#include <rdma/fi_cm.h>

#include <algorithm>

#include "dataplane/common/failure.hpp"

namespace sluice::rdma {
namespace {

// The flag is the provider's OFI_MR_NOCACHE, which ofi_rxm passes down.
std::uint64_t registration_flags(const Candidate& candidate) {
  return candidate.has(Quirk::caches_registrations) ? std::uint64_t{1} << 60 : 0;
}

}  // namespace

FabricEndpoint::FabricEndpoint(std::shared_ptr<Domain> domain, std::uint32_t role)
    : domain_(std::move(domain)) {
  const ProviderStart start;
  fi_av_attr table{.type = domain_->info_->domain_attr->av_type};
  addresses_ = create<fid_av>("fi_av_open", [&](auto out) {
    return fi_av_open(domain_->domain_.get(), &table, out, nullptr);
  });
  open_queue(role);
  // The ports of a hardware provider are not TCP's or UDP's.
  const Candidate& candidate = domain_->candidate();
  if (domain_->ports_.first != 0 && candidate.provider.uses_sockets() && !candidate.address.empty())
    open_endpoint_in(domain_->ports_);
  else
    open_endpoint();
  fetch_name();
  nic_serves_reads_ = has(Quirk::nic_serves_reads) || device_reads();
}

void FabricEndpoint::open_endpoint_in(const base::PortRange& ports) try {
  ports.take_one("listen on " + domain_->candidate().address, [this](std::uint16_t port) {
    // An IPv6 address has its port in the same place.
    static_cast<sockaddr_in*>(domain_->info_->src_addr)->sin_port = htons(port);
    try {
      open_endpoint();
      return true;
    } catch (const CallFailure& failure) {
      if (failure.code() != FI_EADDRINUSE) throw;
      endpoint_.reset();
      return false;
    }
  });
} catch (const base::SystemError& error) {
  throw dataplane::to_failure(error);
}

void FabricEndpoint::open_endpoint() {
  endpoint_ = create<fid_ep>("fi_endpoint", [&](auto out) {
    return fi_endpoint(domain_->domain_.get(), domain_->info_.get(), out, nullptr);
  });
  check(fi_ep_bind(handle(), &addresses_->fid, 0), "fi_ep_bind");
  check(fi_ep_bind(handle(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  if (has(Quirk::needs_event_queue)) bind_event_queue();
  check(fi_enable(handle()), "fi_enable");
}

FabricEndpoint::~FabricEndpoint() {
  drain();
  if (domain_->close_together_) domain_->close_together_->take(endpoint_, queue_, addresses_);
}

void FabricEndpoint::open_queue(std::uint32_t role) {
  const auto open_with = [&](fi_wait_obj wait) {
    fi_cq_attr attributes{
        .size = 2 * deepest_queue, .format = FI_CQ_FORMAT_CONTEXT, .wait_obj = wait};
    queue_ = create<fid_cq>("fi_cq_open", [&](auto out) {
      return fi_cq_open(domain_->domain_.get(), &attributes, out, nullptr);
    });
  };
  if (has(Quirk::sound_wait_descriptor) && !has(Quirk::descriptor_always_readable) &&
      !(role == SLUICE_ROLE_WRITER && has(Quirk::serves_without_progress))) {
    try {
      open_with(FI_WAIT_FD);
      check(fi_control(&queue_->fid, FI_GETWAIT, &wait_descriptor_), "fi_control");
      return;
    } catch (const CallFailure&) {
      wait_descriptor_ = -1;  // Either call may refuse, and a plain queue serves as well.
    }
  }
  open_with(FI_WAIT_NONE);
}

void FabricEndpoint::bind_event_queue() {
  fi_eq_attr attributes{.wait_obj = FI_WAIT_NONE};
  event_queue_ = create<fid_eq>("fi_eq_open", [&](auto out) {
    return fi_eq_open(domain_->fabric_.get(), &attributes, out, nullptr);
  });
  check(fi_ep_bind(handle(), &event_queue_->fid, 0), "fi_ep_bind");
}

void FabricEndpoint::fetch_name() {
  std::size_t size = FI_NAME_MAX;
  const auto fetch = [&] {
    name_.resize(size);
    return fi_getname(&endpoint_->fid, name_.data(), &size);
  };
  const int result = fetch();
  check(result == -FI_ETOOSMALL ? fetch() : result, "fi_getname");
  name_.resize(size);
}

bool FabricEndpoint::device_reads() const {
  constexpr int emulated_read = -(0xefa << 16) + 1;  // FI_OPT_EFA_EMULATED_READ, from 1.18
  bool is_emulated = true;
  std::size_t size = sizeof is_emulated;
  return has(Quirk::may_emulate_reads) &&
         fi_getopt(&endpoint_->fid, FI_OPT_ENDPOINT, emulated_read, &is_emulated, &size) == 0 &&
         !is_emulated;
}

std::string FabricEndpoint::printable(ByteView name) const {
  std::array<char, 256> text{};
  std::size_t size = text.size() - 1;
  const char* printed = fi_av_straddr(addresses_.get(), name.data(), text.data(), &size);
  return printed != nullptr ? printed : "an unprintable address";
}

fi_addr_t FabricEndpoint::resolve(ByteView name) {
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  const int inserted = fi_av_insert(addresses_.get(), name.data(), 1, &address, 0, nullptr);
  check(inserted, "fi_av_insert");
  if (inserted != 1 || address == FI_ADDR_NOTAVAIL)
    throw CallFailure("fi_av_insert", FI_EADDRNOTAVAIL, "it did not take " + printable(name));
  return address;
}

MemoryRegion FabricEndpoint::register_memory(std::span<std::byte> memory, std::uint64_t access) {
  constexpr int keys_to_try = 1024;  // Short keys come round again, and may still be in use.
  fid_mr* region = nullptr;
  int result = -FI_ENOKEY;
  for (int tries = 0; result == -FI_ENOKEY && tries < keys_to_try; ++tries)
    result = fi_mr_reg(domain_->domain_.get(), memory.data(), memory.size(), access, 0,
                       domain_->demands(FI_MR_PROV_KEY) ? 0 : domain_->next_key(),
                       registration_flags(domain_->candidate()), &region, nullptr);
  if (result < 0 || region == nullptr)
    throw CallFailure("fi_mr_reg", result < 0 ? -result : FI_EOTHER,
                      fmt::format("{} KiB were to be registered", (memory.size() + 1023) / 1024));
  MemoryRegion registration{Owned<fid_mr>(region)};
  if (domain_->demands(FI_MR_ENDPOINT)) {
    check(fi_mr_bind(region, &endpoint_->fid, 0), "fi_mr_bind");
    check(fi_mr_enable(region), "fi_mr_enable");
  }
  registration.descriptor = fi_mr_desc(region);
  registration.key = fi_mr_key(region);
  if (access == FI_REMOTE_READ && registration.key == FI_KEY_NOTAVAIL)
    throw CallFailure("fi_mr_key", FI_ENOKEY);
  if (domain_->demands(FI_MR_VIRT_ADDR))
    registration.base = reinterpret_cast<std::uintptr_t>(memory.data());
  return registration;
}

std::span<const FabricEvent> FabricEndpoint::poll() {
  std::array<fi_cq_entry, 64> entries;
  const ssize_t count = std::exchange(clear_signal_, false)
                            ? fi_cq_sread(queue_.get(), entries.data(), entries.size(), nullptr, 1)
                            : fi_cq_read(queue_.get(), entries.data(), entries.size());
  events_.clear();
  if (count == -FI_EAVAIL) {
    events_.push_back(take_error());
  } else if (count != -FI_EAGAIN && count != -FI_EINTR && count != -FI_ETIMEDOUT) {
    check(count, "fi_cq_read");
    for (const fi_cq_entry& entry : std::span(entries).first(count))
      events_.push_back({entry.op_context});
  }
  if (fi_eq_err_entry entry{}; event_queue_ && fi_eq_readerr(event_queue_.get(), &entry, 0) > 0)
    events_.push_back({.spares_reads = true,
                       .error = fmt::format("{} (the provider's error {})",
                                            fi_strerror(std::abs(entry.err)), entry.prov_errno)});
  signalled_ |= !events_.empty();
  if (!events_.empty()) vain_wakes_ = 0;
  return events_;
}

FabricEvent FabricEndpoint::take_error() {
  fi_cq_err_entry entry{};
  check(fi_cq_readerr(queue_.get(), &entry, 0), "fi_cq_readerr");
  FabricEvent event{entry.op_context, (entry.flags & FI_MSG) != 0,
                    fi_strerror(std::abs(entry.err))};
  if (entry.prov_errno == 0) return event;
  std::array<char, 256> text{};
  const char* more =
      fi_cq_strerror(queue_.get(), entry.prov_errno, entry.err_data, text.data(), text.size() - 1);
  if (more != nullptr && event.error != more) event.error += fmt::format(" ({})", more);
  return event;
}

bool FabricEndpoint::may_sleep() {
  if (wait_descriptor_ < 0) return true;
  const bool must_poll = has_work();
  // Where the CPU serves reads, it is rightly woken with no event to show for it. Elsewhere a
  // descriptor that does so for ever would cost a core.
  if (nic_serves_reads_) {
    constexpr int most_vain_wakes = 10'000;
    pollfd descriptor{wait_descriptor_, POLLIN};
    vain_wakes_ = must_poll || ::poll(&descriptor, 1, 0) != 0 ? vain_wakes_ + 1 : 0;
    if (vain_wakes_ > most_vain_wakes) wait_descriptor_ = -1;
  }
  return !must_poll;
}

bool FabricEndpoint::has_work() {
  fid* queue = &queue_->fid;
  // After any other answer the caller's time limit still ends the sleep.
  if (fi_trywait(domain_->fabric_.get(), &queue, 1) == -FI_EAGAIN) return true;
  // net's fi_trywait leaves the descriptor readable for good. Only a blocking read clears it.
  pollfd descriptor{wait_descriptor_, POLLIN};
  return clear_signal_ = signalled_ = signalled_ && ::poll(&descriptor, 1, 0) != 0;
}

void FabricEndpoint::drain() noexcept {
  if (!endpoint_ || !has(Quirk::crashes_on_unread_credit)) return;
  // Each call handles a batch. It takes no entry, so its answer says nothing.
  for (std::size_t i = 0; i < deepest_queue; ++i) fi_cq_read(queue_.get(), nullptr, 0);
}

void FabricEndpoint::stop() noexcept {
  drain();
  if (!domain_->demands(FI_MR_ENDPOINT) && !domain_->close_together_) endpoint_.reset();
}

}  // namespace sluice::rdma
