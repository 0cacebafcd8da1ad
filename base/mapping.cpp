#include "base/mapping.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "base/limits.hpp"
#include "base/system_error.hpp"

namespace sluice::inline base {
namespace {

constexpr int only_addresses = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

[[noreturn]] void fail_to_map(std::size_t size, int number) {
  throw SystemError("cannot map " + std::to_string(size) + " bytes", number);
}

std::span<std::byte> map_or_throw(void* address, std::size_t size, int protection, int flags,
                                  int fd) {
  void* const start = mmap(address, size, protection, flags, fd, 0);
  if (start == MAP_FAILED) fail_to_map(size, errno);
  return {static_cast<std::byte*>(start), size};
}

}  // namespace

Descriptor create_sealed_file(const char* name, std::uint64_t size) {
  const std::string action = "cannot allocate " + std::to_string(size) + " bytes of shared memory";
  const auto create = [&] { return memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING); };
  Descriptor file(checked(outwait_crowd(create), action));
  checked(ftruncate(file.get(), static_cast<off_t>(size)), action);
  checked(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW), action);
  return file;
}

std::optional<std::uint64_t> sealed_size(int fd) {
  const int seals = fcntl(fd, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) return std::nullopt;
  struct stat status {};
  if (fstat(fd, &status) != 0) return std::nullopt;
  return status.st_size;
}

Mapping Mapping::of_file(int fd, std::size_t size, int protection, int more_flags) {
  Mapping mapping;
  if (size >= huge_page_size) {
    mapping.reserve_aligned(size);
    more_flags |= MAP_FIXED;
  }
  mapping.bytes_ =
      map_or_throw(mapping.bytes_.data(), size, protection, MAP_SHARED | more_flags, fd);
  withhold_from_children(mapping.bytes_);
  return mapping;
}

Mapping Mapping::second_of(std::span<std::byte> shared) {
  Mapping mapping;
  mapping.reserve_aligned(shared.size());
  if (mremap(shared.data(), 0, shared.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
             mapping.bytes_.data()) == MAP_FAILED)
    fail_to_map(shared.size(), errno);
  mapping.bytes_ = mapping.bytes_.first(shared.size());
  withhold_from_children(mapping.bytes_);
  return mapping;
}

Mapping Mapping::anonymous(std::size_t size, int sharing) {
  Mapping mapping;
  mapping.bytes_ = map_or_throw(nullptr, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | sharing, -1);
  return mapping;
}

// Takes more addresses than are needed, and gives back those on either side.
void Mapping::reserve_aligned(std::size_t size) {
  if (size > PTRDIFF_MAX) fail_to_map(size, ENOMEM);
  const std::size_t whole_pages = round_up(size, getpagesize());
  void* const start = mmap(nullptr, whole_pages + huge_page_size, PROT_NONE, only_addresses, -1, 0);
  if (start == MAP_FAILED) fail_to_map(size, errno);
  bytes_ = {static_cast<std::byte*>(start), whole_pages + huge_page_size};

  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const std::size_t head = round_up(address, huge_page_size) - address;
  if (head > 0 && munmap(start, head) != 0) fail_to_map(size, errno);
  bytes_ = bytes_.subspan(head);
  if (munmap(&bytes_[whole_pages], huge_page_size - head) != 0) fail_to_map(size, errno);
  bytes_ = bytes_.first(whole_pages);
}

// In a child the addresses may be another mapping's by now. Should unmapping fail, the pages stay.
Mapping::~Mapping() {
  if (!bytes_.empty() && !home_.has_forked()) munmap(bytes_.data(), bytes_.size());
}

// Should this fail, the pages merely stay.
void Mapping::blank() const noexcept {
  if (bytes_.empty() || home_.has_forked()) return;
  std::ignore = mmap(bytes_.data(), bytes_.size(), PROT_READ, MAP_FIXED | only_addresses, -1, 0);
}

// Should this fail, the old mapping stays for good, which is just as safe.
void Mapping::retire() noexcept {
  const std::span<std::byte> old = std::exchange(bytes_, {});
  if (old.empty() || home_.has_forked()) return;
  std::ignore = mmap(old.data(), old.size(), PROT_NONE, MAP_FIXED | only_addresses, -1, 0);
}

}  // namespace sluice::inline base
