#include "python/native/lease.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <sluice/error.hpp>
#include <system_error>
#include <tuple>
#include <utility>

namespace sluice::python {
namespace {

// MREMAP_DONTUNMAP, which glibc names only from 2.32.
constexpr int keep_old_mapping = 4;
constexpr std::size_t smallest_borrower = std::size_t{1} << 20;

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

Lease::~Lease() {
  if (!detached_ && !maps_shared_memory()) std::ignore = pages_.release();
}

void Lease::move(Pages& pages, void* place) {
  const std::size_t size = pages.get_deleter().size;
  if (mremap(pages.get(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED)
    fail_to_map("mremap");
  [[maybe_unused]] const std::byte* moved = pages.release();
}

void Lease::detach() {
  const std::lock_guard lock(mutex_);
  if (!maps_shared_memory()) return;
  Pages copy = adopt(mmap(nullptr, size(), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
                     size(), "mmap");
  std::memcpy(copy.get() + lead_, bytes().data(), bytes().size());
  move(copy, pages_.get());
  detached_ = true;
}

bool Lease::borrow_page_tables() {
  // The home stays mapped. Linux refuses this before 5.13, which costs only time.
  void* const warm = mremap(home_, size(), size(), MREMAP_MAYMOVE | keep_old_mapping, nullptr);
  if (warm == MAP_FAILED) return false;
  pages_ = adopt(warm, size(), "mremap");
  return true;
}

void Lease::return_page_tables() {
  const std::lock_guard lock(mutex_);
  if (maps_shared_memory()) move(pages_, home_);
}

Leases::~Leases() {
  borrowers_.clear();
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
  void* const home = reinterpret_cast<void*>(address - lead);
  // An old size of zero maps the same pages again. The kernel refuses that for private memory.
  void* const alias = mremap(home, 0, size, MREMAP_MAYMOVE);
  if (alias == MAP_FAILED && errno == EINVAL) return nullptr;
  auto lease = std::make_shared<Lease>(adopt(alias, size, "mremap"), home, lead);
  if (size >= smallest_borrower && lease->borrow_page_tables()) borrowers_.push_back(lease);
  granted = lease;
  return lease;
}

void Leases::recall() {
  for (const std::shared_ptr<Lease>& lease : std::exchange(borrowers_, {}))
    if (lease.use_count() == 1) lease->return_page_tables();
  for (const auto& [address, granted] : granted_)
    if (const std::shared_ptr<Lease> lease = granted.lock()) lease->detach();
  granted_.clear();
}

}  // namespace sluice::python
