#include "benchmarks/rdma/bare_loop.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include <array>
#include <cstring>
#include <stdexcept>
#include <thread>

namespace sluice::benchmark {
namespace {

constexpr std::size_t reads_in_flight = 4;

struct Closer {
  void operator()(auto* handle) const { fi_close(&handle->fid); }
  void operator()(fi_info* info) const { fi_freeinfo(info); }
};
template <class T>
using Handle = std::unique_ptr<T, Closer>;

ssize_t must(ssize_t result) {
  if (result < 0)
    throw std::runtime_error(std::string("the bare loop: ") +
                             fi_strerror(static_cast<int>(-result)));
  return result;
}

template <class T, class Open>
void open(Handle<T>& handle, Open call) {
  T* opened = nullptr;
  must(call(&opened));
  handle.reset(opened);
}

Handle<fi_info> find(const std::string& provider) {
  const Handle<fi_info> hints(fi_allocinfo());
  hints->caps = FI_RMA | FI_READ | FI_REMOTE_READ;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  Handle<fi_info> list;
  open(list, [&](auto out) {
    return fi_getinfo(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION), nullptr, nullptr, 0,
                      hints.get(), out);
  });
  for (const fi_info* info = list.get(); info != nullptr; info = info->next)
    if (provider == info->fabric_attr->prov_name && info->addr_format != FI_SOCKADDR_IN6 &&
        (provider == "shm" || std::strcmp(info->domain_attr->name, "lo") == 0))
      return Handle<fi_info>(fi_dupinfo(info));
  throw std::runtime_error("libfabric has no " + provider + " on loopback");
}

}  // namespace

struct BareLoop::Side {
  explicit Side(const std::string& provider) : info(find(provider)) {
    fi_av_attr table{.type = FI_AV_TABLE};
    fi_cq_attr plain{.format = FI_CQ_FORMAT_CONTEXT};
    open(fabric, [&](auto out) { return fi_fabric(info->fabric_attr, out, nullptr); });
    open(domain, [&](auto out) { return fi_domain(fabric.get(), info.get(), out, nullptr); });
    open(addresses, [&](auto out) { return fi_av_open(domain.get(), &table, out, nullptr); });
    open(queue, [&](auto out) { return fi_cq_open(domain.get(), &plain, out, nullptr); });
    open(endpoint, [&](auto out) { return fi_endpoint(domain.get(), info.get(), out, nullptr); });
    must(fi_ep_bind(endpoint.get(), &addresses->fid, 0));
    must(fi_ep_bind(endpoint.get(), &queue->fid, FI_TRANSMIT | FI_RECV));
    must(fi_enable(endpoint.get()));
  }

  // Completions, or a negative error.
  [[nodiscard]] ssize_t poll() const {
    std::array<fi_cq_entry, reads_in_flight> entries;
    const ssize_t count = fi_cq_read(queue.get(), entries.data(), entries.size());
    return count == -FI_EAGAIN ? 0 : count;
  }

  Handle<fi_info> info;
  Handle<fid_fabric> fabric;
  Handle<fid_domain> domain;
  Handle<fid_av> addresses;
  Handle<fid_cq> queue;
  Handle<fid_mr> region;
  Handle<fid_ep> endpoint;
};

BareLoop::BareLoop(const std::string& provider, std::span<std::byte> source)
    : writer_(std::make_unique<Side>(provider)), reader_(std::make_unique<Side>(provider)) {
  open(writer_->region, [&](auto out) {
    return fi_mr_reg(writer_->domain.get(), source.data(), source.size(), FI_REMOTE_READ, 0, 1, 0,
                     out, nullptr);
  });
  if ((writer_->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR) != 0)
    base_ = reinterpret_cast<std::uintptr_t>(source.data());
  std::array<char, 256> name{};
  std::size_t size = name.size();
  must(fi_getname(&writer_->endpoint->fid, name.data(), &size));
  must(fi_av_insert(reader_->addresses.get(), name.data(), 1, &writer_address_, 0, nullptr));
}

BareLoop::~BareLoop() = default;

void BareLoop::read(std::span<std::byte> destination, std::size_t piece, int times) {
  const std::jthread server([this](const std::stop_token& stop) {
    while (!stop.stop_requested() && writer_->poll() >= 0) {
    }
  });
  const std::size_t pieces = destination.size() / piece;
  for (std::size_t posted = 0, done = 0; done < pieces * times; done += must(reader_->poll())) {
    if (posted == pieces * times || posted - done == reads_in_flight) continue;
    const std::size_t offset = posted % pieces * piece;
    const ssize_t result =
        fi_read(reader_->endpoint.get(), &destination[offset], piece, nullptr, writer_address_,
                base_ + offset, fi_mr_key(writer_->region.get()), this);
    if (result != -FI_EAGAIN) posted += 1 + must(result);
  }
}

}  // namespace sluice::benchmark
