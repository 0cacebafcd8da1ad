#include "dataplane/rdma/discovery/libfabric.hpp"

#include <fmt/core.h>

#include "base/limits.hpp"
#include "dataplane/rdma/discovery/devices.hpp"

namespace sluice::rdma {
namespace {

std::mutex provider_start_mutex;

// The kernel answers EPERM, not ENOMEM, when the limit is 0.
bool blames_locked_memory(int code) {
  return (code == FI_ENOMEM || code == EPERM) && base::soft_limit(RLIMIT_MEMLOCK);
}

std::string call_failure_text(const char* call, int code, const std::string& circumstance) {
  return base::join({fmt::format("{}: {}", call, fi_strerror(code)), circumstance,
                     blames_locked_memory(code) ? locked_memory_text() : ""},
                    "; ");
}

}  // namespace

CallFailure::CallFailure(const char* call, int code, const std::string& circumstance)
    : Failure(code == FI_ENOMEM || code == FI_EMFILE ? SLUICE_EXHAUSTED : SLUICE_FAILED,
              call_failure_text(call, code, circumstance)),
      call_(call),
      code_(code) {}

bool CallFailure::may_be_locked_memory() const { return blames_locked_memory(code_); }

Owned<fi_info> duplicate(const fi_info* info) {
  Owned<fi_info> copy(fi_dupinfo(info));
  if (!copy) throw std::bad_alloc();
  return copy;
}

std::string version_text(std::uint32_t version) {
  return fmt::format("{}.{}", FI_MAJOR(version), FI_MINOR(version));
}

ProviderStart::ProviderStart() : one_at_a_time_(provider_start_mutex) {}

}  // namespace sluice::rdma
