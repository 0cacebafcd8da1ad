#include "dataplane/rdma/fabric/exact_access.hpp"

#include <rdma/fi_ext.h>
#include <sys/mman.h>

#include "base/mapping.hpp"
#include "dataplane/common/failure.hpp"

namespace sluice::rdma {

// A cache needs a memory monitor. An imported one becomes the default, and once it is withdrawn,
// that default refuses to start. libfabric declines the import while any cache is live, and a later
// import of someone else's still works.
void leave_new_domains_uncached() {
  static fi_ops_mem_monitor refusing{.size = sizeof refusing,
                                     .start = [](fid_mem_monitor*) { return -FI_ENOSYS; }};
  static fid_mem_monitor monitor{.fid = {.fclass = FI_CLASS_MEM_MONITOR}, .export_ops = &refusing};
  fid* caches = nullptr;
  if (fi_open(FI_VERSION(1, 13), "mr_cache", nullptr, 0, 0, &caches, nullptr) != 0) return;
  if (fi_import_fid(caches, &monitor.fid, 0) == 0) fi_close(&monitor.fid);
  fi_close(caches);
}

// The kernel refuses to open a read-only page to writes.
bool grants_writes(FabricEndpoint& endpoint) {
  if (!endpoint.has(Quirk::cache_grants_writes) || !endpoint.nic_serves_reads()) return false;
  const base::Mapping page = base::Mapping::anonymous(4 * base::KiB);
  dataplane::checked(mprotect(page.bytes().data(), page.bytes().size(), PROT_READ), "mprotect");
  try {
    endpoint.register_memory(page.bytes(), FI_REMOTE_READ);
    return false;
  } catch (const CallFailure& failure) {
    if (failure.may_be_locked_memory()) throw;
    return true;
  }
}

}  // namespace sluice::rdma
