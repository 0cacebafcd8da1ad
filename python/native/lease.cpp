#include "python/native/lease.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <sluice/error.hpp>
#include <system_error>

namespace sluice::python {
namespace {

[[noreturn]] void fail_to_map(const char* call) {
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorCode::resource_exhausted,
              std::string("no memory for a view: ") + call + ": " + cause);
}

Pages adopt(void* mapping, std::size_t size, const char* call) {
  if (mapping == MAP_FAILED) fail_to_map(call);
  return {static_cast<std::byte*>(mapping), Unmap{size}};
}

}  // namespace

void Unmap::operator()(std::byte* pages) const noexcept { munmap(pages, size); }

void Lease::detach() {
  const std::lock_guard lock(mutex_);
  if (detached_) return;
  const std::size_t size = pages_.get_deleter().size;
  Pages copy = adopt(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
                     size, "mmap");
  std::memcpy(copy.get() + (bytes_.data() - pages_.get()), bytes_.data(), bytes_.size());
  if (mremap(copy.get(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, pages_.get()) == MAP_FAILED)
    fail_to_map("mremap");
  [[maybe_unused]] const std::byte* moved = copy.release();
  detached_ = true;
}

Leases::~Leases() {
  try {
    recall();
  } catch (const std::exception&) {
    // The arrays stay right even so: a writer never reuses what a lost reader held.
  }
}

std::shared_ptr<Lease> Leases::grant(std::span<const std::byte> bytes) {
  std::weak_ptr<Lease>& granted = granted_[bytes.data()];
  if (std::shared_ptr<Lease> lease = granted.lock()) return lease;
  const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
  const std::size_t lead = address % static_cast<std::size_t>(getpagesize());
  const std::size_t size = lead + bytes.size();
  // An old size of zero maps the same pages again. The kernel refuses that for private memory.
  void* const alias = mremap(reinterpret_cast<void*>(address - lead), 0, size, MREMAP_MAYMOVE);
  if (alias == MAP_FAILED && errno == EINVAL) return nullptr;
  Pages pages = adopt(alias, size, "mremap");
  const std::span<const std::byte> leased(pages.get() + lead, bytes.size());
  auto lease = std::make_shared<Lease>(std::move(pages), leased);
  granted = lease;
  return lease;
}

void Leases::recall() {
  for (const auto& [address, granted] : granted_)
    if (const std::shared_ptr<Lease> lease = granted.lock()) lease->detach();
  granted_.clear();
}

}  // namespace sluice::python
