// usage: rdma_remote_write alone|beside-a-cache|allowed
// Serves a region on rxe0, and writes to it with its own key from an endpoint of plain libfabric.
// Except when `alone`, that endpoint opens first, as an MPI library's would, with a cache.
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include <array>
#include <cstring>
#include <iostream>

#include "dataplane/rdma/fabric/wire.hpp"
#include "tools/conformance/writer.hpp"

namespace {

using namespace sluice;
using rdma::Owned;

void require_success(ssize_t result) {
  if (result < 0) throw std::runtime_error(fi_strerror(static_cast<int>(-result)));
}

template <class T, class Open>
Owned<T> opened(Open open) {
  T* handle = nullptr;
  require_success(open(&handle));
  return Owned<T>(handle);
}

class PlainEndpoint {
 public:
  PlainEndpoint() {
    const Owned<fi_info> hints(fi_allocinfo());
    hints->caps = FI_RMA | FI_MSG;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->domain_attr->name = strdup("rxe0");
    hints->fabric_attr->prov_name = strdup("verbs;ofi_rxm");
    const auto info = opened<fi_info>([&](auto out) {
      return fi_getinfo(FI_VERSION(1, 17), "198.51.100.1", nullptr, FI_SOURCE, hints.get(), out);
    });
    fabric_ =
        opened<fid_fabric>([&](auto out) { return fi_fabric(info->fabric_attr, out, nullptr); });
    domain_ = opened<fid_domain>(
        [&](auto out) { return fi_domain(fabric_.get(), info.get(), out, nullptr); });
    fi_av_attr table{.type = FI_AV_TABLE};
    addresses_ =
        opened<fid_av>([&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); });
    fi_cq_attr queue{.format = FI_CQ_FORMAT_CONTEXT};
    queue_ =
        opened<fid_cq>([&](auto out) { return fi_cq_open(domain_.get(), &queue, out, nullptr); });
    source_ = opened<fid_mr>([&](auto out) {
      return fi_mr_reg(domain_.get(), &word_, sizeof word_, FI_WRITE, 0, 0, 0, out, nullptr);
    });
    endpoint_ = opened<fid_ep>(
        [&](auto out) { return fi_endpoint(domain_.get(), info.get(), out, nullptr); });
    require_success(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0));
    require_success(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV));
    require_success(fi_enable(endpoint_.get()));
  }

  // Returns what became of the write.
  std::string write(const rdma::WriterAddress& target, const rdma::RemoteKey& region) {
    fi_addr_t peer = FI_ADDR_NOTAVAIL;
    require_success(fi_av_insert(addresses_.get(), target.name.data(), 1, &peer, 0, nullptr));
    fi_cq_entry entry{};
    ssize_t posted = -FI_EAGAIN;
    ssize_t completed = -FI_EAGAIN;
    while (completed == -FI_EAGAIN) {
      if (posted == -FI_EAGAIN)
        posted = fi_write(endpoint_.get(), &word_, sizeof word_, fi_mr_desc(source_.get()), peer,
                          region.base, region.key, nullptr);
      if (posted != -FI_EAGAIN) require_success(posted);
      completed = fi_cq_read(queue_.get(), &entry, 1);
    }
    fi_cq_err_entry error{};
    if (completed != -FI_EAVAIL) return "completed";
    require_success(fi_cq_readerr(queue_.get(), &error, 0));
    return fi_cq_strerror(queue_.get(), error.prov_errno, error.err_data, nullptr, 0);
  }

 private:
  std::uint64_t word_ = 0;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> queue_;
  Owned<fid_mr> source_;
  Owned<fid_ep> endpoint_;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc == 2 ? argv[1] : "alone";
  std::optional<PlainEndpoint> other;
  if (mode != "alone") other.emplace();
  conformance::PlaneWriter writer(
      {host::load_plane("rdma", {SLUICE_PLANE_DIR}),
       {.peer_timeout = std::chrono::minutes(3),
        .data_interface = "rxe0",
        .fabric_provider = "verbs;ofi_rxm",
        .options = {{"remotewrite", mode == "allowed" ? "allow" : "refuse"}}}});
  const conformance::TestRegion& region = writer.expose(4096);
  const base::Bytes before(region.bytes.begin(), region.bytes.end());
  const std::string outcome = (other ? *other : other.emplace())
                                  .write(rdma::decode_addresses(writer.address()).front(),
                                         rdma::decode_key(region.key, 0, {}));
  std::cout << mode << ": " << outcome << "; the region is "
            << (std::ranges::equal(before, region.bytes) ? "intact" : "changed") << std::endl;
  std::_Exit(0);  // ofi_rxm may crash on closing a connection that has failed.
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
